"""An outline is a training component coarsened to a few clusters. A sample of about its size starts there.

Each component has only one first split, and a handful after it. That is too few for the network to learn
how large the regions of a family are, and how sharply that ends.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hygene_jax.hierarchy.level import Level, Seedling, apportioned
from hygene_jax.hypergraph import Hypergraph
from hygene_jax.laws.manifolds import counts_from
from hygene_jax.redrawing.portraits import NO_SOURCE, chosen_for

_MOST_CLUSTERS, _SMALLEST_MEAN_BUDGET = 10, 8
# One cluster shows a region, but it takes a ring of three or more to show a limb of a surface or a solid.
_MOST_CLUSTERS_OF_A_SHAPE = 32
# With fewer of like size, the samples would be too much alike.
FEWEST_OUTLINES = 16
# In the logarithms of the nodes and of the hyperedges.
_NEAR = 0.1


class Outline(NamedTuple):
    nodes: int
    edges: int
    graph_class: int
    hyperedges: list[list[int]]
    node_budgets: list[int]
    edge_budgets: list[int]
    source: int = NO_SOURCE  # A number for the component, which its portrait has too.
    is_shape: bool = False  # Whether growth keeps its topology.

    def suits(self, nodes: int, edges: int, graph_class: int) -> bool:
        is_near = np.abs(np.log([nodes / self.nodes, edges / self.edges])).max() <= _NEAR
        if not is_near or graph_class != self.graph_class:
            return False
        return not self.is_shape or edges in counts_from(Hypergraph.from_hyperedges(self.hyperedges), nodes)

    def scaled(self, nodes: int, edges: int) -> Seedling:
        def scale(budgets: list[int], total: int) -> np.ndarray:
            return 1 + apportioned(max(total - len(budgets), 0), np.subtract(budgets, 1))

        return Seedling(
            Hypergraph.from_hyperedges(self.hyperedges),
            scale(self.node_budgets, nodes),
            scale(self.edge_budgets, edges),
        )


def outlines_of(levels: Sequence[Level], sources: Sequence[int], are_shapes: bool = False) -> list[Outline]:
    """From a coarsening of some components, finest level first. Any beyond the sources are repeats."""
    finest = levels[0]
    most = np.minimum(
        finest.final_nodes // _SMALLEST_MEAN_BUDGET,
        _MOST_CLUSTERS_OF_A_SHAPE if are_shapes else _MOST_CLUSTERS,
    )
    # Every component needs one, or all samples would take after those with the simplest topology.
    most = np.maximum(most, levels[-1].node_counts)
    is_coarse = np.array([level.node_counts <= most for level in levels])
    outlines = []
    for graph in range(len(sources)):
        hypergraph, node_budgets, edge_budgets = levels[is_coarse[:, graph].argmax()].seedling(graph)
        nodes, edges, graph_class = (
            int(each[graph]) for each in (finest.final_nodes, finest.final_edges, finest.classes)
        )
        outlines.append(
            Outline(
                nodes,
                edges,
                graph_class,
                hypergraph.hyperedges(),
                node_budgets.tolist(),
                edge_budgets.tolist(),
                int(sources[graph]),
                are_shapes,
            )
        )
    return outlines


def outlined(roots: Level, outlines: Sequence[Outline], rng: np.random.Generator) -> tuple[Level, list[int]]:
    """Each root gives way to the nearest outline, if that suits it. Also the source of each."""
    starts, sources = [], []
    for graph, outline in enumerate(chosen_for(roots, outlines, rng)):
        nodes, edges = int(roots.final_nodes[graph]), int(roots.final_edges[graph])
        suits = outline.suits(nodes, edges, roots.classes[graph])
        starts.append(outline.scaled(nodes, edges) if suits else roots.seedling(graph))
        sources.append(outline.source if suits else NO_SOURCE)
    return roots.starting_from(starts), sources
