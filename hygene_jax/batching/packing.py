"""Packing hypergraphs into padded batches of one shape, so that there is one compilation."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Int

from hygene_jax.batching.batch import Batch, Overlaps, renumber
from hygene_jax.hierarchy.level import rank_in_group
from hygene_jax.hypergraph import run_starts

# Index fields of padding point at entries all over the batch, so that scatters do not collide on one.
_POINTS_AT = {"leader": 0, "node": 0, "edge": 0, "twin": 1, "cell": 1, "graph": 2}


class Shape(NamedTuple):
    rows: int
    incidences: int
    graphs: int
    partners: int  # For each incidence.


class Packed(NamedTuple):
    batches: Batch  # With a leading axis.
    row_places: Int[np.ndarray, " rows"]  # Where each entry went, in the flattened batches.
    incidence_places: Int[np.ndarray, " incidences"]


def first_fit(
    sizes: Int[np.ndarray, "graphs 2"], shape: Shape, order: np.ndarray
) -> Int[np.ndarray, " graphs"]:
    """Puts each hypergraph, in the given order, in the first batch that has room for it."""
    bins = np.zeros(len(sizes), np.int64)
    free: list[list[int]] = []
    first_open, (least_rows, least_incidences) = 0, np.median(sizes, axis=0) // 4
    for graph, (rows, incidences) in zip(order.tolist(), sizes[order].tolist(), strict=True):
        for index in range(first_open, len(free)):
            room = free[index]
            if room[0] >= rows and room[1] >= incidences and room[2]:
                break
            if index == first_open and (room[0] <= least_rows or room[1] <= least_incidences or not room[2]):
                first_open += 1
        else:
            index, room = len(free), list(shape[:3])
            free.append(room)
        room[:] = room[0] - rows, room[1] - incidences, room[2] - 1
        bins[graph] = index
    return bins


def pack(batch: Batch, bins: Int[np.ndarray, " graphs"], shape: Shape) -> Packed:
    """Lays each hypergraph into the batch that `bins` names. Entries keep their order."""
    row_bins = bins[batch.rows.graph]
    owners = row_bins, row_bins[batch.incidences.node], bins
    local = [rank_in_group(owner) for owner in owners]
    places = [owner * size + rank for owner, size, rank in zip(owners, shape[:3], local, strict=True)]
    count = int(bins.max()) + 1

    def padded(name: str, field: np.ndarray, place: np.ndarray, size: int) -> np.ndarray:
        dtype = {"b": bool, "f": np.float32}.get(field.dtype.kind, np.int32)
        result = np.full((count, size, *field.shape[1:]), dtype is not bool, dtype)
        if name in _POINTS_AT:
            result[:] = np.arange(size) % shape[_POINTS_AT[name]]
        result.reshape(count * size, *field.shape[1:])[place] = field
        return result

    renumbered: Any = renumber(batch, *local)[:3]
    tables: list[Any] = [
        type(table)(*(padded(name, field, place, size) for name, field in table._asdict().items()))
        for table, place, size in zip(renumbered, places, shape[:3], strict=True)
    ]
    overlaps = _overlaps(batch, local[1], places[1], (count, shape.incidences, shape.partners))
    return Packed(Batch(*tables)._replace(overlaps=overlaps), places[0], places[1])


def _overlaps(batch: Batch, local: np.ndarray, places: np.ndarray, shape: tuple[int, int, int]) -> Overlaps:
    """Pairs each incidence with those that follow it round its hyperedge.

    Entry (i, j) is numbered i * partners + j, and its link is one entry that has the same two nodes.
    """
    count, size, partners = shape
    node = batch.incidences.node
    starts = np.flatnonzero(run_starts(batch.incidences.edge))
    lengths = np.diff(starts, append=len(node))
    start, length = np.repeat(starts, lengths), np.repeat(lengths, lengths)
    # A fixed shuffle: in a large hyperedge, who is paired must not depend on how nodes are numbered.
    ring = np.argsort(start + np.random.default_rng(0).random(len(node)) / 2)
    position, column = np.nonzero(np.arange(partners) < length[:, None] - 1)
    one = ring[position]
    other = ring[start[position] + (position - start[position] + column + 1) % length[position]]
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
    tables: list[Any] = [type(group[0])(*map(function, *group)) for group in groups]
    return Batch(*tables)


def batch_at(batches: Batch, index: int) -> Batch:
    return map_arrays(lambda array: array[index], batches)
