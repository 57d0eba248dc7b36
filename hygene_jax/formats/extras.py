"""What a file holds beyond structure and ids. Training ignores it; conversion keeps it."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from hygene_jax.hypergraph import Hypergraph

if TYPE_CHECKING:
    from jaxtyping import Int

# A value for every item, or for some of them by index.
Column = np.ndarray | dict[int, Any]
# Columns are named after HIF's fields: "weight", "direction", or ATTRIBUTE and the attribute's name.
Columns = dict[str, Column]
ATTRIBUTE = "attrs."
POSITION = ATTRIBUTE + "position"


@dataclasses.dataclass(frozen=True, eq=False)
class Extras:
    nodes: Columns = dataclasses.field(default_factory=dict)
    edges: Columns = dataclasses.field(default_factory=dict)
    incidences: Columns = dataclasses.field(default_factory=dict)
    # The (node, hyperedge) pairs that `incidences` describes. One may come twice, as head and as tail.
    pairs: tuple[Int[np.ndarray, " k"], Int[np.ndarray, " k"]] | None = None
    metadata: dict[str, Any] = dataclasses.field(default_factory=dict)
    directed: bool = False
    # What the file has that is no part of a hypergraph, such as a mesh's textures.
    unread: tuple[str, ...] = ()


def extras_of(hypergraph: Hypergraph) -> Extras:
    return hypergraph.extras or Extras()


def with_extras(hypergraph: Hypergraph, **fields: Any) -> Hypergraph:
    extras = dataclasses.replace(extras_of(hypergraph), **fields)
    if not extras.incidences:
        extras = dataclasses.replace(extras, pairs=None)
    return dataclasses.replace(hypergraph, extras=extras if any(vars(extras).values()) else None)


def pairs_of(hypergraph: Hypergraph) -> tuple[Int[np.ndarray, " k"], Int[np.ndarray, " k"]]:
    return extras_of(hypergraph).pairs or (hypergraph.members, hypergraph.owners)


def entries(column: Column) -> dict[int, Any]:
    return column if isinstance(column, dict) else dict(enumerate(column.tolist()))


def columns_of(records: Iterable[tuple[int, Mapping[str, Any]]]) -> Columns:
    """From items' indices and their HIF records."""
    columns: dict[str, Any] = {}
    for index, record in records:
        for field in ("weight", "direction"):
            if field in record:
                columns.setdefault(field, {})[index] = record[field]
        for name, value in record.get("attrs", {}).items():
            columns.setdefault(f"{ATTRIBUTE}{name}", {})[index] = value
    return columns


def fill_records(records: list[dict[str, Any]], columns: Columns) -> list[dict[str, Any]]:
    """Adds each item's values to its HIF record."""
    for name, column in columns.items():
        for index, value in entries(column).items():
            holder = records[index].setdefault("attrs", {}) if name.startswith(ATTRIBUTE) else records[index]
            holder[name.removeprefix(ATTRIBUTE)] = value
    return records


def flat_records(count: int, columns: Columns) -> list[dict[str, Any]]:
    """Each item's values as XGI and HyperNetX keep them, where a weight is one more attribute."""
    records: list[dict[str, Any]] = [{} for _ in range(count)]
    for name in sorted(columns, key=lambda name: name.startswith(ATTRIBUTE)):
        for index, value in entries(columns[name]).items():
            records[index][name.removeprefix(ATTRIBUTE)] = value
    return records
