import tracemalloc

import numpy as np
import pytest

from benchmarks.copies import disguised
from hygene_jax import formats
from hygene_jax.datasets import synthetic
from hygene_jax.evaluation import copies, metrics, structure
from hygene_jax.evaluation.comparison import compare, verdict
from hygene_jax.evaluation.profile import profiles
from tests.evaluation.examples import clustered, make, relabelled, ring


def flags(samples, train):
    return copies.find(profiles(samples), profiles(train)).copied.tolist()


@pytest.mark.parametrize("scale", [1, 10])
def test_a_disguised_copy_is_found_and_strangers_are_not(scale):
    rng, real, fresh = np.random.default_rng(0), *(clustered(k, 200 * scale, 600 * scale) for k in (0, 1))
    found = copies.find(profiles([disguised(real, rng), structure.rewire(real, rng), fresh]), profiles(real))
    assert found.copied.tolist() == [True, False, False] and not found.identical.any()
    assert 0.75 < found.in_common[0] < 0.91


@pytest.mark.parametrize(
    "path",
    [
        "formats/xgi-json/diseasome.json",
        "formats/hif/diseasome.json",
        "formats/benson/email-Enron",
        "formats/hmetis/ibm01.hgr",
        "labelled/contact-high-school/hyperedges-contact-high-school.txt",
        "labelled/house-committees/hyperedges-house-committees.txt",
    ],
)
def test_disguised_real_data_is_found_and_its_null_model_is_not(path, shared_data):
    real, rng = formats.read(shared_data / path)[0], np.random.default_rng(0)
    assert flags([disguised(real, rng), structure.rewire(real, rng)], [real]) == [True, False]


def test_searches_that_run_as_one_find_what_each_finds_alone():
    rng, real = np.random.default_rng(0), [clustered(seed, 100, 200 + 50 * seed) for seed in range(4)]
    samples = [disguised(real[0], rng), structure.rewire(real[1], rng), relabelled(real[2]), real[0]]
    alone = [copies.common_shares([one], [other])[0] for one, other in zip(samples, real, strict=True)]
    np.testing.assert_allclose(copies.common_shares(samples, real), alone, atol=0.05)
    assert alone[0] > 0.7 > 0.4 > alone[1] and alone[2] > 0.95


def test_stray_hyperedges_do_not_hide_a_copy_of_repeated_ones():
    real = make(clustered(0).hyperedges() * 20)
    assert flags([disguised(real, np.random.default_rng(0))], [real]) == [True]


@pytest.mark.parametrize(
    "family", [synthetic.tree, synthetic.tree_graph, synthetic.delaunay, synthetic.torus]
)
@pytest.mark.parametrize("nodes", [50, 500])
def test_fresh_trees_and_meshes_are_no_near_copies(family, nodes):
    rng = np.random.default_rng(0)
    real, *fresh = (family(rng, nodes) for _ in range(4))
    assert flags([*fresh, relabelled(real)], [real]) == [False, False, False, True]


def test_one_hyperedge_less_is_not_novel_even_without_a_training_set():
    real = clustered(0)
    sample = relabelled(real.take_edges(np.flatnonzero(np.arange(real.num_edges) != 7)))
    comparison = compare(sample, real)
    scores, null = comparison.columns["generated"], comparison.columns["null_model"]
    assert (scores["novel"], scores["copied"], scores["identical"], null["novel"]) == (0, 1, 0, 1)
    assert "1 of 1 samples copy the real data (near-copies: 1; exact: 0)" in verdict(comparison)[-1]
    assert metrics.evaluate(sample, real, real)["novel"] == 0


def test_the_nearest_distance_needs_no_table_of_all_pairs(monkeypatch):
    monkeypatch.setattr(structure, "PAIR_BUDGET", 100_000)
    many = profiles([make(ring(length)) for length in range(3, 9)]) * 500
    metrics.near_copy_distance(many[:6], many[:6])
    tracemalloc.start()
    assert metrics.near_copy_distance(many, many) == 0
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * len(many) ** 2 / 2
