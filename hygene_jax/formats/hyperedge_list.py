"""One hyperedge a line."""

from __future__ import annotations

import re
from pathlib import Path

import numpy as np

from hygene_jax.formats import id_tables, ids
from hygene_jax.formats.source import Source, plain_name, shown
from hygene_jax.formats.table import BLANKS, GAP, MAX_TITLE_ROWS, QUOTED, Table, join_ids, split_ids
from hygene_jax.hypergraph import Hypergraph

COLUMN_NAME = re.compile(
    r"(nodes?|vertex|vertices|members?|(hyper)?edges?|column|source|target|from|to)[\W_]*(\d*|\b[a-z])",
    re.IGNORECASE,
)


def parse(source: Source) -> list[Hypergraph]:
    return [from_table(below_title(split_ids(source)))]


def from_table(table: Table) -> Hypergraph:
    table.source.check_count("hyperedges", len(table))
    id_tables.refuse_totals(table)
    values, edges = table.values, ids.owners_of(table.sizes)
    if GAP in values:
        values, edges = values[values != GAP], edges[values != GAP]
    nodes, names = id_tables.number_ids(table, values)
    _refuse_mixed_separators(table)
    return ids.assemble(nodes, edges, names, range(len(table)))


def below_title(table: Table) -> Table:
    if len(table) < 2:
        return table
    first = table.row(0)
    if len(first) > 2 and first == ["", *map(str, range(len(first) - 1))]:
        raise table.error("pandas' row and column numbers; save with header=False, index=False", 0)
    worded = 0
    while worded < min(len(table), MAX_TITLE_ROWS) and not _is_numeric(table[worded : worded + 1]):
        worded += 1
    if worded < len(table) and _is_numeric(table[worded:]):
        titles = 0
        while titles < worded and _is_title_of_numbers(table, titles, table[worded:]):
            titles += 1
        return table.skip(titles)
    while len(table) > 1 and len(table.source.notes) < MAX_TITLE_ROWS and _is_title_of_words(table):
        table = table.skip(1)
    return table


def render(hypergraph: Hypergraph, path: Path) -> str:
    separator = {".csv": ",", ".tsv": "\t"}.get(Path(plain_name(path)).suffix, BLANKS)
    names = ids.node_ids(hypergraph)
    # Other tools do not take quotes, so commas separate ids with blanks in them.
    if separator == BLANKS and any(" " in str(name) for name in names):
        separator = ","
    # Alone on its line, such an id still needs them.
    rows = (
        join_ids(row, BLANKS) if len(row) == 1 and row[0][:1] != '"' else row
        for row in ids.named_hyperedges(hypergraph, join_ids(names, separator))
    )
    return "".join(separator.join(row) + "\n" for row in rows) or "# no hyperedges\n"


def holds(hypergraph: Hypergraph, part: str, what: str) -> bool:
    return (part, what) == ("nodes", "ids") and id_tables.reads_back(hypergraph, part, render, parse)


def _is_numeric(table: Table) -> bool:
    return id_tables.is_numeric(table, table.values)


def _stands_apart(table: Table, row: int) -> bool:
    """Whether a blank line follows this row and not the next."""
    steps = np.diff(table.lines[row : row + 3])
    return bool(steps[0] > 1 and (steps[1:] == 1).all())


def _is_title_of_numbers(table: Table, row: int, body: Table) -> bool:
    values = table[row : row + 1].values
    words, nodes = (values < GAP).sum(), np.isin(values[values >= 0], body.values).sum()
    if words == nodes and not _stands_apart(table, row):
        raise table.error(_title_or_hyperedge(table, row), row)
    return bool(words >= nodes)


def _is_title_of_words(table: Table) -> bool:
    cells = [cell for cell in table.row(0) if cell]
    values, body = table[:1].values, table[1:]
    recurring = np.isin(values[values != GAP], body.values)
    if not recurring.any():
        if all(map(COLUMN_NAME.fullmatch, cells)):
            return not any(map(COLUMN_NAME.fullmatch, body.words_among(body.values)))
        if (
            len(cells) == 1
            and " " in cells[0]
            and not any(" " in word for word in body.words_among(body.values))
        ):
            if not set(cells[0].split()) <= set(table.words):
                return True
        elif _stands_apart(table, 0) and not _is_numeric(table[:1]):
            # Where no node is in two hyperedges, sharing none does not mark a title.
            if len(np.unique(body.values)) == len(body.values):
                raise table.error(_title_or_hyperedge(table, 0), 0)
            return True
    if recurring.mean() < (0.5 if _stands_apart(table, 0) else 0.2) and not _is_numeric(table[:1]):
        message = f"read {shown(' '.join(cells))} as a hyperedge; if it is a title, start it with '# '"
        table.source.note(message, int(table.lines[0]))
    return False


def _title_or_hyperedge(table: Table, row: int) -> str:
    return (
        f"{shown(' '.join(table.row(row)).strip())} could be a title or a hyperedge; "
        "start a title with '# ', or move a hyperedge further down"
    )


def _refuse_mixed_separators(table: Table) -> None:
    """Among lines like "a,b", the line "a b" is more likely two ids than one."""
    alone = table.values[table.offsets[:-1][table.sizes == 1]]
    suspects = [word for word in table.words_among(alone) if re.search(r"[\s,;]", word)]
    if not suspects:
        return
    known, quoted = set(table.words), set(re.findall(QUOTED, table.source.text))
    for word in suspects:
        if known.issuperset(re.split(r"[\s,;]+", word)) and f'"{word}"' not in quoted:
            position = int((table.values == ~table.words.index(word)).argmax())
            raise table.error_at(
                "has another separator than the other lines; quote it if it is one id", position
            )
