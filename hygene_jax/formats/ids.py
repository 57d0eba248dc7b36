"""From the ids in a file to indices, and back."""

from __future__ import annotations

import array
import dataclasses
import itertools
import re
import unicodedata
from collections.abc import Hashable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from hygene_jax.hypergraph import Hypergraph

if TYPE_CHECKING:
    from jaxtyping import Int

NATURAL = re.compile(r"0|[1-9][0-9]{0,17}")


class Numbering:
    """Distinct ids: whole numbers in rising order, any others as they first appear."""

    def __init__(self, *mentions: Iterable[Hashable]) -> None:
        self.ids: list[Any] = list(dict.fromkeys(itertools.chain(*mentions)))
        if set(map(type, self.ids)) == {int}:
            self.ids.sort()
        self.index = dict(zip(self.ids, itertools.count()))

    def __call__(self, ids: Sequence[Hashable]) -> Int[np.ndarray, " n"]:
        return np.fromiter(map(self.index.__getitem__, ids), np.int64, len(ids))


def assemble(
    nodes: Int[np.ndarray, " k"],
    edges: Int[np.ndarray, " k"],
    node_ids: Sequence[Hashable],
    edge_ids: Sequence[Hashable],
) -> Hypergraph:
    hypergraph = Hypergraph.from_incidences(nodes, edges, len(node_ids), len(edge_ids))
    return dataclasses.replace(hypergraph, node_ids=stored(node_ids), edge_ids=stored(edge_ids))


def from_lists(
    hyperedges: Sequence[Sequence[Hashable]],
    declared_nodes: Iterable[Hashable] = (),
    edge_ids: Sequence[Hashable] | None = None,
) -> Hypergraph:
    members = list(itertools.chain.from_iterable(hyperedges))
    nodes = Numbering(declared_nodes, members)
    edges = owners_of(np.fromiter(map(len, hyperedges), np.int64, len(hyperedges)))
    return assemble(nodes(members), edges, nodes.ids, edge_ids or range(len(hyperedges)))


def owners_of(sizes: Int[np.ndarray, " n"]) -> Int[np.ndarray, " total"]:
    return np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)


def stored(ids: Sequence[Hashable]) -> Sequence[Hashable] | None:
    """Ids that are their own indices are not kept."""
    if isinstance(ids, range):
        return ids if ids.start else None
    if all(name == index for index, name in enumerate(ids)):
        return None
    # Millions of numbers stay packed, in a fifth of the memory.
    return ids if isinstance(ids, array.array) and len(ids) > 2**20 else tuple(ids)


def node_ids(hypergraph: Hypergraph) -> Sequence[Hashable]:
    return range(hypergraph.num_nodes) if hypergraph.node_ids is None else hypergraph.node_ids


def edge_ids(hypergraph: Hypergraph) -> Sequence[Hashable]:
    return range(hypergraph.num_edges) if hypergraph.edge_ids is None else hypergraph.edge_ids


def ids_of(hypergraph: Hypergraph, part: str) -> Sequence[Hashable]:
    return node_ids(hypergraph) if part == "nodes" else edge_ids(hypergraph)


def named_hyperedges(hypergraph: Hypergraph, names: Sequence[Any]) -> Iterable[list[Any]]:
    members = np.fromiter(names, object, len(names))[hypergraph.members].tolist()
    return (members[start:stop] for start, stop in itertools.pairwise(hypergraph.offsets.tolist()))


def as_numbers(ids: Sequence[Hashable]) -> Int[np.ndarray, " n"] | None:
    """The ids as distinct natural numbers, if they are all written as such."""
    if isinstance(ids, range):
        return np.arange(ids.start, ids.stop)
    if not all(NATURAL.fullmatch(str(name)) for name in ids):
        return None
    numbers = np.array(ids, np.int64)
    return numbers if len(np.unique(numbers)) == len(ids) else None


def are_positions(ids: Sequence[Hashable]) -> bool:
    """Whether the ids only count the items, from 0 or from 1."""
    numbers = as_numbers(ids)
    return numbers is not None and bool((numbers[:1] <= 1).all() and (np.diff(numbers) == 1).all())


def lookalikes(hypergraph: Hypergraph) -> tuple[Hashable, Hashable] | None:
    """Two of the first node ids that differ only in type, case, Unicode form, outer blanks or a full stop."""
    names = node_ids(hypergraph)[:100_000]
    if str not in set(map(type, names)):
        return None
    seen: dict[str, Hashable] = {}
    for name in names:
        twin = seen.setdefault(unicodedata.normalize("NFKC", str(name)).casefold().strip(" ."), name)
        if twin is not name:
            return twin, name
    return None


def are_json(ids: Sequence[Hashable]) -> bool:
    return all(kind is int or issubclass(kind, str | np.integer) for kind in set(map(type, ids)))


def are_distinct_text(ids: Sequence[Hashable]) -> bool:
    """Text cannot tell the number 1 from the string "1"."""
    return are_json(ids) and len(set(map(str, ids))) == len(ids)
