"""Portraits and the course: what they hold, and that samples come nearer to them."""

import dataclasses
import itertools
import json

import networkx
import numpy as np
import pytest
from scipy import stats

from hygene_jax.config.settings import Settings, TrainSettings
from hygene_jax.datasets.census import Census
from hygene_jax.datasets.holdout import Dataset
from hygene_jax.evaluation import communities, structure, validity
from hygene_jax.evaluation.profile import Profile
from hygene_jax.hierarchy import course
from hygene_jax.hierarchy.course import Course
from hygene_jax.hierarchy.histograms import MARKS
from hygene_jax.hierarchy.level import NO_CLASS, Level
from hygene_jax.hierarchy.links import pair_degrees
from hygene_jax.hypergraph import Hypergraph
from hygene_jax.laws.lawbook import Lawbook
from hygene_jax.redrawing import chain, flips, members, regions
from hygene_jax.redrawing.chain import Draft, Redrawer
from hygene_jax.redrawing.counts import Tally
from hygene_jax.redrawing.feedback import HistogramFeedback
from hygene_jax.redrawing.portraits import chosen_for, portraits_of
from hygene_jax.sampling.guidance import Guidance
from hygene_jax.training import critic
from hygene_jax.training.guidance import learn_guidance
from tests.generator.cases import AWKWARD, as_multiset, settings_of
from tests.generator.redrawing_cases import INDIFFERENT, clubs, offers_of, redrawn, skewed
from tests.generator.test_laws import census_of, family, flawed_meshes, rims_and_seams


def test_counts_and_traces_agree_with_dense_algebra_and_networkx():
    rng = np.random.default_rng(0)
    parts = [skewed(rng, nodes, 2 * nodes, 0.5, 5) for nodes in (30, 50)]
    level = Level.finest(parts)
    tally, traces = Tally(level, rng), regions.survey(level, [1, 3], rng, by_size=True).traces
    for graph, part in enumerate(parts):
        matrix = part.incidence_matrix().toarray()
        shared, meeting = matrix @ matrix.T, np.triu(matrix.T @ matrix, 1)
        links = shared - np.diag(part.degrees)
        clustering = list(networkx.clustering(networkx.from_numpy_array(links)).values())
        roles = np.array(tally.roles)[:, level.node_graph == graph]
        np.testing.assert_allclose(
            roles, [part.degrees, links.sum(axis=1), (links > 0).sum(axis=1), clustering]
        )
        for name, values in {"pair_degrees": links[links > 0], "intersections": meeting[meeting > 0]}.items():
            shares = tally.histograms(name).shares[graph]
            np.testing.assert_allclose(shares, (values >= MARKS[: len(shares), None]).mean(axis=1))
        walk, shares = shared / shared.sum(axis=1, keepdims=True), shared.sum(axis=1) / shared.sum()
        left = [np.diag(np.linalg.matrix_power(walk, 2 * rounds)) / shares - 1 for rounds in (1, 3)]
        np.testing.assert_allclose(traces[graph], stats.pmean(left, 0.1, axis=1, weights=shares), rtol=1e-3)


def test_a_sample_gets_a_portrait_of_its_class_size_and_density():
    rng = np.random.default_rng(0)
    shapes, classes = [(40, 40), (40, 160), (160, 160), (40, 40)], np.array([0, 0, 0, 1])
    real, drafts = (
        dataclasses.replace(Level.finest([skewed(rng, *each, 0, 4) for each in shapes]), classes=classes)
        for _ in range(2)
    )
    portraits = portraits_of(real, rng)
    assert list(map(id, chosen_for(drafts, portraits, rng))) == list(map(id, portraits))


@pytest.mark.parametrize("scale", [1, 10])
def test_redrawing_brings_the_histograms_and_the_count_to_those_of_one_hypergraph(scale):
    rng = np.random.default_rng(0)
    real, start = (
        skewed(rng, 150 * scale, edges * scale, power, size)
        for edges, power, size in [(300, 0.6, 7), (260, 0, 4)]
    )
    [end] = redrawn([start], 24, [real])
    assert abs(end.num_edges - real.num_edges) <= 2 < abs(start.num_edges - real.num_edges)
    for counts in (
        lambda h: h.sizes,
        lambda h: h.degrees,
        lambda h: pair_degrees(h).data,
        lambda h: structure.clique_statistics(h).neighbours,
    ):
        before, after = (
            stats.ks_2samp(counts(each), counts(real), method="asymp").statistic for each in (start, end)
        )
        assert after < max(0.02, before / 3)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", AWKWARD)
def test_an_awkward_hypergraph_survives_any_portrait(name, monkeypatch):
    monkeypatch.setattr(chain, "fewest_incidences", lambda _: 0)
    own, other = (
        Hypergraph.from_hyperedges(AWKWARD[name]).merge_repeats()[0],
        skewed(np.random.default_rng(0), 30, 30, 0, 4),
    )
    for start, real in ((own, own), (own, other), (other, own)):
        [end] = redrawn([start], 3, [real])
        assert validity.is_connected(end) and end.num_nodes == start.num_nodes


def test_a_hyperedge_of_a_thousand_nodes_comes_back():
    rng = np.random.default_rng(0)
    real, start = (
        Hypergraph.from_hyperedges(
            [*skewed(rng, 2000, 500, 0, 4).hyperedges(), rng.choice(2000, size, False).tolist()]
        )
        for size in (1000, 50)
    )
    assert redrawn([start], 48, [real])[0].sizes.max() == pytest.approx(1000, rel=0.05)


def test_intersections_that_are_out_of_reach_make_no_hubs():
    rng = np.random.default_rng(0)
    cores = np.arange(200).reshape(20, 10)
    nested = [[*core[:5], *rng.choice(core[5:], 2, False)] for core in [*cores] * 15]
    real = Hypergraph.from_hyperedges([*itertools.pairwise(range(0, 200, 10)), *nested]).merge_repeats()[0]
    [end] = redrawn([Profile(real).rewired(rng).hypergraph], 24, [real])
    assert end.degrees.max() < 3 * real.degrees.max()


def test_degrees_that_are_all_out_of_reach_leave_the_servo_its_range():
    """Every degree should be two higher. A servo that wished for that alone would favour no flip."""
    rng, torus = np.random.default_rng(0), family("torus", 1)[0]
    level, [portrait] = Level.finest([torus]), portraits_of(Level.finest([torus]), rng, is_flat=True)
    more = portrait._replace(histograms={"degrees": np.append([1, 1], portrait.histograms["degrees"])})
    offers = offers_of(flips.MOVE, torus, 0)
    feedback = HistogramFeedback([more], "degrees")
    for _ in range(100):
        gains = feedback.log_odds(Tally(level, rng), offers)
    assert np.ptp(gains, axis=1).mean() > 1


def test_a_remote_pocket_is_not_dissolved():
    rng = np.random.default_rng(0)
    pocket = [list(each) for each in itertools.combinations(range(299, 306), 5)][::3]
    real = Hypergraph.from_hyperedges([*(rng.choice(300, 20, False).tolist() for _ in range(150)), *pocket])

    def in_pockets(each):
        return ((Tally(Level.finest([each]), rng).roles.neighbours < 15) & (each.degrees > 2)).sum()

    assert in_pockets(real) == 6 and np.mean(list(map(in_pockets, redrawn([real] * 2, 12, [real])))) >= 4


def test_a_portrait_keeps_the_communities_that_chance_would_dissolve():
    rng = np.random.default_rng(0)
    real, start = (clubs(rng, 4, 0.1) for _ in range(2))
    held, free, wanted = (
        Profile(each).modularity for each in (*redrawn([start], 24, [real]), *redrawn([start], 48), real)
    )
    assert abs(held - wanted) < 0.05 and free < wanted - 0.15


def test_only_a_sample_outside_the_band_is_steered_and_towards_it():
    rng = np.random.default_rng(0)
    family = [skewed(rng, 60, 100, 0, 5) for _ in range(8)]
    courses = Guidance.from_json(Guidance((Course.of([Level.finest(family)]),)).to_json()).courses
    np.testing.assert_allclose(course.pulls(courses, Level.finest(family)), 0, atol=1e-3)
    for largest, sign in ((3, 1), (9, -1)):
        pulls = sign * course.pulls(courses, Level.finest([skewed(rng, 60, 100, 0, largest)]))
        assert pulls.min() >= 0 and pulls[:60].mean() > 0.3 and pulls[60:].mean() > 0.3
    coarse = dataclasses.replace(Level.finest([skewed(rng, 60, 100, 0, 9)]), final_nodes=np.array([6000]))
    assert not course.pulls(courses, coarse).any()  # No training level was that coarse.


@pytest.mark.parametrize(("edges", "count", "portraits"), [(40, 1, 0), (110, 1, 1), (110, 4, 0), (220, 4, 4)])
def test_a_small_hypergraph_is_portrayed_only_if_it_has_no_family(edges, count, portraits, monkeypatch):
    monkeypatch.setattr(critic, "fit", lambda *_: INDIFFERENT)
    rng = np.random.default_rng(0)
    dataset = Dataset([[skewed(rng, 30, edges, 0, 4)] for _ in range(count)], [], {})
    learned = learn_guidance(dataset, Census.of(dataset.hypergraphs, {}), Settings(redraws=1))
    assert len(learned.portraits) == portraits
    if count == 1:  # Too little to learn from, so the critic never acts alone.
        assert not (learned.critic and learned.critic.is_steady)


def test_a_label_gives_the_communities_their_sizes_and_their_mixing():
    rng, sizes = np.random.default_rng(0), np.array([60, 40, 20])

    def school(labels):
        pools = [np.flatnonzero((labels == label) | (rng.random() < 0.05)) for label in np.tile(labels, 4)]
        triples = np.concatenate([rng.choice(pool, 3, False) for pool in pools])
        whole = Hypergraph.from_incidences(triples, np.arange(len(triples)) // 3, len(labels), len(pools))
        return whole.merge_repeats()[0].with_attributes(nodes={"label": [f"class {each}" for each in labels]})

    def guidance_of(hypergraph):
        dataset = Dataset([[hypergraph]], [], {}, as_read=[hypergraph])
        settings = Settings(train=TrainSettings(steps=200))
        return Guidance.from_json(learn_guidance(dataset, Census.of([[hypergraph]], {}), settings).to_json())

    real, start = school(np.repeat([0, 1, 2], sizes)), school(np.arange(120) % 3)
    guidance = guidance_of(real)
    assert "class" not in json.dumps(guidance.portraits[0].groups.to_json())
    redrawer = Redrawer(members.MOVE, guidance.critic, guidance.portraits, Lawbook())
    drafts = [Draft(start, np.ones(start.num_edges, int))] * 2
    for end in redrawer.redrawn(drafts, np.full(2, real.num_edges), np.full(2, NO_CLASS), 48, rng):
        found = np.sort(np.bincount(communities.louvain(end.hypergraph)))[::-1]
        assert len(found) == 3 and np.abs(found - sizes).sum() <= 8
    shuffled = real.with_attributes(
        nodes={"label": rng.permutation(real.attributes.nodes["label"].tolist()).tolist()}
    )
    assert guidance_of(shuffled).portraits[0].groups is None


def test_a_mesh_with_flaws_is_redrawn_by_flips_that_keep_them_and_towards_no_tones():
    real, settings = flawed_meshes(16, 6), settings_of("custom", {"train.steps": 20})
    census = census_of(real)
    guidance = learn_guidance(
        Dataset([[each] for each in real], [], {}), census, settings.with_births(census.births)
    )
    assert len(guidance.outlines) == 16 and {len(each.tones) for each in guidance.portraits} == {0}
    redrawer = Redrawer(chain.move_for(census), guidance.critic, guidance.portraits, Lawbook.of(census))
    [(after, *_)] = redrawer.redrawn(
        [Draft(real[0], np.ones(real[0].num_edges, int))],
        np.array([real[0].num_edges]),
        np.array([NO_CLASS]),
        8,
        np.random.default_rng(0),
    )
    assert as_multiset(after) != as_multiset(real[0])
    assert (rims_and_seams(after.hyperedges()) == rims_and_seams(real[0].hyperedges())).all()
