"""The few facts about a training set that sampling needs besides the weights."""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from hygene_jax.datasets.popularity import slopes_of
from hygene_jax.hierarchy.expansion import MANY_COPIES
from hygene_jax.hierarchy.links import pair_degrees
from hygene_jax.hypergraph import Hypergraph, disjoint_union

UNLIMITED = 2**31 - 1
# The most that two nodes share is a bound only if so many pairs reach it. Otherwise it is where a tail ends.
_PAIRS_AT_A_BOUND = 20


class Limits(NamedTuple):
    """The ranges that the training set's components span. The defaults bar nothing."""

    min_size: int = 1
    max_size: int = UNLIMITED
    min_degree: int = 1  # In distinct hyperedges.
    max_degree: int = UNLIMITED
    min_degree_with_copies: int = 1
    max_degree_with_copies: int = UNLIMITED
    max_shared: int = UNLIMITED  # The distinct hyperedges that two nodes have in common.
    max_copies: int = MANY_COPIES  # Capped at that.
    mean_of_many: float = MANY_COPIES  # The mean copies of the hyperedges that have so many or more.
    max_nodes: int = UNLIMITED
    max_edges: int = UNLIMITED
    # The most hyperedges for each node that clusters hold beyond their first: inside one cluster, and
    # (beyond the first hyperedge) across several.
    inner_density: float = float(UNLIMITED)
    outer_density: float = float(UNLIMITED)
    classes: int = 0  # Of whole hypergraphs.


class Implied(NamedTuple):
    """The hyperedges of a simplicial complex that follow from the others; see `laws.complexes`."""

    smallest: int
    largest: int
    by: str = "facets"


@dataclasses.dataclass(frozen=True)
class Census:
    limits: Limits
    component_sizes: list[list[int]]  # For each hypergraph, the nodes of its components.
    distinct_edges: list[int]  # For each of those components in turn.
    all_edges: list[int]
    many_copies: list[int]  # The copies of each hyperedge that has MANY_COPIES or more.
    popularity: dict[str, float] = dataclasses.field(default_factory=dict)  # Which get the most of those.
    laws: list[str] = dataclasses.field(default_factory=list)
    births: str = "off"
    # For surfaces, where growth starts: the "hyperedges" and node "budgets" at the end of some coarsenings.
    roots: list[dict[str, list]] = dataclasses.field(default_factory=list)
    flaws: list[list[int]] = dataclasses.field(default_factory=list)  # Of each component of other meshes.
    # For partite data, each component's nodes of each colour, the rarest first.
    colours: list[list[int]] = dataclasses.field(default_factory=list)

    classes: list[str] = dataclasses.field(default_factory=list)
    class_of: list[int] = dataclasses.field(default_factory=list)  # For each hypergraph, if there are any.
    # Features that only models from before they were retired are given.
    retired: list[str] = dataclasses.field(default_factory=list)
    # If some hyperedges are implied, only `all_edges` counts them, and `whole` has the ranges with them.
    implied: Implied | None = None
    whole: Limits | None = None

    @classmethod
    def of(
        cls, hypergraphs: Sequence[Sequence[Hypergraph]], densities: dict[str, float], **more: Any
    ) -> Census:
        """From the components of each hypergraph, and the densities that their coarsenings show."""
        parts = [part for components in hypergraphs for part in components]
        distinct, copies = zip(*(part.merge_repeats() for part in parts), strict=True)
        pooled, edges = np.concatenate(copies), [part.num_edges for part in distinct]
        many = np.sort(pooled[pooled >= MANY_COPIES])
        union = disjoint_union(distinct)
        shared = np.bincount(pair_degrees(union).data, minlength=1)
        spans = {
            "size": np.concatenate([part.sizes for part in distinct]),
            "degree": np.concatenate([part.degrees for part in distinct]),
            "degree_with_copies": np.concatenate([part.degrees for part in parts]),
        }
        limits = Limits(
            **{f"min_{name}": int(values.min()) for name, values in spans.items()},
            **{f"max_{name}": int(values.max()) for name, values in spans.items()},
            max_shared=len(shared) - 1 if shared[-1] >= _PAIRS_AT_A_BOUND else UNLIMITED,
            max_copies=int(min(pooled.max(), MANY_COPIES)),
            mean_of_many=float(many.mean()) if len(many) else MANY_COPIES,
            max_nodes=max(part.num_nodes for part in parts),
            max_edges=max(edges),
            classes=len(more.get("classes", ())),
            **densities,  # type: ignore[arg-type]
        )
        sizes = [[part.num_nodes for part in components] for components in hypergraphs]
        slopes = slopes_of(union, pooled, pooled >= MANY_COPIES)
        return cls(limits, sizes, edges, [part.num_edges for part in parts], many.tolist(), slopes, **more)

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {name: each._asdict() for name in _RECORDS if (each := getattr(self, name))}

    @classmethod
    def from_json(cls, value: dict[str, Any]) -> Census:
        return cls(
            **value | {name: kind(**value[name]) for name, kind in _RECORDS.items() if value.get(name)}
        )


_RECORDS: dict[str, Any] = {"limits": Limits, "implied": Implied, "whole": Limits}
