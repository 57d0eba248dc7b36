"""Training and sampling as a user meets them."""

import json
import re
import shutil

import numpy as np
import pytest

import hygene_jax
from hygene_jax import Hypergraph, UserError
from hygene_jax.config import config_name, load_config
from hygene_jax.defaults import check_config
from hygene_jax.evaluation.validity import is_connected
from tests.conftest import ROOT, run_command
from tests.generator.runs import TINY, latest_weights, saved_steps, train_arguments

GENERATORS = ["tree", "sbm", "ego", "erdos_renyi", "plant", "piano", "bookshelf", "custom"]


@pytest.fixture(scope="module")
def generator(trained):
    return hygene_jax.load(trained)


def lists(hypergraphs):
    return [each.hyperedges() for each in hypergraphs]


def test_a_finished_run_leaves_samples_metrics_and_a_picture(trained):
    assert [each.num_nodes for each in hygene_jax.read(trained / "samples.jsonl")] == [32] * 4
    assert json.loads((trained / "sample-metrics.json").read_text())["connected"] == 1
    assert (trained / "samples.png").read_bytes().startswith(b"\x89PNG")
    assert list((trained / "tensorboard").iterdir())
    lines = [json.loads(line) for line in (trained / "metrics.jsonl").read_text().splitlines()]
    losses = [line["loss"] for line in lines if "loss" in line]
    assert len(losses) == 12 and np.mean(losses[-4:]) < np.mean(losses[:2])
    assert [line["step"] for line in lines if "validation/spectral" in line] == [60, 120]
    assert saved_steps(trained)[-2:] == [116, 120] and len(saved_steps(trained)) <= 3


def test_one_seed_gives_the_same_samples_in_any_process_and_from_an_export(trained, generator, tmp_path):
    assert run_command("export", f"--workdir={trained}", f"--output={tmp_path / 'small'}").returncode == 0
    result = run_command(
        "sample",
        f"--workdir={tmp_path / 'small'}",
        f"--output={tmp_path / 's.jsonl'}",
        "--count=3",
        "--seed=5",
    )
    assert (result.returncode, result.stdout) == (0, "")
    assert lists(hygene_jax.read(tmp_path / "s.jsonl")) == lists(generator.sample(3, seed=5))
    assert lists(generator.sample(3, seed=6)) != lists(generator.sample(3, seed=5))


@pytest.mark.parametrize("nodes", [1, 2, 3, 33, 100])
def test_samples_are_connected_and_of_the_size_asked_for(generator, nodes):
    for sample in generator.sample(4, nodes=nodes):
        assert sample.num_nodes == nodes and sample.degrees.min() > 0 and is_connected(sample)


def test_like_copies_component_sizes_and_cycles(generator):
    parts = Hypergraph.from_incidences(np.array([0, 1, 2, 4, 5]), np.array([0, 0, 0, 1, 1]), 7, 2)
    samples = generator.sample(3, like=[parts, Hypergraph.from_hyperedges([range(9)])])
    assert [sorted(np.bincount(each.component_labels())) for each in samples] == [
        [1, 1, 2, 3],
        [9],
        [1, 1, 2, 3],
    ]


def test_the_hyperedge_count_can_be_steered(generator):
    few, many = (
        np.mean([each.num_edges for each in generator.sample(hyperedges=count)]) for count in (17, 24)
    )
    # A barely trained network wastes some of the budget, but cannot exceed it.
    assert 15 < few <= 17 and 19 < many <= 24


def test_growth_shows_every_level(generator):
    counts = [level.num_nodes for level in generator.grow(20)]
    assert counts[0] == 1 and counts[-1] == 20 and counts == sorted(counts)


def test_a_workdir_of_format_1_still_samples_and_resumes(tmp_path):
    """Never make this fixture anew: later formats must open it, as it is or through a migration."""
    workdir = shutil.copytree(ROOT / "tests/fixtures/workdir-format-1", tmp_path / "run")
    (sample,) = hygene_jax.load(workdir).sample(1, nodes=12)
    assert hygene_jax.fit(None, workdir, "tree:smoke", TINY).step == 120
    assert sample.num_nodes == 12 and is_connected(sample)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("sample --workdir={0}/missing --output={0}/out.jsonl", "does not exist"),
        ("sample --workdir={0} --output={0}/out.jsonl --nodes=0", "at least 1"),
        ("train --config=tree --workdir={0}/run --config.train.step=5", "did you mean 'train.steps'"),
        ("train --config=tree:fast", "no preset 'fast'"),
        ("train --config=custom --workdir={0}/run --config.data.path={0}/bad.jsonl", r"bad.jsonl.*2"),
    ],
)
def test_a_mistake_gives_a_message_and_leaves_nothing(tmp_path, command, message):
    (tmp_path / "bad.jsonl").write_text("[[0, 1]]\n[[0, 1\n")
    result = run_command(*(word.format(tmp_path) for word in command.split()))
    assert result.returncode and re.search(message, result.stderr) and "Traceback" not in result.stderr
    assert [file.name for file in tmp_path.iterdir()] == ["bad.jsonl"]


@pytest.mark.parametrize(
    ("data", "config", "settings", "message"),
    [
        ([], "custom", {}, "nothing to train on"),
        ([Hypergraph.from_hyperedges([[0], [1]])], "custom", {}, "nothing to train on"),
        (None, "custom", {}, "data.path"),
        (None, "plant", {}, "ModelNet40"),
        (None, "hwnn", {}, "not a generator's config"),
        (None, "tree", {"train.steps": 0}, "must be positive"),
        (None, "tree", {"train.steps": "1e5"}, "takes a"),
        (None, "tree", {"train.learning_rate": "nan"}, "must be positive"),
        (None, "tree", {"data.repeats": "drop"}, "one of keep, collapse"),
        (None, "tree", {"model.kind": "local_ppgn"}, "need diffusion.kind=edm"),
    ],
)
def test_training_refuses(tmp_path, data, config, settings, message):
    with pytest.raises(UserError, match=message):
        hygene_jax.fit(data, tmp_path / "run", config, settings)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("data", "changes", "message"),
    [
        (None, {"seed": 1}, "seed was 0"),
        (None, {"model.width": 16}, "model.width was 8"),
        (Hypergraph.from_hyperedges([[0, 1]]), {}, "training data differs"),
    ],
)
def test_a_workdir_is_not_resumed_as_another_run(trained, data, changes, message):
    with pytest.raises(UserError, match=message):
        hygene_jax.fit(data, trained, "tree:smoke", TINY | changes)


def test_a_loss_that_is_not_finite_stops_training_and_keeps_the_checkpoints(trained, tmp_path):
    workdir = shutil.copytree(trained, tmp_path / "run")
    result = run_command(
        "train", *train_arguments(workdir, {"train.steps": 200, "train.learning_rate": 1e38})
    )
    assert result.returncode == 1 and "not finite" in result.stderr and "Traceback" not in result.stderr
    assert saved_steps(workdir) == saved_steps(trained)
    assert (latest_weights(workdir)[1] == latest_weights(trained)[1]).all()


@pytest.mark.parametrize("name", GENERATORS)
@pytest.mark.parametrize("preset", ["", ":smoke", ":paper"])
def test_every_shipped_config_is_valid_by_name_and_by_path(name, preset):
    config = load_config(name + preset)
    check_config(config)
    assert config == load_config(f"{ROOT}/configs/{name}.py{preset}")
    assert config_name(f"configs/{name}.py{preset}") == name + preset.replace(":", "-")


def test_the_example_in_the_readme_runs(tmp_path, monkeypatch):
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(code, names)
    assert names["scores"]["node_num"] == 0 and len(hygene_jax.read("new.jsonl")) == len(names["samples"])


def test_the_paper_preset_trains_and_samples_on_messy_data(tmp_path):
    messy = Hypergraph.from_hyperedges([*[["a", "b", "c"]] * 50, ["c", "d"], ["d"], ["x", "y"], ["z"]])
    small = {
        "model.width": 8,
        "model.layers": 1,
        "batch.size": 512,
        "batch.examples": 64,
        "diffusion.steps": 3,
    }
    generator = hygene_jax.fit(
        messy, tmp_path, "custom:paper", small | {"train.steps": 3, "train.validation_samples": 1}
    )
    for sample in generator.sample(4, like=messy):
        assert sample.num_nodes == 7 and sample.degrees.min() > 0 and sample.sizes.min() > 0
