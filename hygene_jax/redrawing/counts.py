"""What is counted in a finest level: the same in the training set and in a sample that is being redrawn."""

import dataclasses
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float
from scipy import sparse

from hygene_jax.hierarchy.course import COUNTED
from hygene_jax.hierarchy.histograms import Counts, Histograms
from hygene_jax.hierarchy.level import Level
from hygene_jax.hierarchy.links import pair_degrees, paired
from hygene_jax.redrawing.neighbours import Neighbours

# The hyperedges of a busier node are not searched for overlaps, which would take the square of its degree.
BUSIEST = 1024
# Intersections are counted for a share of the hyperedges, if all would take more steps for each incidence.
_STEPS_AN_INCIDENCE = 64


class NodeRoles(NamedTuple):
    degree: Float[Any, " nodes"]
    contacts: Float[Any, " nodes"]  # A neighbour counts once for every hyperedge that they share.
    neighbours: Float[Any, " nodes"]
    clustering: Float[Any, " nodes"]  # The share of their pairs that are neighbours too.


@dataclasses.dataclass
class Tally:
    level: Level
    rng: np.random.Generator

    def histograms(self, name: str, least_width: int = 0) -> Histograms:
        return Histograms.of(HISTOGRAMS[name](self), self.level.num_graphs, least_width)

    @cached_property
    def links(self) -> sparse.coo_array:
        return pair_degrees(self.level.union)

    @cached_property
    def roles(self) -> NodeRoles:
        union, links = self.level.union, self.links
        common = Neighbours(paired(union), self.level.node_graph, self.rng).common(links.row, links.col)
        contacts, neighbours, closed = (self.at_ends(each, each) for each in (links.data, None, common))
        return NodeRoles(
            union.degrees,
            contacts,
            neighbours,
            np.minimum(closed / np.maximum(neighbours * (neighbours - 1), 1), 1),
        )

    def at_ends(self, for_lower: np.ndarray | None, for_higher: np.ndarray | None) -> np.ndarray:
        """Each node's sum over its links."""
        links, count = self.links, self.level.union.num_nodes
        return np.bincount(links.row, for_lower, count) + np.bincount(links.col, for_higher, count)


def _intersections(tally: Tally) -> Counts:
    union = tally.level.union
    is_searched = union.degrees[union.members] <= BUSIEST
    steps = union.degrees[union.members][is_searched].sum()
    chosen = np.flatnonzero(
        tally.rng.random(union.num_edges) * steps < _STEPS_AN_INCIDENCE * union.num_incidences
    )
    entries = is_searched.astype(np.int32), union.members.copy(), union.offsets.copy()
    members = sparse.csr_array(entries, (union.num_edges, union.num_nodes))
    members.eliminate_zeros()
    shared = (members[chosen] @ members.T).tocoo()
    edges = chosen[shared.row]
    return Counts(shared.data[edges != shared.col], tally.level.edge_graph[edges[edges != shared.col]])


HISTOGRAMS: dict[str, Callable[[Tally], Counts]] = {
    "sizes": lambda tally: COUNTED["sizes"](tally.level),
    "degrees": lambda tally: COUNTED["degrees"](tally.level),
    # How many hyperedges two neighbours share, and how many nodes two hyperedges that meet.
    "pair_degrees": lambda tally: Counts(tally.links.data, tally.level.node_graph[tally.links.row]),
    "intersections": _intersections,
}
