"""The moves of redrawing, what they keep, and the critic that weighs them."""

import collections
import itertools

import numpy as np
import pytest
from scipy import stats

from hygene_jax.config.settings import Settings
from hygene_jax.datasets import synthetic
from hygene_jax.datasets.census import Census, Limits
from hygene_jax.datasets.holdout import Dataset
from hygene_jax.evaluation import structure, validity
from hygene_jax.hypergraph import Hypergraph
from hygene_jax.laws.flat import PlanarLaw
from hygene_jax.laws.lawbook import Lawbook
from hygene_jax.laws.sparse import HubLaw
from hygene_jax.redrawing import chain, flips, members
from hygene_jax.redrawing.critic import inputs_of
from hygene_jax.redrawing.offers import with_members
from hygene_jax.sampling.guidance import Guidance
from hygene_jax.training import critic
from hygene_jax.training.guidance import learn_guidance
from tests.generator.cases import AWKWARD, random_connected
from tests.generator.redrawing_cases import INDIFFERENT, clubs, offers_of, redrawn, skewed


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
        offers = offers_of(members.MOVE, world, seed, chosen)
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


@pytest.mark.parametrize("family", ["delaunay", "planar_graph"])
def test_a_flip_shows_the_same_two_options_before_and_after(family):
    flat = synthetic.GENERATORS[family](np.random.default_rng(0), 30)

    def described(offers):
        table = inputs_of(offers, 0, list(offers.features))[0].round(4)
        return {
            frozenset(ends): sorted(row)
            for ends, row in zip(offers.nodes[0].tolist(), table.tolist(), strict=True)
        }

    for seed in range(10):
        offers = offers_of(flips.MOVE, flat, seed)
        turns = 1 * (np.arange(len(offers.edge)) == 0)
        flipped = offers.take(turns)
        before, after = (
            offers_of(flips.MOVE, each, seed, flipped.edge_codes != flat.edge_codes)
            for each in (flat, flipped)
        )
        # In a graph, a flip that encloses several nodes cannot be undone; the critic learns to avoid it.
        if not offers.features["others_common"][0, 0]:
            assert described(after) == described(before)
        assert validity.is_planar(flipped)


def test_a_side_of_a_triangle_round_one_node_can_be_flipped():
    graph = Hypergraph.from_hyperedges(
        [[0, 1], [1, 2], [0, 2], [3, 0], [3, 1], [3, 2], [4, 0], [4, 1], [5, 1], [5, 2]]
    )
    offers = offers_of(flips.MOVE, graph, 0, np.arange(10) == 0)
    assert [sorted(each) for each in offers.nodes[0].tolist()] == [[0, 1], [3, 4]]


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
    offers, matrix = offers_of(members.MOVE, real, 0), real.incidence_matrix().toarray()
    found = collections.defaultdict(list)
    for option, count in zip(*offers.lifts["pair_degrees"][:2], strict=True):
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
    assert all(map(validity.is_ego, redrawn(egos, 5, book=Lawbook(Limits(), (HubLaw(),)))))
    largest = max(egos, key=lambda each: each.num_edges)  # The others are brought up to its hyperedges.
    assert all(map(validity.is_ego, redrawn(egos * 4, 5, [largest], Lawbook(Limits(), (HubLaw(),)))))
    assert not any(map(validity.is_ego, redrawn(egos, 5)))


@pytest.mark.parametrize(
    ("name", "is_valid", "laws"),
    [
        ("delaunay", validity.is_disc, ()),
        ("torus", validity.is_torus, ()),
        ("planar_graph", validity.is_planar, (PlanarLaw(),)),
    ],
)
def test_flips_keep_surfaces_and_planar_graphs(name, is_valid, laws):
    real = [synthetic.GENERATORS[name](np.random.default_rng(0), nodes) for nodes in (20, 40, 400)]
    for old, new in zip(real, redrawn(real, 3, book=Lawbook(laws=laws), move=flips.MOVE), strict=True):
        assert is_valid(new) and len(new.edge_classes()[0]) == old.num_edges
        assert sorted(new.hyperedges()) != sorted(old.hyperedges())


def test_only_data_with_regions_has_scales():
    def scales(name):
        rng = np.random.default_rng(0)
        return critic.scale_options(synthetic.generate(name, 16, rng), rng)

    assert scales("erdos_renyi") == scales("ego") == [[]] and scales("sbm") == [[12]]


def test_regions_that_sparseness_explains_are_left_out_unless_the_trial_needs_them(monkeypatch):
    """An indifferent critic leaves random graphs as they are, but not rings, which it folds up."""
    rng = np.random.default_rng(0)
    rings = [Hypergraph.from_hyperedges([node, (node + 1) % 60, 60 + node] for node in range(60))] * 8
    sparse = redrawn([random_connected(rng, 60, 12, 2).merge_repeats()[0] for _ in range(16)], 200)
    monkeypatch.setattr(critic, "fit", lambda _, move, scales, *rest: INDIFFERENT._replace(scales=scales))
    for real, needs_scales in ((sparse, False), (rings, True)):
        assert critic.scale_options(real, rng)[-1]
        dataset = Dataset([[each] for each in real], [], {})
        learned = learn_guidance(dataset, Census.of(dataset.hypergraphs, {}), Settings()).critic
        assert bool(learned.scales) == needs_scales


@pytest.mark.parametrize("clubs_in_all", [3, 30])
def test_without_a_portrait_the_regions_stay_as_they_grew(clubs_in_all):
    start = clubs(np.random.default_rng(0), clubs_in_all, 0.02)

    def crossing(hypergraph):
        return sum(len({node // 40 for node in each}) > 1 for each in hypergraph.hyperedges())

    held, free = (redrawn([start], 96, critic=INDIFFERENT._replace(scales=each))[0] for each in ([12], []))
    assert crossing(held) < 1.3 * crossing(start) and crossing(free) > 2 * crossing(start)
    assert len(set(map(tuple, held.hyperedges())) - set(map(tuple, start.hyperedges()))) > start.num_edges / 2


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

    learned = critic.fit([complex_of(24) for _ in range(12)], members.MOVE, [], 300, rng)
    learned = Guidance.from_json(Guidance((), learned).to_json()).critic
    broken = redrawn([complex_of(24) for _ in range(4)], 20)
    assert np.mean(list(map(structure.nesting, broken))) < 0.55
    assert np.mean(list(map(structure.nesting, redrawn(broken, 48, critic=learned)))) > 0.85


def with_overlaps(hypergraph):
    """About the same degrees and sizes, with nodes of like number in the same hyperedges."""
    rng = np.random.default_rng(0)
    members = hypergraph.members[np.argsort(hypergraph.members + 8 * rng.random(hypergraph.num_incidences))]
    lists = with_members(hypergraph, members).hyperedges()
    return max(
        Hypergraph.from_hyperedges(lists).merge_repeats()[0].components(), key=lambda each: each.num_nodes
    )


@pytest.mark.parametrize("kind", ["as the critic would draw", "hubs", "overlaps"])
def test_a_critic_that_wears_real_components_down_is_not_used(kind, monkeypatch):
    monkeypatch.setattr(critic, "fit", lambda *_: INDIFFERENT)
    rng, is_steady = np.random.default_rng(0), kind == "as the critic would draw"
    real = redrawn(
        [skewed(rng, 40, 40, 1.2 * (kind == "hubs"), 4) for _ in range(12)], 200 * (kind != "hubs")
    )
    real = list(map(with_overlaps, real)) if kind == "overlaps" else real
    dataset = Dataset([[each] for each in real], [], {})
    learned = learn_guidance(dataset, Census.of(dataset.hypergraphs, {}), Settings())
    learned = Guidance.from_json(learned.to_json()).critic
    assert learned.is_steady == is_steady
    assert (redrawn(real[:1], 4, critic=learned)[0].hyperedges() != real[0].hyperedges()) == is_steady
