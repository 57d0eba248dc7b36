"""An outline is a training component coarsened to a few clusters. A sample of about its size starts there.

Each component has only one first split, and a handful after it. That is too few for the network to learn
how large the regions of a family are, and how sharply that ends.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hygene_jax.hierarchy.level import Level, Seedling, apportioned
from hygene_jax.hypergraph import Hypergraph
from hygene_jax.redrawing.portraits import chosen_for

_MOST_CLUSTERS, _SMALLEST_MEAN_BUDGET = 10, 8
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

    def scaled(self, nodes: int, edges: int) -> Seedling:
        def scale(budgets: list[int], total: int) -> np.ndarray:
            return 1 + apportioned(max(total - len(budgets), 0), np.subtract(budgets, 1))

        return Seedling(
            Hypergraph.from_hyperedges(self.hyperedges),
            scale(self.node_budgets, nodes),
            scale(self.edge_budgets, edges),
        )


def outlines_of(levels: Sequence[Level]) -> list[Outline]:
    """From a coarsening of some components, finest level first."""
    finest = levels[0]
    most = np.minimum(finest.final_nodes // _SMALLEST_MEAN_BUDGET, _MOST_CLUSTERS)
    is_coarse = np.array([level.node_counts <= most for level in levels])
    outlines = []
    for graph in np.flatnonzero(is_coarse.any(axis=0)):
        hypergraph, *budgets = levels[is_coarse[:, graph].argmax()].seedling(graph)
        nodes, edges, graph_class = (
            int(each[graph]) for each in (finest.final_nodes, finest.final_edges, finest.classes)
        )
        outlines.append(
            Outline(nodes, edges, graph_class, hypergraph.hyperedges(), *(each.tolist() for each in budgets))
        )
    return outlines


def outlined(roots: Level, outlines: Sequence[Outline], rng: np.random.Generator) -> Level:
    """Each root gives way to the nearest outline, if that is of its class, size and density."""
    starts = []
    for graph, outline in enumerate(chosen_for(roots, outlines, rng)):
        nodes, edges = roots.final_nodes[graph], roots.final_edges[graph]
        is_near = np.abs(np.log([nodes / outline.nodes, edges / outline.edges])).max() <= _NEAR
        is_near &= outline.graph_class == roots.classes[graph]
        starts.append(outline.scaled(nodes, edges) if is_near else roots.seedling(graph))
    return roots.starting_from(starts)
