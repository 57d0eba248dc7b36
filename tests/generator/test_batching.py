import itertools

import numpy as np
import pytest

from hygene_jax.batching.batch import select_graphs, sizes
from hygene_jax.batching.chunks import BatchMaker
from hygene_jax.batching.packing import Shape, batch_at, first_fit, pack
from hygene_jax.batching.patches import cut_patches
from hygene_jax.batching.stream import stream_batches
from hygene_jax.datasets import synthetic
from hygene_jax.datasets.census import Census
from hygene_jax.datasets.preparation import fingerprint, load_dataset, training_plan
from hygene_jax.hypergraph import Hypergraph
from hygene_jax.laws.lawbook import Lawbook
from hygene_jax.sampling.planning import Planner, Wish
from hygene_jax.training.step import batches_to_fill
from tests.generator.cases import (
    SMOKE,
    assorted,
    in_one_batch,
    parts_of,
    random_connected,
    settings_of,
    table_of,
)

SHAPE = Shape(512, 768, 32, 6)


def check_indices(batch):
    rows, incidences = batch.rows, batch.incidences
    real = np.flatnonzero(incidences.real)
    node, edge, twin, cell = (field[real] for field in incidences[1:5])
    assert rows.real[node].all() and not rows.is_edge[node].any() and rows.is_edge[edge].all()
    assert (rows.graph[node] == rows.graph[edge]).all()
    assert (incidences.twin[twin] == real).all() and (incidences.edge[twin] == edge).all()
    assert (rows.first_sibling[incidences.node[twin]] == rows.first_sibling[node]).all()
    assert (incidences.node[cell] == node).all() and (incidences.edge[cell] == rows.first_sibling[edge]).all()


def test_packing_keeps_every_entry_and_its_links():
    table = table_of(assorted(0))
    bins = first_fit(sizes(table), SHAPE, np.random.default_rng(0).permutation(len(table.graphs.real)))
    packed = pack(table, bins, SHAPE)
    assert packed.batches.rows.real.sum() == len(table.rows.real)
    assert (packed.batches.decision.budget.ravel()[packed.places["rows"]] == table.decision.budget).all()
    assert (packed.batches.decision.kept.ravel()[packed.places["incidences"]] == table.decision.kept).all()
    for index in range(bins.max() + 1):
        check_indices(batch_at(packed.batches, index))


@pytest.mark.parametrize(("config", "least", "most"), [("tree", 0.15, 0.35), ("tree:paper", 0, 0)])
def test_the_default_also_learns_from_examples_without_the_eigenvectors_that_large_levels_lack(
    config, least, most
):
    rng = np.random.default_rng(0)
    maker = BatchMaker(parts_of(synthetic.generate("tree", 8, rng)), settings_of(config))
    graphs = maker.chunk(maker.survey()._replace(chunk=8), rng).graphs
    has_spectrum = graphs.real & (graphs.coarse_nodes > 8)
    assert least <= np.mean(graphs.eigenvalues[has_spectrum, 0] == 0) <= most


def test_padding_spreads_its_indices_so_that_scatters_do_not_collide():
    batch = in_one_batch(table_of([Hypergraph.from_hyperedges([[0, 1]])]), SHAPE)
    padding = ~batch.incidences.real
    for index in (
        batch.incidences.node[padding],
        batch.incidences.edge[padding],
        batch.overlaps.link[padding],
    ):
        assert np.bincount(index.ravel()).max() <= 2


def test_overlap_links_name_pairs_of_nodes():
    batch = in_one_batch(table_of([random_connected(np.random.default_rng(0), 10, 12, 3)]), SHAPE)
    incidences, (partner, link) = batch.incidences, batch.overlaps
    one, column = np.nonzero(partner != np.arange(len(partner))[:, None])
    other = partner[one, column]
    assert (incidences.edge[one] == incidences.edge[other]).all()
    sizes = np.bincount(incidences.edge[incidences.real])
    assert len(one) == (sizes * (sizes - 1)).sum()
    pairs, links = list(zip(incidences.node[one], incidences.node[other], strict=True)), link[one, column]
    assert len(set(pairs)) == len(set(links)) == len(set(zip(pairs, links, strict=True)))


@pytest.mark.parametrize("hyperedges", [None, [list(range(2000))]])
def test_patches_fit_the_shape_and_mark_what_they_cut(hyperedges):
    rng = np.random.default_rng(0)
    table = table_of(
        [Hypergraph.from_hyperedges(hyperedges) if hyperedges else random_connected(rng, 1500, 900)]
    )
    finest = select_graphs(table, np.arange(len(table.graphs.real)) == 0)
    for patch in cut_patches(finest, SHAPE, 4, rng):
        assert 0.8 < (sizes(patch) / np.maximum(SHAPE.room, 1)).max() <= 1
        check_indices(patch)
        rows, incidences = patch.rows, patch.incidences
        first = (rows.first_sibling[incidences.node] == incidences.node) & (
            rows.first_sibling[incidences.edge] == incidences.edge
        )
        ends = np.concatenate([incidences.node[first], incidences.edge[first]])
        degrees = np.bincount(ends, minlength=len(rows.real))[rows.first_sibling]
        assert ((degrees == rows.parent_degree) == rows.uncut).all() and not rows.uncut.all()


def test_the_batch_shape_stops_growing_with_the_input():
    config = settings_of("custom")
    shape = BatchMaker(parts_of([synthetic.tree(np.random.default_rng(0), 8000)]), config).survey().shape
    assert shape.rows + shape.incidences <= config.batch.max_size + 64


def test_a_batch_follows_from_the_seed_the_step_and_the_device():
    trees = synthetic.generate("tree", 8, np.random.default_rng(0))
    layout = BatchMaker(parts_of(trees), SMOKE).survey()._replace(chunk=3, per_step=2)

    def nodes(devices, start, count, workers=1):
        with stream_batches(parts_of(trees), SMOKE, layout, devices, start, workers) as batches:
            return np.stack([batch.incidences.node for batch in itertools.islice(batches, count)])

    whole = nodes([0, 1], 0, 6)
    assert whole.shape[:3] == (6, 2, 2)
    assert len(np.unique(whole.reshape(24, -1), axis=0)) == 24
    assert (nodes([1], 2, 4, workers=2) == whole[2:, 1:]).all()
    layout = layout._replace(per_step=4)  # More than a chunk.
    assert (nodes([0], 1, 2).reshape(8, -1) == whole[2:, 0].reshape(8, -1)).all()


@pytest.mark.parametrize(
    ("platform", "config", "rows", "workers", "expected"),
    [
        ("cpu", "tree", 2000, 1, 1),
        ("gpu", "tree", 2000, 15, 33),
        ("gpu", "tree", 10**5, 15, 1),
        ("tpu", "tree:paper", 500, 4, 1),
    ],
)
def test_an_accelerator_takes_more_batches_a_step(platform, config, rows, workers, expected):
    assert batches_to_fill(platform, settings_of(config), Shape(rows, rows, 1, 0), workers) == expected


def test_a_step_holds_the_number_of_examples_that_was_asked_for():
    trees = synthetic.generate("tree", 32, np.random.default_rng(0))
    for wanted in (20, 32, 45):
        maker = BatchMaker(parts_of(trees), settings_of("tree:paper", {"batch.examples": wanted}))
        layout = maker.survey()
        chunk = maker.chunk(layout, np.random.default_rng(0))
        assert layout.per_step * chunk.graphs.real.sum() / layout.chunk == pytest.approx(wanted, rel=0.1)


def test_messy_data_becomes_connected_components():
    messy = Hypergraph.from_incidences(np.array([0, 1, 0, 1, 3, 4, 5]), np.array([0, 0, 1, 1, 3, 3, 4]), 7, 5)
    dataset = load_dataset(settings_of("custom"), [messy])
    assert [part.hyperedges() for part in dataset.hypergraphs[0]] == [[[0, 1], [0, 1]], [[0, 1]], [[0]]]
    collapsed = load_dataset(settings_of("custom", {"data.repeats": "collapse"}), [messy])
    assert collapsed.hypergraphs[0][0].num_edges == 1 and fingerprint(collapsed.hypergraphs) != fingerprint(
        dataset.hypergraphs
    )
    plan = " ".join(training_plan([messy]))
    assert (
        "3 connected components" in plan
        and "isolated nodes (2)" in plan
        and "repeated hyperedges (1)" in plan
    )


def test_densities_come_from_components_of_similar_size():
    parts = [Hypergraph.from_hyperedges([[0, 1]] * 3)] * 20
    path = Hypergraph.from_hyperedges([[node, node + 1] for node in range(49)])
    planner, rng = Planner(Census.of([[*parts, path]], {}), Lawbook()), np.random.default_rng(0)
    plan = planner.plan([Wish([2, 50, 500])], None, rng)
    assert plan.distinct.tolist() == [1, 49, 499] and plan.mean_copies.tolist() == [3, 1, 1]
    assert planner.plan([Wish([50])], 60, rng).distinct.tolist() == [60]


@pytest.mark.parametrize("births", ["pairs", "off"])
def test_only_planar_graphs_are_shown_as_after_a_slip(births):
    real = synthetic.planar_graph(rng := np.random.default_rng(0))
    maker = BatchMaker(parts_of([real]), SMOKE.with_births(births))
    graphs, rows, *_ = maker.chunk(maker.survey()._replace(chunk=64), rng)
    off_plan, unscored = graphs.final_edges[graphs.real] - real.num_edges, rows.real & ~rows.scored
    if births == "off":
        assert not off_plan.any() and not unscored.any()
    else:
        assert abs(off_plan.mean()) < 0.5 and 1.5 < off_plan.std() < 2.5
        assert rows.is_edge[unscored].all() and 0.05 < unscored[rows.real & rows.is_edge].mean() < 0.5
