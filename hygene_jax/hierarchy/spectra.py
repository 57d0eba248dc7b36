"""Laplacians and their low eigenvectors."""

import warnings
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int
from scipy import linalg, sparse
from scipy.sparse.linalg import LinearOperator, aslinearoperator, lobpcg

from hygene_jax.hierarchy.level import Level
from hygene_jax.hypergraph import Hypergraph, ranges

_DENSE_NODES = 400
# A fixed effort keeps large inputs linear. Smooth vectors serve nearly as well as converged ones.
_ITERATIONS = 30
# In a hyperedge of more than twice as many nodes, each is linked to this many on either side.
_RING_REACH = 8


class Clique(NamedTuple):
    """A weighted graph as a list of links, each once, with `low < high`."""

    low: Int[np.ndarray, " links"]
    high: Int[np.ndarray, " links"]
    weights: Float[np.ndarray, " links"]

    @classmethod
    def summing(cls, one: np.ndarray, other: np.ndarray, weights: np.ndarray, num_nodes: int) -> Clique:
        """Adds up parallel links and drops loops."""
        real = one != other
        keys = (np.minimum(one, other) * num_nodes + np.maximum(one, other))[real]
        distinct, slots = np.unique(keys, return_inverse=True)
        low, high = np.divmod(distinct, num_nodes)
        return cls(low, high, np.bincount(slots, weights[real], len(distinct)))

    def degrees(self, num_nodes: int) -> Float[np.ndarray, " nodes"]:
        return np.bincount(self.low, self.weights, num_nodes) + np.bincount(
            self.high, self.weights, num_nodes
        )

    def laplacian(self, num_nodes: int) -> sparse.coo_array:
        nodes = np.arange(num_nodes)
        entries = np.concatenate([-self.weights, -self.weights, self.degrees(num_nodes)])
        places = np.concatenate([self.low, self.high, nodes]), np.concatenate([self.high, self.low, nodes])
        return sparse.coo_array((entries, places), shape=(num_nodes, num_nodes))


def clique_expansion(hypergraph: Hypergraph) -> Clique:
    """Links weigh the sum of 1/|e| over shared hyperedges (proposition 5).

    A large hyperedge becomes a ring with the same weighted degrees, so the size stays linear.
    """
    starts, sizes = hypergraph.offsets[hypergraph.owners], hypergraph.sizes[hypergraph.owners]
    places = np.arange(hypergraph.num_incidences) - starts
    is_ring = sizes > 2 * _RING_REACH + 1
    counts = np.where(is_ring, _RING_REACH, sizes - 1 - places)
    weights = np.where(is_ring, (sizes - 1) / (2 * _RING_REACH), 1) / sizes
    one = np.repeat(np.arange(hypergraph.num_incidences), counts)
    other = starts[one] + ranges(places + 1, counts) % sizes[one]
    members = hypergraph.members
    return Clique.summing(members[one], members[other], weights[one], hypergraph.num_nodes)


def variation_basis(clique: Clique, num_nodes: int, size: int) -> Float[np.ndarray, "nodes size-1"]:
    """U diag(lambda^-1/2) over the `size` lowest eigenpairs, without the constant one (Loukas 2019)."""
    laplacian, count = clique.laplacian(num_nodes), min(size, num_nodes) - 1
    basis = np.zeros((num_nodes, size - 1))
    if count == 0:
        return basis
    if num_nodes <= _DENSE_NODES:
        values, vectors = linalg.eigh(laplacian.toarray(), subset_by_index=(1, count))
    else:
        jacobi = sparse.diags_array(1 / clique.degrees(num_nodes))
        values, vectors = _lowest(aslinearoperator(laplacian.tocsr()), np.ones(num_nodes), count, jacobi)
    basis[:, :count] = vectors / np.sqrt(values)
    return basis


class Spectrum(NamedTuple):
    """The lowest non-zero eigenpairs of each bipartite graph's normalised Laplacian; zeros if too few."""

    values: Float[np.ndarray, "graphs k"]
    node_vectors: Float[np.ndarray, "nodes k"]
    edge_vectors: Float[np.ndarray, "hyperedges k"]


def bipartite_spectrum(level: Level, count: int, max_nodes: int) -> Spectrum:
    """Solved on the node side: M M^T x = s^2 x gives the eigenvalue 1 - s (proposition 11).

    Hypergraphs of more than `max_nodes` get zeros.
    """
    union, wanted = level.union, level.node_counts <= max_nodes
    squares, vectors = np.zeros((level.num_graphs, count)), np.zeros((union.num_nodes, count))
    if count == 0 or not wanted.any():
        return Spectrum(squares, vectors, np.zeros((union.num_edges, count)))
    entries = 1 / np.sqrt(union.degrees[union.members] * union.sizes[union.owners])
    m_transposed = sparse.csr_array(
        (entries, union.members.copy(), union.offsets.copy()), shape=(union.num_edges, union.num_nodes)
    )
    is_small = wanted & (level.node_counts <= _DENSE_NODES)
    small = m_transposed[is_small[level.edge_graph]]
    theta = (small.T @ small).tocoo()
    for size in np.unique(level.node_counts[is_small & (level.node_counts > 1)]):
        graphs = np.flatnonzero(level.node_counts == size)
        nodes = level.node_offsets[graphs, None] + np.arange(size)
        found = min(count, size - 1)
        squares[graphs, :found], vectors[nodes, :found] = _highest_of_blocks(theta, nodes, found)
    for graph in np.flatnonzero(wanted & ~is_small):
        span = slice(*level.node_offsets[graph : graph + 2])
        block = aslinearoperator(m_transposed[slice(*level.edge_offsets[graph : graph + 2]), span])
        negated, vectors[span] = _lowest(-(block.T @ block), np.sqrt(union.degrees[span]), count)
        squares[graph] = -negated
    exists = squares > 1e-9
    singular = np.sqrt(np.where(exists, squares, 1))
    vectors *= exists[level.node_graph] / np.sqrt(2)
    return Spectrum(1 - singular, vectors, m_transposed @ vectors / singular[level.edge_graph])


def _highest_of_blocks(
    matrix: sparse.coo_array, nodes: Int[np.ndarray, "blocks size"], count: int
) -> tuple[Float[np.ndarray, "blocks count"], Float[np.ndarray, "blocks size count"]]:
    """The eigenpairs after the highest of equally large diagonal blocks, in falling order."""
    blocks, size = nodes.shape
    place = np.full(matrix.shape[0], -1)
    place[nodes.ravel()] = np.arange(nodes.size)
    inside = place[matrix.row] >= 0
    dense = np.zeros((nodes.size, size))
    dense[place[matrix.row[inside]], place[matrix.col[inside]] % size] = matrix.data[inside]
    values, vectors = np.linalg.eigh(dense.reshape(blocks, size, size))
    wanted = size - 2 - np.arange(count)
    return values[:, wanted], vectors[:, :, wanted]


def _lowest(
    operator: LinearOperator, trivial: np.ndarray, count: int, preconditioner: sparse.sparray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Approximate lowest eigenpairs orthogonal to the `trivial` eigenvector."""
    start = np.random.default_rng(0).standard_normal((len(trivial), count))
    with warnings.catch_warnings(action="ignore"):  # It warns when the iterations run out.
        return lobpcg(
            operator, start, M=preconditioner, Y=trivial[:, None], largest=False, maxiter=_ITERATIONS
        )
