import math

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import xgi
from scipy import sparse

from hygene_jax.hwnn import training
from hygene_jax.hwnn.layers import Inputs, WaveletFilter, WaveletNetwork
from hygene_jax.hwnn.operators import Features, SparseMatrix, dropout_mask, polynomial
from hygene_jax.hwnn.snapshots import Snapshot
from hygene_jax.hypergraph import Hypergraph

NODES = 12


def random_snapshot(seed):
    """Node 0 is in no hyperedge, and hyperedge 0 is empty."""
    rng = np.random.default_rng(seed)
    incidence = (rng.random((NODES, 9)) < 0.35).astype(float)
    incidence[0] = incidence[:, 0] = 0
    return Snapshot("random", sparse.csr_array(incidence), rng.uniform(0.5, 2, 9))


def theta_of(snapshot):
    return (snapshot.factor() @ snapshot.factor().T).toarray()


def theta_by_definition(snapshot):
    incidence, weights = snapshot.incidence.toarray(), snapshot.weights
    nodes = np.linalg.pinv(np.diag(np.sqrt(incidence @ weights)))
    return (
        nodes @ incidence @ np.diag(weights) @ np.linalg.pinv(np.diag(incidence.sum(0))) @ incidence.T @ nodes
    )


def dense_polynomial(theta, coefficients):
    return sum(value * np.linalg.matrix_power(theta, k) for k, value in enumerate(coefficients))


def filtered(snapshot, signal, a, b=None, beta=None):
    layer = WaveletFilter(len(a) - 1, 0 if b is None else len(b) - 1, b is None, "uniform", 0)
    params = {
        name: jnp.asarray(x, "float32") for name, x in {"a": a, "b": b, "beta": beta}.items() if x is not None
    }
    return jax.jit(layer.apply)({"params": params}, SparseMatrix.from_scipy(snapshot.factor()), signal)


@pytest.fixture
def signal():
    return np.random.default_rng(1).normal(size=(NODES, 5)).astype(np.float32)


def test_theta_of_two_hyperedges():
    theta = theta_of(Snapshot("two", Hypergraph.from_hyperedges([[0, 1, 2], [2, 3]]).incidence_matrix()))
    np.testing.assert_allclose(np.linalg.eigvalsh(theta), [0, 0, 7 / 12, 1], atol=1e-12)
    np.testing.assert_allclose(np.diag(theta), [1 / 3, 1 / 3, 5 / 12, 1 / 2])


@pytest.mark.parametrize("seed", range(5))
def test_theta_is_as_defined_and_fixes_the_root_of_the_degrees(seed):
    snapshot = random_snapshot(seed)
    theta, roots = theta_of(snapshot), np.sqrt(snapshot.incidence @ snapshot.weights)
    np.testing.assert_allclose(theta, theta_by_definition(snapshot), atol=1e-12)
    np.testing.assert_allclose(theta @ roots, roots)


def test_theta_agrees_with_xgi():
    hyperedges = [[0, 1, 2], [2, 3], [3, 4, 5, 0], [1, 5]]
    laplacian = xgi.normalized_hypergraph_laplacian(xgi.Hypergraph(hyperedges), sparse=False, index=True)
    order = list(laplacian[1].values())
    theta = theta_of(Snapshot("four", Hypergraph.from_hyperedges(hyperedges).incidence_matrix()))
    np.testing.assert_allclose(np.eye(6) - theta[np.ix_(order, order)], laplacian[0], atol=1e-12)


def test_taylor_coefficients_give_the_exact_wavelet_layer(signal):
    snapshot, beta = random_snapshot(0), np.random.default_rng(2).uniform(0.2, 2, NODES)
    theta = theta_of(snapshot)
    values, vectors = np.linalg.eigh(np.eye(NODES) - theta)
    psi, inverse = ((vectors * np.exp(sign * values)) @ vectors.T for sign in (-1, 1))
    a = [math.exp(-1) / math.factorial(k) for k in range(13)]
    b = [math.exp(1) * (-1) ** k / math.factorial(k) for k in range(13)]
    assert np.linalg.norm(dense_polynomial(theta, a) - psi, 2) < 2e-10
    assert np.linalg.norm(dense_polynomial(theta, b) - inverse, 2) < 5e-10
    exact = psi @ np.diag(beta) @ inverse @ signal
    assert abs(exact - signal).max() > 0.1
    np.testing.assert_allclose(filtered(snapshot, signal, a, b, beta), exact, atol=1e-5)
    np.testing.assert_allclose(filtered(snapshot, signal, a, b, np.ones(NODES)), signal, atol=1e-5)


def test_hgnn_is_a_special_case(signal):
    snapshot = random_snapshot(0)
    expected = theta_of(snapshot) @ signal
    np.testing.assert_allclose(filtered(snapshot, signal, [0, 1], [1], np.ones(NODES)), expected, atol=1e-6)
    control = WaveletFilter(1, 0, True, "power", 0).apply(
        {}, SparseMatrix.from_scipy(snapshot.factor()), signal
    )
    np.testing.assert_allclose(control, expected, atol=1e-6)


def test_without_a_filter_the_layer_is_the_simplified_one(signal):
    snapshot, a, b = random_snapshot(0), [0.3, -0.5, 0.9], [0.7, 0.2]
    full = filtered(snapshot, signal, a, b, np.ones(NODES))
    np.testing.assert_allclose(full, filtered(snapshot, signal, np.convolve(a, b)), atol=1e-6)


def test_gradients_of_a_polynomial(signal):
    snapshot, a = random_snapshot(0), np.array([0.3, -0.5, 0.9], np.float32)
    factor, theta, pull = SparseMatrix.from_scipy(snapshot.factor()), theta_of(snapshot), signal[::-1]
    by_a, by_signal = jax.jit(jax.grad(lambda a, y: (polynomial(factor, a, y) * pull).sum(), (0, 1)))(
        a, signal
    )
    np.testing.assert_allclose(by_signal, dense_polynomial(theta, a) @ pull, atol=1e-5)
    powers = [np.linalg.matrix_power(theta, k) @ signal for k in range(3)]
    np.testing.assert_allclose(by_a, [(power * pull).sum() for power in powers], atol=1e-5)


def test_dropped_features_and_their_transpose_lose_the_same_entries():
    matrix = sparse.random_array((60, 40), density=0.3, rng=0, format="csr")
    dropped = jax.jit(Features.dropped)(Features.from_scipy(matrix), jax.random.key(0), 0.25)
    rows, columns = jax.jit(lambda both: (both.rows.todense(), both.columns.todense().T))(dropped)
    np.testing.assert_array_equal(rows, columns)
    kept = np.asarray(rows) > 0
    np.testing.assert_allclose(np.asarray(rows)[kept], matrix.toarray()[kept] / 0.75, rtol=1e-6)
    assert kept.sum() / matrix.nnz == pytest.approx(0.75, abs=0.05)


def test_dropout_is_unbiased_and_uncorrelated():
    draw = jax.jit(
        lambda step, rate: dropout_mask(jax.random.fold_in(jax.random.key(0), step), (2000, 64), rate)
    )
    first, second = np.asarray(draw(0, 0.3)), np.asarray(draw(1, 0.3))
    assert first.mean() == pytest.approx(1, abs=0.01)
    for one, other in [(first, second), (first[1:], first[:-1]), (first[:, 1:], first[:, :-1])]:
        assert abs(np.corrcoef(one.ravel(), other.ravel())[0, 1]) < 0.012
    assert (np.asarray(draw(0, 0.0)) == 1).all()


@pytest.mark.parametrize(("share", "fusion"), [("all", "sum"), ("weights", "sum"), ("nothing", "mlp")])
def test_the_network_and_its_loss_match_dense_algebra(signal, share, fusion):
    snapshots, rng = [random_snapshot(0), random_snapshot(1)], np.random.default_rng(3)
    factors = [SparseMatrix.from_scipy(snapshot.factor()) for snapshot in snapshots]
    inputs = Inputs(Features.from_scipy(sparse.csr_array(signal)), factors)
    model = WaveletNetwork(3, 4, (2, 1), (1, 2), False, "uniform", 0, share, fusion)
    shapes = jax.eval_shape(model.init, jax.random.key(0), inputs)["params"]
    params = jax.tree.map(lambda leaf: rng.normal(size=leaf.shape).astype(np.float32), shapes)

    def layer(number, snapshot, x):
        own = params[f"filter_{number}_{0 if share == 'all' else snapshot}"]
        weights = params[f"{('first', 'second')[number]}_{snapshot if share == 'nothing' else 0}"]
        p, q = (dense_polynomial(theta_of(snapshots[snapshot]), own[name]) for name in "ab")
        return p @ np.diag(own["beta"]) @ q @ x @ weights

    outputs = [layer(1, t, np.maximum(layer(0, t, signal), 0)) for t in range(2)]
    matrices = [value for name, value in params.items() if name.startswith(("first", "second"))]
    if fusion == "sum":
        logs = [z - np.log(np.exp(z).sum(1, keepdims=True)) for z in outputs]
        expected = np.tensordot(params["gains"], logs, 1)
    else:
        inner, outer = params["fusion_hidden"], params["fusion_scores"]
        hidden = np.maximum(np.hstack(outputs) @ inner["kernel"] + inner["bias"], 0)
        expected = hidden @ outer["kernel"] + outer["bias"]
        matrices += [inner["kernel"], outer["kernel"]]
    expected -= np.log(np.exp(expected).sum(1, keepdims=True))
    scores = jax.jit(model.apply)({"params": params}, inputs)
    np.testing.assert_allclose(jax.nn.log_softmax(scores), expected, atol=1e-3)

    taught = training.Labelled(np.array([1, 4, 7]), np.array([2, 0, 1]))
    loss = jax.jit(training.regularised_loss)(params, scores, taught, 0.1)
    traces = sum(np.trace(matrix.T @ matrix) for matrix in matrices)
    assert loss == pytest.approx(-expected[taught.nodes, taught.labels].mean() + 0.1 * traces, rel=1e-4)
