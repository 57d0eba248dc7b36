"""Where each node lies in its hypergraph at several scales, and how distinct its regions are at each.

Random values on the nodes are averaged with their neighbours', round after round. Nodes of one region come to
have like values. Where there are no regions, the values just fade. What is left of them at a typical node is
the *trace*. Among k distinct regions of one size, it is k - 1.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from scipy import sparse

from hygene_jax.hierarchy.level import Level

SCALES = 1, 3, 12, 48, 192  # Rounds.
# The values of a node: fewer where there are many nodes, and so many patterns to average over.
_DIMENSIONS, _VALUES = (16, 64), 200_000
_KEPT_DIMENSIONS = 12
_TINY = 1e-12
# Of the mean over the nodes. In a plain mean, a few tight pockets would pass for regions.
_POWER = 0.1

Positions = dict[int, Float[np.ndarray, "nodes dimensions"]]


class Regions(NamedTuple):
    positions: Positions
    traces: Float[np.ndarray, "graphs scales"]


def survey(level: Level, scales: Sequence[int], rng: np.random.Generator, by_size: bool = False) -> Regions:
    """The walk picks among a node's hyperedges evenly, or `by_size` as in the clique expansion."""
    if not scales:
        return Regions({}, np.zeros((level.num_graphs, 0)))
    union, graphs, count = level.union, level.node_graph, level.union.num_nodes
    incidence, chances = union.incidence_matrix(), union.sizes if by_size else np.ones_like(union.sizes)
    weights = np.maximum(incidence @ chances, 1)
    to_edges = sparse.csr_array(incidence.T * (chances / union.sizes)[:, None], dtype=np.float32)
    to_nodes = sparse.csr_array(incidence / weights[:, None], dtype=np.float32)
    shares = weights / np.bincount(graphs, weights)[graphs]
    means = sparse.csr_array((shares, (graphs, np.arange(count))), dtype=np.float32)
    # Each node starts in one dimension, which makes the traces of a small hypergraph exact.
    largest = level.node_counts.max()
    dimensions = min(largest, np.clip(_VALUES // largest, *_DIMENSIONS))
    values, shuffled = np.zeros((count, dimensions), np.float32), np.argsort(graphs + rng.random(count) / 2)
    values[shuffled, np.arange(count) % dimensions] = rng.choice([-1, 1], count) / np.sqrt(shares[shuffled])
    mixing = rng.standard_normal((dimensions, _KEPT_DIMENSIONS), np.float32)
    positions, traces = {}, np.zeros((level.num_graphs, len(scales)))
    for place, (scale, more) in enumerate(zip(scales, np.diff([0, *scales]), strict=True)):
        for _ in range(more):
            values = to_nodes @ (to_edges @ values)
        centred = values - (means @ values)[graphs]
        positions[scale], left = centred @ mixing, np.einsum("nd,nd->n", centred, centred)
        traces[:, place] = (means @ left**_POWER) ** (1 / _POWER)
    return Regions(positions, traces)


def directions(positions: Float[np.ndarray, "nodes dimensions"]) -> Float[np.ndarray, "nodes dimensions"]:
    return positions / np.sqrt(np.einsum("nd,nd->n", positions, positions) + _TINY)[:, None]
