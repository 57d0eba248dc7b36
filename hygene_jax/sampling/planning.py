"""What each sample is to be, before anything is grown: its components' nodes, hyperedges and copies."""

import dataclasses
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from hygene_jax.datasets.census import Census
from hygene_jax.errors import UserError
from hygene_jax.hierarchy.coarsening import Original
from hygene_jax.hierarchy.level import NO_CLASS, Level, Seedling, apportioned
from hygene_jax.hypergraph import Hypergraph
from hygene_jax.laws.lawbook import Lawbook
from hygene_jax.laws.manifolds import counts_from
from hygene_jax.sampling.outlines import Outline

# A component takes its density from one of the nine training components nearest to it, in the logs of their
# size and density. In a set of very unequal parts, those much further than the nearest do not count.
_NEIGHBOURS, _DENSITY_WEIGHT, _MUCH_FURTHER = 9, 3, 0.3
# They take turns, the nearest first, as scaling harms an outline. Chance and the lack of one count so much.
_CHANCE, _NO_OUTLINE = 0.005, 0.01
_SIZES_TRIED, _OTHER_CLASS = 12, 1000


class Wish(NamedTuple):
    """For one sample."""

    sizes: Sequence[int]  # Of its components.
    graph_class: int = NO_CLASS
    originals: Sequence[Original] = ()  # If it is to be grown back from these.


class Plan(NamedTuple):
    """For each component."""

    nodes: Int[np.ndarray, " components"]
    distinct: Int[np.ndarray, " components"]
    mean_copies: Float[np.ndarray, " components"]
    classes: Int[np.ndarray, " components"]
    models: Int[np.ndarray, " components"]  # The training component that gave it its density.
    wanted: Int[np.ndarray, " components"] | None  # All hyperedges, if the user asked for a number.
    flaws: Int[np.ndarray, "components kinds"] | None  # For meshes that are no surfaces.


class Planner:
    def __init__(self, census: Census, book: Lawbook, outlines: Sequence[Outline] = ()) -> None:
        self._book, self._density = book, census.limits.inner_density
        self._roots = [
            (Hypergraph.from_hyperedges(each["hyperedges"]), np.array(each["budgets"]))
            for each in census.roots
        ]
        self._root_classes = np.array([each.get("class", NO_CLASS) for each in census.roots])
        self._classes = np.repeat(
            census.class_of or NO_CLASS,
            list(map(len, census.component_sizes)) if census.class_of else len(census.all_edges),
        )
        self._nodes = np.concatenate(census.component_sizes)
        self._distinct, self._edges = np.array(census.distinct_edges), np.array(census.all_edges)
        self._has_copies = census.limits.max_copies > 1
        self._flaws = np.array(census.flaws) / self._nodes[:, None] if census.flaws else None
        outlined = {(each.nodes, each.edges) for each in outlines}
        self._lacks_outline = np.array(
            [each not in outlined for each in zip(self._nodes, self._distinct, strict=True)]
        )

    def check(self, sizes: Sequence[int], hyperedges: int | None) -> None:
        """Refuses a sample with these components that this model cannot make."""
        for nodes in set(sizes):
            if not self._book.edge_counts(nodes):
                near = sorted(
                    range(max(nodes - _SIZES_TRIED, 1), nodes + _SIZES_TRIED), key=lambda n: abs(n - nodes)
                )
                advice = next((f"{n:,} nodes would do, or " for n in near if self._book.edge_counts(n)), "")
                raise UserError(
                    f"no connected hypergraph of {nodes:,} nodes keeps the training set's laws "
                    f"({'; '.join(self._book.in_words())}); {advice}--laws=off lifts them"
                )
        if hyperedges is not None:
            fewest, most = self._spans(np.array(sizes), with_copies=True).sum(axis=1)
            if not fewest <= hyperedges <= most:
                raise UserError(
                    f"this model makes {fewest:,} to {most:,} hyperedges on {sum(sizes):,} nodes, "
                    f"not {hyperedges:,}"
                )
            if (self._edges == self._distinct).all():
                for nodes, edges in zip(sizes, self._divided(hyperedges, sizes).tolist(), strict=True):
                    self._check_topology(nodes, edges)

    def _check_topology(self, nodes: int, hyperedges: int) -> None:
        """A closed surface's triangles follow from its nodes and its genus."""
        counts = [counts_from(root, nodes) for root, _ in self._roots if root.num_nodes <= nodes]
        if counts and not any(hyperedges in each for each in counts):
            nearest = min((each[0] for each in counts), key=lambda count: abs(count - hyperedges))
            raise UserError(
                f"this model's surfaces of {nodes:,} nodes can have {nearest:,} triangles, not {hyperedges:,}"
            )

    def plan(self, samples: Sequence[Wish], hyperedges: int | None, rng: np.random.Generator) -> Plan:
        """Densities are scaled from training components of the class, of like size and, if given, density."""
        nodes = np.concatenate([each.sizes for each in samples]).astype(np.int64)
        classes = np.concatenate([np.full(len(each.sizes), each.graph_class) for each in samples])
        wanted = (
            None
            if hyperedges is None
            else np.concatenate([self._divided(hyperedges, each.sizes) for each in samples])
        )
        wishes = np.stack([nodes, nodes if wanted is None else wanted, classes], axis=1)
        kinds, kind_of = np.unique(wishes, axis=0, return_inverse=True)
        models, usual = np.empty(len(nodes), np.int64), np.empty(len(nodes))
        # Counting from one node, which needs no hyperedge, scales trees and paths exactly.
        densities = self._distinct / np.maximum(self._nodes - 1, 1)
        for kind, (node_count, edge_count, graph_class) in enumerate(kinds):
            distances = np.abs(np.log(self._nodes / node_count)) + _OTHER_CLASS * (
                self._classes != graph_class
            )
            if wanted is not None:
                distances += _DENSITY_WEIGHT * np.abs(
                    np.log(self._edges / self._nodes * node_count / edge_count)
                )
            reach = min(np.sort(distances)[:_NEIGHBOURS][-1], distances.min() + _MUCH_FURTHER)
            alike, near = np.flatnonzero(kind_of == kind), np.flatnonzero(distances <= reach)
            turns = np.argsort(
                (distances + _NO_OUTLINE * self._lacks_outline)[near] + _CHANCE * rng.gumbel(size=len(near))
            )
            usual[alike], models[alike] = densities[near].mean(), np.resize(near[turns], len(alike))
        copies = (self._edges / self._distinct)[models]
        # A larger hypergraph strays less from the mean.
        spread = np.sqrt(np.minimum(self._nodes[models] / nodes, 1))
        scaled = (usual + spread * (densities[models] - usual)) * np.maximum(nodes - 1, 1)
        distinct = np.floor((scaled if wanted is None else wanted / copies) + rng.random(len(nodes)))
        distinct = np.clip(distinct, *self._spans(nodes)).astype(np.int64)
        copies = copies if wanted is None else np.maximum(wanted / distinct, 1)
        copies = copies if self._has_copies else np.ones(len(nodes))  # Implied hyperedges are none.
        flaws = None if self._flaws is None else np.round(self._flaws[models] * nodes[:, None]).astype(int)
        return Plan(nodes, distinct, copies, classes, models, wanted, flaws)

    def roots(self, plan: Plan, chosen: np.ndarray, rng: np.random.Generator) -> Level:
        """Where these components start: as one node, or as a smallest surface like the training set's."""
        level = Level.roots(
            plan.nodes[chosen], plan.distinct[chosen], plan.mean_copies[chosen], plan.classes[chosen]
        )
        if plan.flaws is not None:
            return dataclasses.replace(level, final_flaws=plan.flaws[chosen])
        if not self._roots:
            return level
        starts = [self._surface(plan, each, rng) for each in chosen]
        surfaces, edges = zip(*starts, strict=True)
        return dataclasses.replace(level.starting_from(surfaces), final_edges=np.array(edges))

    def _surface(self, plan: Plan, component: int, rng: np.random.Generator) -> tuple[Seedling, int]:
        """A root with its budgets scaled, and as near to the planned triangles as it can come."""
        nodes, edges, model = (
            int(plan.nodes[component]),
            int(plan.distinct[component]),
            plan.models[component],
        )
        order = np.lexsort([rng.random(len(self._roots)), self._root_classes != plan.classes[component]])
        fitting = [self._roots[index] for index in order]
        if not (fitting := [(root, budgets) for root, budgets in fitting if root.num_nodes <= nodes]):
            whole = Hypergraph.from_hyperedges([range(nodes)])
            return Seedling(whole, np.ones(nodes, np.int64), np.ones(1, np.int64)), 1

        def nearest(root: Hypergraph) -> int:
            counts = counts_from(root, nodes)
            return min(max(edges, counts[0]), counts[-1])

        if plan.wanted is None:  # One that could have grown into the model, and so has about its topology.
            alike = (
                each for each in fitting if self._distinct[model] in counts_from(each[0], self._nodes[model])
            )
            root, budgets = next(alike, fitting[0])
        else:
            root, budgets = min(fitting, key=lambda each: abs(nearest(each[0]) - edges))
        budgets = 1 + apportioned(nodes - root.num_nodes, budgets - 0.99)
        return Seedling(root, budgets, np.ones_like(root.sizes)), nearest(root)

    def _spans(self, nodes: Int[np.ndarray, " n"], with_copies: bool = False) -> Int[np.ndarray, "2 n"]:
        """The fewest and the most hyperedges of components of these sizes."""
        sizes, which = np.unique(nodes, return_inverse=True)
        copies, spans = self._edges / self._distinct if with_copies else np.ones(1), []
        for size in sizes.tolist():
            counts = self._book.edge_counts(size)
            most = max(min(counts[-1], math.floor(self._density * (size - 1) + 1e-3)), counts[0])
            span = max(math.floor(counts[0] * copies.min()), 1), math.floor(most * copies.max() + 1e-3)
            spans.append(self._book.narrowed_by_copies(size, *span) if with_copies else span)
        return np.array(spans)[which].T

    def _divided(self, hyperedges: int, sizes: Sequence[int]) -> Int[np.ndarray, " components"]:
        """Each component gets its fewest, and the rest goes by how many more each could take."""
        fewest, most = self._spans(np.array(sizes), with_copies=True)
        return fewest + apportioned(hyperedges - fewest.sum(), most - fewest)
