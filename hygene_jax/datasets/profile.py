"""The few facts about a training set that sampling needs besides the weights."""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float, Int

from hygene_jax.hierarchy.expansion import MANY_COPIES
from hygene_jax.hypergraph import Hypergraph

# A sample takes its density from one of this many training components nearest to it in size.
_NEIGHBOURS = 9


class Limits(NamedTuple):
    """The ranges that the training set's components span."""

    min_size: int
    max_size: int
    min_degree: int  # In distinct hyperedges.
    max_degree: int
    max_copies: int  # Capped at MANY_COPIES.
    max_nodes: int
    max_edges: int
    # The most hyperedges for each node that clusters hold beyond their first: inside one cluster, and
    # (beyond the first hyperedge) across several.
    inner_density: float
    outer_density: float
    mean_of_many: float  # The mean copies of the hyperedges that have MANY_COPIES or more.


@dataclasses.dataclass(frozen=True)
class Profile:
    limits: Limits
    counts: list[list[int]]  # For each component: nodes, distinct hyperedges, all hyperedges.
    component_sizes: list[list[int]]  # For each training hypergraph, the nodes of its components.
    many_copies: list[int]  # The copies of each hyperedge that has MANY_COPIES or more.

    @classmethod
    def of(cls, hypergraphs: Sequence[Sequence[Hypergraph]], densities: tuple[float, float]) -> "Profile":
        """From the components of each training hypergraph, and the densities that their coarsenings show."""
        parts = [part for components in hypergraphs for part in components]
        distinct, copies = zip(*(part.merge_repeats() for part in parts), strict=True)
        degrees = np.concatenate([part.degrees for part in distinct])
        counts = np.array([[p.num_nodes, len(c), p.num_edges] for p, c in zip(parts, copies, strict=True)])
        sizes, pooled = np.concatenate([part.sizes for part in parts]), np.concatenate(copies)
        many = np.sort(pooled[pooled >= MANY_COPIES])
        ranges = sizes.min(), sizes.max(), degrees.min(), degrees.max()
        limits = *ranges, min(pooled.max(), MANY_COPIES), *counts[:, :2].max(axis=0)
        return cls(
            Limits._make([*map(int, limits), *densities, float(many.mean()) if len(many) else MANY_COPIES]),
            counts.tolist(),
            [[part.num_nodes for part in components] for components in hypergraphs],
            many.tolist(),
        )

    @classmethod
    def from_json(cls, value: dict[str, Any]) -> "Profile":
        return dataclasses.replace(cls(**value), limits=Limits(*value["limits"]))

    def draw_densities(
        self,
        nodes: Int[np.ndarray, " n"],
        rng: np.random.Generator,
        edges: Float[np.ndarray, " n"] | None = None,
    ) -> tuple[Int[np.ndarray, " n"], Float[np.ndarray, " n"]]:
        """Distinct hyperedges and mean copies for components of these sizes, scaled from similar ones.

        With `edges`, the wanted numbers of all hyperedges, similar means in density too.
        """
        known_nodes, known_distinct, known_edges = np.array(self.counts, float).T
        wishes = np.stack([nodes, nodes if edges is None else edges], axis=1)
        kinds, kind_of = np.unique(wishes, axis=0, return_inverse=True)
        models = np.empty(len(nodes), np.int64)
        for kind, (node_count, edge_count) in enumerate(kinds):
            distances = np.abs(np.log(known_nodes / node_count))
            if edges is not None:
                distances += 3 * np.abs(np.log(known_edges / known_nodes * node_count / edge_count))
            reach = np.sort(distances)[:_NEIGHBOURS][-1]
            # In a data set of very unequal parts, the ninth nearest may be nothing like the nearest.
            near = np.flatnonzero(distances <= min(reach, distances.min() + 0.3))
            alike = np.flatnonzero(kind_of == kind)
            models[alike] = np.resize(rng.permutation(near), len(alike))
        copies = (known_edges / known_distinct)[models]
        # Counting from one node, which needs no hyperedge, scales trees and paths exactly.
        scaled = known_distinct[models] * np.maximum(nodes - 1, 1) / np.maximum(known_nodes[models] - 1, 1)
        distinct = np.floor((scaled if edges is None else edges / copies) + rng.random(len(nodes)))
        fewest = np.maximum(np.ceil((nodes - 1) / max(self.limits.max_size - 1, 1)), 1)
        return np.clip(distinct, fewest, 2.0 ** np.minimum(nodes, 40) - 1).astype(np.int64), copies
