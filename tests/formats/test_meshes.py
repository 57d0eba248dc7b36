import itertools

import numpy as np
import pytest

from hygene_jax.datasets.meshes import load_modelnet
from hygene_jax.errors import UserError


def save_sheet(path, side):
    """A square grid as CAD exports have it: each triangle twice, and with vertices of its own."""
    triangles = [
        [(x + 1, y), (x, y + 1), corner]
        for x, y in itertools.product(range(side - 1), repeat=2)
        for corner in ((x, y), (x + 1, y + 1))
    ] * 2
    vertices = [f"{x} {y} 0" for triangle in triangles for x, y in triangle] + ["9 9 9"]
    faces = [f"3 {3 * face} {3 * face + 2} {3 * face + 1}" for face in range(len(triangles))]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join([f"OFF{len(vertices)} {len(faces)} 0", *vertices, *faces]))


def test_small_meshes_are_welded_and_consolidated(tmp_path):
    save_sheet(tmp_path / "ModelNet40/plant/train/plant_0001.off", 4)
    save_sheet(tmp_path / "ModelNet40/plant/test/plant_0002.off", 3)
    save_sheet(tmp_path / "ModelNet40/piano/train/piano_0001.off", 5)
    for folder in (tmp_path, tmp_path / "ModelNet40", tmp_path / "ModelNet40/plant"):
        assert [(mesh.num_nodes, mesh.num_edges) for mesh in load_modelnet(folder, "plant")] == [
            (9, 8),
            (16, 18),
        ]
    for folder in (None, "", tmp_path / "nowhere", tmp_path / "ModelNet40"):
        with pytest.raises(UserError, match=r"modelnet\.cs\.princeton\.edu"):
            load_modelnet(folder, "bookshelf")


@pytest.mark.parametrize("max_nodes", [999, 100])
def test_a_large_sheet_stays_one_sheet(tmp_path, max_nodes):
    save_sheet(tmp_path / "sheet.off", 45)
    [mesh] = load_modelnet(tmp_path, "plant", max_nodes)
    assert 0.9 * max_nodes <= mesh.num_nodes <= max_nodes
    assert (mesh.sizes == 3).all() and mesh.degrees.all() and not mesh.component_labels().any()
    assert len(np.unique(mesh.members.reshape(-1, 3), axis=0)) == mesh.num_edges
    # By Euler's formula a triangulated disc has a little under two faces per vertex.
    assert 1.5 < mesh.num_edges / mesh.num_nodes < 2.1
