"""How the classes of nodes meet in hyperedges, and how a sample is brought within the training set's range.

The *mixing* is the share of all contacts that each two classes have. The *make-up* is, for each class, the
share of the hyperedges that it fills up to each of some marks.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int
from scipy import optimize, sparse

from hygene_jax.hierarchy.histograms import Counts, Histograms
from hygene_jax.hypergraph import Hypergraph
from hygene_jax.redrawing.servo import Servo

# The first mark is one member, and the last is all of them.
_MARKS = 21
# Of the search for names, which takes the cube of the classes and more.
_MOST_STARTS, _EFFORT = 16, 30_000


class Ties(NamedTuple):
    """The least and the greatest values in one training hypergraph."""

    mixing: Float[np.ndarray, "2 classes classes"]
    make_up: Float[np.ndarray, "2 classes marks"]

    @classmethod
    def of(cls, labelled: Sequence[tuple[Hypergraph, Int[np.ndarray, " nodes"]]], count: int) -> "Ties":
        """Hyperedges of one node take no part, and each hypergraph needs some others."""
        held = [_meetings(hypergraph).T @ np.eye(count)[classes] for hypergraph, classes in labelled]
        values = (
            np.array([_mixing(each) for each in held]),
            np.array([_make_up(each).shares for each in held]),
        )
        return cls(*(np.stack([each.min(axis=0), each.max(axis=0)]) for each in values))


class TieFeedback:
    """For one sample. Its classes are given as [nodes, classes] marks, of which a hidden node has none."""

    def __init__(self, ties: Ties, hypergraph: Hypergraph) -> None:
        self._ties, self._meetings, self._servo = ties, _meetings(hypergraph), Servo("make_up")

    def names(self, marks: np.ndarray, rng: np.random.Generator) -> Int[np.ndarray, " classes"]:
        """The name that each class should take.

        A community is named by its first node, when nothing is known of its neighbours, and no draw of a
        single node can rename it.
        """
        mixing, (least, most) = _mixing(self._meetings.T @ marks), self._ties.mixing
        roots, options = (np.sqrt(mixing), np.sqrt(least + most)), {"maximize": True, "rng": rng}

        def misfit(names: np.ndarray) -> float:
            places = np.ix_(names, names)
            return float(np.abs(mixing - np.clip(mixing, least[places], most[places])).sum())

        own = np.arange(len(mixing))
        starts = np.clip(_EFFORT // len(own) ** 3, 1, _MOST_STARTS) if misfit(own) else 0
        found = [optimize.quadratic_assignment(*roots, "2opt", options).col_ind for _ in range(starts)]
        return min([own, *found], key=misfit)

    def log_odds(
        self, marks: np.ndarray, nodes: Int[np.ndarray, " some"]
    ) -> Float[np.ndarray, "some classes"]:
        """For drawing these nodes again. A class gains by each hyperedge that it takes to where too few are."""
        held = self._meetings.T @ marks
        now, sizes = _make_up(held), held.sum(axis=1, keepdims=True)
        worth = self._servo.force(now.shortfall(np.clip(now.shares, *self._ties.make_up))).cumsum(axis=1)
        own, classes = self._meetings[nodes].tocoo(), np.arange(marks.shape[1])
        others, sizes = held[own.col] - marks[nodes[own.row]], sizes[own.col]
        gains = worth[classes, _reached(others + 1, sizes)] - worth[classes, _reached(others, sizes)]
        weights = np.bincount(own.row)[own.row] ** -0.5
        return sparse.csr_array((weights, (own.row, np.arange(own.nnz))), (len(nodes), own.nnz)) @ gains


def _meetings(hypergraph: Hypergraph) -> sparse.csr_array:
    """[nodes, hyperedges], of those that hold two nodes or more."""
    return sparse.csr_array(hypergraph.take_edges(np.flatnonzero(hypergraph.sizes > 1)).incidence_matrix())


def _mixing(held: Float[np.ndarray, "hyperedges classes"]) -> Float[np.ndarray, "classes classes"]:
    contacts = held.T @ held - np.diag(held.sum(axis=0))
    return contacts / contacts.sum()


def _make_up(held: Float[np.ndarray, "hyperedges classes"]) -> Histograms:
    reached, count = _reached(held, held.sum(axis=1, keepdims=True)), held.shape[1]
    return Histograms.of(Counts(reached.ravel(), np.arange(held.size) % count), count, _MARKS + 2)


def _reached(members: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    return np.ceil(members * (_MARKS - 1) / sizes).astype(int) + (members == sizes)
