"""What a kind of move has to provide."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from hygene_jax.hierarchy.level import Level
from hygene_jax.hypergraph import Hypergraph
from hygene_jax.redrawing.regions import Positions

# A piece's present state stands first among its options.
PRESENT = 0


class Scene(NamedTuple):
    level: Level  # The finest.
    copies: Int[np.ndarray, " hyperedges"]
    positions: Positions


class Lifts(NamedTuple):
    """Counts that an option raises by one, from what they are without the piece."""

    option: Int[np.ndarray, " n"]  # In the flattened options.
    raised: Int[np.ndarray, " n"]


class Offers(NamedTuple):
    """Options for some pieces of a hypergraph. No feature of its neighbours may tell the present one."""

    features: dict[str, np.ndarray]  # [pieces, options], or [pieces, 1].
    log_prior: Float[np.ndarray, "pieces options"]  # Undoes the way they were picked; -inf if impossible.
    nodes: Int[np.ndarray, "pieces options k"]  # Those whose degree an option raises.
    edge: Int[np.ndarray, " pieces"]  # A hyperedge that the piece is part of.
    pair_degrees: Lifts
    take: Callable[[Int[np.ndarray, " pieces"]], Int[np.ndarray, " incidences"]]  # The members after these.


# Makes offers in some of the hyperedges that are marked.
Move = Callable[[Scene, Bool[np.ndarray, " hyperedges"], np.random.Generator], Offers]


def with_members(hypergraph: Hypergraph, members: Int[np.ndarray, " incidences"]) -> Hypergraph:
    return Hypergraph.from_incidences(members, hypergraph.owners, hypergraph.num_nodes, hypergraph.num_edges)
