"""Bringing a grown hypergraph within the rules by moving single incidences.

Constraints cannot foresee everything, and they yield to connectivity. What is left out of range is mended
here. Nodes and hyperedges are alike to this: both are rows of a bipartite graph, each with a range for its
number of neighbours. An incidence moves to the nearest row that can take it, and no move disconnects.
"""

import collections
import itertools
import logging
import random
from collections.abc import Iterator, Sequence

import numpy as np

from hygene_jax.datasets.census import Limits
from hygene_jax.hypergraph import Hypergraph, offsets_of
from hygene_jax.laws.editing import edited
from hygene_jax.laws.law import LawlessError
from hygene_jax.laws.lawbook import Lawbook
from hygene_jax.laws.sharing import within_sharing

logger = logging.getLogger(__name__)

Incidence = tuple[int, int]  # Two rows, in either order.

# A search first looks at this many rows, and then at this many times more.
_NEAR, _WIDER = 64, 8
_SHAKES = 200


def mended(
    hypergraph: Hypergraph, book: Lawbook, edge_counts: range, rng: np.random.Generator, pinned: int = 0
) -> Hypergraph:
    """Connected, within the book's ranges, and with one of those numbers of distinct hyperedges.

    The first `pinned` hyperedges stay as they are, whatever their size.
    """
    for law in book.laws:
        hypergraph = law.imposed(hypergraph)
        if not _is_within(hypergraph, book.limits, edge_counts) and (
            editor := law.editor(hypergraph, book.limits.max_size)
        ):
            hypergraph = edited(editor, book.limits, edge_counts, rng)
            if not _is_within(hypergraph, book.limits, edge_counts):
                logger.warning(
                    "A sample keeps the ranges but is not %s: these weights cannot do both.", law.words
                )
    if needs_mending := not _is_within(hypergraph, book.limits, edge_counts):
        mender = _Mender(hypergraph, book, pinned, random.Random(int(rng.integers(2**63))))
        mender.connect(hypergraph.component_labels())
        if not pinned:
            mender.recount(min(max(hypergraph.num_edges, edge_counts[0]), edge_counts[-1]))
        mender.even_out()
        hypergraph = mender.hypergraph()
    # Trees and surfaces keep the bound by themselves. Exchanges would break a closure, unless mending has.
    if needs_mending or all(law.pins_hub or law.has_colours for law in book.laws):
        hypergraph = within_sharing(hypergraph, book, pinned, rng)
    return hypergraph


def _is_within(hypergraph: Hypergraph, limits: Limits, edge_counts: range) -> bool:
    return (
        hypergraph.num_edges in edge_counts
        and limits.min_size <= hypergraph.sizes.min() <= hypergraph.sizes.max() <= limits.max_size
        and limits.min_degree <= hypergraph.degrees.min() <= hypergraph.degrees.max() <= limits.max_degree
        and not hypergraph.component_labels().any()
    )


class _Neighbours(dict[int, set[int]]):
    """Each row's set is made when it is first asked for, so the work follows the damage and not the size."""

    def __init__(self, hypergraph: Hypergraph) -> None:
        stars = hypergraph.owners[np.argsort(hypergraph.members, kind="stable")] + hypergraph.num_nodes
        self._flat = np.concatenate([stars, hypergraph.members])
        self._offsets = offsets_of(np.concatenate([hypergraph.degrees, hypergraph.sizes]))

    def __missing__(self, row: int) -> set[int]:
        return self.setdefault(row, set(self._flat[self._offsets[row] : self._offsets[row + 1]].tolist()))


class _Mender:
    def __init__(self, hypergraph: Hypergraph, book: Lawbook, pinned: int, rng: random.Random) -> None:
        self._original, self._book, self._rng, self._nodes = hypergraph, book, rng, hypergraph.num_nodes
        self._at, self._incidences = _Neighbours(hypergraph), hypergraph.num_incidences
        self._edges = list(range(self._nodes, self._nodes + hypergraph.num_edges))
        limits, counts = book.limits, np.concatenate([hypergraph.degrees, hypergraph.sizes])
        self._degrees, self._sizes = (
            range(limits.min_degree, limits.max_degree + 1),
            range(limits.min_size, limits.max_size + 1),
        )
        low, high = np.repeat(
            [[limits.min_degree, limits.min_size], [limits.max_degree, limits.max_size]],
            [self._nodes, len(self._edges)],
            axis=1,
        )
        # Rows that may be out of range, or equal to another.
        self._doubted = dict.fromkeys(np.flatnonzero((counts < low) | (counts > high)).tolist())
        self._next_row, self._pinned = len(counts), range(self._nodes, self._nodes + pinned)
        self._hub = book.hub_of(hypergraph)

    def connect(self, labels: np.ndarray) -> None:
        """Puts a node of each further component into a hyperedge of the last hyperedge's."""
        members, offsets = self._original.members, self._original.offsets
        edge_labels = labels[members[offsets[:-1]]]
        hosts = np.flatnonzero(edge_labels == edge_labels[-1]) + self._nodes
        hosts = hosts[hosts >= self._pinned.stop]
        for label, node in zip(*np.unique(labels, return_index=True), strict=True):
            if label != edge_labels[-1]:
                self._change(added=[(int(node), int(self._rng.choice(hosts)))])

    def recount(self, wanted: int) -> None:
        """New hyperedges start from one node. When one goes, a neighbour takes the nodes that need it."""
        while len(self._edges) < wanted:
            edge, size = self._next_row, len(self._at[self._rng.choice(self._edges)])
            self._at[edge], self._next_row = set(), edge + 1
            self._edges.append(edge)
            start = self._rng.choice(sorted(self._at[self._edges[self._rng.randrange(len(self._edges) - 1)]]))
            self._change(added=[(edge, start if self._hub is None else self._hub)])
            for _ in range(size - 1):
                if self._incidences + 1 + wanted - len(self._edges) in self._book.incidence_counts(
                    self._nodes, wanted
                ):
                    self._gain(edge, _NEAR)
        self._rng.shuffle(self._edges)
        while len(self._edges) > wanted:
            edge = self._edges.pop()
            members = sorted(self._at[edge], key=lambda node: (node == self._hub, len(self._at[node])))
            anchor = members.pop()
            heir = self._rng.choice([*self._at[anchor] - {edge}])
            for node in members:
                is_held = node in self._at[heir] or self._has_detour(node, edge, _NEAR * _WIDER)
                self._change([(node, edge)], [] if is_held else [(node, heir)])
            self._change([(anchor, edge)])

    def even_out(self) -> None:
        """Moves incidences until no row is out of range and no two hyperedges are equal."""
        limit, shakes = _NEAR, 0
        while faulty := [row for row in self._doubted if self._excess(row) or self._is_repeat(row)]:
            self._doubted = dict.fromkeys(faulty)
            if sum(self._ease(row, limit) for row in faulty):
                continue
            if limit < self._next_row:
                limit *= _WIDER
            elif (shakes := shakes + 1) > _SHAKES:
                raise LawlessError
            else:
                self._shake(self._rng.choice(faulty))

    def hypergraph(self) -> Hypergraph:
        old, edges = self._original, np.sort(self._edges)
        is_touched = np.isin(edges, list(self._at))
        untouched, touched = (
            old.take_edges(edges[~is_touched] - self._nodes),
            [self._at[e] for e in edges[is_touched].tolist()],
        )
        nodes = np.append(untouched.members, list(itertools.chain(*touched))).astype(np.int64)
        owners = np.concatenate(
            [
                np.flatnonzero(~is_touched)[untouched.owners],
                np.repeat(np.flatnonzero(is_touched), list(map(len, touched))),
            ]
        )
        return Hypergraph.from_incidences(nodes, owners, self._nodes, len(edges))

    def _ease(self, row: int, limit: int) -> bool:
        """One step towards a row's range. A move comes first, as it leaves the other side's counts alone."""
        excess, allowed = self._excess(row), self._book.incidence_counts(self._nodes, len(self._edges))
        if not excess and not self._is_repeat(row):
            return True
        shrinks, grows = excess >= 0 and self._can_spare(row), excess <= 0 and self._has_room(row)
        total, fewest, most = self._incidences, allowed.start, allowed.stop - 1  # It may be empty.
        return (
            (shrinks and self._give(row, limit))
            or (grows and self._take(row, limit))
            or (shrinks and total > fewest and self._lose(row, limit, at_any_cost=total > most))
            or (grows and total < most and self._gain(row, limit, at_any_cost=total < fewest))
            or (not excess and self._shake(row))
            or (shrinks and total > most and self._make_room(row, limit))
        )

    def _make_room(self, row: int, limit: int) -> bool:
        """All are full and each of its ends needs it. So another drops an end that can do without."""
        others = (other for other, _ in self._near(row, limit) if self._is_alike(row, other))
        return any(self._can_spare(other) and self._lose(other, limit, at_any_cost=False) for other in others)

    def _give(self, row: int, limit: int) -> bool:
        return any(
            self._try([(row, end)], [(other, end)])
            for end in self._shuffled(row)[:limit]
            for other, _ in self._near(row, limit, without=end)
            if self._is_alike(row, other) and self._has_room(other)
        )

    def _take(self, row: int, limit: int) -> bool:
        return any(
            self._try([(other, end)], [(row, end)])
            for other, way in self._near(row, limit)
            if self._is_alike(row, other) and self._can_spare(other)
            for end in self._shuffled(other)
            if end != way
        )

    def _lose(self, row: int, limit: int, at_any_cost: bool) -> bool:
        ends = sorted(self._shuffled(row)[:limit], key=lambda end: -self._excess(end))
        return any(
            self._try([(row, end)])
            for end in ends
            if (at_any_cost or self._can_spare(end)) and self._has_detour(row, end, limit)
        )

    def _gain(self, row: int, limit: int, at_any_cost: bool = False) -> bool:
        ends = (end for end, _ in self._near(row, limit) if not self._is_alike(row, end))
        return any(self._try(added=[(row, end)]) for end in ends if at_any_cost or self._has_room(end))

    def _shake(self, row: int) -> bool:
        """Where nothing helps, some incidence near the row moves anyway."""
        row = self._rng.choice([row, *self._at[row]]) if self._excess(row) else row
        for end in self._shuffled(row):
            others = [other for other, _ in self._near(row, _NEAR, without=end) if self._is_alike(row, other)]
            if any(
                self._try([(row, end)], [(other, end)]) for other in self._rng.sample(others, len(others))
            ):
                return True
        return False

    def _near(self, start: int, limit: int, without: int | None = None) -> Iterator[tuple[int, int]]:
        """Up to `limit` rows, nearest first, each with the row before it. One first step is barred."""
        seen, queue = {start}, collections.deque([start])
        while queue:
            way = queue.popleft()
            for row in self._shuffled(way):
                if row not in seen and (way, row) != (start, without):
                    seen.add(row)
                    queue.append(row)
                    yield row, way
                    if len(seen) > limit:
                        return

    def _has_detour(self, row: int, end: int, limit: int) -> bool:
        return any(end in self._at[other] for other, _ in self._near(row, limit, without=end))

    def _try(self, removed: Sequence[Incidence] = (), added: Sequence[Incidence] = ()) -> bool:
        """Makes a change, unless it would repeat an incidence or a hyperedge, or move what is pinned."""
        if any(max(incidence) in self._pinned for incidence in (*removed, *added)):
            return False
        if any(one in self._at[other] for one, other in added) or any(self._hub in each for each in removed):
            return False
        self._change(removed, added)
        if any(self._is_repeat(max(incidence)) for incidence in (*removed, *added)):
            self._change(added, removed)
            return False
        return True

    def _change(self, removed: Sequence[Incidence] = (), added: Sequence[Incidence] = ()) -> None:
        for incidences, change, count in ((removed, set.remove, -1), (added, set.add, 1)):
            for one, other in incidences:
                change(self._at[one], other)
                change(self._at[other], one)
                self._doubted[one] = self._doubted[other] = None
                self._incidences += count

    def _shuffled(self, row: int) -> list[int]:
        return self._rng.sample(sorted(self._at[row]), len(self._at[row]))

    def _is_alike(self, row: int, other: int) -> bool:
        return (row < self._nodes) == (other < self._nodes)

    def _range(self, row: int) -> range:
        return self._degrees if row < self._nodes else self._sizes

    def _has_room(self, row: int) -> bool:
        return len(self._at[row]) < self._range(row)[-1]

    def _can_spare(self, row: int) -> bool:
        return len(self._at[row]) > self._range(row)[0]

    def _excess(self, row: int) -> int:
        """Negative below the range. A hyperedge that was taken out has none."""
        if row in self._pinned:
            return 0
        count, allowed = len(self._at[row]), self._range(row)
        return count - min(max(count, allowed[0]), allowed[-1]) if count or row < self._nodes else 0

    def _is_repeat(self, row: int) -> bool:
        members = self._at[row]
        if row < self._nodes or not members:
            return False
        rarest = min((self._at[node] for node in members), key=len)
        return any(other != row and self._at[other] == members for other in rarest)
