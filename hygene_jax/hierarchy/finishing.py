"""From a fully expanded level to the hypergraph that the user gets."""

import numpy as np
from jaxtyping import Int
from scipy.cluster.hierarchy import DisjointSet

from hygene_jax.hypergraph import Hypergraph


def edges_in_range(hypergraph: Hypergraph, min_size: int, max_size: int) -> Int[np.ndarray, " kept"]:
    """The hyperedges whose size the training set shows, and those others that connectivity needs."""
    fits = (hypergraph.sizes >= min_size) & (hypergraph.sizes <= max_size)
    if (hypergraph.sizes[~fits] > 1).any():
        labels = hypergraph.take_edges(np.flatnonzero(fits)).component_labels()
        parts = DisjointSet(range(labels.max() + 1))
        for edge in np.flatnonzero(~fits):
            first, *others = labels[
                hypergraph.members[hypergraph.offsets[edge] : hypergraph.offsets[edge + 1]]
            ]
            fits[edge] = sum(parts.merge(first, other) for other in others) > 0
    return np.flatnonzero(fits) if fits.any() else np.arange(hypergraph.num_edges)
