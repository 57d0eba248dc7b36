"""Meshes as people make them: surfaces but for some flaws, where parts end, touch or overlap."""

import itertools
from collections import Counter

import numpy as np
from jaxtyping import Int

from hygene_jax.datasets.census import UNLIMITED
from hygene_jax.hierarchy.expansion import Expansion, Splits
from hygene_jax.hierarchy.flaws import KINDS, Flaws, count_flaws
from hygene_jax.hierarchy.level import Level
from hygene_jax.hierarchy.links import pair_degrees
from hygene_jax.hypergraph import Hypergraph
from hygene_jax.laws.editing import Edge, Stars
from hygene_jax.laws.grown import Grown
from hygene_jax.laws.law import Law, with_new_stars
from hygene_jax.laws.rings import fans, recut, splits_in

# No smaller mesh can be without flaws.
_TETRAHEDRON = 4
_NO_SPLIT = -1
_TRIANGLES_ON = {"rims": range(1, 2), "seams": range(3, UNLIMITED)}


class MeshLaw(Law):
    """A split may add flaws only up to the number that was planned, from a training mesh."""

    name, words, births, allows_parts = "mesh", "a mesh of triangles", "triangles", True

    @classmethod
    def holds(cls, connected: Hypergraph) -> bool:
        return bool((connected.sizes == 3).all())

    @classmethod
    def evidence(cls, connected: Hypergraph) -> int:
        """Most links of the whole set must lie in two triangles. By chance at most a third do."""
        return int(np.where(pair_degrees(connected).data == 2, 1, -1).sum())

    def take_back(
        self, expansion: Expansion, level: Level, splits: Splits, rng: np.random.Generator
    ) -> tuple[Level, Splits]:
        """A split beyond the plan becomes the nearest one that adds no flaw."""
        barred, nodes, hyperedges = _beyond_plan(expansion, level, rng), [], []
        for split in splits_in(expansion, level) if barred.any() else ():
            if barred[expansion.node_parents[split.a]] and (
                options := [recut(split, fan, False, rng) for fan in fans(split.star)]
            ):
                nodes += [split.a, split.b]
                hyperedges += sorted(min(options, key=lambda each: len(each ^ split.drawn)), key=sorted)
        return with_new_stars(level, splits, nodes, hyperedges)

    def filled(self, grown: Grown, rng: np.random.Generator) -> Grown:
        """Growth leaves rims and seams too short, round nodes of low degree. They are led through those."""
        if (flaws := grown.planned_flaws) is None:
            return grown
        mesh = _Mesh(grown.hypergraph)
        for kind, counts in _TRIANGLES_ON.items():
            missing = flaws[KINDS.index(kind)] - len(mesh.links(counts))
            while missing > 0 and (led := mesh.lengthen(counts, missing)):
                missing -= led
        return grown.changed_to(mesh.hypergraph())


class _Mesh(Stars):
    def apexes(self, one: int, other: int) -> list[int]:
        return [
            node
            for each in self.stars[one]
            if other in each and len(each) == 3
            for node in each - {one, other}
        ]

    def links(self, counts: range) -> list[tuple[int, int]]:
        """Those that lie in so many triangles."""
        shared = Counter(link for each in self.edges for link in itertools.combinations(sorted(each), 2))
        return [link for link, count in shared.items() if count in counts]

    def lengthen(self, counts: range, most: int) -> int:
        """Such links become two each, by way of a node opposite, as in a flip. Returns how many did."""
        corners, led = [(node, *link) for link in self.links(counts) for node in self.apexes(*link)], 0
        for node, one, other in sorted(corners, key=lambda each: len(self.stars[each[0]])):
            apexes = self.apexes(one, other)
            far = [each for each in apexes if each != node]
            is_plain = len(self.apexes(node, one)) == len(self.apexes(node, other)) == 2
            if is_plain and node in apexes and not set(far) & set(self.neighbours(node)):
                old = [Edge([one, other, each]) for each in apexes]
                self.apply((old, [Edge([node, end, each]) for end in (one, other) for each in far]))
                if (led := led + 1) == most:
                    break
        return led


def _beyond_plan(expansion: Expansion, level: Level, rng: np.random.Generator) -> np.ndarray:
    """A mask of the coarse nodes. Splits that mend flaws make room for others."""
    coarse, parents = expansion.coarse, expansion.node_parents
    assert level.final_flaws is not None
    count = coarse.union.num_nodes
    splitting = np.where(np.bincount(parents) > 1, np.arange(count), _NO_SPLIT)
    added = _flaws_round(level, splitting[parents], count) - _flaws_round(coarse, splitting, count)
    room = np.maximum(level.final_flaws - count_flaws(coarse), 0)
    np.subtract.at(room, coarse.node_graph, np.minimum(added, 0))
    barred = np.zeros(count, bool)
    is_large = (coarse.node_counts >= _TETRAHEDRON)[coarse.node_graph]
    for node in rng.permutation(np.flatnonzero((added > 0).any(axis=1) & is_large)):
        left = room[coarse.node_graph[node]] - np.maximum(added[node], 0)
        if (left < 0).any():
            barred[node] = True
        else:
            room[coarse.node_graph[node]] = left
    return barred


def _flaws_round(level: Level, split_of: np.ndarray, count: int) -> Int[np.ndarray, "count kinds"]:
    """For each split: among the links of its hyperedges, and among its own nodes."""
    mesh, (links, rims, seams, tips) = level.union, Flaws.of(level)
    of_edges = np.maximum.reduceat(split_of[mesh.members], mesh.offsets[:-1])
    of_spans, total = of_edges[mesh.owners[links.spans[0]]], max(len(rims), 1)
    split, link = np.divmod(np.unique((of_spans * total + links.span_links)[of_spans != _NO_SPLIT]), total)
    found = split[rims[link]], split[seams[link]], split_of[tips & (split_of != _NO_SPLIT)]
    return np.stack([np.bincount(each, minlength=count) for each in found], axis=1)
