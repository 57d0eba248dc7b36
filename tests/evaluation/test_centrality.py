import hypernetx as hnx
import numpy as np
import pytest
from scipy import stats

from hygene_jax.evaluation import centrality
from tests.evaluation.examples import make, messy, torus


@pytest.mark.parametrize(
    "hypergraph", [messy(0), messy(1, 30, 16), messy(2, 90, 120), make([[0, 1], [1, 2]]), torus(4, 5)]
)
def test_centralities_agree_with_hypernetx(hypergraph):
    ours = centrality.centralities(hypergraph)
    other = hnx.Hypergraph(dict(enumerate(hypergraph.hyperedges())))
    for name in ("closeness", "betweenness", "harmonic"):
        theirs = getattr(hnx.algorithms, f"s_{name}_centrality")(other)
        expected = [theirs[edge] for edge in range(hypergraph.num_edges)]
        np.testing.assert_allclose(getattr(ours, name), expected, atol=1e-12, err_msg=name)
    assert not ours.estimated


def test_empty_hyperedges_touch_nothing():
    result = centrality.centralities(make([[], [], [0], [0]]))
    assert result.closeness.tolist() == result.harmonic.tolist() == [0, 0, 1, 1]


def test_path_counts_beyond_the_range_of_floats():
    length, copies = 161, 100  # 100^159 shortest paths from end to end.
    result = centrality.centralities(make([i, i + 1] for i in range(length) for _ in range(copies)))
    total = length * copies
    middle = 2 * (80 * copies) ** 2 / copies / ((total - 1) * (total - 2))
    assert result.betweenness[total // 2] == pytest.approx(middle)


@pytest.mark.parametrize("line_graph_limit", [centrality.LINE_GRAPH_LIMIT, 0])
def test_estimates_are_close(line_graph_limit, monkeypatch):
    monkeypatch.setattr(centrality, "LINE_GRAPH_LIMIT", line_graph_limit)
    hypergraph = messy(0, 400, 900)
    exact, estimate = centrality.centralities(hypergraph), centrality.centralities(hypergraph, exact_limit=0)
    assert estimate.estimated and len(estimate.closeness) == 256
    assert np.isin(estimate.closeness, exact.closeness).all()
    for truth, guess in zip(exact[:3], estimate[:3], strict=True):
        assert stats.wasserstein_distance(truth, guess) < 0.08 * truth.mean()
