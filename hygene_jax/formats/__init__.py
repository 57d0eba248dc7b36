"""Reading and writing hypergraph files."""

import json
import os
from collections.abc import Sequence
from pathlib import Path

from hygene_jax.errors import UserError
from hygene_jax.files import replacing
from hygene_jax.hypergraph import Hypergraph

NAMES = ("jsonl",)


def read(path: str | os.PathLike[str], format: str | None = None) -> list[Hypergraph]:
    """Every hypergraph in a file."""
    if not Path(path).is_file():
        raise UserError(f"{path}: no such file")
    hypergraphs = []
    for number, line in enumerate(Path(path).read_text("utf-8-sig").split("\n"), 1):
        if line.strip():
            try:
                hypergraphs.append(Hypergraph.from_hyperedges(json.loads(line)))
            except (ValueError, TypeError) as error:
                raise UserError(f"{path}, line {number}: not a list of hyperedges ({error})") from None
    return hypergraphs


def check_writable(path: str | os.PathLike[str], format: str | None = None, count: int = 1) -> None:
    """Refuses an output name that cannot take `count` hypergraphs."""
    if (format or Path(path).suffix[1:]) not in NAMES:
        raise UserError(f"{path}: the ending names no format; use .jsonl")


def write(hypergraphs: Sequence[Hypergraph], path: str | os.PathLike[str], format: str | None = None) -> None:
    """Writes all of the file or none of it."""
    check_writable(path, format, len(hypergraphs))
    with replacing(path) as scratch:
        scratch.write_text("".join(json.dumps(each.hyperedges()) + "\n" for each in hypergraphs))
