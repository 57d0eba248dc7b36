import collections
import itertools

import networkx as nx
import numpy as np
import pytest
from scipy import stats

from hygene_jax.evaluation import structure
from tests.evaluation.examples import make, messy, ring, torus


def shared_by_pair(hypergraph):
    return collections.Counter(p for edge in hypergraph.hyperedges() for p in itertools.combinations(edge, 2))


@pytest.mark.parametrize("hypergraph", [messy(0), messy(1, 300, 500)])
def test_clique_statistics_agree_with_networkx(hypergraph):
    shared = shared_by_pair(hypergraph)
    graph = nx.Graph(list(shared))
    graph.add_nodes_from(range(hypergraph.num_nodes))
    result = structure.clique_statistics(hypergraph)
    assert result.clustering == pytest.approx(nx.average_clustering(graph))
    assert result.shared.tolist() == np.bincount(list(shared.values())).tolist()
    assert not result.estimated


def test_a_huge_hyperedge_is_sampled_rather_than_expanded():
    # 10,000 nodes of clustering 1, and as many of clustering 0.
    result = structure.clique_statistics(make([range(10_000), *ring(10_000, start=10_000)]))
    assert result.estimated
    assert result.clustering == pytest.approx(0.5, abs=0.05)
    assert result.shared[1] == pytest.approx(10_000**2 / 2, rel=0.1)


def test_sampled_wedges_agree_with_counting(monkeypatch):
    hypergraph = messy(0, 400, 900)
    exact = structure.clique_statistics(hypergraph)
    monkeypatch.setattr(structure, "WEDGE_BUDGET", 0)
    monkeypatch.setattr(structure, "PAIR_BUDGET", 50_000)
    estimate = structure.clique_statistics(hypergraph)
    assert estimate.estimated and estimate.clustering == pytest.approx(exact.clustering, abs=0.005)


def test_mesh_edges_count_distinct_triangles():
    assert set(structure.triangles_per_mesh_edge(torus(4, 5))) == {2}
    open_mesh = make([[0, 1, 2], [0, 1, 2], [1, 2, 3], [0, 3]])
    assert sorted(structure.triangles_per_mesh_edge(open_mesh)) == [1, 1, 1, 1, 2]


@pytest.mark.parametrize(
    "hypergraph", [messy(0), make([range(9)] * 4), make([[], [0]]), make([]), torus(5, 5)]
)
def test_rewiring_keeps_every_degree_and_size(hypergraph):
    rewired = structure.rewire(hypergraph, np.random.default_rng(0))
    assert rewired.degrees.tolist() == hypergraph.degrees.tolist()
    assert rewired.sizes.tolist() == hypergraph.sizes.tolist()


def test_rewiring_is_uniform():
    rng, start = np.random.default_rng(0), make([[0, 1], [0, 2], [3]])
    counts = collections.Counter(tuple(structure.rewire(start, rng).members) for _ in range(1000))
    assert len(counts) == 12  # Node 0 is in two of the three hyperedges: 3! + 3 + 3 ways.
    assert stats.chisquare(list(counts.values())).pvalue > 0.01
