"""The formats by name, and the endings that stand for them."""

from __future__ import annotations

from pathlib import Path

from hygene_jax.errors import UserError
from hygene_jax.formats import benson
from hygene_jax.formats.source import plain_name

# Each format's first ending is the one that it is written with.
ENDINGS = {
    "jsonl": (".jsonl", ".ndjson"),
    "hif": (".hif.json", ".hif", ".json"),
    "xgi-json": (".xgi.json", ".json"),
    "benson": ("-nverts.txt",),
    "hyperedge-list": (".txt", ".edges", ".edgelist", ".dat", ".csv", ".tsv"),
    "node-edge-csv": (".csv", ".tsv", ".txt"),
    "hmetis": (".hgr", ".hmetis"),
    "off": (".off",),
    "obj": (".obj",),
}
NAMES = tuple(ENDINGS)


def checked_name(format: str | None) -> str | None:
    name = (format or "").strip().lower()
    if name and name not in NAMES:
        raise UserError(f"unknown format {format!r}; the formats are {', '.join(NAMES)}")
    return name or None


def formats_of(path: Path) -> list[str]:
    """The formats that a file of this name may have, the usual one first."""
    if benson.FILE_NAME.fullmatch(path.name):
        return ["benson"]
    name = plain_name(path)
    ranks = {
        format: min(places)
        for format, endings in ENDINGS.items()
        if (places := [place for place, ending in enumerate(endings) if name.endswith(ending)])
    }
    if name.endswith(".json") and not name.endswith(".xgi.json"):
        return ["hif", "xgi-json"]
    return sorted(ranks, key=ranks.__getitem__)
