"""Training and sampling as a user meets them."""

import json
import re
import shutil
import signal
import sys

import jax
import numpy as np
import pytest

import hygene_jax
from hygene_jax import Hypergraph, UserError, defaults
from hygene_jax.checkpoints import load_weights
from hygene_jax.config import config_name, load_config
from hygene_jax.config.settings import Settings
from hygene_jax.datasets import synthetic
from hygene_jax.evaluation import metrics
from hygene_jax.evaluation.validity import is_connected, is_disc, is_tree
from hygene_jax.hypergraph import disjoint_union
from hygene_jax.training.trainer import Trainer
from hygene_jax.training.validation import Validator
from hygene_jax.workdir import open_workdir
from tests.conftest import ROOT, run_command
from tests.formats.test_objects import OBJECTS, PATH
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
    assert [line["step"] for line in lines if "validation/spectral" in line] == [60]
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


@pytest.mark.parametrize("count", [11, 17, 24, 31])
def test_the_hyperedge_count_is_met(generator, count):
    assert {each.num_edges for each in generator.sample(nodes=32, hyperedges=count)} == {count}


@pytest.mark.parametrize(
    ("wishes", "message"),
    [
        ({"nodes": 32, "hyperedges": 100}, "makes 11 to 31 hyperedges on 32 nodes, not 100"),
        ({"nodes": 32, "hyperedges": 10}, "makes 11 to 31"),
        ({"count": 100_000_000, "nodes": 1}, "count must be a whole number from 1 to 1,000,000"),
        ({"keep": 0.5}, "of the nodes of like"),
        ({"like": [[0, 1], [1, 2], [2, 0]], "keep": 0.5}, "does not keep the training set's laws"),
        ({"like": 5}, "expected a Hypergraph"),
    ],
)
def test_what_cannot_be_made_is_refused_before_sampling(generator, wishes, message):
    with pytest.raises(UserError, match=message):
        next(generator.stream(**wishes))


@pytest.mark.parametrize("nodes", [32, 100])
def test_even_barely_trained_weights_keep_the_laws_unless_they_are_off(generator, trained, nodes):
    limits = json.loads((trained / "training-set.json").read_text())["census"]["limits"]
    for sample in generator.sample(8, nodes=nodes):
        assert is_tree(sample) and 2 <= sample.sizes.min() <= sample.sizes.max() <= 4
        assert sample.degrees.max() <= limits["max_degree"]
    assert not all(map(is_tree, generator.sample(32, nodes=nodes, laws=False)))


def test_keeping_more_of_a_hypergraph_stays_closer_to_it(generator):
    real = synthetic.tree(np.random.default_rng(0), 200)

    def gap(keep):
        samples = generator.sample(6, like=real, keep=keep)
        assert all(each.num_nodes == 200 and is_tree(each) for each in samples)
        return metrics.structure_metrics(samples, [real])["low_eigenvalues"]

    assert gap(0.8) < gap(0.01) / 2


def test_hypergraphs_that_are_grown_back_together_keep_their_own_components(generator):
    rng = np.random.default_rng(0)
    real = [
        disjoint_union([synthetic.tree(rng, nodes) for nodes in sizes]) for sizes in ([40, 9], [25], [5, 60])
    ]
    samples = generator.sample(5, like=real, keep=0.5)
    sizes = [[part.num_nodes for part in each.components()] for each in samples]
    assert sizes == [[40, 9], [25], [5, 60], [40, 9], [25]]


@pytest.mark.long
def test_a_new_workdir_can_start_from_a_trained_one(trained, tmp_path):
    frozen = TINY | {"train.steps": 1, "train.learning_rate": 1e-9}
    hygene_jax.fit(None, tmp_path / "warm", "tree:smoke", frozen, start_from=trained, results=False)
    teacher = np.concatenate(
        [each.ravel() for each in jax.tree.leaves(load_weights(open_workdir(trained, "generator"))[1])]
    )
    np.testing.assert_allclose(latest_weights(tmp_path / "warm")[1], teacher, atol=1e-6)
    with pytest.raises(UserError, match="another kind of network"):
        hygene_jax.fit(None, tmp_path / "wide", "tree:smoke", frozen | {"model.width": 4}, start_from=trained)


def test_a_finished_run_keeps_a_users_samples_and_a_refused_one_changes_nothing(trained, tmp_path):
    workdir = shutil.copytree(trained, tmp_path / "run")
    (workdir / "samples.jsonl").write_text("[[0, 1]]\n")
    (workdir / "metrics.jsonl").write_bytes((workdir / "metrics.jsonl").read_bytes()[:-9])
    before = {file: file.read_bytes() for file in workdir.rglob("*") if file.is_file()}
    with pytest.raises(UserError, match="already at step 120"):
        hygene_jax.fit(None, workdir, "tree:smoke", TINY | {"train.steps": 50})
    assert before == {file: file.read_bytes() for file in workdir.rglob("*") if file.is_file()}
    hygene_jax.fit(None, workdir, "tree:smoke", TINY)
    assert (workdir / "samples.jsonl").read_text() == "[[0, 1]]\n"
    assert (workdir / "samples-2.jsonl").read_bytes() == (trained / "samples.jsonl").read_bytes()


@pytest.mark.parametrize("output", ["like.jsonl", "run/training-set.json"])
def test_samples_never_replace_an_input(trained, tmp_path, output):
    workdir = shutil.copytree(trained, tmp_path / "run")
    like, before = (
        shutil.copy(workdir / "samples.jsonl", tmp_path / "like.jsonl"),
        (tmp_path / output).read_bytes(),
    )
    result = run_command("sample", f"--workdir={workdir}", f"--like={like}", f"--output={tmp_path / output}")
    assert result.returncode == 1 and "choose another name" in result.stderr
    assert (tmp_path / output).read_bytes() == before


def test_a_signal_during_the_last_validation_is_obeyed(trained, tmp_path, monkeypatch):
    workdir, loss = shutil.copytree(trained, tmp_path / "run"), Validator.loss
    monkeypatch.setattr(Validator, "loss", lambda *given: signal.raise_signal(signal.SIGTERM) or loss(*given))
    with pytest.raises(SystemExit, match="143"):
        hygene_jax.fit(None, workdir, "tree:smoke", TINY | {"train.steps": 121})
    assert saved_steps(workdir)[-1] == 121


def test_no_signal_is_held_back_while_the_step_is_compiled(tmp_path, monkeypatch):
    before = signal.getsignal(signal.SIGTERM)
    monkeypatch.setattr(Trainer, "_prepared", lambda *_: sys.exit(signal.getsignal(signal.SIGTERM)))
    with pytest.raises(SystemExit) as ended:
        hygene_jax.fit(None, tmp_path, "tree:smoke", TINY)
    assert ended.value.code is before


def test_generate_does_the_whole_job_and_resumes_inside_the_data_folder(tmp_path):
    data = tmp_path / "data"
    hygene_jax.write(synthetic.generate("tree", 8, np.random.default_rng(0)), f"{data}/", "node-edge-csv")
    flags = [f"--config.{key}={value}" for key, value in (TINY | {"train.steps": 4}).items()]
    for _ in range(2):
        result = run_command(
            "__main__",
            "generate",
            data,
            f"--output={tmp_path / 'new.hif.json'}",
            f"--workdir={data / 'run'}",
            *flags,
        )
        assert result.returncode == 0 and "What differs most" in result.stdout, result.stderr
    assert "Resuming" in result.stderr and "no cycle" in result.stderr
    assert [is_tree(each) for each in hygene_jax.read(tmp_path / "new.hif.json")] == [True] * 8
    assert "<table" in (tmp_path / "new.hif.json.html").read_text()


def test_growth_shows_every_level(generator):
    counts = [level.num_nodes for level in generator.grow(20)]
    assert counts[0] == 1 and counts[-1] == 20 and counts == sorted(counts)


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
        ([], "custom", {}, "no hypergraph"),
        ([Hypergraph.from_hyperedges([[0], [1]])], "custom", {}, "nothing to train on"),
        (None, "custom", {}, "data.path"),
        (None, "plant", {}, "ModelNet40"),
        (None, "hwnn", {}, "not a generator's config"),
        (None, "tree", {"train.steps": -1}, "must be from 0"),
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
    assert Settings.of(config).laws == (preset != ":paper")
    assert config == load_config(f"{ROOT}/configs/{name}.py{preset}")
    assert config_name(f"configs/{name}.py{preset}") == name + preset.replace(":", "-")


def test_the_example_in_the_readme_runs(tmp_path, monkeypatch):
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(defaults._PRESETS, "smoke", defaults._PRESETS["smoke"] | TINY | {"train.steps": 4})
    names = {}
    exec(code, names)
    assert all(map(is_disc, names["samples"])) and max(each.degrees.max() for each in names["samples"]) == 3
    assert names["scores"].columns["generated"]["node_num"] == 0 and len(hygene_jax.read("new.jsonl")) == len(
        names["samples"]
    )


@pytest.mark.long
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


@pytest.fixture(scope="module")
def path_run(tmp_path_factory):
    workdir = tmp_path_factory.mktemp("path")
    return workdir, hygene_jax.fit(PATH, workdir, "custom:smoke", TINY | {"train.steps": 1}, results=False)


@pytest.mark.parametrize("kind", OBJECTS)
def test_each_kind_of_object_is_trained_on_imitated_and_compared(path_run, kind):
    (workdir, generator), make = path_run, OBJECTS[kind]
    # A workdir resumes only on the very data that it began with.
    assert hygene_jax.fit(make(), workdir, "custom:smoke", TINY | {"train.steps": 1}, results=False).step == 1
    [sample] = generator.sample(like=make())
    assert sample.num_nodes == 4
    assert hygene_jax.compare(make(), sample, quick=True).columns["generated"]["node_deg"] == 0
