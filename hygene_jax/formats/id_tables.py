"""What hyperedge lists and node,edge tables share: telling ids from what else a spreadsheet holds."""

from __future__ import annotations

import array
import re
from collections.abc import Callable, Hashable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from hygene_jax.errors import UserError
from hygene_jax.formats import ids
from hygene_jax.formats.source import Source, shown
from hygene_jax.formats.table import Table, to_number
from hygene_jax.hypergraph import Hypergraph

if TYPE_CHECKING:
    from jaxtyping import Int

INTEGER = re.compile(r"-?[1-9][0-9]{0,99}")
# How pandas and spreadsheets respell whole numbers: 3.0, 1.2E+01.
RESPELLED = re.compile(r"[0-9]{1,15}\.0+|[0-9](\.[0-9]+)?[eE]\+?[0-9]{1,2}")
MISSING = re.compile(r"nan|na|n/a|null|none|-|[+-]?inf(inity)?|#.*[!?]|#n/a", re.IGNORECASE)
PACKED = re.compile(r"[\[({]?[0-9]+([\s,;]+[0-9]+)+[])}]?|[\[({][0-9]+[])}]?|[0-9]+[])}]")


def is_numeric(table: Table, values: Int[np.ndarray, " n"]) -> bool:
    """Whether the values are numbers, or what a spreadsheet makes of numbers."""
    return all(
        to_number(word) is not None or MISSING.fullmatch(word) or PACKED.fullmatch(word)
        for word in table.words_among(values)
    )


def number_ids(
    table: Table, values: Int[np.ndarray, " n"]
) -> tuple[Int[np.ndarray, " n"], Sequence[Hashable]]:
    """Each value's index, and the distinct ids: all integers or all strings."""
    if values.min(initial=0) >= 0:
        distinct, indices = _distinct(values)
        return indices, array.array("q", distinct.tobytes())
    if is_numeric(table, values):
        _refuse_damaged_numbers(table, values)
        integers = {word: _to_integer(word) for word in table.words_among(values)}
        if None not in integers.values():
            distinct, indices = np.unique(values, return_inverse=True)
            numbers = [integers[table.text(value)] if value < 0 else value for value in distinct.tolist()]
            numbering = ids.Numbering(numbers)
            return numbering(numbers)[indices], numbering.ids
    # Words come first, in order of appearance, and numbers after them.
    count = len(table.words)
    distinct, indices = _distinct(np.where(values < 0, ~values, values + count))
    words = distinct[distinct < count]
    numbers = (distinct[len(words) :] - count).tolist()
    return indices, (*map(table.words.__getitem__, words), *map(str, numbers))


def refuse_totals(table: Table) -> None:
    if len(table) < 2:
        return
    label, *sums = table.row(len(table) - 1)
    if (
        label.lower().rstrip(":") in ("total", "totals", "grand total", "sum")
        and all(not cell or to_number(cell) is not None for cell in sums)
        and (table.values == table.values[table.offsets[-2]]).sum() == 1
    ):
        raise table.error(
            f"{shown(label)} looks like a row of totals; delete it, or move it up if it is data", -1
        )


def reads_back(
    hypergraph: Hypergraph,
    part: str,
    render: Callable[[Hypergraph, Path], str],
    parse: Callable[[Source], list[Hypergraph]],
) -> bool:
    """Whether the ids survive a text file. The reader is tolerant, so the sure way to know is to try."""
    names = ids.ids_of(hypergraph, part)
    if ids.as_numbers(names) is not None:
        return True
    if not ids.are_distinct_text(names) or not all(str(name).isprintable() for name in names):
        return False
    used = np.flatnonzero(hypergraph.degrees if part == "nodes" else hypergraph.sizes).tolist()
    bare = Hypergraph(
        hypergraph.num_nodes,
        hypergraph.offsets,
        hypergraph.members,
        *((names, None) if part == "nodes" else (None, names)),
    )
    for path in (Path("ids.txt"), Path("ids.csv")):
        try:
            [copy] = parse(Source(path, render(bare, path)))
        except UserError:
            return False
        same = set(map(str, ids.ids_of(copy, part))) == {str(names[index]) for index in used}
        if not same or copy.num_incidences != hypergraph.num_incidences:
            return False
    return True


def _distinct(values: Int[np.ndarray, " n"]) -> tuple[Int[np.ndarray, " distinct"], Int[np.ndarray, " n"]]:
    """`np.unique` with its inverse, without sorting where the numbers are dense."""
    largest = values.max(initial=0)
    if largest > 4 * len(values):
        return np.unique(values, return_inverse=True)
    present = np.zeros(largest + 1, bool)
    present[values] = True
    return np.flatnonzero(present), (present.cumsum(dtype=np.int32) - 1)[values]


def _to_integer(word: str) -> int | None:
    if INTEGER.fullmatch(word):
        return int(word)
    # A spreadsheet rounds longer numbers when it shows them with an exponent.
    if RESPELLED.fullmatch(word) and float(word).is_integer() and ("." in word[-3:] or float(word) < 1e11):
        return int(float(word))
    return None


def _refuse_damaged_numbers(table: Table, values: Int[np.ndarray, " n"]) -> None:
    for word in table.words_among(values):
        if MISSING.fullmatch(word) and values.max() >= 0:
            problem = "marks a missing value among numbers; delete it or put in the id"
        elif PACKED.fullmatch(word):
            problem = "is not one id; write plain numbers, with one kind of separator and no brackets"
        elif RESPELLED.fullmatch(word) and "+" in word and _to_integer(word) is None:
            problem = "is an id that a spreadsheet has rounded; export the column as text"
        else:
            continue
        raise table.error_at(problem, int((table.values == ~table.words.index(word)).argmax()))
