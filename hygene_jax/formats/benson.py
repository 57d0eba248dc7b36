"""Benson's files: NAME-nverts.txt has the sizes, NAME-simplices.txt the members, NAME-times.txt the times."""

from __future__ import annotations

import re
from pathlib import Path

from hygene_jax.errors import UserError
from hygene_jax.formats import id_tables, ids
from hygene_jax.formats.extras import ATTRIBUTE, entries, extras_of, with_extras
from hygene_jax.formats.hmetis import numbers_from_one
from hygene_jax.formats.source import Source, plain_name
from hygene_jax.formats.table import Table, split_numbers
from hygene_jax.hypergraph import Hypergraph

FILE_NAME = re.compile(r"(.*[-_.]|)(nverts|simplices)(\.(?:txt|csv))(\.gz)?", re.IGNORECASE)
TIME = ATTRIBUTE + "time"


def parse(source: Source) -> list[Hypergraph]:
    size_rows, member_rows = _required(source, "nverts"), _required(source, "simplices")
    source.check_count("hyperedges", len(size_rows.values))
    sizes = size_rows.naturals()
    if (total := sizes.sum(dtype=float)) != len(member_rows.values):
        ends = sizes.cumsum(dtype=float) > len(member_rows.values)
        message = f"the sizes add up to {total:,.0f}, but {member_rows.source.path.name} has "
        message += f"{len(member_rows.values):,} ids"
        if ends.any():
            raise size_rows.error_at(f"runs past the last id: {message}", int(ends.argmax()))
        raise size_rows.source.error(message, int(size_rows.lines.max(initial=1)))
    nodes, node_ids = id_tables.number_ids(member_rows, member_rows.naturals())
    hypergraph = ids.assemble(nodes, ids.owners_of(sizes), node_ids, range(len(sizes)))
    labels = tuple(
        path.name for kind in ("node-labels", "simplex-labels") if (path := _beside(source.path, kind))
    )
    columns = {}
    if (time_rows := _table(source, "times")) is not None and len(sizes):
        if len(time_rows.values) != len(sizes):
            raise time_rows.source.error(f"{len(time_rows.values):,} times for {len(sizes):,} hyperedges")
        columns[TIME] = time_rows.values if time_rows.values.min() >= 0 else time_rows.numbers()
    return [with_extras(hypergraph, edges=columns, unread=labels)]


def render_files(hypergraph: Hypergraph, path: Path) -> dict[Path, str]:
    """The sizes come last, so that they appear last."""
    numbers = numbers_from_one(hypergraph)
    columns = {"simplices": [numbers[node] for node in hypergraph.members.tolist()]}
    if TIME in (edges := extras_of(hypergraph).edges):
        columns["times"] = [time for _, time in sorted(entries(edges[TIME]).items())]
    elif stale := _beside(path, "times"):
        raise UserError(f"{stale} belongs to another hypergraph; remove it or choose another name")
    columns["nverts"] = hypergraph.sizes.tolist()
    return {
        _renamed(path, kind): "".join(f"{value}\n" for value in values) for kind, values in columns.items()
    }


def holds(hypergraph: Hypergraph, part: str, what: str) -> bool:
    if (part, what) == ("edges", TIME):
        times = entries(extras_of(hypergraph).edges[TIME]).values()
        return len(times) == hypergraph.num_edges and set(map(type, times)) <= {int, float}
    if (part, what) == ("nodes", "ids"):
        numbers = ids.as_numbers(ids.node_ids(hypergraph))
        return numbers is not None and (numbers.min() > 0 or numbers.max() == len(numbers) - 1)
    return (part, what) == ("edges", "unused")


def _renamed(path: Path, kind: str) -> Path:
    name = FILE_NAME.fullmatch(path.name)
    if not name:
        raise UserError(f"{path}: Benson's files are named NAME-nverts.txt and NAME-simplices.txt")
    return path if name[2].lower() == kind else path.with_name(f"{name[1]}{kind}{name[3]}{name[4] or ''}")


def _beside(path: Path, kind: str) -> Path | None:
    """The file of this kind, which may differ from `path` in letter case and in being gzipped."""
    wanted = _renamed(path, kind)
    if wanted.exists():
        return wanted
    return next((other for other in path.parent.glob("*") if plain_name(other) == plain_name(wanted)), None)


def _table(source: Source, kind: str) -> Table | None:
    path = _beside(source.path, kind)
    if path is None:
        return None
    other = source if path == source.path else Source.open(path, "replace")
    other.notes = source.notes
    table = split_numbers(other)
    if kind != "simplices" and len(table) > 1:
        table.require(table.sizes == 1, "expected one number a line")
    return table


def _required(source: Source, kind: str) -> Table:
    table = _table(source, kind)
    if table is None:
        raise source.error(f"needs {_renamed(source.path, kind).name} beside it")
    return table
