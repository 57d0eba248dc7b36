"""Measures of triangle meshes whose nodes have positions."""

import functools

import numpy as np
from jaxtyping import Float, Int

from hygene_jax.hypergraph import ColumnKind, Hypergraph, winding
from hygene_jax.hypergraph.attributes import POSITION

CROSSING_FACES = 500  # Of a larger mesh, so many are tested against all the others.


class MeshShape:
    def __init__(self, points: Float[np.ndarray, "nodes d"], faces: Int[np.ndarray, "faces 3"]) -> None:
        self.is_flat = points.shape[1] == 2 or np.ptp(points[faces, 2]) == 0
        self.points, self.faces = np.pad(points, [(0, 0), (0, 3 - points.shape[1])]), faces
        self.corners = self.points[faces]
        self.sides = np.roll(self.corners, -1, axis=1) - self.corners
        self.normals = np.cross(self.sides[:, 0], self.sides[:, 1])

    @classmethod
    def of(cls, hypergraph: Hypergraph) -> MeshShape | None:
        """None unless all hyperedges are triangles in the plane or in space."""
        column = hypergraph.attributes.nodes.get(POSITION)
        if column is None or column.kind != ColumnKind.VECTOR or column.values.shape[1] not in (2, 3):
            return None
        if set(hypergraph.sizes) != {3} or not np.isfinite(column.values[hypergraph.members]).all():
            return None
        return cls(column.values, hypergraph.corners.reshape(-1, 3))

    def wound(self) -> MeshShape:
        """With corners in a consistent, outward order, so that a file's own order changes no angle."""
        owners = np.arange(self.faces.size) // 3
        mesh = Hypergraph.from_incidences(self.faces.ravel(), owners, len(self.points), len(self.faces))
        return MeshShape(
            self.points, winding.outward(winding.wound(mesh), self.points).corners.reshape(-1, 3)
        )

    def angles(self) -> Float[np.ndarray, " corners"]:
        return _angle(self.sides, -np.roll(self.sides, 1, axis=1)).ravel()

    def lengths(self) -> Float[np.ndarray, " links"]:
        return np.linalg.norm(self.sides, axis=2).ravel()[np.unique(self._links, return_index=True)[1]]

    def dihedrals(self) -> Float[np.ndarray, " hinges"]:
        """Between the normals of two faces with a side in common; negative in a valley."""
        one, other = self._hinges
        normals = self.normals[one // 3], self.normals[other // 3]
        is_valley = np.sum(np.cross(*normals) * self.sides.reshape(-1, 3)[one], axis=1) < 0
        return np.where(is_valley, -1, 1) * _angle(*normals)

    def is_watertight(self) -> bool:
        """Whether every side is run along exactly once in each direction."""
        starts, (one, other) = self.faces.ravel(), self._hinges
        return 2 * len(one) == len(starts) and bool(np.all(starts[one] != starts[other]))

    def upright_share(self) -> float:
        """Of a flat mesh: the triangles that turn the way that most do."""
        turns = np.sign(self.normals[:, 2])
        return float(max(np.mean(turns > 0), np.mean(turns < 0)))

    def crossing_share(self) -> float:
        """The faces that pierce another, or that another pierces."""
        low, high = self.corners.min(axis=1), self.corners.max(axis=1)
        crossed = []
        for face in np.random.default_rng(0).permutation(len(low))[:CROSSING_FACES]:
            near = np.flatnonzero(np.all((low <= high[face]) & (high >= low[face]), axis=1))
            same = np.full_like(near, face)
            crossed.append(self._pierces(np.append(same, near), np.append(near, same)))
        return float(np.mean(crossed))

    def _pierces(self, first: np.ndarray, second: np.ndarray) -> bool:
        """Whether a side of any first face passes through its second (Möller and Trumbore 1997)."""
        shared = (self.faces[first][:, :, None] == self.faces[second][:, None]).any(axis=2)
        pair, corner = np.nonzero(~(shared | np.roll(shared, -1, axis=1)))
        face, target = first[pair], second[pair]
        ray, offset = self.sides[face, corner], self.corners[face, corner] - self.corners[target, 0]
        turned, normals = np.cross(offset, ray), self.normals[target]
        with np.errstate(divide="ignore", invalid="ignore"):
            along, u, v = np.sum(
                [offset * normals, -self.sides[target, 2] * turned, -self.sides[target, 0] * turned], axis=2
            ) / -np.sum(ray * normals, axis=1)
            return bool(np.any((along > 0) & (along < 1) & (u > 0) & (v > 0) & (u + v < 1)))

    @functools.cached_property
    def _links(self) -> Int[np.ndarray, " sides"]:
        ends = np.sort([self.faces.ravel(), np.roll(self.faces, -1, axis=1).ravel()], axis=0)
        return np.unique(ends[0] * len(self.points) + ends[1], return_inverse=True)[1]

    @functools.cached_property
    def _hinges(self) -> Int[np.ndarray, "2 hinges"]:
        """The two sides of each link that lies in two faces."""
        inner = np.flatnonzero(np.bincount(self._links)[self._links] == 2)
        return inner[np.argsort(self._links[inner])].reshape(-1, 2).T


def _angle(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return np.arctan2(np.linalg.norm(np.cross(one, other), axis=-1), np.sum(one * other, axis=-1))
