"""Symmetries of the networks, and the paper's model against its mathematics."""

import dataclasses
import functools
import zlib

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

from hygene_jax.absorbing import features
from hygene_jax.absorbing.process import AbsorbingDiffusion
from hygene_jax.batching.batch import TABLES, join, map_fields, select_graphs
from hygene_jax.batching.packing import Shape
from hygene_jax.datasets.census import Census, Limits
from hygene_jax.edm.heun import SIGMA_MAX, heun
from hygene_jax.edm.process import EDM
from hygene_jax.networks.named_weights import rearranged
from hygene_jax.networks.regressors import ppgn_product
from hygene_jax.sampling.growth import Grower
from hygene_jax.sampling.guidance import Guidance
from hygene_jax.sampling.planning import Wish
from hygene_jax.sampling.sampler import Sampler
from tests.generator.cases import (
    SMOKE,
    flat_cases,
    in_one_batch,
    random_connected,
    settings_of,
    snug,
    table_of,
)

LIMITS = Limits(max_size=3, max_degree=20, max_nodes=20, max_edges=40, inner_density=5, outer_density=5)
SHAPE, LINKED_SHAPE = Shape(256, 512, 8, 6), Shape(512, 1024, 8, 6, links=512, spans=1024, triangles=512)
SMALL_PAPER = settings_of("tree:paper", {"model.width": 8, "model.layers": 2})
KINDS = {"absorbing": SMOKE, "births": SMOKE.with_births("triangles"), "edm": SMALL_PAPER}


def one_level(seed, config):
    rng, has_births = np.random.default_rng(seed), config.coarsening.has_births
    table = table_of(
        [flat_cases(seed)["triangles"][3] if has_births else random_connected(rng, 14, 10, 3)], seed, config
    )
    return select_graphs(table, np.arange(len(table.graphs.real)) == 1)


def shape_for(kind):
    return LINKED_SHAPE if kind == "births" else SHAPE


@functools.cache
def denoiser(kind):
    """A function from a batch to outputs for its rows and incidences, with random weights throughout."""
    config = KINDS[kind]
    process = (EDM if kind == "edm" else AbsorbingDiffusion)(config, LIMITS)
    shapes = jax.eval_shape(
        process.init, jax.random.key(0), in_one_batch(one_level(0, config), shape_for(kind))
    )
    rng = np.random.default_rng(0)
    params = jax.tree.map_with_path(
        lambda path, leaf: rng.normal(path[-1].key == "scale", 0.3, leaf.shape).astype(np.float32), shapes
    )

    def absorbing(batch):
        outputs = process.outputs(params, process.situation(batch, process.all_hidden(batch)))
        return outputs["division_odds"], outputs["alone"]

    def edm(batch):
        x = jnp.concatenate([batch.decision.children, batch.decision.kept]) * 0.7
        half = jnp.full(batch.graphs.real.shape, 0.5)
        estimate = process.denoise(
            params, batch, process.encode(params, batch, jax.random.key(0)), half, x, half, -x
        )
        return jnp.split(estimate, [len(batch.rows.real)])

    return config, jax.jit(edm if kind == "edm" else absorbing)


def reordered(table, rng):
    """The same level with its sibling groups and hyperedges shuffled, and where each entry came from."""
    rows = np.lexsort((rng.random(len(table.rows.real))[table.rows.first_sibling], table.rows.is_edge))
    new_row = np.argsort(rows)
    incidences = np.lexsort((new_row[table.incidences.node], new_row[table.incidences.edge]))
    orders = {name: rng.permutation(len(getattr(table, name).real)) for name in TABLES} | {
        "rows": rows,
        "incidences": incidences,
    }
    moved = map_fields(
        lambda name, target, field: (
            np.argsort(orders[target])[field[orders[name]]] if target else field[orders[name]]
        ),
        table,
    )
    return moved, (rows, incidences)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("change", ["padding", "neighbours", "order", "signs"])
def test_the_denoiser_does_not_depend_on(change, kind):
    config, function = denoiser(kind)
    table, shape = one_level(0, config), shape_for(kind)
    sources = [np.arange(len(each.real)) for each in (table.rows, table.incidences)]
    places, other = list(sources), table
    if change == "padding":
        shape = snug(table)
    elif change == "neighbours":
        before = one_level(1, config)
        other = join([before, table, one_level(2, config)])
        places = [
            source + len(each.real)
            for source, each in zip(sources, (before.rows, before.incidences), strict=True)
        ]
    elif change == "order":
        other, sources = reordered(table, np.random.default_rng(0))
    else:
        other = table._replace(rows=table.rows._replace(eigenvectors=table.rows.eigenvectors * [-1, 1]))
    expected, found = function(in_one_batch(table, shape_for(kind))), function(in_one_batch(other, shape))
    for wanted, got, source, place in zip(expected, found, sources, places, strict=True):
        assert np.std(np.asarray(wanted)[source]) > 0.01
        np.testing.assert_allclose(np.asarray(got)[place], np.asarray(wanted)[source], rtol=2e-3, atol=2e-3)


@pytest.mark.parametrize("kind", ["absorbing", "edm"])
def test_the_denoiser_does_depend_on_the_eigenvectors(kind):
    config, function = denoiser(kind)
    table = one_level(0, config)
    other = table._replace(rows=table.rows._replace(eigenvectors=3 * table.rows.eigenvectors[::-1]))
    assert (
        np.abs(function(in_one_batch(table, SHAPE))[0] - function(in_one_batch(other, SHAPE))[0]).max() > 1e-4
    )


@pytest.mark.parametrize("encode", [features.SIGNED.encode, features.count(4).encode])
def test_features_do_not_depend_on_how_a_sum_was_rounded(encode):
    whole = jnp.arange(4.0)
    for error in (-1e-5, 1e-5):
        np.testing.assert_allclose(encode(whole + error), encode(whole), atol=1e-4)


def test_the_paper_preset_has_the_authors_parameter_count():
    config = settings_of("tree:paper")
    shapes = jax.eval_shape(
        EDM(config, LIMITS).init, jax.random.key(0), in_one_batch(one_level(0, config), SHAPE)
    )
    assert sum(leaf.size for leaf in jax.tree.leaves(shapes)) == 4_304_584
    # Workdirs of format 1 hold weights of these names and shapes; a change needs a migration.
    layout = [
        (jax.tree_util.keystr(path, simple=True, separator="/"), leaf.shape)
        for path, leaf in jax.tree.leaves_with_path(shapes)
    ]
    assert zlib.crc32(str(layout).encode()) == 3718874275


def test_the_closed_form_layer_is_a_dense_ppgn_masked_to_the_graph():
    batch = in_one_batch(one_level(0, SMALL_PAPER), SHAPE)
    rows, node, edge = np.arange(SHAPE.rows), batch.incidences.node, batch.incidences.edge
    real = np.concatenate([batch.rows.real, batch.incidences.real, batch.incidences.real])
    i, j = np.concatenate([rows, node, edge])[real], np.concatenate([rows, edge, node])[real]
    a, b = np.random.default_rng(0).normal(size=(2, len(real), 3)).astype(np.float32)
    dense_a, dense_b, mask = np.zeros((3, 3, SHAPE.rows, SHAPE.rows))
    dense_a[:, i, j], dense_b[:, i, j], mask[:, i, j] = a[real].T, b[real].T, 1
    expected = (dense_a @ dense_b)[:, i, j] / np.sqrt((mask @ mask)[:, i, j])
    np.testing.assert_allclose(np.asarray(jax.jit(ppgn_product)(batch, a, b))[real], expected.T, atol=1e-4)


def test_heun_converges_at_second_order_on_gaussian_data():
    deviation = 0.5
    exact = SIGMA_MAX * deviation / np.hypot(deviation, SIGMA_MAX)

    def error(steps):
        result = heun(
            lambda x, sigma, _: x * deviation**2 / (deviation**2 + sigma**2),
            jnp.ones(1),
            jax.random.key(0),
            steps,
            0,
        )
        return abs(float(result[0]) - exact)

    orders = -np.diff(np.log2([error(steps) for steps in (24, 48, 96)]))
    np.testing.assert_allclose(orders, 2, atol=0.2)


def test_stochastic_heun_recovers_a_known_distribution_from_its_ideal_denoiser():
    values, weights = jnp.array([-1.0, 0.0, 1.0]), np.array([0.6, 0.1, 0.3])

    def ideal(x, sigma, _):
        return jax.nn.softmax(jnp.log(weights) - (x[:, None] - values) ** 2 / (2 * sigma**2)) @ values

    samples = np.asarray(
        heun(ideal, jax.random.normal(jax.random.key(0), (4000,)), jax.random.key(1), 256, 40)
    )
    assert np.abs(samples - samples.round()).max() < 0.01
    assert stats.chisquare(np.bincount(samples.round().astype(int) + 1), 4000 * weights).pvalue > 0.01


@pytest.mark.parametrize(("preset", "kind"), [("tree:smoke", AbsorbingDiffusion), ("tree:paper", EDM)])
def test_bfloat16_keeps_weights_and_gradients_in_float32(preset, kind):
    config = settings_of(preset, {"model.dtype": "bfloat16", "model.layers": 1})
    process, batch, key = kind(config, LIMITS), in_one_batch(one_level(0, config), SHAPE), jax.random.key(0)
    params = jax.eval_shape(process.init, key, batch)
    traced = jax.jit(jax.value_and_grad(process.loss)).trace(params, batch, key)
    assert {leaf.dtype for leaf in jax.tree.leaves((params, traced.out_info))} == {np.dtype("float32")}
    assert "bf16" in str(traced.jaxpr)


def test_free_expansion_with_random_codes_never_overshoots_and_may_stop_early():
    changes = {"diffusion.fixed_growth": False, "model.eigenvectors": 0, "diffusion.steps": 3}
    config = settings_of("tree:paper", changes | {"model.width": 8, "model.layers": 1})
    shapes = jax.eval_shape(
        EDM(config, LIMITS).init, jax.random.key(0), in_one_batch(one_level(0, config), SHAPE)
    )
    # With zero weights every split is the toss of a coin.
    params = jax.tree.map(lambda leaf: np.zeros(leaf.shape, leaf.dtype), shapes)
    sampler = Sampler(
        Grower(config, Census(LIMITS, [[6]], [5], [5], [3]), SHAPE),
        params,
        Guidance(),
        dataclasses.replace(config, laws=False),
    )
    counts = [each.num_nodes for each in sampler.samples([Wish([6])] * 64, np.random.default_rng(0))]
    assert min(counts) == 1 and max(counts) == 6


def test_weights_follow_their_names_and_new_ones_start_at_zero():
    saved = {"row_input": {"a": 1, "b": 2}, "row_head": {"x": 1, "y": 1}}
    wanted = {"row_input": {"b": 2, "new": 1, "a": 1}, "row_head": {"z": 1, "y": 1, "x": 1}}
    layers = {
        "row_input": {"kernel": np.array([[1], [2], [3]]), "bias": np.array([9])},
        "row_head": {"kernel": np.array([[4, 5]]), "bias": np.array([6, 7])},
    }
    found = jax.tree.map(np.ndarray.tolist, rearranged({"optimizer": layers}, saved, wanted))["optimizer"]
    assert found["row_input"] == {"kernel": [[2], [3], [0], [1]], "bias": [9]}
    assert found["row_head"] == {"kernel": [[0, 5, 4]], "bias": [0, 7, 6]}
