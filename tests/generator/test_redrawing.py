"""Steering towards the training set's histograms, and redrawing a grown sample."""

import collections
import dataclasses
import itertools
import json

import networkx
import numpy as np
import pytest
from scipy import stats

from hygene_jax.config.settings import Settings, TrainSettings
from hygene_jax.datasets import synthetic
from hygene_jax.datasets.census import Census, Limits
from hygene_jax.datasets.holdout import Dataset
from hygene_jax.evaluation import communities, structure, validity
from hygene_jax.evaluation.profile import Profile
from hygene_jax.hierarchy import course
from hygene_jax.hierarchy.course import Course
from hygene_jax.hierarchy.histograms import MARKS
from hygene_jax.hierarchy.level import NO_CLASS, Level
from hygene_jax.hierarchy.links import pair_degrees
from hygene_jax.hypergraph import Hypergraph
from hygene_jax.laws.flat import PlanarLaw
from hygene_jax.laws.lawbook import Lawbook
from hygene_jax.laws.sparse import HubLaw
from hygene_jax.redrawing import chain, flips, members, regions
from hygene_jax.redrawing.chain import Draft, Redrawer
from hygene_jax.redrawing.counts import Tally
from hygene_jax.redrawing.critic import Critic, inputs_of
from hygene_jax.redrawing.offers import Scene, with_members
from hygene_jax.redrawing.portraits import chosen_for, portraits_of
from hygene_jax.sampling.guidance import Guidance
from hygene_jax.training import critic
from hygene_jax.training.guidance import learn_guidance
from tests.generator.cases import AWKWARD, as_multiset, random_connected, settings_of
from tests.generator.test_laws import census_of, flawed_meshes, rims_and_seams

INDIFFERENT = Critic(["noise"], [np.zeros(1, np.float32)], [])


def scene_of(*hypergraphs):
    level = Level.finest(hypergraphs)
    return Scene(level, np.ones(level.union.num_edges, int), {})


def offers_of(move, hypergraph, seed, chosen=None):
    chosen = np.ones(hypergraph.num_edges, bool) if chosen is None else chosen
    return move.offers(scene_of(hypergraph), chosen, np.random.default_rng(seed))


def redrawn(hypergraphs, passes, real=None, book=None, critic=INDIFFERENT, move=members.MOVE, pinned=0):
    rng = np.random.default_rng(0)
    taken = Guidance(portraits=tuple(portraits_of(Level.finest(real), rng, move.is_flat)) if real else ())
    drafts = [Draft(each, np.ones(each.num_edges, int), pinned) for each in hypergraphs]
    planned = np.array([(real[0] if real else each).num_edges for each in hypergraphs])
    redrawer = Redrawer(move, critic, Guidance.from_json(taken.to_json()).portraits, book or Lawbook())
    return [
        each.hypergraph for each in redrawer.redrawn(drafts, planned, 0 * planned + NO_CLASS, passes, rng)
    ]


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
        flipped = with_members(flat, offers.take(turns))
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
    for old, new in zip(real, redrawn(real, 3, book=Lawbook(laws=laws), move=flips.MOVE), strict=True):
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


def clubs(rng, count, open_share):
    """Rings of 40 nodes with triples in them, some of which are open to all."""
    nodes, rings = np.arange(40 * count), np.arange(40 * count).reshape(count, 40)
    triples = [
        rng.choice(nodes if rng.random() < open_share else ring, 3, False).tolist() for ring in [*rings] * 70
    ]
    return Hypergraph.from_hyperedges([*itertools.pairwise(nodes.tolist()), *triples]).merge_repeats()[0]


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


def test_only_data_with_regions_has_scales():
    def scales(name):
        rng = np.random.default_rng(0)
        return critic.fit(synthetic.generate(name, 16, rng), members.MOVE, 10, rng).scales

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

    learned = critic.fit([complex_of(24) for _ in range(12)], members.MOVE, 300, rng)
    learned = Guidance.from_json(Guidance((), learned).to_json()).critic
    broken = redrawn([complex_of(24) for _ in range(4)], 20)
    assert np.mean(list(map(structure.nesting, broken))) < 0.55
    assert np.mean(list(map(structure.nesting, redrawn(broken, 48, critic=learned)))) > 0.85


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


@pytest.mark.parametrize("is_steady", [True, False])
def test_a_critic_that_wears_hubs_down_is_not_used(is_steady, monkeypatch):
    monkeypatch.setattr(critic, "fit", lambda *_: INDIFFERENT)
    rng = np.random.default_rng(0)
    real = redrawn([skewed(rng, 40, 40, 1.2, 4) for _ in range(12)], 200 * is_steady)  # No hubs are left.
    dataset = Dataset([[each] for each in real], [], {})
    learned = learn_guidance(dataset, Census.of(dataset.hypergraphs, {}), Settings())
    learned = Guidance.from_json(learned.to_json()).critic
    assert learned.is_steady == is_steady
    assert (redrawn(real[:1], 4, critic=learned)[0].hyperedges() != real[0].hyperedges()) == is_steady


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
