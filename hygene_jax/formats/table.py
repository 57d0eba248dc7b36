"""Splits text into rows of values, as people and spreadsheets save them."""

from __future__ import annotations

import csv
import dataclasses
import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from hygene_jax.errors import UserError
from hygene_jax.formats.source import Source, plain_name, shown
from hygene_jax.hypergraph import offsets_of

if TYPE_CHECKING:
    from jaxtyping import Float, Int

    Rows = tuple[Int[np.ndarray, " values"], Int[np.ndarray, " lines"]]

BLANKS = " "  # As a separator: any run of blanks, commas and semicolons.
GAP = -1  # An empty cell to the left of a filled one.
END_MARK, END = "\0", -(2**62)  # The end of a row. A source never holds this character.
MAX_TITLE_ROWS = 10
CHUNK = 2**18
MAX_DIGITS = 18

QUOTED = r'"(?:[^"\n]|"")*"'
SEPARATOR_HINT = re.compile(r'"?sep=([,;|\t ])"?[,;\t]*$', re.IGNORECASE | re.MULTILINE)
HASHTAGS = re.compile(r"^#\w+(?:[ ,;\t]+#\w+)+$|^#(?:N/A|REF!|VALUE!|NAME\?|DIV/0!)", re.MULTILINE)
WHOLE_LINE_COMMENT = r"^[ \t]*(?:[#%]|```).*"
# Between commas, "Room #4" is an id.
CELL_COMMENT = re.compile(rf"({QUOTED})|{WHOLE_LINE_COMMENT}|[ \t]# .*", re.MULTILINE)
WORD_COMMENT = re.compile(rf"({QUOTED})|{WHOLE_LINE_COMMENT}|[ \t]#.*", re.MULTILINE)
NUMBER_COMMENT = re.compile(r"(?:[#%]|```).*")
WORD = re.compile(rf"({QUOTED})(?![^\s,;])|([^\s,;]+)")


@dataclasses.dataclass(frozen=True)
class Table:
    """The rows that are not blank. A natural number stands for itself, other text for `words[~value]`."""

    source: Source
    values: Int[np.ndarray, " values"]
    offsets: Int[np.ndarray, " rows+1"]
    lines: Int[np.ndarray, " rows"]
    words: list[str]

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, rows: slice) -> Table:
        start, stop, _ = rows.indices(len(self))
        offsets = self.offsets[start : max(start, stop) + 1]
        values = self.values[offsets[0] : offsets[-1]]
        return Table(self.source, values, offsets - offsets[0], self.lines[rows], self.words)

    @property
    def sizes(self) -> Int[np.ndarray, " rows"]:
        return np.diff(self.offsets)

    def text(self, value: int) -> str:
        return self.words[~value] if value < 0 else str(value)

    def row(self, row: int) -> list[str]:
        return [self.text(value) for value in self[row : row + 1].values.tolist()]

    def words_among(self, values: Int[np.ndarray, " n"]) -> Iterator[str]:
        """The distinct words, gaps aside."""
        return map(self.words.__getitem__, np.flatnonzero(np.bincount(~values[values < GAP])))

    def error(self, message: str, row: int) -> UserError:
        return self.source.error(message, int(self.lines[row]))

    def error_at(self, message: str, position: int) -> UserError:
        """An error about the entry of `values` at this position."""
        row = int(np.searchsorted(self.offsets, position, "right")) - 1
        return self.error(f"{shown(self.text(self.values[position]))} {message}", row)

    def require(self, right: np.ndarray, message: str) -> None:
        """Refuses the first row that is not right."""
        if not right.all():
            raise self.error(message, int(right.argmin()))

    def skip(self, rows: int) -> Table:
        """The table below a title or header, of which the user is told."""
        for row in range(rows):
            title = shown(" ".join(self.row(row)).strip())
            self.source.note(f"skipped {title} as a title", int(self.lines[row]))
        return self[rows:]

    def numbers(self, positions: Int[np.ndarray, " n"] | None = None) -> Float[np.ndarray, " n"]:
        values = self.values if positions is None else self.values[positions]
        numbers = values.astype(float)
        spelled = np.flatnonzero(values < 0)
        distinct, inverse = np.unique(~values[spelled], return_inverse=True)
        parsed = [to_number(self.words[word]) for word in distinct.tolist()]
        if None in parsed:
            first = spelled[np.array([number is None for number in parsed])[inverse].argmax()]
            raise self.error_at("is not a number", first if positions is None else positions[first])
        numbers[spelled] = np.array(parsed, float)[inverse]
        return numbers

    def naturals(self, positions: Int[np.ndarray, " n"] | None = None) -> Int[np.ndarray, " n"]:
        """Whole numbers from 0 up, however they are spelled."""
        values = self.values if positions is None else self.values[positions]
        if values.min(initial=0) >= 0:
            return values
        numbers = self.numbers(positions)
        right = (values >= 0) | ((numbers >= 0) & (numbers < 2**53) & (numbers == np.floor(numbers)))
        if not right.all():
            first = int(right.argmin())
            message = "is negative, fractional or too large"
            raise self.error_at(message, first if positions is None else positions[first])
        return np.where(values >= 0, values, numbers.astype(np.int64))


def to_number(word: str) -> float | None:
    try:
        return float(word)
    except ValueError:
        return None


def split_ids(source: Source) -> Table:
    """A table of ids, which may hold blanks when they are quoted or something else separates them."""
    text, separator = _without_hint(source.text)
    if "#" in text and (tags := HASHTAGS.search(text)):
        message = f"{shown(tags[0])} could be a comment or ids; quote ids, or start a comment with '# '"
        raise source.error(message, text.count("\n", 0, tags.start()) + 1)
    separator = separator or _find_separator(text, is_sheet(source))
    comment = WORD_COMMENT if separator == BLANKS else CELL_COMMENT
    return _split(source, text, separator, comment, r"\1")


def split_numbers(source: Source) -> Table:
    """A table of numbers with any separator, from below its title if it has one."""
    text = _without_hint(source.text)[0].replace('"', " ").replace("|", " ")
    table = _split(source, text, BLANKS, NUMBER_COMMENT, "")
    titles = 0
    while titles < min(len(table) - 1, MAX_TITLE_ROWS):
        is_word = [to_number(cell) is None for cell in table.row(titles)[:100]]
        if not is_word[0] and 2 * sum(is_word) < len(is_word):
            break
        titles += 1
    return table.skip(titles)


def is_sheet(source: Source) -> bool:
    return plain_name(source.path).endswith((".csv", ".tsv"))


def join_ids(ids: Sequence[object], separator: str) -> list[str]:
    """Each id as `split_ids` wants it, in quotes where needed."""
    special = re.compile(r'[\s,;|"#%`]' if separator == BLANKS else r'[\t,;|"#%`]')
    return ['"' + name.replace('"', '""') + '"' if special.search(name) else name for name in map(str, ids)]


def _without_hint(text: str) -> tuple[str, str | None]:
    hint = SEPARATOR_HINT.match(text)
    return (text[hint.end() :], hint[1]) if hint else (text, None)


def _find_separator(text: str, sheet: bool) -> str:
    sample = re.sub(QUOTED, "q", CELL_COMMENT.sub(r"\1", text[:CHUNK]))
    rows = [row for line in sample.split("\n") if (row := line.strip(" "))]
    numeric = [row for row in rows if re.fullmatch(r"[\d\s,;]*", row)]
    if 2 * len(numeric) > len(rows) and any(re.search(r"\d +\d", row) for row in numeric):
        return BLANKS
    counts = {mark: sum(mark in row.strip() for row in rows) for mark in "\t;,"}
    best = max(counts, key=counts.__getitem__)
    spaced = [row for row in rows if best not in row.strip() and re.search(r"[^\s|]\s+[^\s|]", row)]
    # A comma in the first line alone may be a title's.
    if counts[best] >= max(len(spaced), 1) or (sheet and counts[best] > (best in "".join(rows[:1]))):
        return best
    piped = sum("|" in row for row in rows)
    return "|" if piped > len(spaced) or (piped and sheet) else BLANKS


class _Vocabulary(dict[str, int]):
    """The value of each cell's text."""

    def __init__(self) -> None:
        self.words = [""]
        self.update({"": GAP, END_MARK: END})

    def __missing__(self, cell: str) -> int:
        word = key = cell.strip()
        if not word.isascii():
            word = word.strip("\ufeff")
            key = unicodedata.normalize("NFC", word).replace("\xa0", " ")
        if key != cell and key in self:
            value = self[key]
        elif key.isdecimal() and len(key) <= MAX_DIGITS and (key[0] != "0" or key == "0"):
            value = int(key)
        else:
            value = self[key] = ~len(self.words)
            self.words.append(word)
        self[cell] = value
        return value


def _split(source: Source, text: str, separator: str, comment: re.Pattern[str], kept: str) -> Table:
    vocabulary = _Vocabulary()
    values, sizes, lines = ([np.zeros(0, np.int64)] for _ in range(3))
    start, line, total = 0, 1, 0
    while start < len(text):
        stop = text.find("\n", start + CHUNK) + 1 or len(text)
        chunk = text[start:stop].removesuffix("\n")
        if any(mark in chunk for mark in "#%`"):
            chunk = comment.sub(kept, chunk)
        cells, counts = _split_digits(chunk, separator) or _split_words(
            source, chunk, line, separator, vocabulary
        )
        filled = np.flatnonzero(counts)
        values.append(cells)
        sizes.append(counts[filled])
        lines.append(line + filled)
        start, line, total = stop, line + len(counts), total + len(cells)
        source.check_count("values", total, line - 1)
    vocabulary.clear()  # With millions of words, it is the largest thing in memory.
    offsets = offsets_of(np.concatenate(sizes))
    return Table(source, np.concatenate(values), offsets, np.concatenate(lines), vocabulary.words)


def _split_digits(chunk: str, separator: str) -> Rows | None:
    """The fast way, for text that is nothing but natural numbers."""
    marks = b",;\t" if separator == BLANKS else separator.encode()
    data = b"\n" + chunk.encode() + b"\n"
    if data.translate(None, b"0123456789 \n" + marks):
        return None
    if separator != BLANKS:
        tight = data.replace(b" ", b"")
        if any(before + marks + after in tight for before, after in ((b"\n", b""), (b"", marks))):
            return None
    data = data.translate(bytes.maketrans(marks, b" " * len(marks)))
    codes = np.frombuffer(data, np.uint8)
    is_digit = codes >= ord("0")
    borders = np.flatnonzero(is_digit[1:] != is_digit[:-1]) + 1
    starts, lengths = borders[::2], borders[1::2] - borders[::2]
    if ((lengths > MAX_DIGITS) | ((codes[starts] == ord("0")) & (lengths > 1))).any():
        return None
    values = np.fromstring(data, np.int64, count=len(starts), sep=" ")
    return values, np.diff(np.searchsorted(starts, np.flatnonzero(codes == ord("\n"))))


def _split_words(source: Source, chunk: str, line: int, separator: str, vocabulary: _Vocabulary) -> Rows:
    # One flat list with marks between the rows: a list for each row would keep the garbage collector busy.
    if separator == BLANKS and '"' in chunk:
        found = WORD.findall(chunk.replace("\n", f"\n{END_MARK}\n"))
        cells = [word or quoted[1:-1].replace('""', '"') for quoted, word in found]
    elif separator == BLANKS:
        cells = chunk.replace(",", " ").replace(";", " ").replace("\n", f" {END_MARK} ").split()
    elif '"' in chunk:
        cells = _split_quoted_cells(source, chunk.split("\n"), line, separator)
    else:
        cells = chunk.replace("\n", separator + END_MARK + separator).split(separator)
    cells.append(END_MARK)
    values = np.fromiter(map(vocabulary.__getitem__, cells), np.int64, len(cells))
    solid = np.flatnonzero(values != GAP)
    # The gaps just before the end of a row go with it.
    kept = np.repeat(values[solid] != END, np.diff(solid, prepend=-1))
    return values[kept], np.diff(kept.cumsum()[values == END], prepend=0)


def _split_quoted_cells(source: Source, lines: list[str], first_line: int, separator: str) -> list[str]:
    cells: list[str] = []
    # The added line shows up a quote that is left open on the last one.
    reader = csv.reader([*lines, ""], delimiter=separator, skipinitialspace=True)
    for row in range(len(lines)):
        try:
            cells += [*next(reader), END_MARK]
        except csv.Error as error:
            raise source.error(f"{error}; is a quote left open?", first_line + row) from None
        if reader.line_num > row + 1:
            raise source.error("a quote is not closed on its line", first_line + row)
    return cells[:-1]
