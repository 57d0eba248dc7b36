"""What a target cannot hold: finding it, naming it and, on request, leaving it out."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

import numpy as np

from hygene_jax.formats import ids
from hygene_jax.formats.extras import (
    ATTRIBUTE,
    POSITION,
    Column,
    Columns,
    entries,
    extras_of,
    pairs_of,
    with_extras,
)
from hygene_jax.formats.source import shown
from hygene_jax.hypergraph import Hypergraph

if TYPE_CHECKING:
    from jaxtyping import Bool

# A part ("nodes", "edges", "incidences" or "hypergraph") and what it has:
# "ids", "unused" (isolated nodes, empty hyperedges), "metadata", or the name of a column.
Feature = tuple[str, str]
Holds = Callable[[Hypergraph, str, str], bool]
PARTS = {"nodes": "node", "edges": "hyperedge", "incidences": "incidence"}
PHRASES = {
    ("nodes", "unused"): "isolated nodes",
    ("edges", "unused"): "empty hyperedges",
    ("nodes", "ids"): "these node ids",
    ("edges", "ids"): "these hyperedge ids",
    ("nodes", POSITION): "vertex coordinates",
    ("hypergraph", "metadata"): "metadata",
}


def lost(hypergraph: Hypergraph, holds: Holds) -> list[Feature]:
    extras = extras_of(hypergraph)
    features = [
        (part, "unused")
        for part, counts in (("nodes", hypergraph.degrees), ("edges", hypergraph.sizes))
        if not counts.all()
    ]
    features += [(part, "ids") for part in ("nodes", "edges") if getattr(hypergraph, f"{part[:-1]}_ids")]
    features += [(part, name) for part in PARTS for name in getattr(extras, part)]
    features += [("hypergraph", "metadata")] * bool(extras.metadata)
    return [feature for feature in features if not holds(hypergraph, *feature)]


def matters(hypergraph: Hypergraph, feature: Feature) -> bool:
    """Hyperedge ids that count the lines, and weights that are all 1, say nothing."""
    part, what = feature
    if feature == ("edges", "ids"):
        return not ids.are_positions(ids.edge_ids(hypergraph))
    if what == "weight":
        return any(weight != 1 for weight in entries(getattr(extras_of(hypergraph), part)[what]).values())
    return True


def fitted(hypergraph: Hypergraph, holds: Holds) -> tuple[Hypergraph, list[Feature]]:
    """The hypergraph without what the target cannot hold, and what of that matters."""
    dropped: list[Feature] = []
    # Leaving out isolated nodes changes the set of ids, so look again.
    while features := lost(hypergraph, holds):
        dropped += [feature for feature in features if matters(hypergraph, feature)]
        hypergraph = _without(hypergraph, set(features))
    return hypergraph, dropped


def in_words(features: Iterable[Feature]) -> str:
    phrases = []
    for part, what in dict.fromkeys(features):
        if (part, what) in PHRASES:
            phrases.append(PHRASES[part, what])
        elif what.startswith(ATTRIBUTE):
            phrases.append(f"the {PARTS[part]} attribute {shown(what.removeprefix(ATTRIBUTE))}")
        else:
            phrases.append(f"{PARTS[part]} {what}s")
    return ", ".join(phrases[:12]) + (f" and {len(phrases) - 12} more" if len(phrases) > 12 else "")


def _without(hypergraph: Hypergraph, features: set[Feature]) -> Hypergraph:
    extras = extras_of(hypergraph)
    columns = {
        part: {name: column for name, column in getattr(extras, part).items() if (part, name) not in features}
        for part in PARTS
    }
    kept = {
        "nodes": (hypergraph.degrees > 0) | (("nodes", "unused") not in features),
        "edges": (hypergraph.sizes > 0) | (("edges", "unused") not in features),
    }
    names = []
    for part, keep in kept.items():
        columns[part] = _take(columns[part], keep)
        old = ids.ids_of(hypergraph, part)
        renumber = (part, "ids") in features or (part == "edges" and hypergraph.edge_ids is None)
        names.append(
            range(keep.sum()) if renumber else [old[index] for index in np.flatnonzero(keep).tolist()]
        )
    nodes, edges = (
        (keep.cumsum() - 1)[side] for keep, side in zip(kept.values(), pairs_of(hypergraph), strict=True)
    )
    return with_extras(
        dataclasses.replace(ids.assemble(nodes, edges, *names), extras=hypergraph.extras),
        **columns,
        pairs=(nodes, edges),
        metadata={} if ("hypergraph", "metadata") in features else extras.metadata,
        directed=extras.directed and "direction" in columns["incidences"],
    )


def _take(columns: Columns, keep: Bool[np.ndarray, " items"]) -> Columns:
    places = (keep.cumsum() - 1).tolist()

    def take(column: Column) -> Column:
        if isinstance(column, np.ndarray):
            return column[keep]
        return {places[index]: value for index, value in column.items() if keep[index]}

    return {name: taken for name, column in columns.items() if len(taken := take(column))}
