"""How the classes of a column meet, and how a sample is brought within the training set's range of that.

Nodes meet in hyperedges, hyperedges at nodes, and incidences at both. The *mixing* is the share of all
contacts that each two classes have. The *make-up* is, for each class, how much of a meeting it fills.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int
from scipy import optimize, sparse

from hygene_jax.hierarchy.histograms import Counts, Histograms
from hygene_jax.hypergraph import Hypergraph
from hygene_jax.redrawing.servo import Servo

# With fewer nodes, how the classes meet is mostly chance.
_FEWEST_NODES = 100
# The first mark is one member, and the last is all of them.
_MARKS = 21
# Of the search for names, which takes the cube of the classes and more.
_MOST_STARTS, _EFFORT = 16, 30_000

Marks = Float[np.ndarray, "items classes"]  # A 1 for each item's class.


def has_ties(hypergraph: Hypergraph) -> bool:
    return hypergraph.num_nodes >= _FEWEST_NODES and hypergraph.num_incidences > 0


class Ties(NamedTuple):
    """The least and the greatest values in one training hypergraph."""

    mixing: Float[np.ndarray, "2 classes classes"]
    make_up: Float[np.ndarray, "2 kinds_and_classes marks"]  # The share of the meetings that reach each mark.

    @classmethod
    def of(cls, part: str, marked: Sequence[tuple[Hypergraph, Marks]]) -> Ties:
        meetings = [(_Meetings.of(hypergraph, part), marks) for hypergraph, marks in marked]
        mixings = [each.mixing(marks) for each, marks in meetings]
        make_ups = [each.make_up(marks).shares for each, marks in meetings]
        return cls(*(np.stack([np.min(each, axis=0), np.max(each, axis=0)]) for each in (mixings, make_ups)))


class TieFeedback:
    """For one column of one sample."""

    def __init__(self, ties: Ties, hypergraph: Hypergraph, part: str) -> None:
        self._ties, self._meetings, self._servo = ties, _Meetings.of(hypergraph, part), Servo("make_up")

    def names(self, marks: Marks, rng: np.random.Generator) -> Int[np.ndarray, " classes"]:
        """The name that each class should take.

        A community is named by its first node, when nothing is known of its neighbours, and no draw of a
        single node can rename it.
        """
        mixing, (least, most) = self._meetings.mixing(marks), self._ties.mixing
        roots, options = (np.sqrt(mixing), np.sqrt(least + most)), {"maximize": True, "rng": rng}

        def misfit(names: np.ndarray) -> float:
            places = np.ix_(names, names)
            return float(np.abs(mixing - np.clip(mixing, least[places], most[places])).sum())

        own = np.arange(len(mixing))
        starts = np.clip(_EFFORT // len(own) ** 3, 1, _MOST_STARTS) if misfit(own) else 0
        found = [optimize.quadratic_assignment(*roots, "2opt", options).col_ind for _ in range(starts)]
        return min([own, *found], key=misfit)

    def log_odds(self, marks: Marks, items: Int[np.ndarray, " some"]) -> Float[np.ndarray, "some classes"]:
        """For drawing these again. A class gains by each meeting that it takes to where too few are."""
        meetings, now = self._meetings, self._meetings.make_up(marks)
        force = self._servo.force(now.shortfall(np.clip(now.shares, *self._ties.make_up)))
        worth = force[:, :_MARKS].cumsum(axis=1)
        own = meetings.members[items].tocoo()
        held, rows = (meetings.members.T @ marks)[own.col], meetings.rows(marks)[own.col]
        others, sizes = held - marks[items[own.row]], held.sum(axis=1, keepdims=True)
        before, after = (np.minimum(_reached(each, sizes), _MARKS - 1) for each in (others, others + 1))
        # In a small meeting one member passes many marks. Their sum would drown all else.
        gains = (worth[rows, after] - worth[rows, before]) / np.maximum(after - before, 1)
        gains += force[rows, _MARKS] * (others + 1 == sizes)
        weights = np.bincount(own.row)[own.row] ** -0.5
        return sparse.csr_array((weights, (own.row, np.arange(own.nnz))), (len(items), own.nnz)) @ gains


class _Meetings(NamedTuple):
    members: sparse.csr_array  # [items, meetings]
    kinds: Int[np.ndarray, " meetings"]

    @classmethod
    def of(cls, hypergraph: Hypergraph, part: str) -> "_Meetings":
        incidence, index = hypergraph.incidence_matrix(), np.arange(hypergraph.num_incidences)
        ends = hypergraph.members, hypergraph.owners
        tables = {"nodes": [incidence], "edges": [incidence.T]}.get(part) or [
            sparse.csr_array((np.ones(len(index)), (index, each))) for each in ends
        ]
        members = sparse.csr_array(sparse.hstack(tables))
        kinds, is_held = (
            np.repeat(range(len(tables)), [each.shape[1] for each in tables]),
            members.sum(axis=0) > 0,
        )
        return cls(members[:, is_held], kinds[is_held])

    def rows(self, marks: Marks) -> Int[np.ndarray, "meetings classes"]:
        """In a table of make-ups."""
        return self.kinds[:, None] * marks.shape[1] + np.arange(marks.shape[1])

    def mixing(self, marks: Marks) -> Float[np.ndarray, "classes classes"]:
        held = self.members.T @ marks
        contacts = held.T @ held - np.diag(held.sum(axis=0))
        return contacts / max(contacts.sum(), 1)

    def make_up(self, marks: Marks) -> Histograms:
        held, rows = self.members.T @ marks, self.rows(marks)
        reached = _reached(held, held.sum(axis=1, keepdims=True))
        return Histograms.of(Counts(reached.ravel(), rows.ravel()), rows.max() + 1, _MARKS + 2)


def _reached(members: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    return np.ceil(members * (_MARKS - 1) / sizes).astype(int) + (members == sizes)
