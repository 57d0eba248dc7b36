"""The *tones* of a flat hypergraph: the lowest eigenvalues of a random walk on it, times its nodes.

They tell a round sheet from a long one, and count and measure a surface's limbs, however fine the mesh.
In a solid they fall only as the nodes to the power 2/3, and are scaled by that.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from scipy import linalg, sparse
from scipy.sparse.linalg import eigsh

from hygene_jax.hierarchy.level import Level
from hygene_jax.hierarchy.spectra import clique_expansion
from hygene_jax.redrawing.counts import Tally
from hygene_jax.redrawing.offers import LogOdds, Offers
from hygene_jax.redrawing.servo import Servo

COUNT = 12  # Fewer than the nodes of any component that is redrawn.
_DENSE_NODES = 200
_TOLERANCE = 3e-3  # A hub crowds the eigenvalues together, and telling those apart would take long.
_LOWEST_PITCH = 1e-6  # With the laws off, a sample may have fallen apart.


class Tones(NamedTuple):
    pitches: Float[np.ndarray, "graphs tones"]
    eigenvalues: Float[np.ndarray, "graphs tones"]
    modes: Float[np.ndarray, "nodes tones"]  # Their squares, weighted by degree, add up to the nodes.

    @classmethod
    def of(cls, level: Level) -> Tones:
        union, scale = level.union, np.maximum(level.union.degrees, 1) ** -0.5
        whole = sparse.csr_array(clique_expansion(union).laplacian(union.num_nodes) * scale * scale[:, None])
        spans = map(slice, level.node_offsets[:-1], level.node_offsets[1:], strict=True)
        is_solid = bool(np.median(union.sizes) > 3)
        values, vectors = zip(*(_lowest(whole[span, span], is_solid) for span in spans), strict=True)
        fineness = level.node_counts[:, None] ** (2 / 3 if is_solid else 1)
        pitches = np.maximum(np.array(values) * fineness, _LOWEST_PITCH)
        modes = np.vstack(vectors) * (scale * np.sqrt(level.node_counts)[level.node_graph])[:, None]
        return cls(pitches, pitches / fineness, modes)


def _lowest(laplacian: sparse.csr_array, is_solid: bool) -> tuple[np.ndarray, np.ndarray]:
    """Without the constant mode. Sheets factorise with little fill, so inverting is quick. Solids do not.

    `bipartite_spectrum` stops early on large hypergraphs, which serves for vectors but not for these values.
    """
    if (count := laplacian.shape[0]) <= _DENSE_NODES:
        return linalg.eigh(laplacian.toarray(), subset_by_index=(1, COUNT))
    shift, how = 0.1 / count, {"which": "SA"} if is_solid else {"sigma": 0}
    values, vectors = eigsh(
        laplacian + shift * sparse.eye_array(count), COUNT + 1, tol=_TOLERANCE, rng=0, **how
    )
    order = np.argsort(values)[1:]
    return values[order] - shift, vectors[:, order]


class ToneFeedback:
    """Where a tone is too low, an option gains by crossing the slope of its mode; and conversely."""

    def __init__(self, wanted: Sequence[np.ndarray]) -> None:
        self._wanted, self._servo = np.array(wanted), Servo("tones")

    def survey(self, level: Level, rng: np.random.Generator) -> None:
        """Call it before the first pass, and then now and again."""
        self._now = Tones.of(level)
        self._forces = self._servo.force(np.log(self._wanted / self._now.pitches))

    def log_odds(self, tally: Tally, offers: Offers) -> LogOdds:
        assert offers.cells
        level, (nodes, exists, stiffness) = tally.level, offers.cells
        graphs, modes = level.edge_graph[offers.edge], self._now.modes[nodes] * exists[..., None, None]
        eigenvalues = self._now.eigenvalues[graphs, None]
        squares = np.einsum("pockt,pockt->pot", modes, modes)
        stretch = squares - (modes.sum(axis=3) ** 2).sum(axis=2) / nodes.shape[3]
        # To first order, the nodes times the change that the cells make to each tone's logarithm.
        rises = stiffness * stretch / eigenvalues - squares
        return np.einsum("pot,pt->po", rises, self._forces[graphs])
