import numpy as np
import pytest
import xgi

from hygene_jax.datasets import synthetic
from hygene_jax.evaluation import spectrum
from hygene_jax.hypergraph import disjoint_union
from tests.evaluation.examples import make, messy, ring, torus, with_isolated_nodes


@pytest.mark.parametrize("hypergraph", [messy(0), messy(1, 60, 10), messy(2, 250, 300)])
def test_eigenvalues_agree_with_xgi(hypergraph):
    laplacian = xgi.normalized_hypergraph_laplacian(xgi.Hypergraph(hypergraph.hyperedges()), sparse=False)
    np.testing.assert_allclose(spectrum.eigenvalues(hypergraph), np.linalg.eigvalsh(laplacian), atol=1e-10)


def test_a_worked_example():
    path = with_isolated_nodes(make([[0, 1], [1, 2], []]), 1)
    np.testing.assert_allclose(spectrum.eigenvalues(path), [0, 0.5, 1, 1], atol=1e-12)
    histogram = spectrum.histogram(path)
    assert {index: histogram[index] for index in histogram.nonzero()[0]} == {0: 0.25, 50: 0.25, 100: 0.5}


@pytest.mark.parametrize("hypergraph", [synthetic.tree(np.random.default_rng(0), 1500), messy(0, 1200, 1500)])
def test_the_estimated_histogram_is_close(hypergraph):
    estimate = spectrum.estimate_histogram(hypergraph)
    assert estimate.sum() == pytest.approx(1)
    assert np.abs(estimate - spectrum.histogram(hypergraph)).sum() / 2 < 0.05


def test_the_estimate_survives_a_spectrum_of_two_values():
    histogram = spectrum.histogram(make([2 * i, 2 * i + 1] for i in range(2500)))
    np.testing.assert_allclose(histogram[[0, 100]], 0.5)


def test_lowest_eigenvalues_of_a_long_ring_have_their_closed_form():
    expected = np.sin(np.pi * np.repeat(np.arange(1, 11), 2) / 5000) ** 2
    np.testing.assert_allclose(spectrum.lowest_eigenvalues(make(ring(5000))), expected, rtol=1e-5)


@pytest.mark.parametrize("large", [messy(0, 500, 900), torus(20, 20)])
def test_sparse_and_dense_lowest_eigenvalues_agree(large, monkeypatch):
    hypergraph = with_isolated_nodes(disjoint_union([large, make(ring(30)), make(ring(30))]), 2)
    dense = spectrum.lowest_eigenvalues(hypergraph)
    assert dense[0] > 1e-4
    monkeypatch.setattr(spectrum, "DENSE_LIMIT", 100)
    np.testing.assert_allclose(spectrum.lowest_eigenvalues(hypergraph), dense, atol=1e-7)
