"""Closure under subsets, as in a simplicial complex. Growth comes close to it, and finishing completes it."""

import itertools
import random
from typing import ClassVar

import numpy as np

from hygene_jax.hypergraph import Hypergraph
from hygene_jax.laws.editing import Edge, Edit, Editor, without_each
from hygene_jax.laws.law import Law


class ClosedLaw(Law):
    name, words = "closed", "closed under subsets of two or more nodes"
    smallest: ClassVar[int] = 2

    @classmethod
    def holds(cls, connected: Hypergraph) -> bool:
        without_one = connected.rest_codes()[connected.sizes[connected.owners] > cls.smallest]
        return bool(np.isin(without_one, connected.edge_codes).all())

    @classmethod
    def evidence(cls, connected: Hypergraph) -> int:
        return int((connected.sizes > cls.smallest).sum())

    def imposed(self, hypergraph: Hypergraph) -> Hypergraph:
        """A hyperedge that lacks few subsets gets them. One that lacks most becomes a chain of pairs."""
        if self.holds(hypergraph) and hypergraph.degrees.all():
            return hypergraph
        edges: dict[Edge, None] = {}
        loose = [[node, (node or 2) - 1] for node in np.flatnonzero(hypergraph.degrees == 0).tolist()]
        for members in sorted(hypergraph.hyperedges() + loose, key=len):
            faces = _faces(Edge(members), self.smallest)
            is_kept = len(members) <= 2 or 2 * sum(face in edges for face in faces) >= len(faces)
            waiting = [Edge(members)] if is_kept else list(map(Edge, itertools.pairwise(members)))
            for edge in waiting:
                if edge not in edges:
                    edges[edge] = None
                    waiting += _faces(edge, self.smallest)
        return Hypergraph.from_hyperedges(edges)

    def editor(self, hypergraph: Hypergraph, largest: int) -> Editor:
        return _Facets(hypergraph, largest)


class LoopedLaw(ClosedLaw):
    name, words, smallest = "looped", "closed under subsets", 1


def _faces(edge: Edge, smallest: int) -> list[Edge]:
    return without_each(edge) if len(edge) > smallest else []


class _Facets(Editor):
    def __init__(self, hypergraph: Hypergraph, largest: int) -> None:
        super().__init__(hypergraph)
        self._largest = largest

    def propose(self, node: int, rng: random.Random) -> Edit | None:
        """Removes a hyperedge that is in no other, or adds one whose subsets are all there."""
        edge = rng.choice(list(self.stars[node]))
        if rng.random() < 0.5:
            # A pair may go if its nodes have a common neighbour, through which they stay connected.
            is_spare = len(edge) > 2 or (
                len(edge) == 2 and set.intersection(*(set(self.neighbours(end)) for end in edge))
            )
            return ([edge], []) if is_spare and not any(edge < other for other in self.stars[node]) else None
        other = rng.choice(self.neighbours(node))
        new = edge | {other} if other not in edge else Edge([node, rng.choice(self.neighbours(other))])
        fits = 1 < len(new) <= self._largest and new not in self.edges
        return ([], [new]) if fits and all(face in self.edges for face in _faces(new, 2)) else None
