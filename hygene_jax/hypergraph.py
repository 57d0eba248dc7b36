"""The one immutable hypergraph type."""

from __future__ import annotations

import dataclasses
import functools
import itertools
from collections.abc import Hashable, Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from jaxtyping import Int
    from scipy import sparse

    from hygene_jax.formats.extras import Extras


@dataclasses.dataclass(frozen=True, eq=False)
class Hypergraph:
    """Nodes 0..n-1 and a list of hyperedges, stored as the rows of a CSR matrix.

    Hyperedge j holds `members[offsets[j]:offsets[j + 1]]`, in rising order and each once.
    Hyperedges may repeat or be empty, and nodes may be isolated.
    """

    num_nodes: int
    offsets: Int[np.ndarray, " hyperedges+1"]
    members: Int[np.ndarray, " incidences"]
    node_ids: Sequence[Hashable] | None = None
    edge_ids: Sequence[Hashable] | None = None
    extras: Extras | None = None  # A file's weights, attributes, directions and coordinates.

    def __post_init__(self) -> None:
        self.offsets.flags.writeable = self.members.flags.writeable = False

    @classmethod
    def from_incidences(
        cls, nodes: Int[np.ndarray, " k"], edges: Int[np.ndarray, " k"], num_nodes: int, num_edges: int
    ) -> Hypergraph:
        """From (node, hyperedge) index pairs in any order; a repeated pair counts once."""
        keys = np.sort(np.asarray(edges, np.int64) * num_nodes + np.asarray(nodes, np.int64))
        keys = keys[run_starts(keys)]
        edges, members = np.divmod(keys, max(num_nodes, 1))
        return cls(num_nodes, offsets_of(np.bincount(edges, minlength=num_edges)), members)

    @classmethod
    def from_hyperedges(cls, hyperedges: Iterable[Iterable[Hashable]]) -> Hypergraph:
        """From lists of node ids. Ids 0..n-1 are their own indices; others are numbered as they appear."""
        lists = [list(hyperedge) for hyperedge in hyperedges]
        flat = list(itertools.chain.from_iterable(lists))
        ids = list(dict.fromkeys(flat))
        plain = set(ids) == set(range(len(ids)))
        index = {node: node if plain else i for i, node in enumerate(ids)}
        nodes = np.fromiter(map(index.__getitem__, flat), np.int64, len(flat))
        edges = np.repeat(np.arange(len(lists)), np.fromiter(map(len, lists), np.int64))
        hypergraph = cls.from_incidences(nodes, edges, len(ids), len(lists))
        return hypergraph if plain else dataclasses.replace(hypergraph, node_ids=tuple(ids))

    @property
    def num_edges(self) -> int:
        return len(self.offsets) - 1

    @property
    def num_incidences(self) -> int:
        return len(self.members)

    @functools.cached_property
    def sizes(self) -> Int[np.ndarray, " hyperedges"]:
        return self.offsets[1:] - self.offsets[:-1]

    @functools.cached_property
    def degrees(self) -> Int[np.ndarray, " nodes"]:
        return np.bincount(self.members, minlength=self.num_nodes)

    @functools.cached_property
    def owners(self) -> Int[np.ndarray, " incidences"]:
        """The hyperedge of each entry of `members`."""
        return np.repeat(np.arange(self.num_edges), self.sizes)

    def hyperedges(self) -> list[list[int]]:
        """Each hyperedge as a list of node indices."""
        members = self.members.tolist()
        return [members[start:stop] for start, stop in itertools.pairwise(self.offsets.tolist())]

    def incidence_matrix(self) -> sparse.csc_array:
        """H, nodes by hyperedges."""
        from scipy import sparse  # A slow import, which reading a file does not need.

        entries = np.ones(self.num_incidences), self.members.copy(), self.offsets.copy()
        return sparse.csc_array(entries, shape=(self.num_nodes, self.num_edges))

    def take_edges(self, edges: Int[np.ndarray, " chosen"]) -> Hypergraph:
        """The chosen hyperedges, in that order and as often as named, over the same nodes."""
        sizes = self.sizes[edges]
        members = self.members[ranges(self.offsets[edges], sizes)]
        return Hypergraph(self.num_nodes, offsets_of(sizes), members, self.node_ids)

    def edge_classes(self) -> tuple[Int[np.ndarray, " distinct"], Int[np.ndarray, " hyperedges"]]:
        """The first hyperedge of each set of equal ones, and the set that each hyperedge is in."""
        # Sums of random 64-bit codes: two different sets agree with probability 2^-64.
        running = np.zeros(self.num_incidences + 1, np.uint64)
        np.cumsum(node_codes(self.members), out=running[1:])
        sums = running[self.offsets[1:]] - running[self.offsets[:-1]]
        _, first, classes = np.unique(sums, return_index=True, return_inverse=True)
        return first, classes

    def merge_repeats(self) -> tuple[Hypergraph, Int[np.ndarray, " distinct"]]:
        """The distinct hyperedges, and how many copies each had."""
        first, classes = self.edge_classes()
        order = np.argsort(first)
        return self.take_edges(first[order]), np.bincount(classes, minlength=len(first))[order]

    def component_labels(self) -> Int[np.ndarray, " nodes"]:
        """Each node's connected component, numbered from 0; an isolated node is its own."""
        from scipy import sparse
        from scipy.sparse import csgraph

        leaders = self.members[self.offsets[self.owners]]
        links = sparse.coo_array((np.ones(len(leaders)), (leaders, self.members)), (self.num_nodes,) * 2)
        return csgraph.connected_components(links, directed=False)[1]

    def components(self) -> list[Hypergraph]:
        """The connected parts, isolated nodes included; ids and empty hyperedges are left out."""
        labels = self.component_labels()
        node_offsets = offsets_of(np.bincount(labels))
        local = np.empty(self.num_nodes, np.int64)
        local[np.argsort(labels, kind="stable")] = ranges(0 * node_offsets[1:], np.diff(node_offsets))
        filled = np.flatnonzero(self.sizes)
        edge_labels = labels[self.members[self.offsets[filled]]]
        grouped = self.take_edges(filled[np.argsort(edge_labels, kind="stable")])
        members = local[grouped.members]
        edge_offsets = offsets_of(np.bincount(edge_labels, minlength=len(node_offsets) - 1))
        parts = []
        for count, (start, stop) in zip(np.diff(node_offsets), itertools.pairwise(edge_offsets), strict=True):
            offsets = grouped.offsets[start : stop + 1]
            parts.append(Hypergraph(int(count), offsets - offsets[0], members[offsets[0] : offsets[-1]]))
        return parts


def disjoint_union(parts: Sequence[Hypergraph]) -> Hypergraph:
    starts = offsets_of(np.array([part.num_nodes for part in parts]))
    members = np.concatenate([part.members + start for part, start in zip(parts, starts, strict=False)])
    return Hypergraph(int(starts[-1]), offsets_of(np.concatenate([part.sizes for part in parts])), members)


def offsets_of(sizes: Int[np.ndarray, " n"]) -> Int[np.ndarray, " n+1"]:
    offsets = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=offsets[1:])
    return offsets


def ranges(starts: Int[np.ndarray, " n"], sizes: Int[np.ndarray, " n"]) -> Int[np.ndarray, " total"]:
    """`arange(start, start + size)` for each pair, joined."""
    shifts = np.repeat(starts - sizes.cumsum() + sizes, sizes)
    return shifts + np.arange(len(shifts))


def run_starts(values: np.ndarray) -> np.ndarray:
    """True where a run of equal values begins."""
    starts = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=starts[1:])
    return starts


def node_codes(nodes: Int[np.ndarray, " n"]) -> np.ndarray:
    """A fixed pseudo-random uint64 for each index (the SplitMix64 finaliser)."""
    codes = (nodes.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    codes = (codes ^ (codes >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    codes = (codes ^ (codes >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return codes ^ (codes >> np.uint64(31))
