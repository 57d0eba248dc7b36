"""XGI's older JSON: `node-data`, `edge-data` and `edge-dict`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from hygene_jax.formats import ids, json_text
from hygene_jax.formats.extras import ATTRIBUTE, columns_of, extras_of, flat_records, with_extras
from hygene_jax.formats.source import Source, shown
from hygene_jax.hypergraph import Hypergraph

SECTIONS = ("hypergraph-data", "node-data", "edge-data", "edge-dict")


def from_document(source: Source, document: Any) -> Hypergraph:
    if type(document) is not dict or "edge-dict" not in document:
        raise json_text.error_at(source, [], "lacks 'edge-dict', which XGI JSON requires")
    for section in SECTIONS:
        if type(document.get(section, {})) is not dict:
            raise json_text.error_at(source, [section], "must be an object")
    metadata, node_data, edge_data, members = (document.get(section, {}) for section in SECTIONS)
    for section, records in (("node-data", node_data), ("edge-data", edge_data)):
        for name, record in records.items():
            if type(record) is not dict:
                raise json_text.error_at(source, [section, name], f"must be an object, not {shown(record)}")
    for name, nodes in members.items():
        if type(nodes) is not list or not all(map(json_text.is_id, nodes)):
            raise json_text.error_at(source, ["edge-dict", name], f"must list node ids, not {shown(nodes)}")
    edge_ids = list(members | edge_data)
    # The keys of `node-data` can only be strings, so the member 1 is the node "1".
    hyperedges = [list(map(str, json_text.as_ids(members.get(name, [])))) for name in edge_ids]
    return with_extras(
        ids.from_lists(hyperedges, node_data, edge_ids),
        nodes=columns_of(enumerate({"attrs": record} for record in node_data.values())),
        edges=columns_of(enumerate({"attrs": edge_data.get(name, {})} for name in edge_ids)),
        metadata=metadata,
        unread=tuple(shown(key) for key in document if key not in (*SECTIONS, "type")),
    )


def render(hypergraph: Hypergraph, path: Path) -> str:
    extras = extras_of(hypergraph)
    nodes, edges = (list(map(str, ids.ids_of(hypergraph, part))) for part in ("nodes", "edges"))
    return json_text.encode(
        {
            "type": "hypergraph",
            "hypergraph-data": extras.metadata,
            "node-data": dict(zip(nodes, flat_records(len(nodes), extras.nodes), strict=True)),
            "edge-data": dict(zip(edges, flat_records(len(edges), extras.edges), strict=True)),
            "edge-dict": dict(zip(edges, ids.named_hyperedges(hypergraph, nodes), strict=True)),
        }
    )


def holds(hypergraph: Hypergraph, part: str, what: str) -> bool:
    if what == "ids":
        return ids.are_distinct_text(ids.ids_of(hypergraph, part))
    return holds_as_attribute(hypergraph, part, what)


def holds_as_attribute(hypergraph: Hypergraph, part: str, what: str) -> bool:
    """XGI keeps nothing about an incidence, and has one place for a weight and an attribute "weight"."""
    if what == "weight" and ATTRIBUTE + what in getattr(extras_of(hypergraph), part):
        return False
    return part != "incidences"
