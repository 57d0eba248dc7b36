"""The figure of some meshes: a few points that show their common outline and pose."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from scipy import cluster, spatial
from scipy.spatial.transform import Rotation

from hygene_jax.attributes.coding import FEWEST

Points = Float[np.ndarray, "nodes d"]

_POINTS, _MOST_MESHES, _MEASURED = 64, 64, 256
# The mean of unlike poses is a blob. So there are several figures, each of this share of the meshes.
_FIGURES, _ALIKE = 4, 0.45
# By dimensions: 12 turns of the plane, or the 24 of a cube.
_STARTS, _TURNS = {2: "C12", 3: "O"}, 8
# Bending is a flow of smooth steps, which seldom takes a face through another. In units of the radius.
_MOST_BENDS, _SMOOTHNESS = 24, 0.4
_FAINT, _AT_ONCE = 1e-3, 8192


class Figure(NamedTuple):
    """Round the origin, for meshes of radius 1."""

    points: Sequence[Sequence[float]]
    distance: float  # Of the meshes from it, on average.

    @classmethod
    def of(cls, clouds: Sequence[Points], rng: np.random.Generator) -> Figure | None:
        """Each point is a mean over FEWEST meshes or more."""
        if len(clouds) < FEWEST or len(pooled := np.concatenate(clouds)) < FEWEST * _POINTS:
            return None
        points = cluster.vq.kmeans(pooled, rng.choice(pooled, _POINTS, replace=False))[0]
        meshes_at = sum(
            np.bincount(cluster.vq.vq(each, points)[0], minlength=len(points)) > 0 for each in clouds
        )
        if len(points := points[meshes_at >= FEWEST]) < _POINTS // 4:
            return None
        return cls(points.tolist(), float(np.mean([_pulls(each, points).distance for each in clouds])))

    def fitted(self, mesh: Points, rng: np.random.Generator) -> Points:
        """Turned to lie like the figure, and bent only until it is as near as the figure's own meshes."""
        mesh, figure = _normalised(mesh), np.array(self.points)
        mesh = mesh @ _best_rotation(_some(mesh, rng), figure)
        measured = rng.permutation(len(mesh))[:_MEASURED]
        for _ in range(_MOST_BENDS):
            if (pulls := _pulls(mesh[measured], figure)).distance <= self.distance:
                break
            pieces = np.array_split(mesh, 1 + len(mesh) // _AT_ONCE)
            mesh = _normalised(np.vstack([each + pulls.flow(each) for each in pieces]))
        return mesh


def figures_of(meshes: Sequence[Points]) -> list[Figure]:
    """Each from those that lie most like one of them or, failing that, one from all."""
    rng = np.random.default_rng(0)
    clouds = [_some(_normalised(meshes[index]), rng) for index in rng.permutation(len(meshes))[:_MOST_MESHES]]
    count = max(round(_ALIKE * len(clouds)), FEWEST + 2)
    groups = [
        sorted(clouds, key=lambda each: _pulls(each, seed).distance)[:count]
        for seed in clouds[: _FIGURES * (count < len(clouds))]
    ]
    found = [figure for each in groups if (figure := Figure.of(each, rng))]
    return found or list(filter(None, [Figure.of(clouds, rng)]))


def radius_of(points: Points) -> float:
    """The root mean square distance from their centre; 1 if they all coincide."""
    return float(np.sqrt(points.var(axis=0).sum())) or 1


class _Pulls(NamedTuple):
    """From each point of a cloud to the figure's nearest, and to each of the figure from the cloud's."""

    start: Points
    end: Points
    weight: Float[np.ndarray, " pulls"]

    @property
    def distance(self) -> float:
        """Chamfer's."""
        return float(self.weight @ np.linalg.norm(self.end - self.start, axis=1))

    def flow(self, points: Points) -> Points:
        """At each point, the mean of the pulls nearby."""
        squares = spatial.distance.cdist(points, self.start, "sqeuclidean")
        nearness = self.weight * np.exp(-squares / (2 * _SMOOTHNESS**2))
        return nearness @ (self.end - self.start) / (nearness.sum(axis=1, keepdims=True) + _FAINT)


def _pulls(cloud: Points, figure: Points) -> _Pulls:
    gaps, counts = spatial.distance.cdist(cloud, figure, "sqeuclidean"), np.array([len(cloud), len(figure)])
    start, end = (
        np.vstack([cloud, cloud[gaps.argmin(axis=0)]]),
        np.vstack([figure[gaps.argmin(axis=1)], figure]),
    )
    return _Pulls(start, end, np.repeat(1 / counts, counts))


def _best_rotation(cloud: Points, figure: Points) -> Float[np.ndarray, "d d"]:
    """Iterated closest points, from evenly spread starts. Never a reflection."""
    size, found = cloud.shape[1], []
    for rotation in Rotation.create_group(_STARTS[size]).as_matrix()[:, :size, :size]:
        for _ in range(_TURNS):
            pulls = _pulls(cloud @ rotation, figure)
            left, _, right = np.linalg.svd(pulls.start.T * pulls.weight @ pulls.end)
            left[:, -1] *= np.sign(np.linalg.det(left @ right))
            rotation = rotation @ left @ right
        found.append((pulls.distance, rotation))
    return min(found, key=lambda each: each[0])[1]


def _normalised(points: Points) -> Points:
    return (points - points.mean(axis=0)) / radius_of(points)


def _some(points: Points, rng: np.random.Generator) -> Points:
    return points[rng.permutation(len(points))[:_MEASURED]]
