"""That the model learns, that held-out data stops it from memorising, and how long it trains."""

import itertools
import json

import numpy as np
import pytest
from scipy.stats import ks_2samp

import hygene_jax
from hygene_jax.config.settings import TrainSettings
from hygene_jax.datasets.census import Limits
from hygene_jax.datasets.holdout import hold_out
from hygene_jax.evaluation.isomorphism import are_isomorphic
from hygene_jax.hypergraph import Hypergraph
from hygene_jax.laws.lawbook import Lawbook
from hygene_jax.laws.sparse import AcyclicLaw
from hygene_jax.training.schedule import Schedule
from hygene_jax.training.validation import representatives, sampled_sizes
from tests.generator.cases import random_connected

QUICK = {"batch.size": 1024, "batch.max_size": 1024, "train.validation_samples": 1}
SHALLOW = QUICK | {"model.layers": 1, "batch.size": 512, "batch.max_size": 512}


def ring(nodes):
    return Hypergraph.from_hyperedges([node, (node + 1) % nodes, nodes + node] for node in range(nodes))


def test_a_tiny_family_goes_from_nearly_no_valid_samples_to_mostly_valid(tmp_path):
    """Rings of triples, each sharing one node with the next. No law is on, and none knows of rings."""

    def valid_share(steps):
        settings = QUICK | {"train.steps": steps, "laws": False}
        generator = hygene_jax.fit(
            list(map(ring, range(3, 8))) * 4, tmp_path / str(steps), "custom:smoke", settings, results=False
        )
        return np.mean([are_isomorphic(each, ring(6)) for each in generator.sample(64, nodes=12)])

    assert valid_share(1) < 0.1
    assert valid_share(1200) > 0.7


@pytest.mark.long
def test_a_class_steers_the_structure(tmp_path):
    stars = [Hypergraph.from_hyperedges([0, leaf] for leaf in range(1, nodes)) for nodes in range(8, 14)]
    kinds = {"star": stars, "path": [each for [each] in paths(range(8, 14))]}
    data = [each.with_attributes(class_name=name) for name, alike in kinds.items() for each in alike]
    generator = hygene_jax.fit(data, tmp_path, "custom:smoke", SHALLOW | {"train.steps": 300}, results=False)
    mixed = generator.sample(48, nodes=12)
    assert {each.attributes.class_name for each in mixed} == set(kinds)
    samples = mixed + generator.sample(16, nodes=12, graph_class="star")
    assert (
        np.mean([(each.degrees.max() > 6) == (each.attributes.class_name == "star") for each in samples])
        > 0.9
    )


@pytest.mark.long
def test_a_trained_model_steers_and_redraws_and_so_does_its_export(tmp_path):
    """Also on a hyperedge and a hub that are far larger than the rest."""
    rng = np.random.default_rng(0)
    lists = random_connected(rng, 150, 300, 3).hyperedges()
    real = Hypergraph.from_hyperedges(
        [*lists, range(120), *([0, node] for node in range(60, 150))]
    ).merge_repeats()[0]
    settings = {"train.steps": 16, "redraws": 40, "batch.size": 4096, "batch.max_size": 4096}
    settings |= {"model.layers": 1, "diffusion.incidence_rounds": 4}
    hygene_jax.fit(real, tmp_path / "run", "custom:smoke", settings, results=False).export(
        tmp_path / "export"
    )
    generator = hygene_jax.load(tmp_path / "export")
    [guided], [grown] = (
        generator.sample(like=real, **wishes) for wishes in ({}, {"steering": False, "redraws": 0})
    )
    for counts in (lambda h: h.sizes, lambda h: h.degrees):
        assert ks_2samp(counts(guided), counts(real), method="asymp").statistic < min(
            0.1, ks_2samp(counts(grown), counts(real), method="asymp").statistic
        )
    assert guided.sizes.max() > 100 > grown.sizes.max()


@pytest.mark.long
def test_a_small_set_keeps_the_weights_from_before_it_is_memorised(tmp_path):
    rng = np.random.default_rng(0)
    data = [random_connected(rng, nodes, 4, 4) for nodes in range(9, 17)]
    generator = hygene_jax.fit(data, tmp_path, "custom:smoke", SHALLOW | {"train.steps": 0}, results=False)
    lines = map(json.loads, (tmp_path / "metrics.jsonl").read_text().splitlines())
    held_out = {line["step"]: line["validation/loss"] for line in lines if "validation/loss" in line}
    assert generator.step <= max(held_out) / 2 and held_out[generator.step] < held_out[max(held_out)]
    assert not any(are_isomorphic(*pair) for pair in itertools.product(generator.sample(100), data))


def paths(node_counts):
    return [
        [Hypergraph.from_hyperedges([node, node + 1] for node in range(count - 1))] for count in node_counts
    ]


@pytest.mark.parametrize(("count", "whole"), [(1, 0), (3, 0), (4, 1), (8, 2), (16, 4), (96, 8), (1000, 32)])
def test_every_set_holds_something_out_that_training_is_not_scored_on(count, whole):
    dataset = hold_out(paths(100 + np.arange(count) % 90), np.random.default_rng(0))
    assert len(dataset.held_out) == whole and len(dataset.regions) == (0 if whole else count)
    train, validation = dataset.training_parts(), dataset.validation_parts()
    if whole:
        assert len(train) == count - whole and {id(each.hypergraph) for each in train}.isdisjoint(
            id(each.hypergraph) for each in validation
        )
    else:
        for trained, validated in zip(train, validation, strict=True):
            assert (trained.scored != validated.scored).all() and validated.scored.sum() == len(
                trained.scored
            ) // 8


def test_the_held_out_part_of_unequal_hypergraphs_has_both_kinds():
    dataset = hold_out(paths([2, 3] * 10 + [3000]), np.random.default_rng(0))
    validated = representatives([dataset.hypergraphs[index] for index in dataset.validated], 32)
    assert {each[0].num_nodes for each in validated} == {2, 3, 3000}
    assert 3000 in [part.hypergraph.num_nodes for part in dataset.training_parts()]


def test_a_trial_samples_large_components_at_the_first_lawful_size_from_a_thousand():
    components = [each for [each] in paths([31, 5001])]
    chains_of_triples = Lawbook(Limits(3, 3), (AcyclicLaw(),))
    assert sampled_sizes(components, chains_of_triples, is_trial=True) == [31, 1001]
    assert sampled_sizes(components, chains_of_triples, is_trial=False) == [31, 5001]


def length_of(loss_at, incidences=0, **settings):
    schedule, rates = Schedule(TrainSettings(**{"steps": 0} | settings), incidences), []
    while len(rates) != schedule.end:
        step = len(rates) + 1
        rates.append(schedule.rate(step - 1) / schedule.settings.learning_rate)
        schedule.note_time(step, step / 10)
        if schedule.is_scored(step):
            schedule.note_loss(step, loss_at(step))
            schedule = Schedule(
                schedule.settings, incidences, **json.loads(json.dumps(schedule.state))
            )  # As after a stop.
    return len(rates), rates


def test_training_lasts_as_long_as_the_held_out_loss_falls():
    easy, rates = length_of(lambda step: 1 + 3 / step)
    hard, _ = length_of(lambda step: 1 + 60 / step)
    memorising, _ = length_of(lambda step: 1 + abs(np.log(step / 100)) / 10)
    assert memorising == 768 and 768 < easy < hard / 3
    assert rates[0] < 0.05 and max(rates) == 1 and 0 < rates[-1] < 0.01


def test_a_large_component_is_given_longer_before_a_flat_loss_counts():
    assert [length_of(lambda step: 1, each)[0] for each in (100, 2000, 10**6)] == [1536, 3072, 6144]


def test_a_large_component_is_given_longer_before_a_rising_loss_counts():
    assert [length_of(lambda step: 1 + step / 1000, each)[0] for each in (100, 2000)] == [768, 3072]


def test_steps_or_minutes_fix_the_length():
    assert length_of(lambda step: 1, steps=3000)[0] == 3000
    assert length_of(lambda step: 1 / step, minutes=2)[0] == 1200
