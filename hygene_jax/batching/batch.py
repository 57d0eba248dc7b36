"""The arrays that the device sees: a row for each node and hyperedge, and the candidate incidences."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from ml_collections import ConfigDict

from hygene_jax.hierarchy.expansion import Decision, Expansion
from hygene_jax.hierarchy.level import sum_by
from hygene_jax.hierarchy.spectra import bipartite_spectrum
from hygene_jax.hypergraph import offsets_of, run_starts

Array = Any  # NumPy on the host, JAX on the device.


class Rows(NamedTuple):
    real: Array  # False in padding.
    graph: Array
    leader: Array  # The row of the first sibling, which names the group.
    is_edge: Array
    whole: Array  # False where a patch has cut some of the row's incidences off.
    parent_budget: Array
    parent_degree: Array  # A node's degree, a hyperedge's size.
    eigenvectors: Array  # [rows, k], of the parent.
    budget: Array  # Given for a node; a target for a hyperedge.
    split: Array  # Target.
    share: Array  # Target.


class Incidences(NamedTuple):
    real: Array
    node: Array
    edge: Array
    twin: Array  # The sibling node in the same hyperedge; itself if there is none.
    cell: Array  # The same node in the first sibling hyperedge.
    inherited: Array  # False if perturbation added it.
    kept: Array  # Target.


class Graphs(NamedTuple):
    real: Array
    nodes: Array
    edges: Array
    next_nodes: Array
    final_nodes: Array
    final_edges: Array
    coarse_incidences: Array
    mean_copies: Array
    eigenvalues: Array  # [graphs, k]


class Overlaps(NamedTuple):
    """For each incidence, some others of its hyperedge, and a number for each such pair of nodes."""

    partner: Array  # [incidences, partners]; itself where there are too few.
    link: Array  # [incidences, partners]


class Batch(NamedTuple):
    rows: Rows
    incidences: Incidences
    graphs: Graphs
    overlaps: Overlaps | None = None  # Added by packing.

    def sizes(self, rows: np.ndarray | None = None) -> np.ndarray:
        """[graphs, 2]: the rows and incidences of each hypergraph, or of its part under a mask of rows."""
        graph, node, edge = self.rows.graph, self.incidences.node, self.incidences.edge
        owners = (graph, graph[node]) if rows is None else (graph[rows], graph[node[rows[node] & rows[edge]]])
        return np.stack([np.bincount(each, minlength=len(self.graphs.real)) for each in owners], axis=1)


def to_batch(expansion: Expansion, decision: Decision, model: ConfigDict) -> Batch:
    """Unpadded, with all nodes before all hyperedges."""
    coarse, fine, splits = expansion.coarse, expansion.candidates, decision.splits
    union, spectrum = fine.union, bipartite_spectrum(coarse, model.eigenvectors, model.eigenvector_nodes)
    parents = np.concatenate([expansion.node_parents, expansion.edge_parents + coarse.union.num_nodes])
    index = np.arange(len(parents))
    leaders = np.maximum.accumulate(index * run_starts(parents))
    rows = Rows(
        real=np.ones(len(parents), bool),
        graph=np.concatenate([fine.node_graph, fine.edge_graph]),
        leader=leaders,
        is_edge=index >= union.num_nodes,
        whole=np.ones(len(parents), bool),
        parent_budget=np.concatenate([coarse.node_budgets, coarse.edge_budgets])[parents],
        parent_degree=np.concatenate([coarse.union.degrees, coarse.union.sizes])[parents],
        eigenvectors=np.concatenate([spectrum.node_vectors, spectrum.edge_vectors])[parents],
        budget=np.concatenate([fine.node_budgets, decision.edge_budgets]),
        split=np.concatenate([splits.nodes, splits.edges]),
        share=np.concatenate([splits.shares, decision.edge_budgets]),
    )
    graphs = Graphs(
        real=np.ones(fine.num_graphs, bool),
        nodes=fine.node_counts,
        edges=fine.edge_counts,
        next_nodes=sum_by(fine.node_graph, splits.nodes, fine.num_graphs),
        final_nodes=fine.final_nodes,
        final_edges=sum_by(coarse.edge_graph, coarse.edge_budgets, fine.num_graphs),
        coarse_incidences=np.diff(coarse.union.offsets[coarse.edge_offsets]),
        mean_copies=fine.mean_copies,
        eigenvalues=spectrum.values,
    )
    return Batch(rows, _incidences(expansion, decision, leaders), graphs)


def _incidences(expansion: Expansion, decision: Decision, leaders: np.ndarray) -> Incidences:
    union, inherited = expansion.candidates.union, expansion.origins >= 0
    edge, twins = union.owners + union.num_nodes, np.arange(union.num_incidences)
    cells, second = (
        twins.copy(),
        np.flatnonzero(inherited & ~run_starts(expansion.origins) & ~run_starts(edge)),
    )
    twins[second], twins[second - 1] = second - 1, second
    # Sibling hyperedges inherit the same candidates in the same order.
    places, starts = np.flatnonzero(inherited), offsets_of(inherited)[union.offsets[:-1]]
    shifts = starts[leaders[union.num_nodes :] - union.num_nodes] - starts
    cells[places] = places[np.arange(len(places)) + shifts[union.owners[places]]]
    return Incidences(np.ones_like(inherited), union.members, edge, twins, cells, inherited, decision.kept)


def renumber(batch: Batch, rows: np.ndarray, incidences: np.ndarray, graphs: np.ndarray) -> Batch:
    """The same entries, with every index field sent through the given tables."""
    old = batch.incidences
    return Batch(
        batch.rows._replace(graph=graphs[batch.rows.graph], leader=rows[batch.rows.leader]),
        old._replace(
            node=rows[old.node], edge=rows[old.edge], twin=incidences[old.twin], cell=incidences[old.cell]
        ),
        batch.graphs,
    )


def subset(batch: Batch, rows: np.ndarray, incidences: np.ndarray, graphs: np.ndarray) -> Batch:
    """The entries under three masks, which must keep siblings together."""
    masks = rows, incidences, graphs
    tables: list[Any] = [
        type(table)(*(field[chosen] for field in table))
        for table, chosen in zip(batch[:3], map(np.flatnonzero, masks), strict=True)
    ]
    return renumber(Batch(*tables), *(mask.cumsum() - 1 for mask in masks))


def select_graphs(batch: Batch, graphs: np.ndarray) -> Batch:
    if graphs.all():
        return batch
    rows = graphs[batch.rows.graph]
    return subset(batch, rows, rows[batch.incidences.node], graphs)


def join(batches: Sequence[Batch]) -> Batch:
    shifted = []
    starts: np.ndarray = np.zeros(3, np.int64)
    for batch in batches:
        stops = starts + np.array([len(table.real) for table in batch[:3]], np.int64)
        shifted.append(renumber(batch, *map(np.arange, starts, stops))[:3])
        starts = stops
    tables: list[Any] = [
        type(parts[0])(*map(np.concatenate, zip(*parts, strict=True))) for parts in zip(*shifted, strict=True)
    ]
    return Batch(*tables)
