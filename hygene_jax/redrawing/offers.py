"""What a kind of move has to provide."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy import sparse

from hygene_jax.hierarchy.level import Level
from hygene_jax.hypergraph import Hypergraph
from hygene_jax.redrawing.regions import Positions

# A piece's present state stands first among its options.
PRESENT = 0

LogOdds = Float[np.ndarray, "pieces options"]


class Scene(NamedTuple):
    level: Level  # The finest.
    copies: Int[np.ndarray, " hyperedges"]
    positions: Positions


class Lifts(NamedTuple):
    """Counts that an option raises by one, from what they are without the piece."""

    option: Int[np.ndarray, " n"]  # In the flattened options.
    raised: Int[np.ndarray, " n"]
    weight: Float[np.ndarray, "pieces 1"] | float = (
        1.0  # An option that raises many must not drown the critic.
    )
    # If the options raise unequally many counts: how many, with those that rise to 1 and are not listed.
    totals: Int[np.ndarray, "pieces options"] | None = None
    keeps_sum: bool = False  # Whether every option leaves the sum of the counts as it is.

    @classmethod
    def of_degrees(cls, hypergraph: Hypergraph, nodes: Int[np.ndarray, "pieces options k"]) -> Lifts:
        raised = hypergraph.degrees[nodes] + (nodes != nodes[:, [PRESENT]])
        return cls(np.arange(nodes.size) // nodes.shape[2], raised.ravel(), keeps_sum=True)


class NewLinks(NamedTuple):
    """Some of the links that an option makes."""

    partner: Int[np.ndarray, "pieces 1 some"]
    weight: Float[np.ndarray, "pieces options some"]  # How many each stands for.
    common: Float[np.ndarray, "pieces options some"]  # The triangles that it closes.


class Cells(NamedTuple):
    """The groups of nodes that an option ties together."""

    nodes: Int[np.ndarray, "pieces options cells corners"]
    exists: Bool[np.ndarray, "pieces options cells"]
    stiffness: float = 1.0  # Beside that of one hyperedge.


class Offers(NamedTuple):
    """Options for some pieces of a hypergraph. No feature of its neighbours may tell the present one."""

    features: dict[str, np.ndarray]  # [pieces, options], or [pieces, 1].
    log_prior: Float[np.ndarray, "pieces options"]  # Undoes the way they were picked; -inf if impossible.
    nodes: Int[np.ndarray, "pieces options k"]  # Those whose degree an option raises.
    edge: Int[np.ndarray, " pieces"]  # A hyperedge that the piece is part of.
    take: Callable[[Int[np.ndarray, " pieces"]], Hypergraph]  # The hyperedges after these options.
    # The rest is for portraits.
    lifts: dict[str, Lifts]  # By histogram.
    cells: Cells | None = None  # If it is flat. If not, the next two.
    new_links: NewLinks | None = None
    # How far apart the nodes lie that each option joins, given their positions.
    squared_lengths: Callable[[Float[np.ndarray, "nodes dimensions"]], LogOdds] | None = None


class Move(NamedTuple):
    # In some of the hyperedges that are marked.
    offers: Callable[[Scene, Bool[np.ndarray, " hyperedges"], np.random.Generator], Offers]
    histograms: tuple[str, ...]  # Those that it can change.
    # Its pieces keep apart, so that all can change at once; and it keeps the sizes of hyperedges.
    is_flat: bool
    keeps_colours: bool = False  # Then it takes hypergraphs that are numbered by colour.


def squared_norms(
    gaps: Float[np.ndarray, "pieces options dimensions"],
) -> Float[np.ndarray, "pieces options"]:
    return np.einsum("pod,pod->po", gaps, gaps)


def entries_at(matrix: sparse.csr_array, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """SciPy would return a sparse array for no places."""
    return matrix[rows.ravel(), columns.ravel()].reshape(rows.shape) if rows.size else rows


def with_members(hypergraph: Hypergraph, members: Int[np.ndarray, " incidences"]) -> Hypergraph:
    return Hypergraph.from_incidences(members, hypergraph.owners, hypergraph.num_nodes, hypergraph.num_edges)
