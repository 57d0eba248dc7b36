"""The Hypergraph Interchange Format, checked by the rules of its schema (version 0.1.0) without a network."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

from hygene_jax.formats import ids, json_text
from hygene_jax.formats.extras import columns_of, extras_of, fill_records, pairs_of, with_extras
from hygene_jax.formats.source import Source, shown
from hygene_jax.hypergraph import Hypergraph

Record = dict[str, Any]
Rule = tuple[Callable[[Any], bool], str]
ID: Rule = json_text.is_id, "a string or an integer"
OBJECT: Rule = lambda value: type(value) is dict, "an object"
LIST: Rule = lambda value: type(value) is list, "a list"
NUMBER: Rule = lambda value: type(value) in (int, float), "a number"
DIRECTION: Rule = lambda value: value in ("head", "tail"), "'head' or 'tail'"
NETWORK_TYPE: Rule = (
    lambda value: value in ("undirected", "directed", "asc"),
    "'undirected', 'directed' or 'asc'",
)

DOCUMENT = {
    "network-type": NETWORK_TYPE,
    "metadata": OBJECT,
    "incidences": LIST,
    "nodes": LIST,
    "edges": LIST,
}
RECORDS = {
    "nodes": {"node": ID, "weight": NUMBER, "attrs": OBJECT},
    "edges": {"edge": ID, "weight": NUMBER, "attrs": OBJECT},
    "incidences": {"edge": ID, "node": ID, "weight": NUMBER, "direction": DIRECTION, "attrs": OBJECT},
}


def from_document(source: Source, document: Any) -> Hypergraph:
    _check(source, [], document, DOCUMENT, ["incidences"])
    for part, rules in RECORDS.items():
        required = [field for field, rule in rules.items() if rule is ID]
        for index, record in enumerate(document.get(part, ())):
            _check(source, (part, index), record, rules, required)
    hypergraph = from_records(*(document.get(part, []) for part in RECORDS))
    kind, metadata = document.get("network-type", "undirected"), document.get("metadata", {})
    directed = kind == "directed" and all("direction" in record for record in document["incidences"])
    if kind == "directed":
        source.note("a directed hypergraph, read as undirected")
    elif kind == "asc":
        source.note("a simplicial complex, read as listed with no faces added")
    if kind != "undirected" and not directed:
        # Under its old type, other tools would add faces to this hypergraph or look for its directions.
        metadata = {"original-network-type": kind, **metadata}
    return with_extras(hypergraph, metadata=metadata, directed=directed)


def from_records(nodes: list[Record], edges: list[Record], incidences: list[Record]) -> Hypergraph:
    names, pairs = [], []
    columns = {
        "incidences": columns_of((index, each) for index, each in enumerate(incidences) if len(each) > 2)
    }
    for field, records in (("node", nodes), ("edge", edges)):
        declared, used = (
            json_text.as_ids([record[field] for record in each]) for each in (records, incidences)
        )
        numbering = ids.Numbering(declared, used)
        names.append(numbering.ids)
        pairs.append(numbering(used))
        columns[f"{field}s"] = columns_of(zip(numbering(declared).tolist(), records, strict=True))
    return with_extras(ids.assemble(pairs[0], pairs[1], names[0], names[1]), **columns, pairs=tuple(pairs))


def render(hypergraph: Hypergraph, path: Path) -> str:
    extras = extras_of(hypergraph)
    node_ids, edge_ids = ids.node_ids(hypergraph), ids.edge_ids(hypergraph)
    nodes, edges = (side.tolist() for side in pairs_of(hypergraph))
    incidences = [
        {"edge": edge_ids[edge], "node": node_ids[node]} for node, edge in zip(nodes, edges, strict=True)
    ]
    return json_text.encode(
        {
            "network-type": "directed" if extras.directed else "undirected",
            "metadata": extras.metadata,
            "nodes": fill_records([{"node": name} for name in node_ids], extras.nodes),
            "edges": fill_records([{"edge": name} for name in edge_ids], extras.edges),
            "incidences": fill_records(incidences, extras.incidences),
        }
    )


def holds(hypergraph: Hypergraph, part: str, what: str) -> bool:
    return what != "ids" or ids.are_json(ids.ids_of(hypergraph, part))


def _check(
    source: Source, steps: json_text.Steps, record: Any, rules: dict[str, Rule], required: list[str]
) -> None:
    if type(record) is not dict:
        raise json_text.error_at(source, steps, f"must be an object to be HIF, not {shown(record)}")
    for field in required:
        if field not in record:
            raise json_text.error_at(source, steps, f"lacks {field!r}, which HIF requires")
    for field, value in record.items():
        if field not in rules:
            raise json_text.error_at(
                source, [*steps, field], f"is no HIF field; those are {', '.join(rules)}"
            )
        if not rules[field][0](value):
            raise json_text.error_at(
                source, [*steps, field], f"must be {rules[field][1]}, not {shown(value)}"
            )
