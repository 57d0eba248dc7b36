"""Keeping node budgets realisable while sampling.

A cluster's nodes must be tied together by its hyperedges, which can take in only so many before they
outgrow the training set's largest. Every real coarsening has the room. Where a sampled level does
not, the nodes still to be made move to clusters that do.
"""

import dataclasses

import numpy as np
from jaxtyping import Int

from hygene_jax.hierarchy.expansion import Splits
from hygene_jax.hierarchy.level import Level, rank_in_group, sum_by
from hygene_jax.hypergraph import offsets_of


def spare_room(level: Level, max_size: int) -> Int[np.ndarray, " nodes"]:
    """How many more nodes each cluster could hold; negative where it has too many."""
    union, budgets, need = level.union, level.edge_budgets, level.node_budgets - 1
    node, edge = union.members, union.owners
    # Hyperedges that share a node elsewhere also tie together their nodes in this cluster.
    shared, bridges = budgets * np.maximum(max_size - union.sizes, 0), (budgets - 1) * (union.sizes > 1)
    offer, limit = (shared + bridges)[edge], shared + bridges * union.sizes
    room = sum_by(node, offer, union.num_nodes)
    # What a cluster cannot place elsewhere, it claims here. Earlier members are served first.
    claim = np.clip((need - room)[node] + offer, 0, offer)
    running = offsets_of(claim)
    before, total = running[:-1] - running[union.offsets[edge]], np.diff(running[union.offsets])[edge]
    left = np.maximum(np.minimum(claim, limit[edge] - before), 0) + np.maximum(limit[edge] - total, 0)
    return sum_by(node, np.minimum(offer, left), union.num_nodes) - need


def rebalance(level: Level, splits: Splits, max_size: int, rng: np.random.Generator) -> tuple[Level, Splits]:
    spare, graph, budgets = spare_room(level, max_size), level.node_graph, level.node_budgets.copy()
    if spare.min() >= 0:
        return level, splits
    givers = np.repeat(np.arange(len(spare)), np.clip(-spare, 0, budgets - 1))
    takers = np.flatnonzero(spare > 0)
    # Clusters that are still growing come first, so that no levels are added.
    takers = takers[np.argsort(rng.exponential(size=len(takers)) / (budgets[takers] - 0.95))]
    moved = np.minimum(*(np.bincount(graph[each], minlength=level.num_graphs) for each in (givers, takers)))
    for nodes, change in ((givers, -1), (takers, 1)):
        np.add.at(budgets, nodes[rank_in_group(graph[nodes]) < moved[graph[nodes]]], change)
    node_splits = np.minimum(splits.nodes, budgets)
    shares = np.where(node_splits > 1, np.minimum(splits.shares, budgets // 2), budgets)
    return dataclasses.replace(level, node_budgets=budgets), Splits(node_splits, shares, splits.edges)
