"""Meshes are posed like their class."""

import dataclasses
import json

import numpy as np
import pytest
from scipy import spatial
from scipy.spatial.transform import Rotation

from hygene_jax.attributes.figure import figures_of
from hygene_jax.attributes.schema import AttributeSchema, plan
from tests.attributes.examples import ball


def ellipsoid(rng, axes, name=None):
    mesh = ball(rng, 200)
    return mesh.with_attributes(
        nodes={"position": mesh.attributes.nodes["position"].values * axes}, class_name=name
    )


def test_a_mesh_takes_the_pose_and_the_size_of_its_class():
    rng, shapes = np.random.default_rng(0), {"upright": [1, 1, 4], "lying": [8, 2, 2]}
    schema = plan([ellipsoid(rng, axes, name) for name, axes in shapes.items() for _ in range(6)])[0]
    space = AttributeSchema.from_json(json.loads(json.dumps(dataclasses.asdict(schema)))).space
    mesh = ellipsoid(rng, [1, 3, 1])
    turned = Rotation.random(rng=rng).apply(mesh.attributes.nodes["position"].values.copy())
    for name, axes in shapes.items():
        np.testing.assert_allclose(
            space.of_classes[name].posed(turned, rng).std(axis=0), np.divide(axes, 3**0.5), rtol=0.25
        )


@pytest.mark.parametrize("nodes", [100, 1000])
def test_a_round_mesh_is_bent_towards_a_long_outline_without_folding(nodes):
    rng = np.random.default_rng(0)
    figure, *_ = figures_of([rng.random((100, 2)) * [3, 1] for _ in range(8)])
    angles, radii = np.arange(nodes) * np.pi * (3 - 5**0.5), np.sqrt(np.arange(nodes) + 0.5)
    disc = np.stack([radii * np.cos(angles), radii * np.sin(angles)], axis=1)
    bent, faces = figure.fitted(disc, rng), spatial.Delaunay(disc).simplices
    assert bent[:, 0].std() > 2 * bent[:, 1].std()
    assert np.mean(np.linalg.det(bent[faces[:, 1:]] - bent[faces[:, :1]]) > 0) > 0.97


def test_fewer_than_five_meshes_leave_no_figure():
    rng = np.random.default_rng(0)
    assert figures_of([rng.random((5000, 3))] * 4) == []


def test_two_poses_get_figures_of_their_own_and_no_blend():
    rng = np.random.default_rng(0)
    figures = figures_of([rng.random((100, 2)) * pose for pose in ([4, 1], [1, 4]) * 8])
    ratios = [np.divide(*np.std(each.points, axis=0)) for each in figures]
    assert min(ratios) < 1 / 3 and max(ratios) > 3 and not any(1 / 3 < each < 3 for each in ratios)
