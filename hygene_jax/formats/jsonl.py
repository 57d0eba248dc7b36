"""The plain collection: one hypergraph a line, as a JSON list of lists of node ids."""

from __future__ import annotations

import itertools
from pathlib import Path
from typing import Any

from hygene_jax.formats import ids, json_text
from hygene_jax.formats.source import Source, shown
from hygene_jax.hypergraph import Hypergraph


def parse(source: Source) -> list[Hypergraph]:
    if source.text.partition("\n")[0].strip() == "[":
        raise source.error("JSONL has a whole hypergraph on each line; name one JSON array NAME.json", 1)
    source.check_count("hypergraphs", source.text.strip().count("\n") + 1)
    return [
        from_document(source, json_text.decode(source, line, number), number)
        for number, line in enumerate(source.text.split("\n"), 1)
        if line.strip()
    ]


def from_document(source: Source, hyperedges: Any, line: int | None) -> Hypergraph:
    if type(hyperedges) is not list or not set(map(type, hyperedges)) <= {list}:
        raise source.error(
            f"expected a list of hyperedges like [[0,1,2],[2,3]], not {shown(hyperedges)}", line
        )
    if not set(map(type, itertools.chain.from_iterable(hyperedges))) <= {int, str}:
        for node in itertools.filterfalse(json_text.is_id, itertools.chain.from_iterable(hyperedges)):
            raise source.error(f"a node id must be an integer or a string, not {shown(node)}", line)
        hyperedges = list(map(json_text.as_ids, hyperedges))
    return ids.from_lists(hyperedges)


def render(hypergraph: Hypergraph, path: Path) -> str:
    return json_text.encode(list(ids.named_hyperedges(hypergraph, ids.node_ids(hypergraph))))


def holds(hypergraph: Hypergraph, part: str, what: str) -> bool:
    if (part, what) == ("nodes", "ids"):
        return ids.are_json(ids.node_ids(hypergraph))
    return (part, what) == ("edges", "unused")
