"""The one immutable hypergraph type."""

from __future__ import annotations

import dataclasses
import functools
import html
import itertools
from collections.abc import Hashable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from hygene_jax.hypergraph.arrays import node_codes, offsets_of, ranges, rows_of, run_starts
from hygene_jax.hypergraph.attributes import DIRECTION, HEAD, PARTS, TAIL, Attributes, Column, Columns

if TYPE_CHECKING:
    from jaxtyping import Bool, Int
    from scipy import sparse

NO_ATTRIBUTES = Attributes()
SHOWN_ITEMS = 8
SHOWN_CHARACTERS = 80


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
    attributes: Attributes = NO_ATTRIBUTES

    def __post_init__(self) -> None:
        self.offsets.flags.writeable = self.members.flags.writeable = False

    def __repr__(self) -> str:
        names = [f"{PARTS[part]} {name!r}" for part, name in self.attributes.columns()]
        return f"Hypergraph({self._counts()}{'; ' * bool(names)}{_shortened(names)})"

    def _repr_html_(self) -> str:
        columns = list(self.attributes.columns().items())[: 3 * SHOWN_ITEMS]
        rows = [(f"{PARTS[part]} attribute {name}", column.summary()) for (part, name), column in columns]
        nodes = range(self.num_nodes) if self.node_ids is None else self.node_ids
        for edge in range(min(self.num_edges, SHOWN_ITEMS)):
            members = self.members[self.offsets[edge] : self.offsets[edge + 1]][: SHOWN_ITEMS + 1]
            name = edge if self.edge_ids is None else self.edge_ids[edge]
            rows.append((f"hyperedge {name}", _shortened([str(nodes[node]) for node in members])))
        if self.num_edges > SHOWN_ITEMS:
            rows.append(("...", f"{self.num_edges - SHOWN_ITEMS:,} more hyperedges"))
        cells = "".join(
            f"<tr><th>{html.escape(_shortened([name]))}</th><td>{html.escape(text)}</td></tr>"
            for name, text in rows
        )
        return f"<table><caption>Hypergraph: {self._counts()}</caption>{cells}</table>"

    def _counts(self) -> str:
        return f"{self.num_nodes:,} nodes, {self.num_edges:,} hyperedges, {self.num_incidences:,} incidences"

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
        return rows_of(self.members, self.offsets)

    def of_size(self, size: int) -> Int[np.ndarray, "hyperedges size"]:
        """The members of each hyperedge that has so many."""
        return self.members[self.sizes[self.owners] == size].reshape(-1, size)

    def with_attributes(self, **fields: Any) -> Hypergraph:
        """With these fields of `Attributes` replaced. A column may be given as a list or an array."""
        counts = {"nodes": self.num_nodes, "edges": self.num_edges, "incidences": self.num_incidences}
        for part in counts.keys() & fields.keys():
            fields[part] = {
                name: values if isinstance(values, Column) else Column.of(values, name)
                for name, values in fields[part].items()
            }
            if any(len(column) != counts[part] for column in fields[part].values()):
                raise ValueError(f"a column needs a value for each of the {counts[part]:,} {part}")
        return dataclasses.replace(self, attributes=dataclasses.replace(self.attributes, **fields))

    def mentions(self) -> tuple[Int[np.ndarray, " k"], Columns]:
        """The incidences as the source listed them, some perhaps twice: places in `members`, and values."""
        ranks, again, columns = self.attributes.ranks, self.attributes.again, self.attributes.incidences
        incidences = np.arange(self.num_incidences)
        if ranks is None:
            return incidences, columns
        if again:
            incidences, ranks = np.r_[incidences, again.incidences], np.r_[ranks, again.ranks]
            blank = [None] * len(again.ranks)
            more = {name: column.tolist() for name, column in again.columns.items()}
            columns = {
                name: Column.of(each.tolist() + more.get(name, blank), name) for name, each in columns.items()
            }
        order = np.argsort(ranks, kind="stable")
        return incidences[order], {name: column.take(order) for name, column in columns.items()}

    @functools.cached_property
    def corners(self) -> Int[np.ndarray, " incidences"]:
        """`members`, with each hyperedge's nodes in the source's order if that is known."""
        ranks = self.attributes.ranks
        return self.members if ranks is None else self.members[np.lexsort((ranks, self.owners))]

    def faces(self) -> list[list[int]]:
        """`hyperedges()`, in the order of `corners`."""
        return rows_of(self.corners, self.offsets)

    def sides(self) -> tuple[Bool[np.ndarray, " incidences"], Bool[np.ndarray, " incidences"]]:
        """Whether each incidence is in its hyperedge's tail, and in its head. Both or neither may hold."""
        incidences, columns = self.mentions()
        tails, heads = np.zeros((2, self.num_incidences), bool)
        if DIRECTION in columns:
            directions = np.fromiter(columns[DIRECTION].tolist(), object)
            tails[incidences[directions == TAIL]] = heads[incidences[directions == HEAD]] = True
        return tails, heads

    @property
    def is_directed(self) -> bool:
        return DIRECTION in self.attributes.incidences and bool(np.logical_or(*self.sides()).all())

    def incidence_matrix(self) -> sparse.csc_array:
        """H, nodes by hyperedges."""
        from scipy import sparse  # A slow import, which reading a file does not need.

        entries = np.ones(self.num_incidences), self.members.copy(), self.offsets.copy()
        return sparse.csc_array(entries, shape=(self.num_nodes, self.num_edges))

    def take_edges(self, edges: Int[np.ndarray, " chosen"]) -> Hypergraph:
        """The chosen hyperedges, in that order and as often as named, with their attributes but no ids."""
        sizes = self.sizes[edges]
        incidences = ranges(self.offsets[edges], sizes)
        attributes = self.attributes and self.attributes.take(None, edges, incidences)
        members = self.members[incidences]
        return Hypergraph(self.num_nodes, offsets_of(sizes), members, self.node_ids, None, attributes)

    @functools.cached_property
    def edge_codes(self) -> Int[np.ndarray, " hyperedges"]:
        """Sums of the members' random 64-bit codes: two different sets agree with probability 2^-64."""
        running = np.zeros(self.num_incidences + 1, np.uint64)
        np.cumsum(node_codes(self.members), out=running[1:])
        return running[self.offsets[1:]] - running[self.offsets[:-1]]

    def rest_codes(self) -> Int[np.ndarray, " incidences"]:
        """For each incidence, the code that its hyperedge would have without it."""
        return self.edge_codes[self.owners] - node_codes(self.members)

    def edge_classes(self) -> tuple[Int[np.ndarray, " distinct"], Int[np.ndarray, " hyperedges"]]:
        """The first hyperedge of each set of equal ones, and the set that each hyperedge is in."""
        _, first, classes = np.unique(self.edge_codes, return_index=True, return_inverse=True)
        return first, classes

    def merge_repeats(self) -> tuple[Hypergraph, Int[np.ndarray, " distinct"]]:
        """The distinct hyperedges, each with its first copy's attributes, and how many copies each had."""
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

    def holds(self, edges: np.ndarray, nodes: np.ndarray) -> np.ndarray:
        """Whether each of these hyperedges has that node. The two broadcast."""
        present, asked = self.owners * self.num_nodes + self.members, edges * self.num_nodes + nodes
        return present.take(np.searchsorted(present, asked), mode="clip") == asked

    def components(self) -> list[Hypergraph]:
        """The connected parts, isolated nodes included; ids and empty hyperedges are left out."""
        return self.split(self.component_labels())

    def split(self, labels: Int[np.ndarray, " nodes"]) -> list[Hypergraph]:
        """A hypergraph for each label from 0 up, with its attributes. No hyperedge may span two labels."""
        node_offsets, nodes = offsets_of(np.bincount(labels)), np.argsort(labels, kind="stable")
        local = np.empty(self.num_nodes, np.int64)
        local[nodes] = ranges(0 * node_offsets[1:], np.diff(node_offsets))
        filled = np.flatnonzero(self.sizes)
        edge_labels = labels[self.members[self.offsets[filled]]]
        grouped = self.take_edges(filled[np.argsort(edge_labels, kind="stable")])
        members = local[grouped.members]
        edge_offsets = offsets_of(np.bincount(edge_labels, minlength=len(node_offsets) - 1))
        parts = []
        spans = zip(itertools.pairwise(node_offsets), itertools.pairwise(edge_offsets), strict=True)
        for (first, last), (start, stop) in spans:
            offsets = grouped.offsets[start : stop + 1]
            attributes = grouped.attributes and grouped.attributes.take(
                nodes[first:last], np.arange(start, stop), np.arange(offsets[0], offsets[-1])
            )
            own = members[offsets[0] : offsets[-1]]
            parts.append(Hypergraph(int(last - first), offsets - offsets[0], own, attributes=attributes))
        return parts


def disjoint_union(parts: Sequence[Hypergraph]) -> Hypergraph:
    """Of the structures alone."""
    starts = offsets_of(np.array([part.num_nodes for part in parts]))
    members = np.concatenate([part.members + start for part, start in zip(parts, starts, strict=False)])
    return Hypergraph(int(starts[-1]), offsets_of(np.concatenate([part.sizes for part in parts])), members)


def _shortened(texts: Sequence[str]) -> str:
    text = ", ".join([*texts[:SHOWN_ITEMS], *["..."] * (len(texts) > SHOWN_ITEMS)])
    return text if len(text) <= SHOWN_CHARACTERS else text[: SHOWN_CHARACTERS - 3] + "..."
