"""Cutting a large level into tiles of a small shape, so that growth needs no ever larger programs.

What a tile decides near a cut is thrown away. Those *seams* are then decided as pieces of their own, given
all that lies round them, and cut again if they are too large. Where every row is near a cut, as in a small
world, there are no tiles.
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Int
from scipy import sparse
from scipy.sparse import csgraph

from hygene_jax.batching.batch import Batch, ByTable, Graphs, entries_among, hand_down
from hygene_jax.batching.packing import Shape
from hygene_jax.batching.patches import restrict

LEFT_OUT = -1
# In hops between nodes and hyperedges. The first variable stands from the margin on, and each later one from
# a hop further, where all that it depends on stands too. A seam takes in some rows beyond the last.
_MARGIN, _SEAM = 2, 8
# A seam must fit a tile, or hold at most this share of the rows that were cut. Otherwise so much larger tiles
# are tried.
_LARGEST_SEAM, _LARGER = 0.25, 4

Pieces = Int[np.ndarray, " rows"]  # A number for each row, which its siblings share, or LEFT_OUT.


class Sweep(NamedTuple):
    """Pieces that are decided side by side."""

    pieces: Pieces
    settled: Int[np.ndarray, " rows"]  # How many of the variables stand as earlier sweeps decided them.
    is_taken: Bool[np.ndarray, " rows"]  # Those whose decision this sweep gives.

    @classmethod
    def whole(cls, batch: Batch, wanted: Bool[np.ndarray, " rows"]) -> Sweep:
        return cls(np.where(wanted, batch.rows.graph, LEFT_OUT), batch.rows.settled, wanted)


def in_tiles(batch: Batch, sweep: Sweep, shape: Shape) -> list[Sweep]:
    """The sweep and then its seams, in the smallest multiple of the shape that leaves narrow ones."""
    tile, family = shape, batch.rows.first_sibling
    while (too_large := _outgrowing(batch, sweep.pieces, tile)).any():
        masks = entries_among(batch, too_large)
        node, edge = (
            family[end[masks["incidences"]]] for end in (batch.incidences.node, batch.incidences.edge)
        )
        tiles = _tiles(batch, sweep.pieces, masks, node, edge, tile)
        depth = _hops_from_a_cut(tiles, node, edge)[family]
        seams = _components(too_large & (depth <= _SEAM), node, edge)[family]
        largest = np.bincount(seams[_outgrowing(batch, seams, tile)], minlength=1).max()
        if largest <= _LARGEST_SEAM * np.bincount(sweep.pieces[too_large]).max():
            settled = np.maximum(sweep.settled, depth - _MARGIN + 1)
            again = Sweep(seams, settled, sweep.is_taken & (depth < _SEAM - 1))
            return [sweep._replace(pieces=tiles), *in_tiles(batch, again, shape)]
        tile = tile.times(_LARGER)
    return [sweep]


def cut_apart(batch: Batch, pieces: Pieces) -> tuple[Batch, ByTable]:
    """Each piece as a hypergraph of its own, and masks of the entries that the pieces hold."""
    masks = {table: each != LEFT_OUT for table, each in _pieces_of_entries(batch, pieces).items()}
    _, firsts, numbers = np.unique(pieces[masks["rows"]], return_index=True, return_inverse=True)
    graph, wholes = np.zeros_like(pieces), batch.rows.graph[masks["rows"]][firsts]
    graph[masks["rows"]] = numbers
    apart = batch._replace(
        graphs=Graphs(*(each[wholes] for each in batch.graphs)), rows=batch.rows._replace(graph=graph)
    )
    return restrict(apart, masks | {"graphs": apart.graphs.real}), masks


def _pieces_of_entries(batch: Batch, pieces: Pieces) -> ByTable:
    """An entry between two pieces is left out."""
    lowest, highest = (hand_down(batch, pieces, each) for each in (np.minimum, np.maximum))
    return {table: np.where(each == highest[table], each, LEFT_OUT) for table, each in lowest.items()}


def _outgrowing(batch: Batch, pieces: Pieces, shape: Shape) -> Bool[np.ndarray, " rows"]:
    large = [
        np.flatnonzero(np.bincount(each[each != LEFT_OUT]) > getattr(shape, table))
        for table, each in _pieces_of_entries(batch, pieces).items()
    ]
    return np.isin(pieces, np.concatenate(large))


def _components(rows: Bool[np.ndarray, " rows"], node: np.ndarray, edge: np.ndarray) -> Pieces:
    inside = rows[node] & rows[edge]
    links = sparse.coo_array((np.ones(inside.sum()), (node[inside], edge[inside])), (len(rows),) * 2)
    return np.where(rows, csgraph.connected_components(links, directed=False)[1].astype(np.int64), LEFT_OUT)


def _tiles(
    batch: Batch, pieces: Pieces, masks: ByTable, node: np.ndarray, edge: np.ndarray, shape: Shape
) -> Pieces:
    """Children are numbered in their parent's place, so a run of nodes is a region. A hyperedge joins one."""
    family = batch.rows.first_sibling
    place = np.where(batch.rows.is_edge, 0, pieces * len(family) + family)
    np.maximum.at(place, edge, place[node])
    places = hand_down(batch, place[family], np.maximum)
    starts = _starts({table: np.sort(each[masks[table]]) for table, each in places.items()}, shape)
    runs = np.searchsorted(starts, places["rows"], "right") * masks["rows"]
    return np.where(pieces == LEFT_OUT, LEFT_OUT, pieces * (len(starts) + 1) + runs)


def _starts(ordered: ByTable, shape: Shape) -> list[int]:
    """The first place of each tile, which runs until one of its tables is full."""
    starts = [0]
    while ends := [
        places[end]
        for table, places in ordered.items()
        if (end := np.searchsorted(places, starts[-1]) + getattr(shape, table)) < len(places)
    ]:
        starts.append(max(min(ends), starts[-1] + 1))
    return starts


def _hops_from_a_cut(tiles: Pieces, node: np.ndarray, edge: np.ndarray) -> Int[np.ndarray, " rows"]:
    """For the first of each family, up to just beyond a seam."""
    depth, is_crossed = np.full(len(tiles), _SEAM + 1, np.int8), tiles[node] != tiles[edge]
    for hops in range(_SEAM + 1):
        reached = np.append(node[is_crossed], edge[is_crossed])
        depth[reached] = np.minimum(depth[reached], hops)
        is_crossed = (depth[node] == hops) | (depth[edge] == hops)
    return depth
