"""Bounded pieces of a level that is too large for a batch."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from hygene_jax.batching.batch import Batch, subset
from hygene_jax.batching.packing import Shape

# A hyperedge up to this size brings all its nodes into a patch at once.
_WHOLE_EDGE = 64


def cut_patches(batch: Batch, shape: Shape, count: int, rng: np.random.Generator) -> Iterator[Batch]:
    """Breadth-first balls round random nodes of one hypergraph, each as large as `shape` allows."""
    rows, incidences, size = batch.rows, batch.incidences, len(batch.rows.real)
    node, edge = rows.leader[incidences.node], rows.leader[incidences.edge]
    ends = np.concatenate([node, edge]), np.concatenate([edge, node])
    adjacency = sparse.csr_array((np.ones(2 * len(node)), ends), shape=(size, size))
    for centre in rng.choice(rows.leader[~rows.is_edge], count):
        order, finder = csgraph.breadth_first_order(adjacency, centre)
        rank = np.full(size, size)
        rank[order] = np.arange(len(order))
        found = order[1:]
        follows = found[~rows.is_edge[found] & (rows.parent_degree[finder[found]] <= _WHOLE_EDGE)]
        rank[follows] = rank[finder[follows]]
        row_rank, incidence_rank = rank[rows.leader], np.maximum(rank[node], rank[edge])
        limit = min(_first_left_out(row_rank, shape.rows), _first_left_out(incidence_rank, shape.incidences))
        yield restrict(batch, row_rank < limit)[0]


def surroundings(batch: Batch, centres: np.ndarray) -> np.ndarray:
    """A mask of the rows within four hops of the `centres`, with whole hyperedges and sibling groups."""
    leader = batch.rows.leader
    node, edge = leader[batch.incidences.node], leader[batch.incidences.edge]
    near = np.zeros(len(leader), bool)
    near[leader[centres]] = True
    for _ in range(2):
        near[edge[near[node]]] = True
        near[node[near[edge]]] = True
    return near[leader]


def restrict(batch: Batch, rows: np.ndarray) -> tuple[Batch, np.ndarray]:
    """The part between the rows under a mask, with the cut ones marked, and the mask of its incidences."""
    node, edge = batch.incidences.node, batch.incidences.edge
    inside, whole = rows[node] & rows[edge], batch.rows.whole.copy()
    whole[node[~inside]] = whole[edge[~inside]] = False
    graphs = np.bincount(batch.rows.graph[rows], minlength=len(batch.graphs.real)) > 0
    return subset(batch._replace(rows=batch.rows._replace(whole=whole)), rows, inside, graphs), inside


def _first_left_out(ranks: np.ndarray, room: int) -> int:
    return int(np.partition(ranks, room)[room] if room < len(ranks) else ranks.max() + 1)
