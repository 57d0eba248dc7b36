"""One node,edge pair a line, with or without a header."""

from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from hygene_jax.formats import id_tables, ids
from hygene_jax.formats.extras import ATTRIBUTE, Column, entries, extras_of, pairs_of, with_extras
from hygene_jax.formats.source import Source, plain_name, shown
from hygene_jax.formats.table import GAP, MAX_TITLE_ROWS, Table, is_sheet, join_ids, split_ids, to_number
from hygene_jax.hypergraph import Hypergraph

if TYPE_CHECKING:
    from jaxtyping import Int


def _column_name(names: str) -> re.Pattern[str]:
    return re.compile(rf"({names})s?([\W_]*(id|name|label|index|uid)s?)?", re.IGNORECASE)


NODE = _column_name("node|vertex|vertice|member")
EDGE = _column_name(r"(hyper[\W_]?)?edge|net|simplex|group")
# Names that show a row to be a header, though not which column is which.
OTHER = _column_name(
    "author|paper|person|user|item|product|gene|disease|drug|actor|movie|student|course|tag|event|"
    "set|team|source|target|from|to|id|name"
)


def parse(source: Source) -> list[Hypergraph]:
    return [from_table(split_ids(source))]


def find_header(table: Table) -> tuple[int, int, int] | None:
    """The row that names a node column and a hyperedge column, and those columns."""
    for row in range(min(len(table), MAX_TITLE_ROWS)):
        cells = table.row(row)
        nodes, edges = ([i for i, cell in enumerate(cells) if name.fullmatch(cell)] for name in (NODE, EDGE))
        if nodes and edges and _heads_columns(table, row):
            # "hyperedge" says more than "group" does.
            edge = min(edges, key=lambda column: "edge" not in cells[column].lower())
            return row, min(nodes, key=lambda column: "member" in cells[column].lower()), edge
    return None


def from_table(table: Table) -> Hypergraph:
    if header := find_header(table):
        row, node_column, edge_column = header
        heading, names, table = table[row : row + 1].values, table.row(row), table.skip(row)[1:]
        again = (_column(table, 0) == heading[0]) & (_column(table, 1) == heading[1])
        table.require(~again, "the header comes a second time; keep one hypergraph in a file")
    else:
        names, table = _below_other_header(table)
        swapped = len(names) > 1 and (EDGE.fullmatch(names[0]) or NODE.fullmatch(names[1]))
        node_column, edge_column = (1, 0) if swapped else (0, 1)
    id_tables.refuse_totals(table)
    if names:
        table.require(table.sizes <= len(names), f"more values than the header's {len(names)}")
    elif len(table):
        width = max(2, int(np.median(table.sizes)))
        table.require(table.sizes <= width, f"more than {width} values; is this a hyperedge list?")
        names = [""] * width
    node_values, edge_values = _column(table, node_column), _column(table, edge_column)
    table.require((node_values != GAP) & (edge_values != GAP), "a row needs both a node and a hyperedge")
    nodes, node_ids = id_tables.number_ids(table, node_values)
    edges, edge_ids = id_tables.number_ids(table, edge_values)
    columns: dict[str, Column] = {}
    for index, name in enumerate(names):
        if index not in (node_column, edge_column):
            field, column = _field(table, name or f"column {index + 1}", _column(table, index))
            columns[field if field not in columns else f"{ATTRIBUTE}{name} {index + 1}"] = column
    hypergraph = ids.assemble(nodes, edges, node_ids, edge_ids)
    directed = "direction" in columns and len(columns["direction"]) == len(table) > 0
    if directed:
        table.source.note("a directed hypergraph, read as undirected")
    filled = {field: column for field, column in columns.items() if len(column)}
    return with_extras(hypergraph, incidences=filled, pairs=(nodes, edges), directed=directed)


def render(hypergraph: Hypergraph, path: Path) -> str:
    separator = "\t" if plain_name(path).endswith(".tsv") else ","
    nodes, edges = pairs_of(hypergraph)
    columns = {
        "node": np.array(join_ids(ids.node_ids(hypergraph), separator), object)[nodes].tolist(),
        "edge": np.array(join_ids(ids.edge_ids(hypergraph), separator), object)[edges].tolist(),
    }
    for field, column in extras_of(hypergraph).incidences.items():
        values = entries(column)
        cells = [values.get(index, "") for index in range(len(nodes))]
        columns[field.removeprefix(ATTRIBUTE)] = join_ids(cells, separator)
    rows = map(separator.join, zip(*columns.values(), strict=True))
    return "\n".join([separator.join(join_ids(list(columns), separator)), *rows, ""])


def holds(hypergraph: Hypergraph, part: str, what: str) -> bool:
    if what == "ids":
        return id_tables.reads_back(hypergraph, part, render, parse)
    if part != "incidences":
        return False
    if not what.startswith(ATTRIBUTE):
        return True
    columns, name = extras_of(hypergraph).incidences, what.removeprefix(ATTRIBUTE)
    return name not in (*columns, "node", "edge") and all(
        type(value) in (int, float)
        or (type(value) is str and value.isprintable() and value == value.strip() != "")
        for value in (name, *entries(columns[what]).values())
    )


def _heads_columns(table: Table, row: int) -> bool:
    """Whether a row with the words for a header is one, rather than a hyperedge of such words."""
    above, below, width = table[:row], table[row + 1 :], table.sizes[row]
    if row and np.isin(above.values[above.offsets[:-1]], below.values[below.values != GAP]).any():
        return False
    return is_sheet(table.source) or width <= 4 or bool(len(below) and (below.sizes == width).all())


def _column(table: Table, column: int) -> Int[np.ndarray, " rows"]:
    values = np.full(len(table), GAP)
    filled = table.sizes > column
    values[filled] = table.values[table.offsets[:-1][filled] + column]
    return values


def _field(table: Table, name: str, values: Int[np.ndarray, " rows"]) -> tuple[str, Column]:
    """A further column as a weight, a direction or an attribute."""
    words = list(table.words_among(values))
    numeric = all(to_number(word) is not None for word in words)
    is_weight = name.lower() == "weight" and numeric
    if values.min(initial=0) >= 0:
        return "weight" if is_weight else ATTRIBUTE + name, values
    is_direction = name.lower() == "direction" and {"head", "tail"}.issuperset(words) and values.max() < 0
    convert: Any = float if is_weight else str
    column = {row: convert(table.text(value)) for row, value in enumerate(values.tolist()) if value != GAP}
    return name.lower() if is_weight or is_direction else ATTRIBUTE + name, column


def _below_other_header(table: Table) -> tuple[list[str], Table]:
    """The column names, if there is a header in other words than "node" and "edge", and the rows below."""
    top = min(len(table) - 1, MAX_TITLE_ROWS)
    titles = 0
    while titles < top and table.sizes[titles] == 1 and table.values[table.offsets[titles]] < 0:
        titles += 1
    table = table.skip(titles)
    if len(table) < 2:
        return [], table
    heading = 0
    for column in (0, 1):
        values = _column(table[: MAX_TITLE_ROWS + 1], column)[: len(table) - 1]
        worded = [not id_tables.is_numeric(table, values[row : row + 1]) for row in range(len(values))]
        rows = [*worded, False].index(False)
        if rows and id_tables.is_numeric(table, _column(table[rows:], column)):
            heading = max(heading, rows)
    first = table.row(0)
    is_new = not any(np.isin(_column(table[:1], side), _column(table[1:], side)) for side in (0, 1))
    if not heading and is_new and (table[:1].values[:2] < 0).all():
        if all(any(name.fullmatch(cell) for name in (NODE, EDGE, OTHER)) for cell in first[:2]):
            heading = 1
        else:
            message = f"read {shown(','.join(first))} as a pair; if it is a header, change it to 'node,edge'"
            table.source.note(message, int(table.lines[0]))
    if heading and table.sizes[heading - 1] == table.sizes[heading:].max():
        return table.row(heading - 1), table.skip(heading)
    return [], table.skip(heading)
