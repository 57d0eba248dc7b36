"""Laws that single incidences keep or break."""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from hygene_jax.datasets.census import UNLIMITED, Limits
from hygene_jax.hierarchy.expansion import Expansion, Splits
from hygene_jax.hierarchy.level import Level
from hygene_jax.hypergraph import Hypergraph
from hygene_jax.laws.law import Law, with_incidences


class AcyclicLaw(Law):
    name, words, bars_cycles, allows_parts = "acyclic", "no cycle", True, True

    @classmethod
    def holds(cls, connected: Hypergraph) -> bool:
        return connected.num_incidences == connected.num_nodes + connected.num_edges - 1

    def take_back(
        self, expansion: Expansion, level: Level, splits: Splits, rng: np.random.Generator
    ) -> tuple[Level, Splits]:
        """Each new cycle loses an incidence of a new node, in the largest hyperedge that it can."""
        union, count = level.union, level.union.num_nodes
        if union.num_incidences == count + union.num_edges - level.num_graphs:
            return level, splits
        is_new = np.bincount(expansion.node_parents)[expansion.node_parents] > 1
        costs = 1 + is_new[union.members] * (union.sizes[union.owners] + rng.random(union.num_incidences))
        graph = sparse.csr_array(
            (costs, (union.members, union.owners + count)), (count + union.num_edges,) * 2
        )
        ends = np.sort(csgraph.minimum_spanning_tree(graph).nonzero(), axis=0)
        return with_incidences(level, splits, ends[0], ends[1] - count)

    def edge_counts(self, nodes: int, limits: Limits) -> range:
        most = (nodes - 1) // (limits.min_size - 1) if limits.min_size > 1 else 2 * nodes - 1
        return range(nodes * (limits.min_degree - 1) + 1, most + 1)


class HubLaw(Law):
    name, words, pins_hub, allows_parts = "hub", "a node in every hyperedge", True, True

    @classmethod
    def holds(cls, connected: Hypergraph) -> bool:
        return bool(connected.degrees.max() == connected.num_edges)

    def take_back(
        self, expansion: Expansion, level: Level, splits: Splits, rng: np.random.Generator
    ) -> tuple[Level, Splits]:
        """The busiest node returns to the hyperedges that dropped it, in place of its twin where it can."""
        union, parents = level.union, expansion.node_parents
        hubs = np.lexsort([-union.degrees, level.node_graph])[level.node_offsets[:-1]][level.edge_graph]
        lacking = np.flatnonzero(np.bincount(union.owners, union.members == hubs[union.owners]) == 0)
        if not len(lacking):
            return level, splits
        yields = np.isin(union.owners, lacking) & (parents[union.members] == parents[hubs[union.owners]])
        stays = ~yields | (np.bincount(union.members, ~yields) == 0)[union.members]
        return with_incidences(
            level,
            splits,
            np.append(union.members[stays], hubs[lacking]),
            np.append(union.owners[stays], lacking),
        )

    def edge_counts(self, nodes: int, limits: Limits) -> range:
        others = nodes - 1
        fewest = -(-others * limits.min_degree // max(min(limits.max_size, nodes) - 1, 1))
        return range(fewest, min(limits.max_degree, 2 ** min(others, 30), UNLIMITED) + 1)
