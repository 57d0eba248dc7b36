"""Incidence matrices: as a table, in Matrix Market's format, or as SciPy saves them."""

import dataclasses
import io
import re
import zipfile
from typing import Any

import numpy as np

from hygene_jax.formats import doubts
from hygene_jax.formats.source import Source
from hygene_jax.formats.table import GAP, MAX_TITLE_ROWS, MISSING, Table, to_number
from hygene_jax.hypergraph import Column, Hypergraph, ids, owners_of
from hygene_jax.hypergraph.attributes import WEIGHT
from hygene_jax.hypergraph.objects import from_scipy

TICKS = {"true": 1, "x": 1, "yes": 1, "false": 0, "no": 0}


def read_market(source: Source) -> list[Hypergraph]:
    from scipy.io import mminfo, mmread  # Slow imports, here and below.

    # SciPy would read "1,5" as 1.
    text = re.sub(r"(?m)^([ \t]*\d+[ \t]+\d+[ \t]+-?\d+),(?=\d+[ \t]*$)", r"\1.", source.text.strip()) + "\n"
    if stray := re.search(r"(?m)^[^%\n]*?[^-+.\deE\s%]", text):
        raise source.error("expected numbers with blanks between them", text.count("\n", 0, stray.end()) + 1)
    with source.parsed_as("Matrix Market"):
        rows, columns, entries, *_ = mminfo(io.StringIO(text))
        source.check_counts(rows, columns)
        if entries > len(text):
            raise source.error(f"the header declares {entries:,} entries, more than the file can hold")
        return [from_scipy(mmread(io.StringIO(text), spmatrix=False))]


def read_npz(source: Source) -> list[Hypergraph]:
    from scipy import sparse

    data = source.read_bytes()
    with source.parsed_as("a matrix from scipy.sparse.save_npz"):
        unpacked = sum(each.file_size for each in zipfile.ZipFile(io.BytesIO(data)).infolist())
        source.check_size(unpacked, len(data))
        matrix = sparse.load_npz(io.BytesIO(data))
        source.check_counts(*matrix.shape)
        if hasattr(matrix, "check_format"):  # Loading trusts the stored indices.
            matrix.check_format(full_check=True)
        return [from_scipy(matrix)]


def from_table(table: Table) -> Hypergraph | None:
    """The table as a matrix or an index, if the user or its corner cell says which way round it is."""
    format, titles = table.source.hints.format, 0
    while titles < min(len(table) - 1, MAX_TITLE_ROWS) and not table.is_numeric(table[titles:][:1].values):
        if len(cells := table.row(titles)) > 1 and (_side(cells[0]) or not table.stands_apart(titles)):
            break
        titles += 1
    if format == "two-row-index":
        if len(body := table.skip(titles)) != 2 or np.ptp(body.sizes):
            raise table.source.error("an index has two rows of equal length, nodes above hyperedges")
        (nodes, node_ids), (edges, edge_ids) = body.ids(body[:1].values), body.ids(body[1:].values)
        return ids.assemble(nodes, edges, node_ids, edge_ids)
    if len(table) and format in ("incidence-matrix", "transposed-matrix"):
        return _from_rows(table.skip(titles), format == "transposed-matrix")
    if any(table.source.hints) or len(table) - titles < 2:
        return None
    rows, (corner, *header) = table[titles + 1 : doubts.SAMPLE_ROWS], table.row(titles)
    inner = {table.text(value).lower() for value in np.unique(np.delete(rows.values, rows.offsets[:-1]))[:20]}
    marks = {word for word in inner if not MISSING.fullmatch(word)}
    if not marks or not all(word in TICKS or to_number(word) in (0, 1) for word in marks):
        return None
    if any(map(_side, header)) or doubts.END.fullmatch(corner):
        return None
    if side := _side(corner):
        return _from_rows(table.skip(titles), side is doubts.EDGE)
    if len(rows.values) >= 3 * len(rows) > 3 or "" in inner:
        doubts.ask(table[titles:], "this looks like an incidence matrix", doubts.MATRIX)
    return None


def _side(corner: str) -> re.Pattern[str] | None:
    """What a corner cell such as "node", or "node/edge", says that the rows are."""
    rows = re.split(r" ?[/\\]", corner)[0]
    return next((side for side in (doubts.NODE, doubts.EDGE) if side.fullmatch(rows)), None)


def _from_rows(table: Table, is_transposed: bool) -> Hypergraph:
    names, values = table.row(0), table.values.copy()
    for word in [word for word in table.words_among(values) if word.lower() in TICKS]:
        values[values == ~table.words.index(word)] = TICKS[word.lower()]
    head = values[: len(names)]
    # pandas numbers the columns that have no names.
    is_count = len(head) > 2 and (np.diff(head[1:]) == 1).all() and head[0] in (GAP, 0) and head[1] <= 1
    has_header = bool(is_count or _side(names[0]) or not table.is_numeric(head[1:]))
    body, ticked = table[has_header:], dataclasses.replace(table, values=values)[has_header:]
    width, first = int(body.sizes.max(initial=1)), body.column(0)
    is_corner = not names[0] or _side(names[0]) or width > len(names) or len(set(first)) == len(first) > 2
    has_names = bool((has_header and is_corner) or not table.is_numeric(ticked.column(0)))
    column_ids: Any = names[has_names and len(names) >= width :] if has_header else range(width - has_names)
    if len(set(column_ids)) < len(column_ids):
        raise table.error("two columns have the same name", 0)
    body.refuse_totals()
    body.require(body.sizes <= len(column_ids) + has_names, "more values than the header has")
    cells = ticked.where(ticked.places >= has_names)
    rows, columns, entries = owners_of(cells.sizes), cells.places, cells.numbers(may_lack=True)
    indices, row_ids = body.ids(first) if has_names else (np.arange(len(body)), range(len(body)))
    is_named = (np.bincount(indices)[indices] == 1) & ((first != GAP) | (not has_names))
    body.require(is_named, "each row needs a name of its own")
    filled = (entries != 0) & ~np.isnan(entries)
    sides = [(indices[rows[filled]], row_ids), (columns[filled], column_ids)]
    (nodes, node_ids), (edges, edge_ids) = sides[::-1] if is_transposed else sides
    weights = {} if (entries[filled] == 1).all() else {WEIGHT: Column.of(entries[filled])}
    return ids.assemble(nodes, edges, node_ids, edge_ids, weights)
