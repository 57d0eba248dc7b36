"""Workdirs that release 0.1.0 wrote. Never make these fixtures anew: every later release must open them."""

import shutil

import numpy as np
import pytest

import hygene_jax
from hygene_jax.absorbing.variables import calibrated
from hygene_jax.evaluation.validity import is_tree
from tests.conftest import ROOT
from tests.generator.runs import TINY

FIXTURES = ROOT / "tests/fixtures/format-1"
SMALL = {
    "model.width": 16,
    "model.incidence_width": 8,
    "batch.size": 1024,
    "batch.max_size": 1024,
    "train.validation_samples": 8,
}
PAPER = {
    "model.width": 4,
    "model.layers": 1,
    "diffusion.steps": 4,
    "batch.examples": 4,
    "train.average_decays": "0.9,0",
    "train.validation_samples": 2,
}


def contents(folder):
    return {file.relative_to(folder): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def trees(folder, **wishes):
    return hygene_jax.load(folder).sample(128, nodes=16, **wishes)


@pytest.mark.parametrize("name", ["unfinished", "calibrated", "exported"])
def test_old_weights_sample_as_well_as_they_did_and_nothing_is_written(name):
    before, samples = contents(FIXTURES / name), trees(FIXTURES / name, laws=False)
    # Release 0.1.0 made 127 or 128 trees of these 128.
    assert np.mean(list(map(is_tree, samples))) > 0.95
    assert contents(FIXTURES / name) == before


def test_the_two_numbers_of_a_calibration_change_their_own_odds_and_revive_nothing():
    pairs = np.log([[0.6, 0.2, 0.2], [0.5, 1, 0.5]]) - [[0, 0, 0], [0, 1e4, 0]]
    np.testing.assert_allclose(np.exp(calibrated(pairs, np.zeros(2))), np.exp(pairs), atol=1e-6)
    found = np.exp(calibrated(pairs, np.log([2, 4])))
    np.testing.assert_allclose(found, [[0.45, 0.05, 0.5], [0.2, 0, 0.8]], atol=1e-6)


def test_an_old_calibration_is_applied_and_exported(tmp_path):
    def drawn(folder):
        return [each.hyperedges() for each in trees(folder)]

    workdir = shutil.copytree(FIXTURES / "calibrated", tmp_path / "run")
    hygene_jax.load(workdir).export(tmp_path / "export")
    with_it = drawn(workdir)
    assert with_it == drawn(tmp_path / "export") == drawn(FIXTURES / "exported")
    (workdir / "calibration.json").unlink()
    assert with_it != drawn(workdir)


@pytest.mark.parametrize(
    ("name", "config", "settings", "end"),
    [
        ("unfinished", "custom:smoke", SMALL | {"train.steps": 0}, 1500),
        ("paper", "custom:paper", PAPER | {"train.steps": 8}, 8),
    ],
)
def test_an_old_run_resumes_beside_its_own_checkpoints(tmp_path, name, config, settings, end):
    workdir = shutil.copytree(FIXTURES / name, tmp_path / "run")
    hygene_jax.fit(FIXTURES / "trees.jsonl", workdir, config, settings, results=False)
    generator = hygene_jax.load(workdir, "latest")
    samples = generator.sample(64, nodes=16, laws=False)
    assert generator.step == end and {each.num_nodes for each in samples} == {16}
    assert name == "paper" or np.mean(list(map(is_tree, samples))) > 0.9
    assert contents(workdir / "checkpoints") == contents(FIXTURES / name / "checkpoints")
    with pytest.raises(hygene_jax.UserError, match="training data differs"):
        hygene_jax.fit([[0, 1]], workdir, config, settings)


def test_an_old_finished_run_on_generated_data_is_recognised(tmp_path):
    workdir = shutil.copytree(ROOT / "tests/fixtures/workdir-format-1", tmp_path / "run")
    assert hygene_jax.fit(None, workdir, "tree:smoke", TINY, results=False).step == 120
