import dataclasses

import networkx
import numpy as np
import pytest
from scipy import sparse

from hygene_jax.config import load_config
from hygene_jax.errors import UserError
from hygene_jax.hwnn import builders
from hygene_jax.hwnn.features import column_statistics, input_features, spectral_embedding
from hygene_jax.hwnn.folder import read_network
from hygene_jax.hwnn.network import Network
from hygene_jax.hwnn.snapshots import KINDS, Snapshot, build_snapshots
from hygene_jax.hypergraph import Hypergraph

# Papers 0 and 1 are at venue 0, and paper 2 at venue 1. Author 3 wrote nothing.
TYPED = Network(
    np.array([0, 0, 1, 1]),
    relations={
        ("paper", "author"): sparse.csr_array([[1, 1, 0, 0], [1, 0, 0, 0], [0, 1, 1, 0]]),
        ("paper", "venue"): sparse.csr_array([[1, 0], [1, 0], [0, 1]]),
    },
    node_type="author",
)


def built(network, **settings):
    config = load_config("hwnn", {f"snapshots.{key}": value for key, value in settings.items()})
    return {
        each.name: each.incidence.toarray().T.tolist() for each in build_snapshots(network, config.snapshots)
    }


def members(incidence):
    return [set(np.flatnonzero(column)) for column in incidence.toarray().T]


@pytest.mark.parametrize("hops", [1, 2, 3])
def test_neighbourhoods_agree_with_networkx(hops, monkeypatch):
    monkeypatch.setattr(builders, "_BLOCK_ENTRIES", 50)
    graph = networkx.gnm_random_graph(40, 45, seed=hops)
    links = np.array([*graph.edges, *graph.edges, (3, 3)])
    expected = [set(networkx.single_source_shortest_path_length(graph, node, hops)) for node in graph]
    incidence = builders.neighbour_hyperedges(builders.adjacency(links, 40), hops)
    assert members(incidence) == expected
    assert set(incidence.data) == {1}


def test_huge_neighbourhoods_are_refused(monkeypatch):
    monkeypatch.setattr(builders, "MAX_INCIDENCES", 500)
    star = builders.adjacency(np.array([(0, leaf) for leaf in range(30)]), 30)
    with pytest.raises(UserError, match="2 hops pass the limit"):
        builders.neighbour_hyperedges(star, 2)


def test_cora_has_the_known_numbers_of_incidences(shared_data):
    cora = read_network(shared_data / "citation" / "cora")
    graph = builders.adjacency(cora.links, cora.num_nodes)
    assert [builders.neighbour_hyperedges(graph, hops).nnz for hops in (1, 2, 3)] == [13_264, 99_596, 346_846]


def test_theta_of_the_links_is_the_lazy_walk_of_the_plain_graph():
    graph = networkx.cycle_graph(7)
    graph.add_edge(0, 3)
    factor = Snapshot(
        "links", builders.link_hyperedges(builders.adjacency(np.array(graph.edges), 7))
    ).factor()
    laplacian = networkx.normalized_laplacian_matrix(graph).toarray()
    np.testing.assert_allclose((factor @ factor.T).toarray(), np.eye(7) - laplacian / 2, atol=1e-12)


def test_meta_paths():
    assert built(TYPED) == {
        "author-paper": [[1, 1, 0, 0], [1, 0, 0, 0], [0, 1, 1, 0]],
        "author-paper-venue": [[2, 1, 0, 0], [0, 1, 1, 0]],
    }
    assert built(TYPED, meta_paths="Author-Paper-Author", count_routes=False) == {
        "author-paper-author": [[1, 1, 0, 0], [1, 1, 1, 0], [0, 1, 1, 0], [0, 0, 0, 1]]
    }
    assert built(TYPED, kinds="links") == {"links": [[1, 1, 0, 0], [0, 1, 1, 0]]}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"meta_paths": "author-venue"}, "needs a relation of author and venue"),
        ({"meta_paths": "paper-venue"}, "must start at author"),
        ({"kinds": "cluster"}, "no hyperedges of the kinds cluster"),
    ],
)
def test_impossible_snapshots(settings, message):
    with pytest.raises(UserError, match=message):
        built(TYPED, **settings)


def test_attribute_hyperedges_keep_the_commonest_words():
    words = sparse.csr_array([[1, 0, 2], [0, 1, 1], [3, 0, 1]])
    assert members(builders.attribute_hyperedges(words, 2)) == [{0, 2}, {0, 1, 2}]


def test_clusters_follow_direction_and_not_length():
    rng = np.random.default_rng(0)
    points = (np.eye(3)[np.arange(30) % 3] + 0.02 * rng.random((30, 3))) * rng.uniform(0.01, 100, (30, 1))
    points[29] = 0
    found = members(builders.cluster_hyperedges(sparse.csr_array(points), 3, rng))
    assert sorted(map(sorted, found)) == [list(range(start, 29, 3)) for start in range(3)]
    assert members(builders.cluster_hyperedges(sparse.csr_array(np.ones((4, 2))), 9, rng)) == [{0, 1, 2, 3}]


def test_communities_are_the_cliques_of_a_ring_and_theta_is_a_projection():
    graph = builders.adjacency(np.array(networkx.ring_of_cliques(4, 5).edges), 20)
    incidence = builders.community_hyperedges(graph, 0)
    assert sorted(map(sorted, members(incidence))) == np.arange(20).reshape(4, 5).tolist()
    factor = Snapshot("community", incidence).factor().toarray()
    np.testing.assert_allclose(factor.T @ factor, np.eye(4), atol=1e-12)


def test_no_builder_reads_labels():
    network = dataclasses.replace(TYPED, features=np.eye(4), links=np.array([[0, 1], [1, 2]]))
    snapshots = built(network, kinds=KINDS)
    assert len(snapshots) == 7
    assert built(dataclasses.replace(network, labels=np.array([1, -1, 0, 2])), kinds=KINDS) == snapshots


def test_the_spectral_embedding_skips_the_constant_vector_of_each_part():
    hyperedges = [[node, node + 1, node + 2] for node in range(12)] + [[14, 15], [15, 16]]
    snapshot = Snapshot("two parts", Hypergraph.from_hyperedges(hyperedges).incidence_matrix())
    laplacian = np.eye(17) - (snapshot.factor() @ snapshot.factor().T).toarray()
    vectors = spectral_embedding(snapshot, 4)
    np.testing.assert_allclose(laplacian @ vectors, vectors * np.linalg.eigvalsh(laplacian)[2:6], atol=1e-5)
    np.testing.assert_allclose(vectors.T @ vectors, np.eye(4), atol=1e-8)


def test_the_units_of_measurements_do_not_matter():
    table = np.random.default_rng(0).normal(size=(4, 3)) * [1, 1, 0]
    networks = [dataclasses.replace(TYPED, features=x) for x in (table, table * [1e6, 0.1, 1] + 7)]
    settings = load_config("hwnn").features
    first, second = (
        input_features(each, [], settings, column_statistics(each)).toarray() for each in networks
    )
    np.testing.assert_allclose(first, second, atol=1e-9)
    np.testing.assert_allclose(first.std(axis=0), [3**-0.5, 3**-0.5, 0])
