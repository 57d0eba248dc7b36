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
        inside, whole = incidence_rank < limit, np.ones(size, bool)
        whole[incidences.node[~inside]] = whole[incidences.edge[~inside]] = False
        marked = batch._replace(rows=rows._replace(whole=whole))
        yield subset(marked, row_rank < limit, inside, np.ones(1, bool))


def _first_left_out(ranks: np.ndarray, room: int) -> int:
    return int(np.partition(ranks, room)[room] if room < len(ranks) else ranks.max() + 1)
