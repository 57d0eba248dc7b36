"""Random steps between nodes and hyperedges, many at once."""

import numpy as np
from scipy import sparse

from hygene_jax.hypergraph import Hypergraph

LOST = -1


class Walker:
    def __init__(self, hypergraph: Hypergraph, rng: np.random.Generator) -> None:
        self._hypergraph, self._rng = hypergraph, rng
        entries = np.ones(hypergraph.num_incidences, np.int64), hypergraph.members, hypergraph.offsets
        self.stars = sparse.csc_array(entries, (hypergraph.num_nodes, hypergraph.num_edges)).tocsr()

    def to_node(self, edges: np.ndarray, colours: np.ndarray | None = None) -> np.ndarray:
        """Any member or, if the nodes are numbered by colour, that of the given one."""
        whole = self._hypergraph
        places = whole.offsets[edges] + (self._below(whole.sizes[edges]) if colours is None else colours)
        return np.where(edges == LOST, LOST, whole.members.take(places, mode="clip"))

    def to_edge(
        self, nodes: np.ndarray, leaver: np.ndarray | int = LOST, left: np.ndarray | int = LOST
    ) -> np.ndarray:
        """As if `leaver` were not in the hyperedge `left`. Any other walk that enters that one is lost."""
        starts, choices = self.stars.indptr[nodes], self._hypergraph.degrees[nodes] - (nodes == leaver)
        found, last = (
            self.stars.indices.take(starts + each, mode="clip") for each in (self._below(choices), choices)
        )
        found = np.where((found == left) & (nodes == leaver), last, found)
        return np.where((found == left) | (nodes == LOST), LOST, found)

    def near(self, edges: np.ndarray, colours: np.ndarray | None = None) -> np.ndarray:
        """A neighbour of a member of each."""
        return self.to_node(self.to_edge(self.to_node(edges)), colours)

    def _below(self, counts: np.ndarray) -> np.ndarray:
        return (self._rng.random(counts.shape) * counts).astype(np.int64)
