"""Expansion and refinement (definitions 8 and 9), and the choices with which they invert a coarsening."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Int
from ml_collections import ConfigDict

from hygene_jax.hierarchy.coarsening import Source, Step, coarsen
from hygene_jax.hierarchy.level import Level
from hygene_jax.hypergraph import Hypergraph, offsets_of, ranges

# Copies of a finest hyperedge are modelled as one, two, or this many and more.
MANY_COPIES = 3


class Splits(NamedTuple):
    """How many children each cluster has. At the finest level a hyperedge's children are its copies."""

    nodes: Int[np.ndarray, " nodes"]
    shares: Int[np.ndarray, " nodes"]  # The first child's budget: at most half, if there are two.
    edges: Int[np.ndarray, " hyperedges"]

    @classmethod
    def none(cls, level: Level) -> "Splits":
        return cls(np.ones_like(level.node_graph), level.node_budgets, np.ones_like(level.edge_graph))


class Expansion(NamedTuple):
    """Every child with all of its parent's incidences. Siblings are numbered consecutively."""

    coarse: Level
    candidates: Level  # A hyperedge still has its parent's whole budget here.
    node_parents: Int[np.ndarray, " nodes"]
    edge_parents: Int[np.ndarray, " hyperedges"]
    origins: Int[np.ndarray, " candidates"]  # The coarse incidence that each comes from; -1 if perturbed.


class Decision(NamedTuple):
    """What the model says about an expansion: how to refine it, and how to expand the result."""

    kept: Bool[np.ndarray, " candidates"]
    edge_budgets: Int[np.ndarray, " hyperedges"]
    splits: Splits


def expand(coarse: Level, splits: Splits) -> Expansion:
    union = coarse.union
    node_parents = np.repeat(np.arange(union.num_nodes), splits.nodes)
    edge_parents = np.repeat(np.arange(union.num_edges), splits.edges)
    first_children = offsets_of(splits.nodes)[:-1]
    inherited = ranges(union.offsets[edge_parents], union.sizes[edge_parents])
    parents = union.members[inherited]
    children = splits.nodes[parents]
    offsets = offsets_of(children)[offsets_of(union.sizes[edge_parents])]
    node_budgets = (coarse.node_budgets - splits.shares)[node_parents]
    node_budgets[first_children] = splits.shares
    candidates = dataclasses.replace(
        coarse,
        union=Hypergraph(len(node_parents), offsets, ranges(first_children[parents], children)),
        node_graph=coarse.node_graph[node_parents],
        edge_graph=coarse.edge_graph[edge_parents],
        node_budgets=node_budgets,
        edge_budgets=coarse.edge_budgets[edge_parents],
    )
    return Expansion(coarse, candidates, node_parents, edge_parents, np.repeat(inherited, children))


def perturb(expansion: Expansion, probability: float, rng: np.random.Generator) -> Expansion:
    """Definition 12: children of a node and a hyperedge three hops apart may be candidates too."""
    if probability == 0:
        return expansion
    union, h = expansion.candidates.union, expansion.coarse.union.incidence_matrix().tocsr()
    far = ((h @ h.T) @ h > 0) > h
    nodes, edges = far[expansion.node_parents][:, expansion.edge_parents].nonzero()
    added = rng.random(len(nodes)) < probability
    nodes, edges = np.concatenate([union.members, nodes[added]]), np.concatenate([union.owners, edges[added]])
    origins = np.concatenate([expansion.origins, np.full(added.sum(), -1)])[
        np.argsort(edges * union.num_nodes + nodes)
    ]
    union = Hypergraph.from_incidences(nodes, edges, union.num_nodes, union.num_edges)
    return expansion._replace(
        candidates=dataclasses.replace(expansion.candidates, union=union), origins=origins
    )


def refine(expansion: Expansion, decision: Decision) -> Level:
    union = expansion.candidates.union
    refined = Hypergraph(
        union.num_nodes, offsets_of(decision.kept)[union.offsets], union.members[decision.kept]
    )
    return dataclasses.replace(expansion.candidates, union=refined, edge_budgets=decision.edge_budgets)


class Example(NamedTuple):
    expansion: Expansion
    truth: Decision
    is_new: Bool[np.ndarray, " graphs"]  # False for a root that an earlier example already showed.
    node_order: Int[np.ndarray, " nodes"]  # The fine level's node that each child stands for.


def examples(sources: Sequence[Source], settings: ConfigDict, rng: np.random.Generator) -> Iterator[Example]:
    """One fresh coarsening sequence of every source, as a training example a level, finest first."""
    splits, is_new = None, np.ones(len(sources), bool)
    for step in coarsen(sources, settings, rng):
        if splits is None:
            copies = np.concatenate([source.copies for source in sources])
            splits = Splits.none(step.fine)._replace(edges=np.minimum(copies, MANY_COPIES))
        example, splits = _invert(step, splits, is_new, settings.perturbation, rng)
        yield example
        is_new = step.fine.node_counts > 1


def _invert(
    step: Step, finer: Splits, is_new: np.ndarray, perturbation: float, rng: np.random.Generator
) -> tuple[Example, Splits]:
    fine = step.fine
    # Siblings come in random order, as the sampler knows no other, but the smaller budget first.
    tie_break = fine.node_budgets + rng.random(fine.union.num_nodes)
    node_order = np.argsort(step.node_parents + tie_break / (tie_break.max() + 1))
    edge_order = np.argsort(step.edge_parents + rng.random(fine.union.num_edges) / 2)
    node_splits = np.bincount(step.node_parents)
    shares = fine.node_budgets[node_order[offsets_of(node_splits)[:-1]]]
    splits = Splits(node_splits, shares, np.bincount(step.edge_parents))
    expansion = perturb(expand(step.coarse, splits), perturbation, rng)

    candidates, width = expansion.candidates.union, fine.union.num_nodes
    present = fine.union.owners * width + fine.union.members
    asked = edge_order[candidates.owners] * width + node_order[candidates.members]
    kept = present[np.searchsorted(present[:-1], asked)] == asked
    next_splits = Splits(finer.nodes[node_order], finer.shares[node_order], finer.edges[edge_order])
    truth = Decision(kept, fine.edge_budgets[edge_order], next_splits)
    return Example(expansion, truth, is_new, node_order), splits
