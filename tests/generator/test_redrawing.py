"""Steering towards the training set's histograms, and redrawing a grown sample."""

import collections
import dataclasses
import itertools

import numpy as np
import pytest
from scipy import stats

from hygene_jax.datasets import synthetic
from hygene_jax.datasets.census import Limits
from hygene_jax.evaluation import structure, validity
from hygene_jax.hierarchy import course
from hygene_jax.hierarchy.course import Course
from hygene_jax.hierarchy.level import Level
from hygene_jax.hierarchy.links import pair_degrees
from hygene_jax.hypergraph import Hypergraph
from hygene_jax.laws.flat import PlanarLaw
from hygene_jax.laws.lawbook import Lawbook
from hygene_jax.laws.sparse import HubLaw
from hygene_jax.redrawing import chain, flips, members, regions
from hygene_jax.redrawing.chain import Draft, Redrawer
from hygene_jax.redrawing.critic import Critic, inputs_of
from hygene_jax.redrawing.offers import Scene, with_members
from hygene_jax.sampling.guidance import Guidance
from hygene_jax.training import critic
from tests.generator.cases import AWKWARD, random_connected

INDIFFERENT = Critic(["noise"], [np.zeros(1, np.float32)], [])


def scene_of(*hypergraphs):
    level = Level.finest(hypergraphs)
    return Scene(level, np.ones(level.union.num_edges, int), {})


def offers_of(move, hypergraph, seed, chosen=None):
    chosen = np.ones(hypergraph.num_edges, bool) if chosen is None else chosen
    return move(scene_of(hypergraph), chosen, np.random.default_rng(seed))


def redrawn(hypergraphs, passes, real=None, book=None, critic=INDIFFERENT, move=members.offers, pinned=0):
    courses = [Course.of([Level.finest(real)])] if real else []
    drafts = [Draft(each, np.ones(each.num_edges, int), pinned) for each in hypergraphs]
    planned = np.array([(real[0] if real else each).num_edges for each in hypergraphs])
    redrawer = Redrawer(move, critic, courses, book or Lawbook())
    return [each.hypergraph for each in redrawer.redrawn(drafts, planned, passes, np.random.default_rng(0))]


def test_no_feature_tells_which_option_is_the_present_one():
    """A node's features for a place are the same whether it, or another, holds the place."""
    real, seen, compared = random_connected(np.random.default_rng(0), 12, 14, 4).merge_repeats()[0], {}, set()
    edge = int(np.flatnonzero(real.sizes == 2)[-1])
    partner, chosen = real.hyperedges()[edge][0], np.arange(real.num_edges) == edge
    for present, seed in itertools.product(set(range(12)) - {partner}, range(12)):
        lists = real.hyperedges()
        lists[edge] = [partner, present]
        if (world := Hypergraph.from_hyperedges(lists)).num_nodes < 12:
            continue
        offers = offers_of(members.offers, world, seed, chosen)
        if len(offers.edge) and offers.nodes[0, 0, 0] == present:
            for node, row, prior in zip(
                offers.nodes[0, :, 0],
                inputs_of(offers, 0, list(offers.features))[0],
                offers.log_prior[0],
                strict=True,
            ):
                if np.isfinite(prior):
                    first, values = seen.setdefault(node, (present, np.append(row, prior)))
                    np.testing.assert_allclose(np.append(row, prior), values, atol=1e-6)
                    compared |= {node} if first != present else set()
    assert len(compared) > 6


def test_a_flip_shows_the_same_two_options_before_and_after():
    disc, rng, compared = synthetic.delaunay(np.random.default_rng(0), 30), np.random.default_rng(0), 0

    def described(offers, piece):
        table = inputs_of(offers, 0, list(offers.features))[piece]
        return {
            frozenset(ends): sorted(row)
            for ends, row in zip(offers.nodes[piece].tolist(), table.tolist(), strict=True)
        }

    for seed in range(10):
        before = offers_of(flips.offers, disc, seed)
        piece = rng.integers(len(before.edge))
        flipped = with_members(disc, before.take(1 * (np.arange(len(before.edge)) == piece)))
        after = offers_of(flips.offers, flipped, seed, flipped.edge_codes != disc.edge_codes)
        assert validity.is_disc(flipped) and described(after, 0) == described(before, piece)
        compared += 1
    assert compared == 10


def test_an_indifferent_critic_makes_every_connected_graph_equally_likely(monkeypatch):
    """The 15 graphs with four nodes and four edges, from the same one."""
    monkeypatch.setattr(chain, "_SHARES", (0.2, 0.05))
    ring = Hypergraph.from_hyperedges([[0, 1], [1, 2], [2, 3], [0, 3]])
    tally = collections.Counter(
        frozenset(map(tuple, each.hyperedges())) for each in redrawn([ring] * 600, 150)
    )
    assert len(tally) == 15 and stats.chisquare(list(tally.values())).pvalue > 0.001


def test_pair_degrees_are_lifted_as_a_dense_count_says():
    real = random_connected(np.random.default_rng(1), 14, 30, 6).merge_repeats()[0]
    offers, matrix = offers_of(members.offers, real, 0), real.incidence_matrix().toarray()
    found = collections.defaultdict(list)
    for option, count in zip(*offers.pair_degrees, strict=True):
        found[option].append(count)
    for piece, option in np.argwhere(np.isfinite(offers.log_prior)):
        edge, nodes = offers.edge[piece], offers.nodes[piece, :, 0]
        others = np.delete(matrix, edge, axis=1)
        shared = others[list(set(real.hyperedges()[edge]) - {nodes[0]})] @ others[nodes[option]]
        assert sorted(found[piece * len(nodes) + option]) == sorted(shared[shared > 0] + 1)


@pytest.mark.parametrize("scale", [1, 10])
def test_redrawing_keeps_connection_distinctness_the_hub_and_what_is_pinned(scale):
    rng = np.random.default_rng(0)
    sparse = [random_connected(rng, 30 * scale, 8 * scale).merge_repeats()[0] for _ in range(4)]
    awkward = [Hypergraph.from_hyperedges(each).merge_repeats()[0] for each in AWKWARD.values()]
    for old, new in zip(sparse + awkward, redrawn(sparse + awkward, 10, pinned=5), strict=True):
        assert validity.is_connected(new) and len(new.edge_classes()[0]) == old.num_edges
        assert new.hyperedges()[:5] == old.hyperedges()[:5] and (new.sizes == old.sizes).all()
        assert (new.hyperedges() != old.hyperedges()) or old in awkward
    egos = synthetic.generate("ego", 3, rng)
    assert all(map(validity.is_ego, redrawn(egos, 5, book=Lawbook(Limits(), (HubLaw([]),)))))
    largest = max(egos, key=lambda each: each.num_edges)  # The others are brought up to its hyperedges.
    assert all(map(validity.is_ego, redrawn(egos * 4, 5, [largest], Lawbook(Limits(), (HubLaw([]),)))))
    assert not any(map(validity.is_ego, redrawn(egos, 5)))


@pytest.mark.parametrize(
    ("name", "is_valid", "laws"),
    [
        ("delaunay", validity.is_disc, ()),
        ("torus", validity.is_torus, ()),
        ("planar_graph", validity.is_planar, (PlanarLaw([]),)),
    ],
)
def test_flips_keep_surfaces_and_planar_graphs(name, is_valid, laws):
    real = [synthetic.GENERATORS[name](np.random.default_rng(0), nodes) for nodes in (20, 40, 400)]
    for old, new in zip(real, redrawn(real, 12, book=Lawbook(laws=laws), move=flips.offers), strict=True):
        assert is_valid(new) and len(new.edge_classes()[0]) == old.num_edges
        assert sorted(new.hyperedges()) != sorted(old.hyperedges())


def skewed(rng, nodes, edges, power, largest):
    weights = 1 / np.arange(1, nodes + 1) ** power
    extra = [
        rng.choice(nodes, rng.integers(2, largest + 1), False, weights / weights.sum()).tolist()
        for _ in range(edges)
    ]
    return Hypergraph.from_hyperedges(
        [[node, node + 1] for node in range(nodes - 1)] + extra
    ).merge_repeats()[0]


def test_redrawing_brings_the_histograms_and_the_count_to_those_of_one_hypergraph():
    rng = np.random.default_rng(0)
    real, start = skewed(rng, 300, 600, 0.6, 7), skewed(rng, 300, 520, 0, 4)
    [end] = redrawn([start], 60, [real])
    assert abs(end.num_edges - real.num_edges) <= 2 < abs(start.num_edges - real.num_edges)
    for counts in (lambda h: h.sizes, lambda h: h.degrees, lambda h: pair_degrees(h).data):
        before, after = (stats.ks_2samp(counts(each), counts(real)).statistic for each in (start, end))
        assert after < min(0.06, before / 2)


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


def test_only_data_with_regions_has_scales():
    def scales(name):
        rng = np.random.default_rng(0)
        return regions.scales_in(Level.finest(synthetic.generate(name, 16, rng)), rng)

    assert scales("erdos_renyi") == scales("ego") == [] and scales("sbm") == [12]


def test_the_critic_learns_a_local_law_and_restores_it():
    """Every triple's pairs are hyperedges too, which no histogram of degrees and sizes says."""
    rng = np.random.default_rng(0)

    def complex_of(nodes):
        triples = [rng.choice(nodes, 3, replace=False).tolist() for _ in range(2 * nodes)]
        pairs = [pair for each in triples for pair in itertools.combinations(each, 2)]
        return max(
            Hypergraph.from_hyperedges(triples + pairs).merge_repeats()[0].components(),
            key=lambda h: h.num_nodes,
        )

    learned = critic.fit([complex_of(24) for _ in range(12)], members.offers, 300, rng)
    learned = Guidance.from_json(Guidance((), learned).to_json()).critic
    broken = redrawn([complex_of(24) for _ in range(4)], 20)
    assert np.mean(list(map(structure.nesting, broken))) < 0.55
    assert np.mean(list(map(structure.nesting, redrawn(broken, 48, critic=learned)))) > 0.85
    assert critic.fit([complex_of(24)], members.offers, 300, rng) is None
