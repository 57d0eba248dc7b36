"""Each node's neighbours as words of bits: exactly in a small hypergraph, and hashed in a large one."""

import numpy as np
from jaxtyping import Bool, Float, UInt64

from hygene_jax.hypergraph import Hypergraph

WORD, _MOST_WORDS = 64, 16
_PAIRS_AT_ONCE = 8192

Sets = UInt64[np.ndarray, "... words"]


class Neighbours:
    def __init__(self, union: Hypergraph, node_graph: np.ndarray, rng: np.random.Generator) -> None:
        count, members = union.num_nodes, union.members
        words, numbers = (
            min(-(-int(np.bincount(node_graph).max()) // WORD), _MOST_WORDS),
            np.empty(count, np.int64),
        )
        numbers[np.argsort(node_graph + rng.random(count) / 2)] = np.arange(count)
        self._word, bit = np.divmod(numbers % (words * WORD), WORD)
        self._flag = np.uint64(1) << bit.astype(np.uint64)
        self.of_edges: Sets = np.zeros((union.num_edges, words), np.uint64)
        places = union.owners * words + self._word[members]
        np.bitwise_or.at(self.of_edges.reshape(-1), places, self._flag[members])
        stars = union.incidence_matrix().tocsr()
        with_end = np.vstack([self.of_edges[stars.indices], np.zeros(words, np.uint64)])
        self.of_nodes: Sets = np.bitwise_or.reduceat(with_end, stars.indptr)[:count]
        self.of_nodes[np.arange(count), self._word] &= ~self._flag

    def knows(self, nodes: np.ndarray, others: np.ndarray) -> Bool[np.ndarray, "..."]:
        return (self.of_nodes[nodes, self._word[others]] & self._flag[others]) > 0

    def common(self, nodes: np.ndarray, others: np.ndarray) -> Float[np.ndarray, " pairs"]:
        pieces = np.array_split(np.stack([nodes, others]), 1 + len(nodes) // _PAIRS_AT_ONCE, axis=1)
        return np.concatenate([size_of(self.of_nodes[one] & self.of_nodes[other]) for one, other in pieces])


def size_of(sets: Sets) -> Float[np.ndarray, "..."]:
    words = sets.shape[-1]
    return (np.bitwise_count(sets).reshape(-1, words) @ np.ones(words, np.float32)).reshape(sets.shape[:-1])
