"""The arrays that the device sees: tables whose entries point at one another by index."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from hygene_jax.config.settings import Settings
from hygene_jax.hierarchy.expansion import Decision, Expansion
from hygene_jax.hierarchy.flaws import KINDS, count_flaws
from hygene_jax.hierarchy.level import sum_by
from hygene_jax.hierarchy.links import LinkGraph
from hygene_jax.hierarchy.solids import boundary, lie_on
from hygene_jax.hierarchy.spectra import bipartite_spectrum
from hygene_jax.hypergraph import Hypergraph, offsets_of, run_starts

Array = Any  # NumPy on the host, JAX on the device.


class Graphs(NamedTuple):
    real: Array  # False in padding, here as in every table.
    nodes: Array
    edges: Array
    next_nodes: Array
    final_nodes: Array
    final_edges: Array
    coarse_nodes: Array
    coarse_edges: Array
    coarse_incidences: Array
    mean_copies: Array
    classes: Array
    eigenvalues: Array  # [graphs, k]
    coarse_flaws: Array  # [graphs, KINDS]; zero but for meshes that are no surfaces.
    final_flaws: Array
    in_haste: Array  # In sampling, whether a few rounds will do, as redrawing is to follow.


class Rows(NamedTuple):
    """The nodes and the hyperedges."""

    real: Array
    graph: Array
    first_sibling: Array  # It names the family.
    is_edge: Array
    is_newborn: Array  # A hyperedge that has no parent, and exists only if it is born.
    uncut: Array  # False where a patch has cut some of the row's incidences off.
    scored: Array  # False where the loss is not taken: training and validation each have their part.
    parent_budget: Array
    parent_degree: Array  # A node's degree, a hyperedge's size.
    pull: Array  # In sampling, what steering adds to the log-odds that both of a pair are kept here.
    settled: Array  # In sampling, how many of the variables are to be taken from `Batch.decision`.
    eigenvectors: Array  # [rows, k], of the parent.


class Incidences(NamedTuple):
    """The candidates of an expansion."""

    real: Array
    node: Array
    edge: Array
    twin: Array  # The sibling node in the same hyperedge; itself if there is none.
    counterpart: Array  # The same node in the first sibling hyperedge.
    inherited: Array  # False if perturbation or a birth added it.


class Links(NamedTuple):
    """Pairs of nodes that share a candidate hyperedge. Without births, this and the next two are empty."""

    real: Array
    low: Array
    high: Array
    was_outer: Array  # In a solid, whether the parents of its ends were joined on the boundary.


class Spans(NamedTuple):
    """A link in one hyperedge."""

    real: Array
    link: Array
    one: Array  # The incidences at its two ends.
    other: Array


class Triangles(NamedTuple):
    real: Array
    first: Array  # Three links.
    second: Array
    third: Array


class Overlaps(NamedTuple):
    """For each incidence, some others of its hyperedge, and a number for each such pair of nodes."""

    partner: Array  # [incidences, partners]; itself where there are too few.
    link: Array  # [incidences, partners]


class Batch(NamedTuple):
    graphs: Graphs
    rows: Rows
    incidences: Incidences
    links: Links
    spans: Spans
    triangles: Triangles
    decision: Decision  # The truth in training, and a blank in sampling.
    overlaps: Overlaps | None = None  # Added by packing.


# For each table, the fields that tie an entry to earlier tables. It exists only as long as those entries do.
OWNERS = {
    "graphs": {},
    "rows": {"graph": "graphs"},
    "incidences": {"node": "rows", "edge": "rows"},
    "links": {"low": "rows", "high": "rows"},
    "spans": {"link": "links", "one": "incidences", "other": "incidences"},
    "triangles": {"first": "links", "second": "links", "third": "links"},
}
TABLES = tuple(OWNERS)
_POINTS_AT = {field: table for fields in OWNERS.values() for field, table in fields.items()} | {
    "first_sibling": "rows",
    "twin": "incidences",
    "counterpart": "incidences",
}

_NO_LINKS = LinkGraph.of(Hypergraph.from_hyperedges([[0]]))

# An array for each table.
ByTable = Mapping[str, np.ndarray]


def table_of_decision(field: str) -> str:
    return "incidences" if field == "kept" else "rows"


def map_fields(function: Callable[..., np.ndarray], *batches: Batch) -> Batch:
    """Calls `function(table, the table pointed at or None, *arrays)` on each field of unpacked batches."""

    def mapped(group: str) -> Any:
        parts = [getattr(batch, group) for batch in batches]
        fields = zip(parts[0]._fields, *parts, strict=True)
        return type(parts[0])._make(
            function(group if group in TABLES else table_of_decision(name), _POINTS_AT.get(name), *arrays)
            for name, *arrays in fields
        )

    return Batch(**{group: mapped(group) for group in (*TABLES, "decision")})


def hand_down(batch: Batch, of_rows: np.ndarray, combine: np.ufunc) -> dict[str, np.ndarray]:
    """A value for each row, and for each entry of the later tables that of its owners, combined."""
    values = {"rows": of_rows}
    for table in TABLES[TABLES.index("rows") + 1 :]:
        entries = getattr(batch, table)
        values[table] = combine.reduce(
            [values[owner][getattr(entries, field)] for field, owner in OWNERS[table].items()]
        )
    return values


def graphs_of(batch: Batch) -> ByTable:
    """The hypergraph of each entry."""
    return {"graphs": np.arange(len(batch.graphs.real))} | hand_down(batch, batch.rows.graph, np.maximum)


def entries_among(batch: Batch, rows: np.ndarray) -> ByTable:
    """Masks of the entries that need no rows but these."""
    used = np.bincount(batch.rows.graph[rows], minlength=len(batch.graphs.real)) > 0
    return {"graphs": used} | hand_down(batch, rows, np.logical_and)


def sizes(batch: Batch) -> np.ndarray:
    """[graphs, TABLES]: how many entries each hypergraph has."""
    graphs, count = graphs_of(batch), len(batch.graphs.real)
    return np.stack([np.bincount(graphs[table], minlength=count) for table in TABLES], axis=1)


def subset(batch: Batch, masks: ByTable) -> Batch:
    """The entries under the masks, which must keep siblings together."""
    chosen = {table: np.flatnonzero(mask) for table, mask in masks.items()}
    index = {table: mask.cumsum() - 1 for table, mask in masks.items()}
    return map_fields(
        lambda table, target, field: index[target][field[chosen[table]]] if target else field[chosen[table]],
        batch,
    )


def select_graphs(batch: Batch, graphs: np.ndarray) -> Batch:
    return batch if graphs.all() else subset(batch, entries_among(batch, graphs[batch.rows.graph]))


def join(batches: Sequence[Batch]) -> Batch:
    starts = {
        table: offsets_of(np.array([len(getattr(each, table).real) for each in batches])) for table in TABLES
    }

    def joined(table: str, target: str | None, *fields: np.ndarray) -> np.ndarray:
        whole = np.concatenate(fields)
        return whole + np.repeat(starts[target][:-1], np.diff(starts[table])) if target else whole

    return map_fields(joined, *batches)


def to_batch(
    expansion: Expansion,
    decision: Decision,
    settings: Settings,
    scored: np.ndarray | None = None,
    pulls: np.ndarray | None = None,
) -> Batch:
    """Unpadded, with all nodes before all hyperedges. A hyperedge is `scored` if most of its nodes are."""
    coarse, fine, model = expansion.coarse, expansion.candidates, settings.model
    union, spectrum = fine.union, bipartite_spectrum(coarse, model.eigenvectors, model.eigenvector_nodes)
    is_newborn = np.append(np.zeros(union.num_nodes, bool), expansion.is_newborn)
    parents = np.append(
        expansion.node_parents, expansion.edge_parents + coarse.union.num_nodes * ~expansion.is_newborn
    )
    index, scored = np.arange(len(parents)), np.ones(union.num_nodes, bool) if scored is None else scored
    first_siblings = np.maximum.accumulate(index * (run_starts(parents) | is_newborn))
    rows = Rows(
        real=np.ones(len(parents), bool),
        graph=np.concatenate([fine.node_graph, fine.edge_graph]),
        first_sibling=first_siblings,
        is_edge=index >= union.num_nodes,
        is_newborn=is_newborn,
        uncut=np.ones(len(parents), bool),
        scored=np.append(scored, 2 * np.bincount(union.owners, scored[union.members]) >= union.sizes),
        parent_budget=np.where(is_newborn, 1, np.append(coarse.node_budgets, coarse.edge_budgets)[parents]),
        parent_degree=np.concatenate([coarse.union.degrees, coarse.union.sizes])[parents],
        pull=np.zeros(len(parents)) if pulls is None else pulls[parents],
        settled=np.zeros(len(parents), np.int8),
        eigenvectors=np.concatenate([spectrum.node_vectors, spectrum.edge_vectors])[parents],
    )
    has_births, no_flaws = settings.coarsening.has_births, np.zeros((fine.num_graphs, len(KINDS)), np.int64)
    graphs = Graphs(
        real=np.ones(fine.num_graphs, bool),
        nodes=fine.node_counts,
        edges=fine.edge_counts,
        next_nodes=sum_by(fine.node_graph, decision.children[: union.num_nodes], fine.num_graphs),
        final_nodes=fine.final_nodes,
        final_edges=fine.final_edges
        if has_births
        else sum_by(coarse.edge_graph, coarse.edge_budgets, fine.num_graphs),
        coarse_nodes=coarse.node_counts,
        coarse_edges=coarse.edge_counts,
        coarse_incidences=np.diff(coarse.union.offsets[coarse.edge_offsets]),
        mean_copies=fine.mean_copies,
        classes=fine.classes,
        eigenvalues=spectrum.values,
        coarse_flaws=no_flaws if fine.final_flaws is None else count_flaws(coarse),
        final_flaws=no_flaws if fine.final_flaws is None else fine.final_flaws,
        in_haste=np.zeros(fine.num_graphs, bool),
    )
    links = LinkGraph.of(union) if has_births else _NO_LINKS
    was_outer = np.zeros(links.ends.shape[1], bool)
    if settings.coarsening.births == "solid":
        was_outer = lie_on(boundary(coarse.union), expansion.node_parents[links.ends])
    return Batch(
        graphs,
        rows,
        _incidences(expansion, first_siblings),
        Links._make([np.ones_like(was_outer), *links.ends, was_outer]),
        Spans(np.ones(len(links.span_links), bool), links.span_links, *links.spans),
        Triangles(np.ones(links.triangles.shape[1], bool), *links.triangles),
        decision,
    )


def _incidences(expansion: Expansion, first_siblings: np.ndarray) -> Incidences:
    union, inherited = expansion.candidates.union, expansion.origins >= 0
    edge, twins = union.owners + union.num_nodes, np.arange(union.num_incidences)
    counterparts = twins.copy()
    second = np.flatnonzero(inherited & ~run_starts(expansion.origins) & ~run_starts(edge))
    twins[second], twins[second - 1] = second - 1, second
    # Sibling hyperedges inherit the same candidates in the same order.
    places, starts = np.flatnonzero(inherited), offsets_of(inherited)[union.offsets[:-1]]
    shifts = starts[first_siblings[union.num_nodes :] - union.num_nodes] - starts
    counterparts[places] = places[np.arange(len(places)) + shifts[union.owners[places]]]
    return Incidences(np.ones_like(inherited), union.members, edge, twins, counterparts, inherited)
