"""What the laws of surfaces and solids share."""

import abc
from collections.abc import Sequence

import numpy as np

from hygene_jax.datasets.census import UNLIMITED, Census, Limits
from hygene_jax.hierarchy.expansion import Expansion, Splits
from hygene_jax.hierarchy.level import Level
from hygene_jax.hierarchy.links import LinkGraph
from hygene_jax.hypergraph import Hypergraph
from hygene_jax.laws.editing import Edge
from hygene_jax.laws.law import Law, with_new_stars
from hygene_jax.laws.rings import Split, splits_in


class ManifoldLaw(Law):
    """Splits keep the topology, so samples have that of the roots that they grow from."""

    def __init__(self, roots: Sequence[Hypergraph] = ()) -> None:
        self.roots = roots

    @classmethod
    def of(cls, census: Census) -> Law:
        return cls([Hypergraph.from_hyperedges(root["hyperedges"]) for root in census.roots])

    @abc.abstractmethod
    def lawful(self, split: Split, rng: np.random.Generator) -> set[Edge]:
        """The pair's hyperedges in a lawful split that agrees with most of those drawn."""

    def take_back(
        self, expansion: Expansion, level: Level, splits: Splits, rng: np.random.Generator
    ) -> tuple[Level, Splits]:
        nodes, hyperedges = [], []
        for split in splits_in(expansion, level):
            if (lawful := self.lawful(split, rng)) != split.drawn:
                nodes += [split.a, split.b]
                hyperedges += sorted(lawful, key=sorted)
        return with_new_stars(level, splits, nodes, hyperedges)

    def edge_counts(self, nodes: int, limits: Limits) -> range:
        counts = [counts_from(root, nodes) for root in self.roots if root.num_nodes <= nodes] or [range(0)]
        return range(min(each.start for each in counts), max(each.stop for each in counts))


def counts_from(root: Hypergraph, nodes: int) -> range:
    """Each new node brings two triangles, or one on a boundary; or any number of tetrahedra."""
    new = nodes - root.num_nodes
    if root.sizes[0] > 3:
        return range(root.num_edges + new, UNLIMITED if new else root.num_edges + 1)
    has_boundary = (LinkGraph.of(root).shared == 1).any()
    return range(root.num_edges + (new if has_boundary else 2 * new), root.num_edges + 2 * new + 1)
