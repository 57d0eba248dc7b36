"""hMETIS: a header, a line for each hyperedge, then the nodes' weights if it has any."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from hygene_jax.formats import ids
from hygene_jax.formats.extras import Columns, entries, extras_of, with_extras
from hygene_jax.formats.source import Source
from hygene_jax.formats.table import Table, split_numbers
from hygene_jax.hypergraph import Hypergraph


def parse(source: Source) -> list[Hypergraph]:
    table = split_numbers(source)
    header = table[:1].naturals().tolist()
    line = int(table.lines[0]) if header else 1
    if len(header) < 2 or header[2:] not in ([], [0], [1], [10], [11]):
        raise source.error(
            "the header must be 'hyperedges nodes', then 1, 10 or 11 if there are weights", line
        )
    num_edges, num_nodes, code = [*header, 0][:3]
    source.check_count("nodes", num_nodes, line)
    source.check_count("hyperedges", num_edges, line)
    rows, weight_rows = table[1 : 1 + num_edges], table[1 + num_edges :]
    num_weights = num_nodes if code >= 10 else 0
    if len(table) != 1 + num_edges + num_weights:
        declared = f"{num_edges:,} hyperedges" + (f" and {num_weights:,} node weights" if num_weights else "")
        message = f"the header declares {declared}, one a line, but {len(table) - 1:,} lines follow it"
        raise table.error(message, min(len(table) - 1, 1 + num_edges + num_weights))
    weight_rows.require(weight_rows.sizes == 1, "expected one node weight")
    is_pin = np.ones(len(rows.values), bool)
    edge_weights: Columns = {}
    if code % 10:
        is_pin[rows.offsets[:-1]] = False
        edge_weights = _weights(rows)
    positions = np.flatnonzero(is_pin)
    pins = rows.naturals(positions)
    outside = (pins < 1) | (pins > num_nodes)
    if outside.any():
        raise rows.error_at(f"is no node: ids run from 1 to {num_nodes}", positions[outside.argmax()])
    edges = ids.owners_of(rows.sizes - code % 10)
    hypergraph = ids.assemble(pins - 1, edges, range(1, num_nodes + 1), range(num_edges))
    return [with_extras(hypergraph, nodes=_weights(weight_rows), edges=edge_weights)]


def render(hypergraph: Hypergraph, path: Path) -> str:
    extras = extras_of(hypergraph)
    rows = map(" ".join, ids.named_hyperedges(hypergraph, list(map(str, numbers_from_one(hypergraph)))))
    lines = list(rows)
    code = 10 * ("weight" in extras.nodes) + ("weight" in extras.edges)
    if code % 10:
        weights = entries(extras.edges["weight"])
        lines = [f"{int(weights.get(edge, 1))} {line}" for edge, line in enumerate(lines)]
    if code >= 10:
        weights = entries(extras.nodes["weight"])
        order = np.argsort(numbers_from_one(hypergraph)).tolist()
        lines += [str(int(weights.get(node, 1))) for node in order]
    header = f"{hypergraph.num_edges} {hypergraph.num_nodes}" + (f" {code}" if code else "")
    return "\n".join([header, *lines, ""])


def holds(hypergraph: Hypergraph, part: str, what: str) -> bool:
    if what == "weight" and part != "incidences":
        weights = entries(getattr(extras_of(hypergraph), part)["weight"]).values()
        return all(0 <= weight < 2**53 and weight == int(weight) for weight in weights)
    if (part, what) == ("nodes", "ids"):
        numbers = ids.as_numbers(ids.node_ids(hypergraph))
        return numbers is not None and numbers.min() <= 1 and np.ptp(numbers) == len(numbers) - 1
    return (part, what) == ("nodes", "unused")


def numbers_from_one(hypergraph: Hypergraph) -> list[int]:
    """The nodes' ids, each raised by one if they start at 0."""
    numbers = ids.as_numbers(ids.node_ids(hypergraph))
    assert numbers is not None
    return (numbers + (0 in numbers)).tolist()


def _weights(rows: Table) -> Columns:
    """The first value of each row."""
    if not len(rows):
        return {}
    weights = rows.values[rows.offsets[:-1]]
    if weights.min() < 0:
        weights = rows.numbers(rows.offsets[:-1])
        rows.require(np.isfinite(weights), "the weight is not a finite number")
    return {"weight": weights}
