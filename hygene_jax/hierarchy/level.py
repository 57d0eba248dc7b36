"""One resolution of many hypergraphs, held side by side so that NumPy treats them all at once."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from hygene_jax.hypergraph import Hypergraph, disjoint_union, offsets_of

NO_CLASS = -1


class Seedling(NamedTuple):
    """One hypergraph of the level at which growth begins."""

    hypergraph: Hypergraph
    node_budgets: Int[np.ndarray, " nodes"]
    edge_budgets: Int[np.ndarray, " hyperedges"]


@dataclasses.dataclass(frozen=True, eq=False)
class Level:
    """A disjoint union of connected hypergraphs, with nodes and hyperedges sorted by hypergraph.

    A budget is the number of finest nodes, or distinct finest hyperedges, that a cluster stands for.
    """

    union: Hypergraph
    node_graph: Int[np.ndarray, " nodes"]
    edge_graph: Int[np.ndarray, " hyperedges"]
    node_budgets: Int[np.ndarray, " nodes"]
    edge_budgets: Int[np.ndarray, " hyperedges"]
    final_nodes: Int[np.ndarray, " graphs"]
    final_edges: Int[np.ndarray, " graphs"]  # As planned.
    mean_copies: Float[np.ndarray, " graphs"]
    classes: Int[np.ndarray, " graphs"]
    final_flaws: Int[np.ndarray, "graphs kinds"] | None = None  # As planned, for meshes that are no surfaces.

    @classmethod
    def roots(
        cls,
        nodes: Int[np.ndarray, " graphs"],
        edges: Int[np.ndarray, " graphs"],
        mean_copies: Float[np.ndarray, " graphs"],
        classes: Int[np.ndarray, " graphs"],
    ) -> Level:
        """Where generation starts: one node in one hyperedge, holding the whole budgets."""
        graphs = np.arange(len(nodes))
        union = Hypergraph(len(nodes), np.arange(len(nodes) + 1), graphs.copy())
        return cls(union, graphs, graphs, nodes, edges, nodes, edges, mean_copies, classes)

    @classmethod
    def finest(cls, parts: Sequence[Hypergraph]) -> Level:
        """Of hypergraphs without repeats, as they are."""
        union, graphs = disjoint_union(parts), np.arange(len(parts))
        nodes, edges = np.array([(each.num_nodes, each.num_edges) for each in parts]).T
        budgets = np.ones(union.num_nodes, np.int64), np.ones(union.num_edges, np.int64)
        return cls(
            union,
            np.repeat(graphs, nodes),
            np.repeat(graphs, edges),
            *budgets,
            nodes,
            edges,
            np.ones(len(parts)),
            np.full(len(parts), NO_CLASS),
        )

    @property
    def num_graphs(self) -> int:
        return len(self.final_nodes)

    @functools.cached_property
    def node_counts(self) -> Int[np.ndarray, " graphs"]:
        return np.bincount(self.node_graph, minlength=self.num_graphs)

    @functools.cached_property
    def edge_counts(self) -> Int[np.ndarray, " graphs"]:
        return np.bincount(self.edge_graph, minlength=self.num_graphs)

    @functools.cached_property
    def node_offsets(self) -> Int[np.ndarray, " graphs+1"]:
        return offsets_of(self.node_counts)

    @functools.cached_property
    def edge_offsets(self) -> Int[np.ndarray, " graphs+1"]:
        return offsets_of(self.edge_counts)

    def hypergraph(self, graph: int) -> Hypergraph:
        offsets = self.union.offsets[self.edge_offsets[graph] : self.edge_offsets[graph + 1] + 1]
        members = self.union.members[offsets[0] : offsets[-1]] - self.node_offsets[graph]
        return Hypergraph(int(self.node_counts[graph]), offsets - offsets[0], members)

    def seedling(self, graph: int) -> Seedling:
        nodes, edges = (slice(*each[graph : graph + 2]) for each in (self.node_offsets, self.edge_offsets))
        return Seedling(self.hypergraph(graph), self.node_budgets[nodes], self.edge_budgets[edges])

    def starting_from(self, starts: Sequence[Seedling]) -> Level:
        """With the same plans."""
        parts, node_budgets, edge_budgets = zip(*starts, strict=True)
        plain = Level.finest(parts)
        return dataclasses.replace(
            self,
            union=plain.union,
            node_graph=plain.node_graph,
            edge_graph=plain.edge_graph,
            node_budgets=np.concatenate(node_budgets),
            edge_budgets=np.concatenate(edge_budgets),
        )

    def greatest_densities(self) -> dict[str, float]:
        """The most finest hyperedges for each node that clusters hold beyond their first.

        One figure is for hyperedges inside a cluster. The other is for those across several, beyond one.
        """
        union, is_inner = self.union, self.union.sizes == 1
        extra = np.bincount(union.owners, self.node_budgets[union.members] - 1, union.num_edges)
        densities = (self.edge_budgets - ~is_inner) / np.maximum(extra, 1)
        return {
            "inner_density": float(densities[is_inner].max(initial=0)),
            "outer_density": float(densities[~is_inner].max(initial=0)),
        }

    def select(self, chosen: np.ndarray) -> Level:
        """The hypergraphs for which `chosen` is True."""
        nodes, edges = chosen[self.node_graph], np.flatnonzero(chosen[self.edge_graph])
        kept, graph_index = self.union.take_edges(edges), chosen.cumsum() - 1
        return Level(
            Hypergraph(int(nodes.sum()), kept.offsets, (nodes.cumsum() - 1)[kept.members]),
            graph_index[self.node_graph[nodes]],
            graph_index[self.edge_graph[edges]],
            self.node_budgets[nodes],
            self.edge_budgets[edges],
            self.final_nodes[chosen],
            self.final_edges[chosen],
            self.mean_copies[chosen],
            self.classes[chosen],
            None if self.final_flaws is None else self.final_flaws[chosen],
        )

    def take_edges(self, edges: Int[np.ndarray, " chosen"]) -> Level:
        union = self.union.take_edges(edges)
        return dataclasses.replace(
            self, union=union, edge_graph=self.edge_graph[edges], edge_budgets=self.edge_budgets[edges]
        )

    def with_edges(self, more: Hypergraph) -> tuple[Level, Int[np.ndarray, " hyperedges"]]:
        """With further hyperedges, of budget 1. Also where each came from, counting the new ones last."""
        offsets, members = (
            offsets_of(np.append(self.union.sizes, more.sizes)),
            np.append(self.union.members, more.members),
        )
        graphs = np.append(self.edge_graph, self.node_graph[more.members[more.offsets[:-1]]])
        budgets, order = (
            np.append(self.edge_budgets, np.ones_like(more.sizes)),
            np.argsort(graphs, kind="stable"),
        )
        union = Hypergraph(self.union.num_nodes, offsets, members)
        return dataclasses.replace(self, union=union, edge_graph=graphs, edge_budgets=budgets).take_edges(
            order
        ), order

    def merge_equal_edges(self) -> tuple[Level, Int[np.ndarray, " hyperedges"]]:
        """Equal hyperedges become one, with the sum of their budgets. Also returns where each went."""
        first, classes = self.union.edge_classes()
        is_first = np.zeros(self.union.num_edges, bool)
        is_first[first] = True
        kept, parents = np.flatnonzero(is_first), (is_first.cumsum() - 1)[first][classes]
        budgets = sum_by(parents, self.edge_budgets, len(kept))
        return dataclasses.replace(self.take_edges(kept), edge_budgets=budgets), parents


def sum_by(groups: Int[np.ndarray, " n"], values: Int[np.ndarray, " n"], count: int) -> np.ndarray:
    return np.bincount(groups, values, count).astype(np.int64)


def rank_in_group(groups: Int[np.ndarray, " n"]) -> Int[np.ndarray, " n"]:
    """How many earlier entries belong to the same group."""
    order = np.argsort(groups, kind="stable")
    ranks = np.empty(len(groups), np.int64)
    ranks[order] = np.arange(len(groups)) - offsets_of(np.bincount(groups))[groups[order]]
    return ranks


def apportioned(total: int, weights: np.ndarray) -> Int[np.ndarray, " n"]:
    marks = np.append(0, np.cumsum(weights))
    return np.diff(np.round(marks * (total / (marks[-1] or 1)))).astype(np.int64)


def seated(wishes: Float[np.ndarray, "nodes groups"], seats: Int[np.ndarray, " groups"]) -> np.ndarray:
    """Each node asks for the best group that has a seat left, and the keenest are taken."""
    members, waiting = np.empty(len(wishes), np.int64), np.arange(len(wishes))
    while len(waiting):
        open_wishes = np.where(seats > 0, wishes[waiting], -np.inf)
        order = np.argsort(-open_wishes.max(axis=1))
        waiting, asked = waiting[order], open_wishes.argmax(axis=1)[order]
        is_taken = rank_in_group(asked) < seats[asked]
        members[waiting[is_taken]], waiting = asked[is_taken], waiting[~is_taken]
        seats = seats - np.bincount(asked[is_taken], minlength=len(seats))
    return members
