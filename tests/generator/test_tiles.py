"""Deciding a large level in tiles and seams."""

import dataclasses

import networkx
import numpy as np
import pytest

import hygene_jax
from hygene_jax.batching import tiles
from hygene_jax.batching.batch import sizes, to_batch
from hygene_jax.batching.packing import Shape
from hygene_jax.config.settings import Settings
from hygene_jax.evaluation.validity import is_connected
from hygene_jax.hierarchy.expansion import Decision, Splits, expand
from hygene_jax.hierarchy.level import Level
from hygene_jax.hypergraph import Hypergraph
from hygene_jax.sampling.growth import Grower
from tests.generator.cases import random_connected

SHAPE = Shape(300, 500, 75, 0, links=600, spans=900, triangles=900)


def strip(nodes):
    return Hypergraph.from_hyperedges(range(node, node + 3) for node in range(nodes - 2))


def level_of(hypergraphs, births="off"):
    """With every seventh node split, and every fifth hyperedge."""
    settings, level = Settings().with_births(births), Level.finest(hypergraphs)
    nodes, edges = (
        1 + (np.arange(len(each)) % n == 0) for each, n in ((level.node_graph, 7), (level.edge_graph, 5))
    )
    level = dataclasses.replace(level, node_budgets=nodes, edge_budgets=edges)
    expansion = expand(level, Splits(nodes, 0 * nodes + 1, edges), settings.coarsening, None)
    return to_batch(expansion, Decision.blank(expansion), settings)


def sweeps_of(batch):
    return tiles.in_tiles(batch, tiles.Sweep.whole(batch, batch.rows.real), SHAPE)


@pytest.mark.parametrize("births", ["off", "triangles"])
@pytest.mark.parametrize("nodes", [500, 5000])
def test_tiles_fit_and_what_lies_near_a_cut_is_decided_again(nodes, births):
    batch = level_of([strip(nodes), strip(20)], births)
    first, second = sweeps_of(batch)
    apart, held = tiles.cut_apart(batch, first.pieces)
    assert held["rows"].all() and (sizes(apart) <= SHAPE.room).all()
    assert (apart.graphs.nodes[apart.rows.graph] == batch.graphs.nodes[batch.rows.graph]).all()

    family, ends = batch.rows.first_sibling, batch.incidences
    graph = networkx.Graph(zip(family[ends.node].tolist(), family[ends.edge].tolist(), strict=True))
    hops = networkx.multi_source_dijkstra_path_length(graph, set(family[~apart.rows.uncut].tolist()))
    hops = np.array([hops.get(each, 99) for each in family])
    assert (second.settled == np.clip(hops - 1, 0, 8)).all()
    assert second.is_taken[second.settled < 5].all() and second.is_taken.mean() < 0.5
    seams, held = tiles.cut_apart(batch, second.pieces)
    assert held["rows"][second.is_taken].all() and seams.rows.uncut[second.is_taken[held["rows"]]].all()


@pytest.mark.parametrize("seed", range(3))
def test_a_seam_that_is_too_large_is_cut_again(seed):
    tree = networkx.random_labeled_tree(5000, seed=seed)
    place = {node: place for place, node in enumerate(networkx.dfs_preorder_nodes(tree, 0))}
    members = np.array([place[node] for edge in tree.edges for node in edge])
    batch = level_of([Hypergraph.from_incidences(members, np.arange(len(members)) // 2, 5000, 4999)])
    sweeps = sweeps_of(batch)
    assert len(sweeps) > 2
    is_whole = np.zeros(len(batch.rows.real), bool)
    for sweep in sweeps:
        apart, held = tiles.cut_apart(batch, sweep.pieces)
        assert (sizes(apart) <= SHAPE.room).all()
        is_whole[sweep.is_taken] = apart.rows.uncut[sweep.is_taken[held["rows"]]]
    assert is_whole.all()


def test_a_small_world_has_no_tiles():
    batch = level_of([random_connected(np.random.default_rng(0), 2000, 4000, 4).merge_repeats()[0]])
    [only] = sweeps_of(batch)
    assert (only.pieces == 0).all()


def test_seams_keep_what_is_settled_and_the_constraints(trained, monkeypatch):
    filled, kept = Grower._filled, []

    def watched(grower, weights, whole, sweep, rng):
        before, after, settled = whole.decision, filled(grower, weights, whole, sweep, rng), sweep.settled
        if settled.any():
            sides = settled[whole.incidences.node] > 1
            splits = settled > np.where(whole.rows.is_edge, 4, 3)
            kept.append(
                (before.kept == after.kept)[sides].all() and (before.children == after.children)[splits].all()
            )
        return after

    monkeypatch.setattr(Grower, "_filled", watched)
    [sample] = hygene_jax.load(trained).sample(1, nodes=400, laws=False)
    assert kept and all(kept)
    assert sample.num_nodes == 400 and is_connected(sample)
