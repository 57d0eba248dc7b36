"""Cutting a large level into tiles of a small shape, so that growth needs no ever larger programs.

What a tile decides near a cut is thrown away. Those *seams* are then decided as pieces of their own, given
all that lies round them. Where every row is near a cut, as in a small world, there are no tiles.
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
# A seam must fit a tile, or hold at most this share of the rows. Otherwise so much larger tiles are tried.
_LARGEST_SEAM, _LARGER = 0.25, 4

Pieces = Int[np.ndarray, " rows"]  # A number for each row, which its siblings share, or LEFT_OUT.


class Tiling(NamedTuple):
    tiles: Pieces
    seams: Pieces
    settled: Int[np.ndarray, " rows"]  # How many of the variables stand as the tiles decided them.
    is_redone: Bool[np.ndarray, " rows"]  # Those whose decision the seams give.


def tiling_of(batch: Batch, wanted: Bool[np.ndarray, " rows"], shape: Shape) -> Tiling | None:
    """Of the wanted rows, in the smallest multiple of the shape that leaves narrow seams."""
    family, masks = batch.rows.first_sibling, entries_among(batch, wanted)
    node, edge = (family[end[masks["incidences"]]] for end in (batch.incidences.node, batch.incidences.edge))
    # Children are numbered in their parent's place, so a run of nodes is a region. A hyperedge joins one.
    place = np.where(batch.rows.is_edge, 0, family)
    np.maximum.at(place, edge, node)
    places = hand_down(batch, place[family], np.maximum)
    ordered = {table: np.sort(each[masks[table]]) for table, each in places.items()}
    while len(starts := _starts(ordered, shape)) > 1:
        tiles = np.searchsorted(starts, places["rows"], "right") * len(batch.graphs.real) + batch.rows.graph
        depth = _hops_from_a_cut(tiles, node, edge)
        in_seam = wanted & (depth[family] <= _SEAM)
        inside = in_seam[node] & in_seam[edge]
        links = sparse.coo_array((np.ones(inside.sum()), (node[inside], edge[inside])), (len(family),) * 2)
        seams = csgraph.connected_components(links, directed=False)[1][family]
        if np.bincount(seams[in_seam], minlength=1).max() <= max(shape.rows, _LARGEST_SEAM * wanted.sum()):
            return Tiling(
                np.where(wanted, tiles, LEFT_OUT),
                np.where(in_seam, seams, LEFT_OUT),
                np.maximum(depth[family] - _MARGIN + 1, 0),
                wanted & (depth[family] < _SEAM - 1),
            )
        shape = shape.times(_LARGER)
    return None


def cut_apart(batch: Batch, pieces: Pieces) -> tuple[Batch, ByTable]:
    """Each piece as a hypergraph of its own, and masks of the entries that the pieces hold."""
    lowest, highest = (hand_down(batch, pieces, each) for each in (np.minimum, np.maximum))
    masks = {table: (each != LEFT_OUT) & (each == highest[table]) for table, each in lowest.items()}
    _, firsts, numbers = np.unique(pieces[masks["rows"]], return_index=True, return_inverse=True)
    graph, wholes = np.zeros_like(pieces), batch.rows.graph[masks["rows"]][firsts]
    graph[masks["rows"]] = numbers
    apart = batch._replace(
        graphs=Graphs(*(each[wholes] for each in batch.graphs)), rows=batch.rows._replace(graph=graph)
    )
    return restrict(apart, masks | {"graphs": apart.graphs.real}), masks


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
