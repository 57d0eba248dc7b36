"""Coordinates by EDM (Karras et al. 2022): a sketch gives the coarse shape, and a denoiser the rest."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from hygene_jax.attributes.denoiser import Denoiser, Mesh, c_out
from hygene_jax.attributes.frames import Piece, frame_of, shape_of
from hygene_jax.attributes.sketch import Start, fitted
from hygene_jax.attributes.space import Points, Space
from hygene_jax.edm.heun import SIGMA_MAX, heun
from hygene_jax.hypergraph import Hypergraph, offsets_of, winding
from hygene_jax.hypergraph.attributes import POSITION
from hygene_jax.hypergraph.values import with_values
from hygene_jax.networks.interface import Params
from hygene_jax.networks.segments import take

# In mean sides: the noise that training covers, and that which sampling adds to the sketch.
_LEAST_NOISE, _MOST_NOISE = 0.02, 1.2
_FIRST_NOISE = 1.0
_STEPS, _CHURN = 48, 40


class Noised(NamedTuple):
    mesh: Mesh
    clean: np.ndarray
    noisy: np.ndarray
    sigma: np.ndarray  # For each hypergraph.
    scored: np.ndarray


class _Prepared(NamedTuple):
    mesh: Mesh
    points: np.ndarray
    is_known: np.ndarray
    held: np.ndarray


class Denoising:
    title, part, steps = "coordinates", "nodes", 4096

    def __init__(self, space: Space, classes: int) -> None:
        self._space, self._network = space, Denoiser(classes, is_flat=space.dimensions == 2)
        self._axes = (np.arange(3) < space.dimensions).astype(np.float32)

    def prepare(self, pieces: Sequence[Piece], shape: dict[str, int]) -> _Prepared:
        starts = [
            fitted(piece.hypergraph, self._space.dimensions, np.random.default_rng(0)) for piece in pieces
        ]
        mesh, points, is_known = _joined(pieces, starts, shape)
        return _Prepared(
            mesh, points, is_known, mesh.frame.padded("nodes", [p.held["nodes"] for p in pieces])
        )

    def example(self, prepared: _Prepared, is_held: bool, rng: np.random.Generator) -> Noised:
        mesh, clean, is_known, held = prepared
        sigma = np.exp(rng.uniform(np.log(_LEAST_NOISE), np.log(_MOST_NOISE), len(mesh.frame.class_index)))
        noise = sigma[mesh.frame.graph["nodes"], None] * rng.normal(size=clean.shape) * self._axes
        return Noised(mesh, clean, (clean + noise).astype(np.float32), sigma, is_known & (held == is_held))

    def init(self, key: Array, example: Noised) -> Params:
        return self._network.init(key, example.mesh, example.noisy, example.sigma)["params"]

    def loss(self, params: Params, example: Noised) -> Array:
        mesh, clean, noisy, sigma, scored = example
        errors = self._denoise(params, mesh, noisy, sigma) - clean
        errors /= c_out(take(jnp.asarray(sigma), mesh.frame.graph["nodes"]))[:, None]
        return jnp.sum(errors**2, where=scored[:, None]) / jnp.maximum(scored.sum() * self._axes.sum(), 1)

    def place(self, params: Params, pieces: Sequence[Piece], rng: np.random.Generator) -> list[Piece]:
        """With a position for every node, and an order of corners."""
        starts = [fitted(piece.hypergraph, self._space.dimensions, rng) for piece in pieces]
        mesh, points, is_known = _joined(pieces, starts, shape_of([pieces]))
        drawn = self._sample(params, mesh, points, is_known, jax.random.key(rng.integers(2**31)))
        drawn = mesh.frame.unpadded("nodes", np.asarray(drawn, float)[:, : self._space.dimensions])
        return [
            piece._replace(hypergraph=self._placed(piece.hypergraph, start, points, rng))
            for piece, start, points in zip(pieces, starts, drawn, strict=False)
        ]

    def _placed(
        self, given: Hypergraph, start: Start, points: Points, rng: np.random.Generator
    ) -> Hypergraph:
        if not given.num_nodes:
            return given
        if not start.is_known.any():
            space = self._space.of_classes.get(given.attributes.class_name or "", self._space)
            return with_values(start.mesh, "nodes", POSITION, space.posed(points, rng).tolist())
        known = given.attributes.nodes[POSITION].values[start.is_known]
        filled = np.tile(known.mean(axis=0), (len(points), 1))
        filled[:, : self._space.dimensions] = points * start.unit + start.origin
        return with_values(
            start.mesh if given.attributes.ranks is None else given, "nodes", POSITION, filled.tolist()
        )

    def _denoise(self, params: Params, mesh: Mesh, x: Array | np.ndarray, sigma: Array | np.ndarray) -> Array:
        return jnp.asarray(self._network.apply({"params": params}, mesh, x, sigma))

    @functools.partial(jax.jit, static_argnums=0)
    def _sample(self, params: Params, mesh: Mesh, start: Array, is_known: Array, key: Array) -> Array:
        noise_key, churn_key = jax.random.split(key)
        unit = _FIRST_NOISE / SIGMA_MAX  # The sampler's own schedule then begins at the sketch's noise.

        def denoise(x: Array, sigma: Array, _: Array) -> Array:
            x, level = x * unit * self._axes, jnp.maximum(sigma * unit, _LEAST_NOISE)
            step = self._denoise(params, mesh, x, jnp.full(len(mesh.frame.class_index), level)) - x
            return jnp.where(is_known[:, None], start, x + step * (sigma * unit / level) ** 2) / unit

        noise = start / _FIRST_NOISE + jax.random.normal(noise_key, start.shape)
        return heun(denoise, noise, churn_key, _STEPS, _CHURN) * unit


def _joined(
    pieces: Sequence[Piece], starts: Sequence[Start], shape: dict[str, int]
) -> tuple[Mesh, np.ndarray, np.ndarray]:
    """The meshes side by side, their points in three dimensions, and which of those are known."""
    frame = frame_of([p._replace(hypergraph=s.mesh) for p, s in zip(pieces, starts, strict=True)], shape)
    offsets = offsets_of(np.array([start.mesh.num_incidences for start in starts]))
    facing = [winding.facing_sides(start.mesh) + at for start, at in zip(starts, offsets, strict=False)]
    points = frame.padded("nodes", [start.points for start in starts]).astype(np.float32)
    return (
        Mesh(frame, frame.padded("incidences", facing, shape["incidences"] - 1)),
        np.pad(points, [(0, 0), (0, 3 - points.shape[1])]),
        frame.padded("nodes", [start.is_known for start in starts]),
    )
