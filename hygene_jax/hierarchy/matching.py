"""Choosing which pairs of nodes merge: algorithm 1's greedy walk, many pairs at a time."""

import numpy as np
from jaxtyping import Int

from hygene_jax.hierarchy.level import Level, rank_in_group
from hygene_jax.hypergraph import Hypergraph

Pairs = Int[np.ndarray, "2 pairs"]

# How often pairs that the bound on hyperedge clusters turned away are replaced by the next cheapest.
_REFILLS = 2


def greedy_matching(pairs: Pairs, num_nodes: int) -> Pairs:
    """What a walk down the list gives if it takes each pair whose nodes are both free, in that order."""
    live, taken = np.arange(pairs.shape[1]), np.zeros(pairs.shape[1], bool)
    (one, other), used = pairs, np.zeros(num_nodes, bool)
    while len(live):
        first = np.full(num_nodes, pairs.shape[1])
        np.minimum.at(first, one, live)
        np.minimum.at(first, other, live)
        wins = (first[one] == live) & (first[other] == live)
        taken[live[wins]] = used[one[wins]] = used[other[wins]] = True
        free = ~(used[one] | used[other])
        live, one, other = live[free], one[free], other[free]
    return pairs[:, taken]


def choose_pairs(
    level: Level, pairs: Pairs, quotas: Int[np.ndarray, " graphs"], max_cluster: int, persistence: float
) -> Pairs:
    """Up to each quota of disjoint pairs, early ones first, folding at most `max_cluster` hyperedges.

    Pairs that the bound turns away are replaced by later ones, up to `persistence` times the quota.
    The bound favours pairs that have little in common, so insisting on the whole quota mixes communities.
    """
    num_nodes, chosen, insisted = level.union.num_nodes, pairs[:, :0], np.ceil(persistence * quotas)
    for _ in range(1 + _REFILLS):
        missing = quotas - np.bincount(level.node_graph[chosen[0]], minlength=level.num_graphs)
        closed = missing[level.node_graph] <= 0
        closed[chosen] = True
        pairs = pairs[:, ~(closed[pairs[0]] | closed[pairs[1]])]
        offered = greedy_matching(pairs, num_nodes)
        graphs = level.node_graph[offered[0]]
        offered = offered[:, rank_in_group(graphs) < missing[graphs]]
        tried = np.concatenate([chosen, offered], axis=1)
        chosen = _within_bound(level.union, tried, max_cluster)
        if chosen.shape == tried.shape:
            break
        quotas, partner = insisted, np.full(num_nodes, -1)
        partner[offered[0]] = offered[1]
        pairs = pairs[:, partner[pairs[0]] != pairs[1]]
    return chosen


def _within_bound(hypergraph: Hypergraph, pairs: Pairs, max_cluster: int) -> Pairs:
    """Drops the latest pair that helps to overfill each hyperedge cluster, until none is overfull.

    One pair alone folds at most three hyperedges (proposition 6), so a hypergraph's first pair stays.
    """
    num_nodes = hypergraph.num_nodes
    while True:
        image = np.arange(num_nodes)
        image[pairs[1]] = pairs[0]
        _, clusters = rename_nodes(hypergraph, image, num_nodes).edge_classes()
        sizes = np.bincount(clusters)
        overfull = np.flatnonzero(sizes[clusters] > max_cluster)
        if len(overfull) == 0:
            return pairs
        hypergraph = hypergraph.take_edges(overfull)
        keys = clusters[overfull][hypergraph.owners] * num_nodes + hypergraph.members
        keys, holders = np.unique(keys, return_counts=True)
        cluster, node = np.divmod(keys, num_nodes)
        differs = holders < sizes[cluster]
        pair_of, latest = np.full(num_nodes, -1), np.full(len(sizes), -1)
        pair_of[pairs] = np.arange(pairs.shape[1])
        np.maximum.at(latest, cluster[differs], pair_of[node[differs]])
        pairs = np.delete(pairs, latest[latest >= 0], axis=1)


def rename_nodes(hypergraph: Hypergraph, image: Int[np.ndarray, " nodes"], num_nodes: int) -> Hypergraph:
    return Hypergraph.from_incidences(
        image[hypergraph.members], hypergraph.owners, num_nodes, hypergraph.num_edges
    )


def leaf_pairs(hypergraph: Hypergraph, rng: np.random.Generator) -> tuple[Pairs, np.ndarray]:
    """Pairs (u, v) for which hyperedges R + u and R + v exist, and a mask of one hub from each R.

    A star loses one node a level if only neighbours merge. Its leaves can merge instead, and they
    stay connected when they are split again, provided that the hub is left alone.
    """
    members, owners, starts = hypergraph.members, hypergraph.owners, hypergraph.offsets[:-1]
    standing = hypergraph.degrees[members] * hypergraph.num_nodes + members
    hubs = (np.maximum.reduceat(standing, starts) % hypergraph.num_nodes)[owners]
    rests = hypergraph.rest_codes()
    leaves = rng.permutation(np.flatnonzero(members != hubs))
    leaves = leaves[np.argsort(rests[leaves], kind="stable")]
    alike = np.flatnonzero(rests[leaves[:-1]] == rests[leaves[1:]])
    is_hub = np.zeros(hypergraph.num_nodes, bool)
    is_hub[hubs[leaves[alike]]] = True
    return members[np.stack([leaves[alike], leaves[alike + 1]])], is_hub
