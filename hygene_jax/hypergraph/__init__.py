"""The one immutable hypergraph type: structure, ids, typed attribute columns and the order of corners."""

from hygene_jax.hypergraph.arrays import (
    in_waves,
    node_codes,
    offsets_of,
    owners_of,
    ranges,
    rows_of,
    run_starts,
    subsets,
)
from hygene_jax.hypergraph.attributes import Attributes, Column, ColumnKind
from hygene_jax.hypergraph.core import Hypergraph, disjoint_union

__all__ = [
    "Attributes",
    "Column",
    "ColumnKind",
    "Hypergraph",
    "disjoint_union",
    "in_waves",
    "node_codes",
    "offsets_of",
    "owners_of",
    "ranges",
    "rows_of",
    "run_starts",
    "subsets",
]
