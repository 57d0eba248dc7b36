"""Keeping the number of hyperedges that two nodes share within the training set's."""

import logging
import random

import numpy as np

from hygene_jax.hierarchy.links import pair_degrees
from hygene_jax.hypergraph import Hypergraph
from hygene_jax.laws.editing import Edge, Edit, Editor
from hygene_jax.laws.lawbook import Lawbook

logger = logging.getLogger(__name__)

_PATIENCE, _FURTHEST_STEPS = 2000, 6


def within_sharing(
    hypergraph: Hypergraph, book: Lawbook, pinned: int, seed: np.random.Generator
) -> Hypergraph:
    """One node of each pair that shares too many gives a place to a node nearby. The ranges stay kept."""
    limits = book.limits
    if min(limits.max_degree, hypergraph.num_edges) <= limits.max_shared or limits.max_size <= 2:
        return hypergraph
    shared = pair_degrees(hypergraph)
    if not (crowded := np.transpose(shared.coords)[shared.data > limits.max_shared].tolist()):
        return hypergraph
    editor, rng = _Exchanges(hypergraph, book, pinned), random.Random(int(seed.integers(2**63)))
    idle = 0
    for pair in crowded:
        while len(editor.common(*pair)) > limits.max_shared and (idle := idle + 1) < _PATIENCE:
            leaver, editor.other = rng.sample(pair, 2)
            if edit := editor.propose(leaver, rng):
                editor.apply(edit)
                idle = 0
    if idle:
        logger.warning("Two nodes of a sample share over %d hyperedges: no move mends it.", limits.max_shared)
    return Hypergraph.from_hyperedges(editor.edges)


class _Exchanges(Editor):
    other: int  # The node with which the one that is to leave shares too much, and so stays connected.

    def __init__(self, hypergraph: Hypergraph, book: Lawbook, pinned: int) -> None:
        super().__init__(hypergraph)
        self._limits, self._hub, self._pinned = (
            book.limits,
            book.hub_of(hypergraph),
            set(list(self.edges)[:pinned]),
        )
        self._keeps_colours = any(law.has_colours for law in book.laws)

    def common(self, one: int, other: int) -> list[Edge]:
        return list(self.stars[one].keys() & self.stars[other].keys())

    def propose(self, node: int, rng: random.Random) -> Edit | None:
        """Where degrees leave no room, the two nodes change places."""
        edge, newcomer = rng.choice(self.common(node, self.other)), node
        for _ in range(rng.randint(1, _FURTHEST_STEPS)):
            newcomer = rng.choice(sorted(origin := rng.choice(list(self.stars[newcomer]))))
        if self._keeps_colours:
            newcomer = sorted(origin)[sorted(edge).index(node)]
        moves = [(edge, node, newcomer)]
        if (
            len(self.stars[node]) <= self._limits.min_degree
            or len(self.stars[newcomer]) >= self._limits.max_degree
        ):
            moves.append((origin, newcomer, node))
        added = [old - {goes} | {comes} for old, goes, comes in moves]
        is_sound = all(
            goes != self._hub
            and old not in self._pinned
            and comes not in old
            and all(len(self.common(comes, each)) < self._limits.max_shared for each in old - {goes})
            for old, goes, comes in moves
        )
        return (
            ([old for old, _, _ in moves], added)
            if is_sound and self.edges.keys().isdisjoint(added)
            else None
        )
