"""Dealing a sample's copies out again, so that its nodes are as busy as their likes in a portrait.

A node's *load* is its degree and the mean size of its hyperedges, with each copy counted.
"""

from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float, Int
from scipy import optimize, spatial, special

from hygene_jax.hypergraph import Hypergraph
from hygene_jax.hypergraph.arrays import percentiles

_ROUNDS, _RATE = 60, 0.15
# Mean sizes differ less than degrees do, so they count for more: in finding a node's like, and in its error.
_MATCHING_WEIGHTS, _SIZE_GAIN = (1, 2), 4
# Nodes are matched with so many others at a time, in order of degree.
_MATCHED_AT_ONCE = 256

Points = Float[np.ndarray, "nodes 2"]


class Loads(NamedTuple):
    """Logarithms, in units of the usual. Sorted, so as not to say who is linked to whom."""

    plain: Points  # Without the copies.
    with_copies: Points

    @classmethod
    def of(cls, distinct: Hypergraph, copies: Int[np.ndarray, " hyperedges"], most: int) -> Loads:
        plain, with_copies = _loads(distinct, np.ones_like(copies)), _loads(distinct, copies)
        kept = _spread(np.lexsort([*with_copies.T, *plain.T[::-1]]), min(len(plain), most))
        return cls(plain[kept], with_copies[kept])

    def to_json(self) -> dict[str, Any]:
        return {name: each.round(3).tolist() for name, each in self._asdict().items()}

    @classmethod
    def from_json(cls, value: dict[str, Any]) -> Loads:
        return cls(**{name: np.array(each) for name, each in value.items()})

    def dealt(
        self, distinct: Hypergraph, copies: Int[np.ndarray, " hyperedges"], rng: np.random.Generator
    ) -> Int[np.ndarray, " hyperedges"]:
        """The same counts in another order. A hyperedge rises in it if that would mend its members' loads."""
        wanted, counts, copies = self._of_likes(distinct, rng), np.sort(copies), copies.copy()
        members, owners = distinct.members, distinct.owners
        standing = special.ndtri(percentiles(copies + rng.random(len(copies))))
        larger = np.log(distinct.sizes / distinct.sizes.mean())[owners]
        for _ in range(_ROUNDS):
            loads = _loads(distinct, copies)
            of_degree, of_size = (wanted - loads)[members].T
            gains = of_degree + _SIZE_GAIN * of_size * (larger - loads[members, 1])
            standing += _RATE * np.bincount(owners, gains) / distinct.sizes
            copies[np.argsort(standing)] = counts
        return copies

    def _of_likes(self, distinct: Hypergraph, rng: np.random.Generator) -> Points:
        plain = _loads(distinct, np.ones(distinct.num_edges))
        likes, wanted = _spread(np.arange(len(self.plain)), len(plain)), np.empty_like(plain)
        # Among nodes of one degree, a block must hold every kind.
        likes = likes[np.lexsort([rng.random(len(likes)), self.plain[likes, 0]])]
        nodes, blocks = np.lexsort([rng.random(len(plain)), plain[:, 0]]), -(-len(plain) // _MATCHED_AT_ONCE)
        for own, theirs in zip(np.array_split(nodes, blocks), np.array_split(likes, blocks), strict=True):
            gaps = spatial.distance.cdist(
                plain[own], self.plain[theirs], "sqeuclidean", w=np.square(_MATCHING_WEIGHTS)
            )
            wanted[own] = self.with_copies[theirs[optimize.linear_sum_assignment(gaps)[1]]]
        return wanted


def _loads(distinct: Hypergraph, copies: np.ndarray) -> Points:
    degrees, spanned = (
        np.maximum(np.bincount(distinct.members, each[distinct.owners], distinct.num_nodes), 1)
        for each in (copies, copies * distinct.sizes)
    )
    usual_degree = distinct.degrees.mean() * copies.mean()
    return np.log(np.stack([degrees / usual_degree, spanned / degrees / distinct.sizes.mean()], axis=1))


def _spread(items: np.ndarray, count: int) -> np.ndarray:
    return items[((np.arange(count) + 0.5) * len(items) / count).astype(int)]
