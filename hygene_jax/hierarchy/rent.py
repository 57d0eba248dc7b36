"""Rent's curve: the share of hyperedges that cross between clusters, by the clusters' size.

The first few splits divide thousands of hyperedges in one draw each, and a hyperedge that crosses once does
so for good. So one unlikely draw would blur a whole sample's regions, were it not corrected at once.
"""

import dataclasses
from collections.abc import Sequence

import numpy as np
from jaxtyping import Float, Int

from hygene_jax.hierarchy.level import Level

# The curve has a point for each of these doublings of the clusters' size.
DOUBLINGS = np.arange(25)
# A level says little unless it parts this share of the pairs of nodes.
_LEAST_APART = 0.3
# Beyond a component's own size, its curve goes on with the slope of so many doublings before.
_SLOPE_OVER = 4
# Smaller budgets are left alone: they are many, and tied by the constraints.
_FEWEST, _LEAST_LEFT = 12, 4
_FACTORS = 0.1, 2


def curves(levels: Sequence[Level]) -> Float[np.ndarray, "graphs doublings"]:
    """From one coarsening, finest level first. The values are logarithms."""
    found = []
    points = [(doublings(level), _apart(level), _crossing(level)) for level in levels]
    for sizes, apart, crossing in np.transpose(points):
        tells = apart >= _LEAST_APART
        sizes, values = sizes[tells], np.log(crossing[tells] / apart[tells])
        slope = min(values[-1] - np.interp(sizes[-1] - _SLOPE_OVER, sizes, values), 0) / _SLOPE_OVER
        found.append(np.interp(DOUBLINGS, sizes, values) + slope * np.maximum(DOUBLINGS - sizes[-1], 0))
    return np.array(found)


def doublings(level: Level) -> Float[np.ndarray, " graphs"]:
    """Of the size of a random finest node's cluster."""
    return np.log2(np.bincount(level.node_graph, level.node_budgets**2.0) / level.final_nodes)


def steered(level: Level, parents: Int[np.ndarray, " nodes"], band: Float[np.ndarray, "2 graphs"]) -> Level:
    """Brings the level into this band of the curve, or nearer.

    Budget moves between the hyperedge that joins a new pair of nodes, and those inside the two.
    """
    union, budgets, crossing = level.union, level.edge_budgets.copy(), _crossing(level)
    inner = np.full(union.num_nodes, -1)
    inner[union.members[union.offsets[:-1][union.sizes == 1]]] = np.flatnonzero(union.sizes == 1)
    joins = np.flatnonzero(union.sizes == 2)
    pairs = union.members[union.offsets[joins] + np.arange(2)[:, None]]
    is_new = np.equal(*parents[pairs])
    joins, pairs, graphs = joins[is_new], pairs[:, is_new], level.edge_graph[joins[is_new]]
    missing = (np.clip(crossing, *np.exp(band) * _apart(level)) - crossing) * level.final_edges
    factors = np.clip(1 + missing[graphs] / np.bincount(graphs, budgets[joins])[graphs], *_FACTORS)
    change = np.maximum(factors * budgets[joins], _LEAST_LEFT) - budgets[joins]
    spare = np.where(inner[pairs] >= 0, np.maximum(budgets[inner[pairs]] - _LEAST_LEFT, 0), 0)
    weights = level.node_budgets[pairs] * (spare > 0) * (budgets[joins] >= _FEWEST)
    moved = np.minimum(np.round(change * weights / np.maximum(weights.sum(axis=0), 1)), spare // 2).astype(
        int
    )
    np.subtract.at(budgets, inner[pairs], moved)
    budgets[joins] += moved.sum(axis=0)
    return dataclasses.replace(level, edge_budgets=budgets)


def _apart(level: Level) -> Float[np.ndarray, " graphs"]:
    """The chance that two finest nodes lie in different clusters."""
    return 1 - 2 ** doublings(level) / level.final_nodes


def _crossing(level: Level) -> Float[np.ndarray, " graphs"]:
    budgets = level.edge_budgets * (level.union.sizes > 1)
    return np.bincount(level.edge_graph, budgets, level.num_graphs) / level.final_edges
