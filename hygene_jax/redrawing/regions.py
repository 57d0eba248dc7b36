"""Where each node lies in its hypergraph at several scales, so that redrawing keeps the large ones.

Random values on the nodes are averaged with their neighbours', round after round. Nodes of one region come to
have values that point the same way. Where there are no regions, the values just fade.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from jaxtyping import Float
from scipy import sparse

from hygene_jax.hierarchy.level import Level

# For so many rounds, how far counts as one unit.
UNITS = {12: 0.3, 48: 0.15, 192: 0.08}
_DIMENSIONS = 12
# A scale is used if half of the training nodes keep values this large for twice its rounds.
_FAINT = 0.05
_TINY = 1e-20

Positions = dict[int, Float[np.ndarray, "nodes dimensions"]]


def scales_in(level: Level, rng: np.random.Generator) -> list[int]:
    found = []
    for rounds, values in zip(UNITS, _diffused(level, [2 * each for each in UNITS], rng), strict=True):
        squares = np.bincount(level.node_graph, np.square(values).sum(axis=1)) / level.node_counts
        if np.median(squares[level.node_graph]) < _FAINT**2:
            break
        found.append(rounds)
    return found


def positions(level: Level, scales: Sequence[int], rng: np.random.Generator) -> Positions:
    return {
        rounds: values / (UNITS[rounds] * np.sqrt(np.square(values).sum(axis=1, keepdims=True) + _TINY))
        for rounds, values in zip(scales, _diffused(level, scales, rng), strict=False)
    }


def _diffused(level: Level, rounds: Sequence[int], rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Less each hypergraph's mean, and so large that a pattern that does not fade has a mean square of 1."""
    union, graphs = level.union, level.node_graph
    incidence, degrees = union.incidence_matrix(), np.maximum(union.degrees, 1)
    to_edges = sparse.csr_array(incidence.T / union.sizes[:, None], dtype=np.float32)
    to_nodes = sparse.csr_array(incidence / degrees[:, None], dtype=np.float32)
    shares = degrees / np.bincount(graphs, degrees)[graphs]
    means = sparse.csr_array((shares, (graphs, np.arange(len(graphs)))), dtype=np.float32)
    values = rng.standard_normal((len(graphs), _DIMENSIONS), np.float32)
    values *= np.sqrt(level.node_counts / _DIMENSIONS)[graphs, None]
    for more in np.diff([0, *rounds]):
        for _ in range(more):
            values = to_nodes @ (to_edges @ values)
        yield values - (means @ values)[graphs]
