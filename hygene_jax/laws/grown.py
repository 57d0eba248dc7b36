"""A component between its growth and its redrawing, while the laws complete it."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Int

from hygene_jax.hypergraph import Hypergraph, offsets_of


class Grown(NamedTuple):
    hypergraph: Hypergraph
    copies: Int[np.ndarray, " hyperedges"]
    planned_edges: int
    planned_flaws: Int[np.ndarray, " kinds"] | None = None

    def changed_to(self, hypergraph: Hypergraph) -> Grown:
        return self._replace(
            hypergraph=hypergraph, copies=carried_over(self.copies, self.hypergraph, hypergraph)
        )


def carried_over(copies: np.ndarray, grown: Hypergraph, hypergraph: Hypergraph) -> np.ndarray:
    """A hyperedge that was made or changed since has as many copies as an old one at its first node."""
    if hypergraph is grown:
        return copies
    sizes, members = np.append(grown.sizes, hypergraph.sizes), np.append(grown.members, hypergraph.members)
    first, classes = Hypergraph(grown.num_nodes, offsets_of(sizes), members).edge_classes()
    at_nodes = np.ones(grown.num_nodes, np.int64)
    at_nodes[grown.members] = copies[grown.owners]
    guessed = at_nodes[hypergraph.members[hypergraph.offsets[:-1]]]
    return np.append(copies, guessed)[first[classes[grown.num_edges :]]]
