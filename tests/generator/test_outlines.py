"""Starting a sample from a training component's few coarsest clusters."""

import json
import math
from unittest import mock

import numpy as np
import pytest

from hygene_jax.config.settings import CoarseningSettings, Settings
from hygene_jax.datasets import synthetic
from hygene_jax.datasets.census import Census
from hygene_jax.datasets.holdout import Dataset
from hygene_jax.evaluation import validity
from hygene_jax.hierarchy.coarsening import Original, coarsen
from hygene_jax.hierarchy.level import NO_CLASS, Level
from hygene_jax.hypergraph import Hypergraph
from hygene_jax.laws.lawbook import Lawbook
from hygene_jax.redrawing.portraits import NO_SOURCE, chosen_for, portraits_of
from hygene_jax.sampling.guidance import Guidance
from hygene_jax.sampling.outlines import outlined, outlines_of
from hygene_jax.sampling.planning import Planner, Wish
from hygene_jax.sampling.sampler import Sampler
from hygene_jax.training import critic, guidance
from hygene_jax.training.census import take_census
from hygene_jax.training.guidance import learn_guidance
from tests.generator.redrawing_cases import INDIFFERENT, skewed


@pytest.fixture(scope="module")
def outlines():
    rng, settings = np.random.default_rng(0), CoarseningSettings()
    originals = [Original.of(each, settings) for each in synthetic.generate("ego", 8, rng)]
    found = outlines_of([step.fine for step in coarsen(originals, settings, rng)], range(8))
    return Guidance.from_json(json.loads(json.dumps(Guidance(outlines=found).to_json()))).outlines


def start_of(outlines, nodes, edges, graph_class=NO_CLASS):
    roots = Level.roots(*(np.array([each]) for each in (nodes, edges, 1.0, graph_class)))
    return outlined(roots, outlines, np.random.default_rng(0))[0]


def test_an_outline_is_a_few_clusters_and_at_its_own_size_stays_as_it_is(outlines):
    assert len(outlines) == 8
    for each in outlines:
        level = start_of([each], each.nodes, each.edges)
        assert 5 < level.union.num_nodes <= 10 and level.union.hyperedges() == each.hyperedges
        assert (level.node_budgets.tolist(), level.edge_budgets.tolist()) == (
            each.node_budgets,
            each.edge_budgets,
        )


@pytest.mark.parametrize("factor", [0.93, 1.07])
def test_near_its_size_the_budgets_add_up_to_the_plan(outlines, factor):
    for each in outlines:
        nodes, edges = round(factor * each.nodes), round(factor * each.edges)
        level = start_of([each], nodes, edges)
        assert (level.node_budgets.sum(), level.edge_budgets.sum()) == (nodes, edges)
        assert np.abs(level.node_budgets - factor * np.array(each.node_budgets)).max() < 2


@pytest.mark.parametrize(
    ("nodes", "edges", "graph_class"), [(10, 10, NO_CLASS), (1, 1.5, NO_CLASS), (1, 1, 0)]
)
def test_another_size_density_or_class_starts_from_one_node(outlines, nodes, edges, graph_class):
    level = start_of(outlines[:1], nodes * outlines[0].nodes, int(edges * outlines[0].edges), graph_class)
    assert level.node_budgets.tolist() == [nodes * outlines[0].nodes]


@pytest.mark.parametrize(("count", "expected"), [(8, 0), (20, 20)])
def test_only_a_family_has_outlines(count, expected):
    dataset = Dataset(
        [[each] for each in synthetic.generate("tree", count, np.random.default_rng(0))], [], {}
    )
    census, _ = take_census(dataset, Settings())
    assert len(learn_guidance(dataset, census, Settings()).outlines) == expected


def test_a_surface_starts_from_an_outline_of_its_topology_and_gets_the_same_components_portrait(monkeypatch):
    monkeypatch.setattr(critic, "fit", lambda *_: INDIFFERENT)
    monkeypatch.setattr(guidance, "_MOST_INCIDENCES", 14_000)  # So that there are two waves.
    rng, settings = np.random.default_rng(0), Settings().with_births("surface")
    real = [synthetic.torus(rng, 128) for _ in range(20)]
    census, _ = take_census(dataset := Dataset([[each] for each in real], [], {}), settings)
    learned = Guidance.from_json(json.loads(json.dumps(learn_guidance(dataset, census, settings).to_json())))
    assert sorted(each.source for each in learned.outlines) == list(range(20))

    planner = Planner(census, Lawbook.of(census))
    roots = planner.roots(planner.plan([Wish([128])] * 6 + [Wish([1280])], None, rng), np.arange(7), rng)
    level, sources = outlined(roots, learned.outlines, rng)
    assert all(validity.is_torus(level.hypergraph(graph)) for graph in range(7))
    assert (level.node_counts[:6] > 12).all() and len(set(sources[:6])) > 2 and sources[6] == NO_SOURCE
    for source, portrait in zip(
        sources[:6], chosen_for(level, learned.portraits, rng, sources), strict=False
    ):
        assert sorted(portrait.roles[:, 0]) == sorted(real[source].degrees)
    # A sphere of as many nodes has four triangles fewer.
    assert not any(each.suits(128, 252, NO_CLASS) for each in learned.outlines)


def test_a_surface_too_small_for_an_eighth_of_its_nodes_is_outlined_by_its_root():
    rng, settings = np.random.default_rng(0), CoarseningSettings(births="surface")
    originals = [
        Original.of(each, settings) for each in (synthetic.torus(rng, 40), synthetic.delaunay(rng, 40))
    ]
    torus, disc = outlines_of([step.fine for step in coarsen(originals, settings, rng)], range(2), True)
    assert validity.is_torus(Hypergraph.from_hyperedges(torus.hyperedges)) and len(disc.node_budgets) <= 5


def test_the_nearest_component_goes_first_and_the_others_take_turns():
    stars = [Hypergraph.from_hyperedges([0, node] for node in range(1, nodes)) for nodes in range(70, 130, 6)]
    real = [
        each.take_edges(np.arange(each.num_edges + extra) % each.num_edges)
        for extra, each in enumerate(stars)
    ]
    planner = Planner(Census.of([[each] for each in real], {}), Lawbook())
    copies = [each.num_edges / (each.num_nodes - 1) for each in real]
    for seed in range(8):
        plan = planner.plan([Wish([100])] * 9, None, np.random.default_rng(seed))
        assert plan.mean_copies[0] == copies[5] and len(set(plan.mean_copies)) >= 8


@pytest.mark.parametrize(
    ("changes", "is_family", "hurried_from"),
    [
        ({}, False, 0),
        ({}, True, 256),
        ({"redraws": 8}, False, math.inf),
        ({"steering": False}, False, math.inf),
    ],
)
def test_growth_is_hurried_only_where_a_portrait_will_make_up_for_it(
    outlines, changes, is_family, hurried_from
):
    rng, grower = np.random.default_rng(0), mock.Mock()
    real = skewed(rng, 300, 300, 0, 4)
    grower.census, grower.grow.side_effect = Census.of([[real]], {}), InterruptedError
    portraits = tuple(portraits_of(Level.finest([real]), rng))
    guidance = Guidance((), INDIFFERENT, portraits, outlines * is_family)
    with pytest.raises(InterruptedError):
        next(Sampler(grower, None, guidance, Settings(**changes)).samples([Wish([300])], rng))
    assert grower.grow.call_args.args[-1] == hurried_from
