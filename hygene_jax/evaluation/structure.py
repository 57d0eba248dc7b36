"""Local structure that degrees and sizes leave open, and the null model that keeps only those."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy import sparse

from hygene_jax.hypergraph import Hypergraph, ranges

PAIR_BUDGET = 5_000_000  # Entries of the clique expansion that are held at once.
WEDGE_BUDGET = 30_000_000  # Two-step paths that are counted exactly.
WEDGE_SAMPLES = 200_000


class CliqueStatistics(NamedTuple):
    clustering: float  # The mean over all nodes, counting 0 for those with under two neighbours.
    shared: Float[np.ndarray, " counts"]  # At k, how many pairs of nodes share exactly k >= 1 hyperedges.
    estimated: bool


def clique_statistics(hypergraph: Hypergraph) -> CliqueStatistics:
    """Of the clique expansion; from a sample of its rows, or of its wedges, where there are too many."""
    n = hypergraph.num_nodes
    if not hypergraph.num_incidences:
        return CliqueStatistics(0.0, np.zeros(1), False)
    rng = np.random.default_rng(0)
    pairs = min(int(np.square(hypergraph.sizes).sum()), n * n)
    count = min(n, max(PAIR_BUDGET * n // pairs, 128))
    nodes = np.arange(n) if count == n else rng.choice(n, count, replace=False)
    incidence = hypergraph.incidence_matrix().tocsr()
    rows = incidence[nodes] @ incidence.T
    rows.data[rows.indices == np.repeat(nodes, np.diff(rows.indptr))] = 0
    rows.eliminate_zeros()
    shared = np.bincount(rows.data.astype(int), minlength=1) * (n / count / 2)

    neighbours = np.diff(rows.indptr).astype(np.int64)
    wedges = np.square(neighbours).sum()
    if count < n or (wedges > WEDGE_BUDGET and n * n > PAIR_BUDGET):
        return CliqueStatistics(_sampled_clustering(hypergraph, incidence, rows, rng), shared, True)
    rows.data[:] = 1
    adjacency = rows.toarray() if n <= 150 or wedges > WEDGE_BUDGET else rows
    closed = (adjacency @ adjacency * adjacency).sum(axis=1)
    clustering = closed / np.maximum(neighbours * (neighbours - 1), 1)
    return CliqueStatistics(float(clustering.mean()), shared, False)


def triangles_per_mesh_edge(hypergraph: Hypergraph) -> Int[np.ndarray, " mesh_edges"]:
    """For each side of a three-node hyperedge, how many distinct such hyperedges have it."""
    triangles = hypergraph.take_edges(np.flatnonzero(hypergraph.sizes == 3)).merge_repeats()[0]
    corners = triangles.members.reshape(-1, 3).astype(np.int64)
    sides = corners[:, [0, 0, 1]] * hypergraph.num_nodes + corners[:, [1, 2, 2]]
    return np.unique(sides, return_counts=True)[1]


def rewire(hypergraph: Hypergraph, rng: np.random.Generator, rounds: int = 30) -> Hypergraph:
    """The null model: a random hypergraph in which every node keeps its degree and every hyperedge its size.

    Each round pairs up all the incidences at random, and swaps the nodes of each pair
    unless an incidence that it makes or breaks is also held or wanted elsewhere. No hyperedge
    gains a node twice, and a round undoes itself, so that every outcome is equally likely.
    """
    bases = hypergraph.owners * hypergraph.num_nodes
    members = hypergraph.members.copy()
    half = len(members) // 2
    for _ in range(rounds):
        pairs = rng.permutation(len(members))[: 2 * half].reshape(2, half)
        proposed = bases[pairs] + members[pairs[::-1]]
        keys = np.concatenate([bases + members, proposed.ravel()])
        _, classes, counts = np.unique(keys, return_inverse=True, return_counts=True)
        breakable, makeable = np.split(counts[classes] == 1, [len(members)])
        accepted = pairs[:, (breakable[pairs] & makeable.reshape(2, half)).all(axis=0)]
        members[accepted] = members[accepted[::-1]]
    return Hypergraph.from_incidences(members, hypergraph.owners, hypergraph.num_nodes, hypergraph.num_edges)


def _sampled_clustering(
    hypergraph: Hypergraph, incidence: sparse.csr_array, rows: sparse.csr_array, rng: np.random.Generator
) -> float:
    """How often two random neighbours of a node are adjacent (Schank and Wagner 2005)."""
    neighbours = np.diff(rows.indptr)
    draws = -(-WEDGE_SAMPLES // len(neighbours))
    centres = np.repeat(np.flatnonzero(neighbours > 1), draws)
    choices = neighbours[centres]
    first = rng.integers(choices)
    second = (first + rng.integers(1, choices)) % choices
    ends = rows.indices[rows.indptr[centres] + np.stack([first, second])]
    blocks = np.array_split(ends, 1 + hypergraph.degrees[ends].min(axis=0).sum() // PAIR_BUDGET, axis=1)
    closed = sum(int(_are_adjacent(hypergraph, incidence, *block).sum()) for block in blocks)
    return closed / (draws * len(neighbours))


def _are_adjacent(
    hypergraph: Hypergraph, incidence: sparse.csr_array, u: Int[np.ndarray, " k"], v: Int[np.ndarray, " k"]
) -> Bool[np.ndarray, " k"]:
    """Looks for one node in the hyperedges of the other, going through those of the less busy."""
    n, degrees = hypergraph.num_nodes, hypergraph.degrees
    quiet, busy = np.where(degrees[u] <= degrees[v], [u, v], [v, u])
    pair = np.repeat(np.arange(len(u)), degrees[quiet])
    edges = incidence.indices[ranges(incidence.indptr[quiet], degrees[quiet])].astype(np.int64)
    keys, wanted = hypergraph.owners * n + hypergraph.members, edges * n + busy[pair]
    found = keys.take(np.searchsorted(keys, wanted), mode="clip") == wanted
    return np.bincount(pair, found, len(u)) > 0
