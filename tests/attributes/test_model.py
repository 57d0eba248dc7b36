"""Training, keeping and annotating."""

import dataclasses

import numpy as np
import pytest

from hygene_jax.attributes import fitting, frames, model
from hygene_jax.attributes.coding import HIDDEN, Code
from hygene_jax.attributes.revealing import reveal
from hygene_jax.config.settings import DataSettings, Settings, TrainSettings
from hygene_jax.errors import UserError
from hygene_jax.evaluation.attributes import score
from hygene_jax.hypergraph import Hypergraph
from hygene_jax.runtime.progress import Bar
from hygene_jax.workdir import Workdir, locate
from tests.attributes.examples import bare, disc, school


def workdir_in(folder):
    return Workdir(locate(folder), "generator", {}, "")


def settings_of(*columns, steps=64):
    return Settings(data=DataSettings(attributes=columns), train=TrainSettings(steps=steps))


@pytest.fixture(scope="module", autouse=True)
def small_steps():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(fitting, "_GROUP_SIZE", 1000)
        yield


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    data = school(np.random.default_rng(0))
    nodes = {**data.attributes.nodes, "name": [f"Secret {i}" for i in range(60)]}
    nodes["label"] = ["Secret club", *nodes["label"].tolist()[1:]]
    data = dataclasses.replace(data, node_ids=tuple(f"Secret id {i}" for i in range(60)))
    data, workdir = data.with_attributes(nodes=nodes), workdir_in(tmp_path_factory.mktemp("school"))
    model.fit([data], settings_of("label", "name"), workdir)
    return data, workdir, model.load(workdir)


def test_labels_follow_the_communities_at_ten_times_the_size(trained):
    rng = np.random.default_rng(1)
    [sample] = trained[2].annotate([bare(school(rng, groups=30))], rng)
    scores = score([sample], [trained[0]])
    assert scores.properties["node.label.within"] > 0.8  # By chance, 0.16.
    assert scores.distances["node.label.shares"] < 0.1
    assert list(sample.attributes.nodes) == ["label"]


def test_one_large_hypergraph_shows_how_far_along_it_is(trained, monkeypatch):
    rng, shares, update = np.random.default_rng(1), [], Bar.update
    monkeypatch.setattr(Bar, "update", lambda bar, n: (update(bar, n), shares.append(bar.n / bar.total)))
    trained[2].annotate([bare(school(rng, groups=30))], rng)
    assert shares[-1] == 1 and 0 <= np.diff([0, *shares]).min() <= np.diff([0, *shares]).max() < 0.3


def test_gaps_are_filled_and_given_values_kept(trained):
    rng = np.random.default_rng(2)
    whole = school(rng, groups=30)
    truth = whole.attributes.nodes["label"].tolist()
    given = ["mine", *(label if node % 2 else None for node, label in enumerate(truth[1:]))]
    [filled] = trained[2].annotate([whole.with_attributes(nodes={"label": given})], rng)
    labels = filled.attributes.nodes["label"].tolist()
    assert all(new == old for new, old in zip(labels, given, strict=True) if old) and None not in labels
    assert np.mean(np.equal(labels, truth)) > 0.95
    assert filled.attributes.edges == whole.attributes.edges


def test_no_identifying_text_is_in_a_workdir_or_an_export(trained, tmp_path):
    _, workdir, annotator = trained
    annotator.export(tmp_path)
    assert model.load(workdir_in(tmp_path))._schema == annotator._schema
    for folder in (workdir.path, locate(tmp_path)):
        contents = b"".join((root / name).read_bytes() for root, _, names in folder.walk() for name in names)
        assert b"green" in contents and b"Secret" not in contents
    with pytest.raises(UserError, match="no class 'cat'"):
        annotator.annotate([], np.random.default_rng(0), "cat")


def test_training_resumes_and_is_not_repeated(tmp_path, monkeypatch):
    data, workdir, calls = school(np.random.default_rng(0)), workdir_in(tmp_path), []

    def train(task, *_):
        calls.append(task.title)
        if len(calls) == 2:
            raise KeyboardInterrupt
        return {"weights": np.ones(2)}

    monkeypatch.setattr(fitting, "train", train)
    model.fit([bare(data)], settings_of("all"), workdir)
    assert model.load(workdir) is None and not list(tmp_path.iterdir())
    with pytest.raises(KeyboardInterrupt):
        model.fit([data], settings_of("all"), workdir)
    assert model.load(workdir) is None
    for _ in range(2):
        model.fit([data], settings_of("all"), workdir)
    assert calls == ["node label", "hyperedge weight", "hyperedge weight", "incidence direction"]
    model.fit([data], settings_of("weight"), workdir)
    assert [code.name for code in model.load(workdir)._schema.codes] == ["weight"]
    model.fit([data], settings_of("none"), workdir)
    assert model.load(workdir) is None


def test_directions_follow_the_class_that_is_asked_for(tmp_path):
    rng, workdir = np.random.default_rng(0), workdir_in(tmp_path)
    data = []
    for name in ("merging", "splitting") * 8:
        each = school(rng, groups=1, size=10)
        is_head = each.sides()[1] == (name == "merging")
        directions = {"direction": np.where(is_head, "head", "tail").tolist()}
        data.append(
            bare(each).with_attributes(incidences=directions, edges={"weight": [1] * 30}, class_name=name)
        )
    model.fit(data, settings_of("all", steps=128), workdir)
    annotator, structures = model.load(workdir), [bare(school(rng, 5)), Hypergraph.from_hyperedges([])]
    assert annotator.classes == ("merging", "splitting") and not annotator.has_coordinates
    for name, side in (("merging", 1), ("splitting", 0)):
        sample, empty = annotator.annotate(structures, rng, name)
        assert sample.is_directed and sample.attributes.class_name == name and not empty.num_nodes
        assert np.mean(np.bincount(sample.owners, sample.sides()[side]) == 1) > 0.9
        assert set(sample.attributes.edges["weight"].tolist()) == {1}


def test_flat_meshes_get_upright_triangles(tmp_path):
    rng, workdir = np.random.default_rng(0), workdir_in(tmp_path)
    data = [disc(rng) for _ in range(24)]
    model.fit(data, settings_of("all", steps=160), workdir)
    assert model.load(workdir).has_coordinates
    large, whole = disc(rng, 400), disc(rng)
    points = whole.attributes.nodes["position"].values
    gapped = whole.with_attributes(nodes={"position": np.where(np.arange(40)[:, None] < 6, np.nan, points)})
    odd = Hypergraph.from_incidences(np.array([0, 1, 2, 3, 3, 4, 4]), np.array([0, 0, 0, 0, 1, 1, 2]), 6, 4)
    sample, filled, other = model.load(workdir).annotate([bare(large), gapped, odd], rng)
    scores = score([sample], [large])
    assert scores.properties["upright"] > 0.9 and scores.distances["angle_ks"] < 0.15
    assert scores.distances["length_ks"] < 0.2
    found = filled.attributes.nodes["position"].values
    assert np.array_equal(found[6:], points[6:]) and np.median(np.abs(found - points)[:6]) < 0.1
    assert np.isfinite(other.attributes.nodes["position"].values).all()


@pytest.mark.parametrize(("least", "most", "expected"), [(0.3, 0.3, 0.3), (0.2, 0.8, 0.5)])
def test_shares_are_steered_only_into_the_range_of_the_training_set(least, most, expected):
    rng = np.random.default_rng(0)
    pieces = [frames.Piece.of(bare(school(rng, size=400)), 0)]
    frame = frames.frame_of(pieces, frames.shape_of([pieces]))
    code = Code("edges", "kind", ["a", "b"], least=[[least, 1 - most]] * 2, most=[[most, 1 - least]] * 2)
    given = np.full(len(frame.graph["edges"]), HIDDEN)
    drawn = reveal(lambda _: np.zeros((len(given), 2)), code, frame, [pieces[0].hypergraph], given, rng)
    assert np.mean(drawn[frame.is_real("edges")] == 0) == pytest.approx(expected, abs=0.025)


def test_a_large_hypergraph_is_cut_into_pieces_that_keep_every_hyperedge(monkeypatch):
    monkeypatch.setattr(frames, "LARGEST_PIECE", 200)
    data = school(np.random.default_rng(0))
    pieces = [
        p.hypergraph for p in frames.training_pieces([frames.Piece.of(data, 0)], np.random.default_rng(0))
    ]
    weights = np.concatenate([each.attributes.edges["weight"].values for each in pieces])
    assert len(pieces) > 3 and sorted(weights) == sorted(data.attributes.edges["weight"].values)
    assert np.array_equal(weights.astype(int), np.concatenate([each.sizes for each in pieces]))
    assert score(pieces, [data]).properties["node.label.within"] == 1
