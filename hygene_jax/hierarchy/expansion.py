"""Expansion and refinement (definitions 8 and 9), and the choices with which they invert a coarsening."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool, Int

from hygene_jax.config.settings import CoarseningSettings
from hygene_jax.hierarchy import births
from hygene_jax.hierarchy.coarsening import FORGOTTEN, Contraction, Original, coarsen
from hygene_jax.hierarchy.level import Level, sum_by
from hygene_jax.hypergraph import Hypergraph, node_codes, offsets_of, ranges

# Copies of a finest hyperedge are modelled as one, two, or this many and more.
MANY_COPIES = 3


class Splits(NamedTuple):
    """How many children each cluster has. At the finest level a hyperedge's children are its copies."""

    nodes: Int[np.ndarray, " nodes"]
    shares: Int[np.ndarray, " nodes"]  # The first child's budget: at most half. Unused if there is no second.
    edges: Int[np.ndarray, " hyperedges"]

    @classmethod
    def none(cls, level: Level) -> Splits:
        return cls(np.ones_like(level.node_graph), level.node_budgets, np.ones_like(level.edge_graph))


class Expansion(NamedTuple):
    """Every child with all of its parent's incidences. Siblings are numbered consecutively."""

    coarse: Level
    candidates: Level  # A hyperedge still has its parent's whole budget here.
    node_parents: Int[np.ndarray, " nodes"]
    edge_parents: Int[np.ndarray, " hyperedges"]  # For one that may be born, the node that splits.
    origins: Int[np.ndarray, " candidates"]  # The coarse incidence that each comes from, or -1.
    is_newborn: Bool[np.ndarray, " hyperedges"]


class Decision(NamedTuple):
    """What is learned about an expansion: how to refine it, and how to expand the result.

    Its rows are the nodes and then the hyperedges. The arrays are NumPy's, or JAX's on the device.
    """

    kept: Bool[Any, " candidates"]
    budget: Int[Any, " rows"]  # Given for a node.
    children: Int[Any, " rows"]
    share: Int[Any, " rows"]  # The budget of a node's first child.

    @classmethod
    def of(cls, kept: np.ndarray, level: Level, splits: Splits) -> Decision:
        return cls(
            kept,
            budget=np.concatenate([level.node_budgets, level.edge_budgets]),
            children=np.concatenate([splits.nodes, splits.edges]),
            share=np.concatenate([splits.shares, level.edge_budgets]),
        )

    @classmethod
    def blank(cls, expansion: Expansion) -> Decision:
        """Keeps every candidate, and splits nothing."""
        level = expansion.candidates
        return cls.of(np.ones(level.union.num_incidences, bool), level, Splits.none(level))


def expand(
    coarse: Level, splits: Splits, settings: CoarseningSettings, rng: np.random.Generator
) -> Expansion:
    expansion = _inherit(coarse, splits)
    if settings.has_births:
        return _with_births(expansion, *births.offered(coarse.union, splits.nodes, settings.births))
    return _perturb(expansion, settings.perturbation, rng) if settings.perturbation else expansion


def _inherit(coarse: Level, splits: Splits) -> Expansion:
    union = coarse.union
    node_parents = np.repeat(np.arange(union.num_nodes), splits.nodes)
    edge_parents = np.repeat(np.arange(union.num_edges), splits.edges)
    first_children = offsets_of(splits.nodes)[:-1]
    inherited = ranges(union.offsets[edge_parents], union.sizes[edge_parents])
    parents = union.members[inherited]
    children = splits.nodes[parents]
    offsets = offsets_of(children)[offsets_of(union.sizes[edge_parents])]
    shares = np.where(splits.nodes > 1, splits.shares, coarse.node_budgets)
    node_budgets = (coarse.node_budgets - shares)[node_parents]
    node_budgets[first_children] = shares
    candidates = dataclasses.replace(
        coarse,
        union=Hypergraph(len(node_parents), offsets, ranges(first_children[parents], children)),
        node_graph=coarse.node_graph[node_parents],
        edge_graph=coarse.edge_graph[edge_parents],
        node_budgets=node_budgets,
        edge_budgets=coarse.edge_budgets[edge_parents],
    )
    return Expansion(
        coarse,
        candidates,
        node_parents,
        edge_parents,
        np.repeat(inherited, children),
        np.zeros(len(edge_parents), bool),
    )


def _with_births(expansion: Expansion, offers: Hypergraph, mothers: np.ndarray) -> Expansion:
    candidates, order = expansion.candidates.with_edges(offers)
    is_newborn, origins = order >= len(expansion.edge_parents), np.full(candidates.union.num_incidences, -1)
    origins[~is_newborn[candidates.union.owners]] = expansion.origins
    parents = np.append(expansion.edge_parents, mothers)[order]
    return expansion._replace(
        candidates=candidates, edge_parents=parents, origins=origins, is_newborn=is_newborn
    )


def _perturb(expansion: Expansion, probability: float, rng: np.random.Generator) -> Expansion:
    """Definition 12: children of a node and a hyperedge three hops apart may be candidates too."""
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


def refine(expansion: Expansion, decision: Decision) -> tuple[Level, Splits]:
    """The next level, and how it is to be expanded."""
    union, nodes = expansion.candidates.union, len(expansion.node_parents)
    refined = Hypergraph(nodes, offsets_of(decision.kept)[union.offsets], union.members[decision.kept])
    level = dataclasses.replace(expansion.candidates, union=refined, edge_budgets=decision.budget[nodes:])
    return tidied(level, Splits(decision.children[:nodes], decision.share[:nodes], decision.children[nodes:]))


def tidied(level: Level, splits: Splits) -> tuple[Level, Splits]:
    """Without empty hyperedges. Those that came out equal are one, with the further children of all."""
    filled = np.flatnonzero(level.union.sizes)
    level, merged = level.take_edges(filled).merge_equal_edges()
    return level, splits._replace(edges=sum_by(merged, splits.edges[filled] - 1, level.union.num_edges) + 1)


class Example(NamedTuple):
    expansion: Expansion
    truth: Decision
    is_new: Bool[np.ndarray, " graphs"]  # False for a root that an earlier example already showed.
    node_order: Int[np.ndarray, " nodes"]  # The fine level's node that each child stands for.
    scored: Bool[np.ndarray, " nodes"]  # Whether most of a child's finest nodes are.


def examples(
    originals: Sequence[Original], settings: CoarseningSettings, rng: np.random.Generator
) -> Iterator[Example]:
    """One fresh coarsening sequence of every original, as a training example a level, finest first."""
    splits, is_new = None, np.ones(len(originals), bool)
    scored = np.concatenate([each.scored for each in originals])
    for step in coarsen(originals, settings, rng):
        if splits is None:
            copies = np.concatenate([each.copies for each in originals])
            splits = Splits.none(step.fine)._replace(edges=np.minimum(copies, MANY_COPIES))
        expansion, truth, order, splits = _invert(step, splits, settings, rng)
        yield Example(expansion, truth, is_new, order, (2 * scored >= step.fine.node_budgets)[order])
        is_new, scored = (
            step.fine.node_counts > step.coarse.node_counts,
            np.bincount(step.node_parents, scored),
        )


def _invert(
    step: Contraction, finer: Splits, settings: CoarseningSettings, rng: np.random.Generator
) -> tuple[Expansion, Decision, np.ndarray, Splits]:
    """The expansion and decision that undo a step, their nodes' order, and the coarse level's splits."""
    fine = step.fine
    # Siblings come in random order, as the sampler knows no other, but the smaller budget first.
    tie_break = fine.node_budgets + rng.random(fine.union.num_nodes)
    node_order = np.argsort(step.node_parents + tie_break / (tie_break.max() + 1))
    heirs, lost = (np.flatnonzero((step.edge_parents == FORGOTTEN) == is_lost) for is_lost in (False, True))
    node_splits = np.bincount(step.node_parents)
    shares = fine.node_budgets[node_order[offsets_of(node_splits)[:-1]]]
    splits = Splits(node_splits, shares, np.bincount(step.edge_parents[heirs]))
    expansion = expand(step.coarse, splits, settings, rng)
    edge_order = np.full(len(expansion.is_newborn), FORGOTTEN)
    edge_order[~expansion.is_newborn] = heirs[
        np.argsort(step.edge_parents[heirs] + rng.random(len(heirs)) / 2)
    ]
    if len(lost):
        offers = expansion.candidates.union.take_edges(newborn := np.flatnonzero(expansion.is_newborn))
        offered, wanted = (
            _codes(offers, node_order[offers.members]),
            _codes(fine.union, fine.union.members)[lost],
        )
        by_code = np.argsort(offered)
        edge_order[newborn[by_code[np.searchsorted(offered[by_code], wanted)]]] = lost

    candidates = expansion.candidates.union
    kept = fine.union.holds(edge_order[candidates.owners], node_order[candidates.members])
    level = dataclasses.replace(expansion.candidates, edge_budgets=fine.edge_budgets[edge_order])
    next_splits = Splits(
        finer.nodes[node_order],
        finer.shares[node_order],
        np.where(edge_order == FORGOTTEN, 1, finer.edges[edge_order]),
    )
    return expansion, Decision.of(kept, level, next_splits), node_order, splits


def _codes(hypergraph: Hypergraph, members: np.ndarray) -> np.ndarray:
    """Equal for hyperedges with the same members."""
    return np.add.reduceat(node_codes(members), hypergraph.offsets[:-1])
