"""Spectrum-preserving coarsening sequences (algorithm 1)."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy import sparse

from hygene_jax.config.settings import CoarseningSettings
from hygene_jax.hierarchy import births, matching
from hygene_jax.hierarchy.flaws import count_flaws
from hygene_jax.hierarchy.level import NO_CLASS, Level, sum_by
from hygene_jax.hierarchy.links import LinkGraph
from hygene_jax.hierarchy.matching import Pairs
from hygene_jax.hierarchy.spectra import Clique, clique_expansion, variation_basis
from hygene_jax.hypergraph import Hypergraph

# Below this many nodes a level always takes the largest reduction.
SMALL_LEVEL = 16
# Neighbours alone must be able to merge away this share of the nodes, or leaves merge too.
_STALLED = 0.1
# A cluster with less than this share of the mean budget merges before the others.
_LAGGING = 0.4
# One in this many times the mean number of finest hyperedges merges after them.
_HUB = 6
# The bias to strong links grows between these numbers of finest nodes.
_BIAS_GROWS = 32, 128
FORGOTTEN = -1


class Original(NamedTuple):
    """A connected hypergraph with its repeats merged, and what all its coarsenings share."""

    hypergraph: Hypergraph
    copies: Int[np.ndarray, " hyperedges"]
    clique: Clique
    basis: Float[np.ndarray, "nodes k"]
    scored: Bool[np.ndarray, " nodes"]  # The nodes on which the loss is taken.
    graph_class: int
    is_tidy: bool = True  # See `births.in_turn`.

    @classmethod
    def of(
        cls,
        connected: Hypergraph,
        settings: CoarseningSettings,
        scored: np.ndarray | None = None,
        graph_class: int = NO_CLASS,
    ) -> Original:
        hypergraph, copies = connected.merge_repeats()
        clique, count = clique_expansion(hypergraph), hypergraph.num_nodes
        basis = variation_basis(clique, count, settings.eigenpairs)
        return cls(
            hypergraph, copies, clique, basis, np.ones(count, bool) if scored is None else scored, graph_class
        )


class Contraction(NamedTuple):
    fine: Level
    coarse: Level
    node_parents: Int[np.ndarray, " fine_nodes"]
    edge_parents: Int[np.ndarray, " fine_hyperedges"]  # FORGOTTEN where there is none.


def coarsen(
    originals: Sequence[Original], settings: CoarseningSettings, rng: np.random.Generator
) -> Iterator[Contraction]:
    """Coarsens all originals together, finest step first. The last step leaves every root as it is.

    A root is one node, or else a surface that has no smaller triangulation.
    """
    level = Level.finest([each.hypergraph for each in originals])
    level = dataclasses.replace(
        level,
        mean_copies=np.array([each.copies.mean() for each in originals]),
        classes=np.array([each.graph_class for each in originals]),
        final_flaws=count_flaws(level) if settings.births == "triangles" else None,
    )
    starts = np.repeat(level.node_offsets[:-1], [len(each.clique.low) for each in originals])
    low, high, weights = map(np.concatenate, zip(*(each.clique for each in originals), strict=True))
    clique = Clique(low + starts, high + starts, weights)
    basis = np.concatenate([each.basis for each in originals])
    is_tidy = np.array([each.is_tidy for each in originals])
    while True:
        step = _merge(
            level, _pairs_to_merge(level, clique, basis, is_tidy, settings, rng), settings.has_births
        )
        yield step
        if step.coarse.union.num_nodes == level.union.num_nodes:
            return
        level, parents = step.coarse, step.node_parents
        clique = Clique.summing(
            parents[clique.low], parents[clique.high], clique.weights, level.union.num_nodes
        )
        scales = 1 / np.sqrt(np.bincount(parents)[parents])
        basis = sparse.csc_array((scales, parents, np.arange(len(parents) + 1))) @ basis


def _pairs_to_merge(
    level: Level,
    clique: Clique,
    basis: np.ndarray,
    is_tidy: np.ndarray,
    settings: CoarseningSettings,
    rng: np.random.Generator,
) -> Pairs:
    counts = level.node_counts
    drawn = rng.uniform(settings.min_reduction, settings.max_reduction, level.num_graphs)
    reductions = np.where(counts < SMALL_LEVEL, settings.max_reduction, drawn)
    quotas = (reductions * counts * (births.REDUCTION_SCALE if settings.has_births else 1)).astype(
        np.int64
    ) + 1
    lags, dominates = (mask & settings.balance for mask in _outliers(level))

    def ranked(pairs: Pairs, factors: np.ndarray) -> np.ndarray:
        random = settings.cost == "random"
        costs = rng.random(len(factors)) if random else variation_costs(level, clique, basis, pairs) * factors
        # A trace of noise breaks ties, which would otherwise follow the numbering of the nodes.
        order = np.argsort((costs + 1e-12) * rng.lognormal(0, max(settings.cost_noise, 1e-6), len(costs)))
        pairs, skipped = pairs[:, order], rng.random(len(order)) < settings.skip_probability
        # Hubs wait longest, then skipped pairs; among the rest, lagging clusters go first.
        return order[np.lexsort([~lags[pairs].any(axis=0), skipped, dominates[pairs].any(axis=0)])]

    def choose(pairs: Pairs, factors: np.ndarray, wanted: np.ndarray) -> tuple[Pairs, np.ndarray]:
        pairs = pairs[:, ranked(pairs, factors)]
        chosen = matching.choose_pairs(
            level, pairs, quotas * wanted, settings.max_cluster, settings.persistence
        )
        return chosen, np.bincount(level.node_graph[chosen[0]], minlength=level.num_graphs)

    neighbours = np.stack([clique.low, clique.high])
    # A few eigenvectors cannot tell near neighbours apart; the share of a node's weight on the link can.
    weakness = (clique.degrees(len(basis))[neighbours].min(axis=0) / clique.weights) ** settings.link_bias
    if settings.has_births:
        links = LinkGraph.of(level.union)
        order = births.in_turn(level, links, settings.births, ranked(neighbours, weakness), is_tidy)
        return births.pairs_apart(level, links, neighbours[:, order], quotas)
    # The larger the hypergraph, the less they see, and the more of its regions the coarse levels would cut.
    powers = np.interp(np.log(level.final_nodes), np.log(_BIAS_GROWS), (1, settings.large_bias_factor))
    weakness **= powers[level.node_graph[clique.low]]
    chosen, merged = choose(neighbours, weakness, counts > 1)
    stalled = merged < np.minimum(quotas, _STALLED * counts - 1)
    if not (settings.merge_leaves and stalled.any()):
        return chosen
    leaves, is_hub = matching.leaf_pairs(level.union, rng)
    pairs, factors = (
        np.concatenate([neighbours, leaves], axis=1),
        np.append(weakness, np.ones(leaves.shape[1])),
    )
    free = ~is_hub[pairs].any(axis=0)
    other, merged_otherwise = choose(pairs[:, free], factors[free], stalled)
    better = (merged_otherwise > 2 * merged)[level.node_graph]
    return np.concatenate([chosen[:, ~better[chosen[0]]], other[:, better[other[0]]]], axis=1)


def _outliers(level: Level) -> tuple[np.ndarray, np.ndarray]:
    """Clusters that should merge first, and those that should merge last.

    By cost alone, small clusters are left over, to be shaved off a giant at the end. And a hub looks
    cheap at every level, although each merge puts all of its hyperedges up for decision again.
    """
    union, graph, counts = level.union, level.node_graph, level.node_counts
    mass = np.bincount(union.members, level.edge_budgets[union.owners])
    is_hub = mass > _HUB * (np.bincount(graph, mass) / counts)[graph]
    return level.node_budgets < _LAGGING * (level.final_nodes / counts)[graph], is_hub


def variation_costs(
    level: Level, clique: Clique, basis: Float[np.ndarray, "nodes k"], pairs: Pairs
) -> Float[np.ndarray, " pairs"]:
    """(d_u + d_v) / 2 * |A_u - A_v|^2, with A = B (B^T L B)^(-1/2) for each hypergraph."""
    num_nodes, width = basis.shape
    # Block-sparse rows put each hypergraph's basis in columns of its own.
    blocks = sparse.bsr_array(
        (basis[:, None], level.node_graph, np.arange(num_nodes + 1)),
        shape=(num_nodes, level.num_graphs * width),
    )
    gram = (blocks.T @ (clique.laplacian(num_nodes) @ basis)).reshape(-1, width, width)
    # The ridge stands in for the pseudo-inverse: differences of rows have no part in the null space.
    ridge = 1e-9 * np.trace(gram, axis1=1, axis2=2)[:, None, None] + 1e-12
    whitening = np.linalg.inv(np.linalg.cholesky(gram + ridge * np.eye(width))).transpose(0, 2, 1)
    whitened = blocks @ whitening.reshape(-1, width)
    gaps, degrees = whitened[pairs[0]] - whitened[pairs[1]], clique.degrees(num_nodes)
    return (degrees[pairs[0]] + degrees[pairs[1]]) / 2 * np.einsum("ij,ij->i", gaps, gaps)


def _merge(level: Level, pairs: Pairs, forgets: bool) -> Contraction:
    """Definition 3: the pairs become nodes, and hyperedges that then coincide become one."""
    stays = np.ones(level.union.num_nodes, bool)
    stays[pairs[1]] = False
    parents, count = stays.cumsum() - 1, int(stays.sum())
    parents[pairs[1]] = parents[pairs[0]]
    merged = dataclasses.replace(
        level,
        union=matching.rename_nodes(level.union, parents, count),
        node_graph=level.node_graph[stays],
        node_budgets=sum_by(parents, level.node_budgets, count),
    )
    if not forgets:
        coarse, edge_parents = merged.merge_equal_edges()
        return Contraction(level, coarse, parents, edge_parents)
    kept, edge_parents = (
        np.flatnonzero(~births.forgotten(level.union, merged.union)),
        np.full(level.union.num_edges, FORGOTTEN),
    )
    coarse, edge_parents[kept] = merged.take_edges(kept).merge_equal_edges()
    # Hyperedges have no budgets here: each would be a promise that later births could not always keep.
    coarse = dataclasses.replace(coarse, edge_budgets=np.ones_like(coarse.edge_budgets))
    return Contraction(level, coarse, parents, edge_parents)
