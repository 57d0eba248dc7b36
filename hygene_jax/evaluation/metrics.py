"""Distances between two sets of hypergraphs, and shares within one. docs/evaluation.md defines them."""

import logging
from collections.abc import Sequence

import numpy as np
from jaxtyping import Float
from scipy import stats
from scipy.spatial import distance
from threadpoolctl import threadpool_limits

from hygene_jax.errors import UserError
from hygene_jax.evaluation import copies, structure, validity
from hygene_jax.evaluation.isomorphism import isomorphism_classes
from hygene_jax.evaluation.profile import Collection, Profile, profiles
from hygene_jax.evaluation.repeats import like_for_like

CENTRALITIES = ("closeness", "betweenness", "harmonic")

# The matrices are small: more BLAS threads only spin, and take cores from a training beside them.
one_thread = threadpool_limits.wrap(limits=1, user_api="blas")


def evaluate(
    generated: Collection,
    reference: Collection,
    train: Collection | None = None,
    valid: str | None = None,
    *,
    repeats: str | None = None,
) -> dict[str, float]:
    """Every metric of the paper's appendix D.2. `novel` needs `train`, and `valid` a family's name."""
    sets, about_repeats = like_for_like(generated, reference, train, repeats)
    if about_repeats and repeats is None:
        logging.getLogger(__name__).warning(about_repeats)
    generated, reference = sets["generated"], sets["reference"]
    own_shares = shares(generated, sets.get("train"), valid)
    return core_metrics(generated, reference) | centrality_metrics(generated, reference) | own_shares


@one_thread
def core_metrics(generated: Collection, reference: Collection) -> dict[str, float]:
    """The four distances of the paper's main tables, which are cheap enough for validation."""
    sets = profiles(generated, "generated"), profiles(reference, "reference")
    counts, wanted = (np.array([p.hypergraph.num_nodes for p in each]) for each in sets)
    ours, theirs = (np.array([p.spectrum for p in each]) for each in sets)
    return {
        "node_num": float(np.abs(counts - np.resize(wanted, len(counts))).mean()),
        "node_deg": _count_distance(*(degree_counts(each) for each in sets)),
        "edge_size": _count_distance(*(size_counts(each) for each in sets)),
        "spectral": squared_mmd(ours, theirs),
    }


@one_thread
def centrality_metrics(generated: Collection, reference: Collection) -> dict[str, float]:
    sets = profiles(generated, "generated"), profiles(reference, "reference")
    scores = {}
    for name in CENTRALITIES:
        (ours, our_weights), (theirs, their_weights) = (_pooled_centrality(each, name) for each in sets)
        scores[name] = float(stats.wasserstein_distance(ours, theirs, our_weights, their_weights))
    return scores


@one_thread
def structure_metrics(generated: Collection, reference: Collection) -> dict[str, float]:
    """Errors in clustering, overlap and the lowest eigenvalues, all after merging repeats.

    Against a single reference, the first and last are the samples' mean absolute errors.
    """
    sets = profiles(generated, "generated"), profiles(reference, "reference")
    clustering = ([p.cliques.clustering for p in each] for each in sets)
    lowest = (np.array([p.lowest_eigenvalues for p in each]).T for each in sets)
    return {
        "clustering": float(stats.wasserstein_distance(*clustering)),
        "overlap": _count_distance(*(overlap_counts(each) for each in sets)),
        "low_eigenvalues": float(np.mean(list(map(stats.wasserstein_distance, *lowest, strict=False)))),
    }


@one_thread
def shares(
    collection: Collection, train: Collection | None = None, valid: str | None = None
) -> dict[str, float]:
    """The shares that are valid, connected, unique and novel."""
    each = profiles(collection)
    hypergraphs = [p.hypergraph for p in each]
    scores = {}
    if valid is not None:
        if valid not in validity.TESTS:
            raise UserError(f"unknown validity test {valid!r}; choose from {', '.join(validity.TESTS)}")
        scores["valid"] = float(np.mean([validity.TESTS[valid](h) for h in hypergraphs]))
    scores["connected"] = float(np.mean([validity.is_connected(h) for h in hypergraphs]))
    scores["unique"] = len(set(isomorphism_classes(hypergraphs))) / len(hypergraphs)
    if train is not None:
        scores["novel"] = 1 - float(copies.find(each, profiles(train, "training")).copied.mean())
    return scores


@one_thread
def near_copy_distance(collection: Collection, train: Collection) -> float:
    """The median distance to the nearest training hypergraph, which is 0 for copies."""
    return float(np.median(copies.nearest(profiles(collection), profiles(train, "training"), 1)[1]))


def manifold_share(collection: Collection) -> float:
    """The share of mesh edges that lie in exactly two distinct triangles, as on a closed surface."""
    counts = np.concatenate([structure.triangles_per_mesh_edge(p.hypergraph) for p in profiles(collection)])
    return float(np.sum(counts == 2) / max(len(counts), 1))


def degree_counts(each: Sequence[Profile]) -> np.ndarray:
    return np.bincount(np.concatenate([p.hypergraph.degrees for p in each]), minlength=1)


def size_counts(each: Sequence[Profile]) -> np.ndarray:
    return np.bincount(np.concatenate([p.hypergraph.sizes for p in each]), minlength=1)


def overlap_counts(each: Sequence[Profile]) -> np.ndarray:
    """At k, how many pairs of nodes share exactly k distinct hyperedges."""
    shared = [p.cliques.shared for p in each]
    return np.bincount(np.concatenate([np.arange(len(row)) for row in shared]), np.concatenate(shared))


def _count_distance(first: np.ndarray, second: np.ndarray) -> float:
    """Wasserstein-1 between two tallies of whole numbers. An empty tally counts as a single 0."""
    first, second = (tally if tally.any() else np.ones(1) for tally in (first, second))
    return float(stats.wasserstein_distance(np.arange(len(first)), np.arange(len(second)), first, second))


def _pooled_centrality(each: Sequence[Profile], name: str) -> tuple[np.ndarray, np.ndarray]:
    """Values and their weights: where only some hyperedges were measured, they stand for all."""
    values = [getattr(p.centralities, name) for p in each]
    lengths = np.array([len(row) for row in values])
    if not lengths.any():
        return np.zeros(1), np.ones(1)
    weights = [p.hypergraph.num_edges for p in each] / np.maximum(lengths, 1)
    return np.concatenate(values), np.repeat(weights, lengths)


def squared_mmd(
    first: Float[np.ndarray, "a bins"], second: Float[np.ndarray, "b bins"], sigma: float = 1
) -> float:
    """The biased estimate, with the kernel exp(-TV^2 / 2 sigma^2)."""
    rows = np.concatenate([first, second])
    rows, classes = np.unique(rows[:, rows.any(axis=0)], axis=0, return_inverse=True)
    weights = np.bincount(classes, np.repeat([1 / len(first), -1 / len(second)], [len(first), len(second)]))
    blocks = np.array_split(np.arange(len(rows)), 1 + len(rows) ** 2 // structure.PAIR_BUDGET)
    kernels = (np.exp(-((distance.cdist(rows[k], rows, "cityblock") / sigma) ** 2) / 8) for k in blocks)
    return float(np.concatenate([kernel @ weights for kernel in kernels]) @ weights)
