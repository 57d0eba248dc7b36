"""The example programs, at smoke size."""

import runpy
import sys

import pytest

import hygene_jax
from hygene_jax.evaluation import validity
from tests.conftest import ROOT

# Smaller still than the smoke preset, as compiling is most of the time.
CONFIG = """
from hygene_jax.defaults import generator_config

def get_config():
    config = generator_config("smoke", {})
    config.update_from_flattened_dict({"model.layers": 1, "model.width": 8, "train.steps": 20})
    config.train.validation_samples = 2
    return config
"""


@pytest.mark.parametrize(
    ("name", "output", "is_right"),
    [
        (
            "labelled_network",
            "school.hif.json",
            lambda h: set(h.attributes.nodes["label"].tolist()) == {*"ABC"},
        ),
        pytest.param(
            "larger_circuit",
            "larger.hgr",
            lambda h: h.num_nodes == 300 and validity.is_connected(h),
            marks=pytest.mark.long,
        ),
        pytest.param(
            "mesh",
            "mesh.obj",
            lambda h: validity.is_disc(h) and "position" in h.attributes.nodes,
            marks=pytest.mark.long,
        ),
    ],
)
def test_an_example_runs(name, output, is_right, tmp_path, monkeypatch):
    (tmp_path / "tiny.py").write_text(CONFIG)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [name, "tiny.py"])
    names = runpy.run_path(str(ROOT / "examples" / f"{name}.py"))
    assert is_right(hygene_jax.read(output)[0])
    if name == "labelled_network":
        # A format that holds no attributes still takes a sample's structure, and an export holds their model.
        hygene_jax.write(names["samples"][0], "plain.jsonl")
        with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
            patch.setattr("hygene_jax.attributes.model.Annotator.export", lambda *_: 1 / 0)
            names["generator"].export("model")
        names["generator"].export("model")  # A failure in its last part blocks no retry.
        [annotated] = hygene_jax.load("model").annotate("plain.jsonl")
        assert is_right(annotated) and annotated.hyperedges() == names["samples"][0].hyperedges()
