"""Packing hypergraphs into padded batches of one shape, so that there is one compilation."""

import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Int

from hygene_jax.batching.batch import TABLES, Batch, ByTable, Overlaps, graphs_of, map_fields
from hygene_jax.hierarchy.level import rank_in_group
from hygene_jax.hypergraph import run_starts


class Shape(NamedTuple):
    """The length of each table."""

    rows: int
    incidences: int
    graphs: int
    partners: int  # For each incidence.
    links: int = 0
    spans: int = 0
    triangles: int = 0

    @property
    def room(self) -> Int[np.ndarray, " tables"]:
        return np.array([getattr(self, table) for table in TABLES])

    def times(self, factor: int) -> Shape:
        """For hypergraphs that are so much larger, and no more in number."""
        return self._replace(
            **{table: getattr(self, table) * factor for table in TABLES if table != "graphs"}
        )


class Packed(NamedTuple):
    batches: Batch  # With a leading axis.
    places: ByTable  # Where each entry went, in the flattened batches.


def first_fit(
    sizes: Int[np.ndarray, "graphs tables"], shape: Shape, order: np.ndarray
) -> Int[np.ndarray, " graphs"]:
    """Puts each hypergraph, in the given order, in the first batch that has room for it."""
    bins = np.zeros(len(sizes), np.int64)
    free: list[list[int]] = []
    first_open, scraps = 0, (np.median(sizes, axis=0) / 4).tolist()
    for graph, needed in zip(order.tolist(), sizes[order].tolist(), strict=True):
        for index in range(first_open, len(free)):
            if all(map(operator.ge, free[index], needed, strict=True)):
                break
            if index == first_open and any(map(operator.lt, free[index], scraps, strict=True)):
                first_open += 1
        else:
            index = len(free)
            free.append(shape.room.tolist())
        free[index], bins[graph] = list(map(operator.sub, free[index], needed, strict=True)), index
    return bins


def pack(batch: Batch, bins: Int[np.ndarray, " graphs"], shape: Shape) -> Packed:
    """Lays each hypergraph into the batch that `bins` names. Entries keep their order."""
    owners, count = {table: bins[graphs] for table, graphs in graphs_of(batch).items()}, int(bins.max()) + 1
    local = {table: rank_in_group(owner) for table, owner in owners.items()}
    places = {table: owners[table] * getattr(shape, table) + local[table] for table in TABLES}

    def padded(table: str, target: str | None, field: np.ndarray) -> np.ndarray:
        dtype, size = {"b": bool, "f": np.float32}.get(field.dtype.kind, np.int32), getattr(shape, table)
        result = np.full((count, size, *field.shape[1:]), dtype is not bool, dtype)
        if target:
            # Padding points at entries all over the batch, so that scatters do not collide on one.
            result[:], field = np.arange(size) % max(getattr(shape, target), 1), local[target][field]
        result.reshape(count * size, *field.shape[1:])[places[table]] = field
        return result

    dimensions = count, shape.incidences, shape.partners
    overlaps = _overlaps(batch, local["incidences"], places["incidences"], dimensions)
    return Packed(map_fields(padded, batch)._replace(overlaps=overlaps), places)


def _overlaps(batch: Batch, local: np.ndarray, places: np.ndarray, shape: tuple[int, int, int]) -> Overlaps:
    """Pairs each incidence with the others of its hyperedge, or in a large one with the first of them.

    All hyperedges rank the nodes alike, so two that overlap pick the same partners, and the overlap shows.

    Entry (i, j) is numbered i * partners + j, and its link is one entry that has the same two nodes.
    """
    count, size, partners = shape
    node = batch.incidences.node
    starts = np.flatnonzero(run_starts(batch.incidences.edge))
    lengths = np.diff(starts, append=len(node))
    start, length = np.repeat(starts, lengths), np.repeat(lengths, lengths)
    lots = np.random.default_rng(0).random(len(batch.rows.real))[batch.rows.first_sibling[node]]
    ranked = np.argsort(start + lots / 2, kind="stable")
    position, column = np.nonzero(np.arange(partners) < length[:, None] - 1)
    one, other = ranked[position], ranked[start[position] + column + (column >= position - start[position])]
    keys = node[one] * len(batch.rows.real) + node[other]
    order = np.argsort(keys)
    is_first = run_starts(keys[order])
    one, other, column = one[order], other[order], column[order]
    links = (local[one] * partners + column)[is_first][is_first.cumsum() - 1]

    numbers = np.arange(size * partners, dtype=np.int32)
    tables = np.tile(numbers // max(partners, 1), count), np.tile(numbers, count)
    entries = places[one] * partners + column
    tables[0][entries], tables[1][entries] = local[other], links
    return Overlaps(*(table.reshape(shape) for table in tables))


def map_arrays(function: Callable[..., np.ndarray], *batches: Batch) -> Batch:
    """Applies `function` to corresponding arrays of packed batches."""
    groups: Any = zip(*batches, strict=True)
    tables: list[Any] = [type(group[0])(*map(function, *group, strict=True)) for group in groups]
    return Batch(*tables)


def batch_at(batches: Batch, index: int) -> Batch:
    return map_arrays(lambda array: array[index], batches)
