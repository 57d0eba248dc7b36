"""Hypergraphs side by side and padded, in the form that the network reads."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy import linalg, sparse
from scipy.sparse import csgraph

from hygene_jax.datasets import holdout
from hygene_jax.hypergraph import Hypergraph, disjoint_union, offsets_of, ranges
from hygene_jax.hypergraph.attributes import PARTS
from hygene_jax.hypergraph.values import count_of
from hygene_jax.hypergraph.winding import next_corners

Array = Any  # NumPy on the host, JAX on the device.
# In nodes, hyperedges and incidences together. A larger hypergraph is cut up for training.
LARGEST_PIECE = 32_768
_PADDING_STEP = 1.3


class Piece(NamedTuple):
    """A hypergraph, or some of its hyperedges."""

    hypergraph: Hypergraph
    class_index: int
    degrees: Int[np.ndarray, " nodes"]  # In the whole hypergraph.
    copies: Int[np.ndarray, " hyperedges"]
    held: Mapping[str, Bool[np.ndarray, " items"]]  # By part: where only validation takes a loss.

    @classmethod
    def of(cls, hypergraph: Hypergraph, class_index: int) -> Piece:
        classes = hypergraph.edge_classes()[1]
        return cls(hypergraph, class_index, hypergraph.degrees, np.bincount(classes)[classes], {})

    @property
    def size(self) -> int:
        return sum(count_of(self.hypergraph, part) for part in PARTS)


class FrameRows(NamedTuple):
    real: Array
    first_sibling: Array  # Each row itself: nothing has siblings here.


class FrameIncidences(NamedTuple):
    real: Array
    node: Array
    edge: Array
    twin: Array  # The next corner of the hyperedge.


class Frame(NamedTuple):
    """What `CompactNetwork` reads of a `Batch`, and more. Rows are padded nodes, then hyperedges."""

    rows: FrameRows
    incidences: FrameIncidences
    graph: Mapping[str, Array]  # By part. Padding belongs to the last hypergraph, which is no real one.
    class_index: Array
    features: Array  # Of rows.

    def span(self, part: str) -> slice:
        """The rows of the nodes, or of the hyperedges."""
        nodes = len(self.graph["nodes"])
        return slice(0, nodes) if part == "nodes" else slice(nodes, None)

    def is_real(self, part: str) -> Array:
        return self.incidences.real if part == "incidences" else self.rows.real[self.span(part)]

    def padded(self, part: str, values: Sequence[np.ndarray], fill: float = 0) -> np.ndarray:
        """An array for each piece, as one."""
        return _padded(np.concatenate(values), len(self.graph[part]), fill)

    def unpadded(self, part: str, values: np.ndarray) -> list[np.ndarray]:
        return np.split(values, np.searchsorted(self.graph[part], np.arange(1, len(self.class_index))))[:-1]


def shape_of(groups: Sequence[Sequence[Piece]]) -> dict[str, int]:
    """Room for any of these groups, rounded up so that few shapes are ever compiled."""
    needed = {part: max(sum(count_of(p.hypergraph, part) for p in each) for each in groups) for part in PARTS}
    steps = {part: math.ceil(math.log(count + 1, _PADDING_STEP)) for part, count in needed.items()}
    return {part: int(_PADDING_STEP**step) + 1 for part, step in steps.items()} | {
        "graphs": 2 ** max(map(len, groups)).bit_length()
    }


def frame_of(pieces: Sequence[Piece], shape: Mapping[str, int]) -> Frame:
    union = disjoint_union([piece.hypergraph for piece in pieces])
    nodes, edges, incidences, graphs = (shape[key] for key in (*PARTS, "graphs"))

    def of_rows(of_nodes: np.ndarray, of_edges: np.ndarray) -> np.ndarray:
        return np.concatenate([_padded(of_nodes, nodes, 0), _padded(of_edges, edges, 0)])

    def graph(part: str) -> np.ndarray:
        counts = [count_of(piece.hypergraph, part) for piece in pieces]
        return _padded(np.repeat(np.arange(len(pieces)), counts), shape[part], graphs - 1)

    def spread(values: np.ndarray, groups: np.ndarray, counts: np.ndarray) -> np.ndarray:
        return np.bincount(groups, values, len(counts)) / np.maximum(counts, 1)

    degrees = np.log1p(np.concatenate([piece.degrees for piece in pieces]))
    sizes, copies = np.log1p(union.sizes), np.log(np.concatenate([piece.copies for piece in pieces]))
    of_nodes = [degrees, np.exp(-degrees), spread(sizes[union.owners], union.members, union.degrees)]
    of_edges = [sizes, np.exp(-sizes), spread(degrees[union.members], union.owners, union.sizes), copies]
    features = linalg.block_diag(np.stack(of_nodes, axis=1), np.stack(of_edges, axis=1))
    real = of_rows(np.ones(union.num_nodes, bool), np.ones(union.num_edges, bool))
    return Frame(
        FrameRows(real, np.arange(nodes + edges)),
        FrameIncidences(
            np.arange(incidences) < union.num_incidences,
            _padded(union.members, incidences, nodes - 1),
            _padded(union.owners + nodes, incidences, nodes + edges - 1),
            _padded(_next_corners(pieces), incidences, incidences - 1),
        ),
        {part: graph(part) for part in PARTS},
        _padded(np.array([piece.class_index for piece in pieces]), graphs, 0),
        of_rows(*np.split(features.astype(np.float32), [union.num_nodes])),
    )


def grouped(pieces: Sequence[Piece], size: int) -> list[list[Piece]]:
    """In order, with no group past `size` unless it is one piece."""
    groups: list[list[Piece]] = []
    room = 0
    for piece in pieces:
        if piece.size > room or not groups:
            groups.append([])
            room = size
        groups[-1].append(piece)
        room -= piece.size
    return groups


def training_pieces(whole: Sequence[Piece], rng: np.random.Generator) -> list[Piece]:
    """With hypergraphs, or else single nodes and hyperedges, held out."""
    held_whole, in_part = map(set, holdout.choose(np.array([p.hypergraph.num_nodes for p in whole]), rng))
    pieces: list[Piece] = []
    for index, piece in enumerate(whole):
        hypergraph, share = piece.hypergraph, (index in held_whole) + (index in in_part) / holdout.REGION_PART
        nodes, edges = (rng.permutation(n) < share * n for n in (hypergraph.num_nodes, hypergraph.num_edges))
        edges = edges[hypergraph.edge_classes()[1]]  # Repeats would give one another away.
        held = {"nodes": nodes, "edges": edges, "incidences": edges[hypergraph.owners]}
        pieces += _cut(piece._replace(held=held))
    return pieces


def _cut(piece: Piece) -> Iterator[Piece]:
    """Runs of hyperedges that lie near one another, each with all of its nodes."""
    hypergraph, nodes = piece.hypergraph, piece.hypergraph.num_nodes
    if piece.size <= LARGEST_PIECE or not hypergraph.num_incidences:
        yield piece
        return
    order = csgraph.reverse_cuthill_mckee(incidence_graph(hypergraph), symmetric_mode=True)
    order = order[order >= nodes] - nodes
    runs = hypergraph.sizes[order].cumsum() // (LARGEST_PIECE // 2)
    for edges in np.split(order, np.flatnonzero(np.diff(runs)) + 1):
        incidences = ranges(hypergraph.offsets[edges], hypergraph.sizes[edges])
        used, members = np.unique(hypergraph.members[incidences], return_inverse=True)
        attributes = hypergraph.attributes.take(used, edges, incidences)
        cut = Hypergraph(len(used), offsets_of(hypergraph.sizes[edges]), members, attributes=attributes)
        chosen = {"nodes": used, "edges": edges, "incidences": incidences}
        held = {part: piece.held[part][items] for part, items in chosen.items()}
        yield Piece(cut, piece.class_index, piece.degrees[used], piece.copies[edges], held)


def incidence_graph(hypergraph: Hypergraph) -> sparse.csr_array:
    """The symmetric adjacency of nodes, then hyperedges."""
    count = hypergraph.num_nodes + hypergraph.num_edges
    ends = hypergraph.members, hypergraph.owners + hypergraph.num_nodes
    half = sparse.csr_array((np.ones(hypergraph.num_incidences), ends), (count, count))
    return half + half.T


def _next_corners(pieces: Sequence[Piece]) -> Int[np.ndarray, " incidences"]:
    starts = offsets_of(np.array([piece.hypergraph.num_incidences for piece in pieces]))
    return np.concatenate([next_corners(p.hypergraph) + at for p, at in zip(pieces, starts, strict=False)])


def _padded(values: Float[np.ndarray, "items ..."], length: int, fill: float) -> np.ndarray:
    return np.concatenate([values, np.full((length - len(values), *values.shape[1:]), fill, values.dtype)])
