"""Where a training set's meshes lie, and how large they are."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from jaxtyping import Float

from hygene_jax.attributes.figure import Figure, Points, figures_of, radius_of
from hygene_jax.hypergraph import ColumnKind, Hypergraph
from hygene_jax.hypergraph.attributes import POSITION
from hygene_jax.hypergraph.winding import next_corners

_FEWEST_NODES = 16
# Sides must be shorter than this share of the distance between any two nodes, or positions follow no mesh.
_LONGEST_SIDES = 0.8


@dataclasses.dataclass(frozen=True)
class Space:
    dimensions: int  # 2 also for meshes in space that all have a constant last coordinate.
    centre: Sequence[float]
    axes: Sequence[Sequence[float]]  # Along which the meshes spread, from least to most.
    log_radius: Sequence[float]  # Its mean and deviation.
    figures: Sequence[Figure] = ()
    of_classes: Mapping[str, "Space"] = dataclasses.field(default_factory=dict)

    def __str__(self) -> str:
        return f"coordinates of triangles in {self.dimensions} dimensions, with the order of corners"

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Space:
        parts: dict[str, Any] = {
            "figures": [Figure(*each) for each in saved["figures"]],
            "of_classes": {name: cls.from_json(each) for name, each in saved["of_classes"].items()},
        }
        return cls(**saved | parts)

    def with_classes(self, hypergraphs: Sequence[Hypergraph], names: Iterable[str]) -> Space:
        own = {
            name: self.of([each for each in hypergraphs if each.attributes.class_name == name])
            for name in names
        }
        alike = {name: each for name, each in own.items() if each and each.dimensions == self.dimensions}
        return dataclasses.replace(self, of_classes=alike)

    @classmethod
    def of(cls, hypergraphs: Sequence[Hypergraph]) -> Space | None:
        """None unless those with positions are meshes of triangles."""
        columns = [(each, each.attributes.nodes.get(POSITION)) for each in hypergraphs if each.num_edges]
        meshes = [(each, c.values) for each, c in columns if c and c.kind == ColumnKind.VECTOR]
        if {points.shape[1] for _, points in meshes} not in ({2}, {3}):
            return None
        known = [points[np.isfinite(points).all(axis=1)] for _, points in meshes]
        if sum(map(len, known)) < _FEWEST_NODES or any(set(each.sizes) != {3} for each, _ in meshes):
            return None
        meshes, known = [m for m, k in zip(meshes, known, strict=True) if len(k)], list(filter(len, known))
        sides = np.array([mean_side(*mesh) for mesh in meshes])
        if not np.mean(sides) < _LONGEST_SIDES * np.mean(
            [np.sqrt(2 * each.var(axis=0).sum()) for each in known]
        ):
            return None
        dimensions = 3 if any(each[:, 2:].size and np.ptp(each[:, 2]) for each in known) else 2
        spread = np.concatenate([each - each.mean(axis=0) for each in known])[:, :dimensions]
        radii, centre = np.log([radius_of(each) for each in known]), np.concatenate(known).mean(axis=0)
        figures = figures_of([each[:, :dimensions] for each in known])
        log_radius = [float(radii.mean()), float(radii.std())]
        return cls(dimensions, centre.tolist(), _axes(spread).tolist(), log_radius, figures)

    def posed(self, points: Points, rng: np.random.Generator) -> Points:
        """Moved, turned and scaled to lie as the training meshes do."""
        points = points - points.mean(axis=0)
        points = (
            self.figures[rng.integers(len(self.figures))].fitted(points, rng)
            if self.figures
            else points @ _axes(points) @ np.transpose(self.axes)
        )
        points = points * np.exp(rng.normal(*self.log_radius)) / radius_of(points)
        return np.pad(points, [(0, 0), (0, len(self.centre) - self.dimensions)]) + self.centre


def points_of(hypergraph: Hypergraph, dimensions: int) -> Points:
    """NaN for a node that has no position."""
    column = hypergraph.attributes.nodes.get(POSITION)
    if column is None or column.kind != ColumnKind.VECTOR or column.values.shape[1] < dimensions:
        return np.full((hypergraph.num_nodes, dimensions), np.nan)
    points = column.values[:, :dimensions]
    return np.where(np.isfinite(points).all(axis=1, keepdims=True), points, np.nan)


def mean_side(mesh: Hypergraph, points: Points) -> float:
    """1 if no side has a length."""
    lengths = np.linalg.norm(points[mesh.members] - points[mesh.members[next_corners(mesh)]], axis=1)
    lengths = lengths[np.isfinite(lengths) & (lengths > 0)]
    return float(lengths.mean()) if len(lengths) else 1.0


def _axes(centred: Points) -> Float[np.ndarray, "d d"]:
    """A rotation, never a reflection."""
    axes = np.linalg.eigh(centred.T @ centred)[1]
    axes[:, 0] *= np.sign(np.linalg.det(axes))
    return axes
