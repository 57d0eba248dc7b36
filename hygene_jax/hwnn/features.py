"""What the first layer reads: the given features rescaled, or stand-ins made from the structure."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float
from ml_collections import ConfigDict
from scipy import sparse
from scipy.sparse import csgraph, linalg

from hygene_jax.hwnn.builders import unit_rows
from hygene_jax.hwnn.network import Network
from hygene_jax.hwnn.snapshots import Snapshot, inverse_sqrt


def column_statistics(network: Network) -> list[list[float]] | None:
    """Each feature's mean and deviation, if the table is mostly full and so holds measurements."""
    if network.features is None:
        return None
    features = network.feature_rows()
    if 2 * features.count_nonzero() < np.prod(features.shape):
        return None
    table = features.toarray()
    return [table.mean(axis=0).tolist(), np.where(np.ptp(table, axis=0) > 0, table.std(axis=0), 1).tolist()]


def input_features(
    network: Network,
    snapshots: Sequence[Snapshot],
    settings: ConfigDict,
    statistics: list[list[float]] | None,
) -> sparse.csr_array:
    """Rescaling gives rows of about unit length, so that one learning rate and one penalty suit all data."""
    if settings.source == "spectral":
        union = Snapshot(
            "all",
            sparse.hstack([snapshot.incidence for snapshot in snapshots]),
            np.concatenate([snapshot.edge_weights() for snapshot in snapshots]),
        )
        return unit_rows(spectral_embedding(union, settings.dimensions))
    if network.features is None:
        return sparse.eye_array(network.num_nodes, format="csr")
    features = network.feature_rows()
    if not settings.rescale:
        return features
    if statistics is None:  # A word's second use says less than its first.
        return unit_rows(features.sign().multiply(abs(features).sqrt()))
    means, deviations = np.array(statistics)
    return sparse.csr_array((features.toarray() - means) / (deviations * np.sqrt(len(means))))


def spectral_embedding(snapshot: Snapshot, dimensions: int) -> Float[np.ndarray, "nodes dimensions"]:
    """The Laplacian's eigenvectors of smallest non-zero eigenvalue (Zhou, Huang and Schölkopf, 2006)."""
    factor = snapshot.factor()
    num_nodes = factor.shape[0]
    # Each connected part has an eigenvalue of zero. Those vectors are known, so they are projected out.
    _, parts = csgraph.connected_components(sparse.block_array([[None, factor], [factor.T, None]]))
    degrees, parts = snapshot.incidence @ snapshot.edge_weights(), parts[:num_nodes]
    heights = np.sqrt(degrees) * inverse_sqrt(np.bincount(parts, degrees))[parts]
    null = sparse.csr_array((heights, (np.arange(num_nodes), parts)))
    # Adding the identity changes no vector, and keeps the solver clear of an operator that is all zero.
    shifted = linalg.LinearOperator(
        (num_nodes, num_nodes), lambda y: y + factor @ (factor.T @ y) - null @ (null.T @ y), dtype=np.float64
    )
    start = np.random.default_rng(0).normal(size=num_nodes)
    _, vectors = linalg.eigsh(shifted, min(dimensions, num_nodes - 1), which="LA", v0=start, tol=1e-6)
    return vectors[:, ::-1] * (degrees > 0)[:, None]
