import itertools

import networkx
import numpy as np
import pytest

from hygene_jax.datasets import synthetic
from hygene_jax.hierarchy import matching
from hygene_jax.hierarchy.births import in_turn
from hygene_jax.hierarchy.coarsening import Original, coarsen, variation_costs
from hygene_jax.hierarchy.expansion import Splits, expand, refine
from hygene_jax.hierarchy.level import Level
from hygene_jax.hierarchy.links import LinkGraph, kept_apart
from hygene_jax.hierarchy.rebalancing import rebalance, spare_room
from hygene_jax.hierarchy.spectra import bipartite_spectrum, clique_expansion
from hygene_jax.hypergraph import Hypergraph
from hygene_jax.sampling.finishing import without_needless_small
from tests.generator.cases import (
    SMOKE,
    as_multiset,
    assorted,
    examples_of,
    flat_cases,
    random_connected,
    settings_of,
)


def steps_of(hypergraphs, seed=0, config=SMOKE):
    originals = [Original.of(each, config.coarsening) for each in hypergraphs]
    return list(coarsen(originals, config.coarsening, np.random.default_rng(seed)))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    "config", [SMOKE, settings_of("tree:paper"), settings_of("tree", {"coarsening.cost": "random"})]
)
def test_expansion_and_refinement_invert_every_coarsening(seed, config):
    found = check_inversion(assorted(seed), seed, config)
    assert (found[-1].expansion.coarse.node_counts == 1).all()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("births", ["surface", "triangles", "pairs", "solid"])
def test_births_bring_back_what_coarsening_forgot_and_splits_stay_apart(seed, births):
    found = check_inversion(flat_cases(seed)[births], seed, SMOKE.with_births(births))
    assert any(
        each.truth.kept[each.expansion.is_newborn[each.expansion.candidates.union.owners]].any()
        for each in found
    )
    for expansion, *_ in found:
        coarse, splits = expansion.coarse.union, np.bincount(expansion.node_parents) > 1
        assert np.bincount(coarse.owners, splits[coarse.members]).max() <= 1


def check_inversion(hypergraphs, seed, config):
    found = examples_of(hypergraphs, seed, config)
    finest, _ = refine(found[0].expansion, found[0].truth)
    offsets = finest.node_offsets
    for graph, original in enumerate(hypergraphs):
        names = found[0].node_order[offsets[graph] : offsets[graph + 1]] - offsets[graph]
        assert as_multiset(finest.hypergraph(graph), names) == as_multiset(original.merge_repeats()[0])
    assert (finest.node_budgets == 1).all() and (finest.edge_budgets == 1).all()

    for finer, example in itertools.pairwise(found):
        (rebuilt, splits), wanted = refine(example.expansion, example.truth), finer.expansion.coarse
        assert as_multiset(rebuilt.union, example.node_order) == as_multiset(wanted.union)
        assert (rebuilt.node_budgets == wanted.node_budgets[example.node_order]).all()
        # The predicted splits lead to the next level's nodes and hyperedges.
        children, expected = (
            expand(rebuilt, splits, config.coarsening, np.random.default_rng(0)).candidates,
            finer.expansion.candidates,
        )
        assert sorted(children.node_budgets) == sorted(expected.node_budgets)
        assert sorted(children.edge_budgets) == sorted(expected.edge_budgets)
    return found


@pytest.mark.parametrize("seed", range(4))
def test_clusters_hold_two_nodes_or_three_hyperedges_and_every_level_shrinks(seed):
    for step in steps_of(assorted(seed), seed):
        assert np.bincount(step.node_parents).max() <= 2
        assert np.bincount(step.edge_parents).max() <= 3
        assert ((step.coarse.node_counts < step.fine.node_counts) | (step.fine.node_counts == 1)).all()


def test_without_the_bound_hyperedge_clusters_grow():
    steps = steps_of(assorted(0), config=settings_of("tree", {"coarsening.max_cluster": 256}))
    assert max(np.bincount(step.edge_parents).max() for step in steps) > 3


@pytest.mark.parametrize("hyperedges", [[[0, leaf] for leaf in range(1, 3000)], [list(range(3000))]])
def test_stars_and_huge_hyperedges_take_logarithmically_many_levels(hyperedges):
    hypergraph = Hypergraph.from_hyperedges(hyperedges)
    assert len(clique_expansion(hypergraph).low) <= 8 * hypergraph.num_incidences
    assert len(steps_of([hypergraph])) < 70


@pytest.mark.parametrize("seed", range(5))
def test_proposition_5_clique_laplacian_is_bollas(seed):
    hypergraph = random_connected(np.random.default_rng(seed), largest=12)
    h = hypergraph.incidence_matrix().toarray()
    bolla = np.diag(h.sum(axis=1)) - h / h.sum(axis=0) @ h.T
    np.testing.assert_allclose(clique_expansion(hypergraph).laplacian(20).toarray(), bolla, atol=1e-12)


def test_the_ring_of_a_large_hyperedge_keeps_the_weighted_degrees():
    degrees = clique_expansion(Hypergraph.from_hyperedges([range(100)])).degrees(100)
    np.testing.assert_allclose(degrees, 99 / 100)


def test_proposition_6_one_merge_folds_at_most_three_distinct_hyperedges():
    largest = 0
    for seed in range(5):
        hypergraph = random_connected(np.random.default_rng(seed), nodes=7, edges=80).merge_repeats()[0]
        for one, other in itertools.combinations(range(7), 2):
            image = np.where(np.arange(7) == other, one, np.arange(7))
            largest = max(largest, matching.rename_nodes(hypergraph, image, 7).merge_repeats()[1].max())
    assert largest == 3


@pytest.mark.parametrize("seed", range(5))
def test_proposition_11_and_the_spectral_features(seed):
    level = steps_of([random_connected(np.random.default_rng(seed))])[0].fine
    h = level.union.incidence_matrix().toarray()
    nodes, edges = h.shape
    m = h / np.sqrt(np.outer(h.sum(axis=1), h.sum(axis=0)))
    bipartite = np.eye(nodes + edges) - np.block(
        [[np.zeros((nodes, nodes)), m], [m.T, np.zeros((edges, edges))]]
    )
    values = np.linalg.eigvalsh(bipartite)
    roots = np.sqrt(np.maximum(1 - np.linalg.eigvalsh(np.eye(nodes) - m @ m.T), 0))
    predicted = np.sort(np.concatenate([1 - roots, 1 + roots]))
    np.testing.assert_allclose(
        values[abs(values - 1) > 1e-6], predicted[abs(predicted - 1) > 1e-6], atol=1e-9
    )

    spectrum = bipartite_spectrum(level, 3, 100)
    vectors = np.concatenate([spectrum.node_vectors, spectrum.edge_vectors])
    np.testing.assert_allclose(spectrum.values[0], values[1:4], atol=1e-9)
    np.testing.assert_allclose(bipartite @ vectors, vectors * values[1:4], atol=1e-9)
    np.testing.assert_allclose(vectors.T @ vectors, np.eye(3), atol=1e-9)


def test_variation_costs_follow_loukas_for_each_hypergraph_of_a_union():
    rng = np.random.default_rng(0)
    hypergraphs = [random_connected(rng, nodes) for nodes in (20, 5)]
    originals = [Original.of(each, SMOKE.coarsening) for each in hypergraphs]
    expected = []
    for original in originals:
        laplacian = original.clique.laplacian(original.hypergraph.num_nodes).toarray()
        metric = (
            original.basis @ np.linalg.pinv(original.basis.T @ laplacian @ original.basis) @ original.basis.T
        )
        for u, v in zip(original.clique.low, original.clique.high, strict=True):
            expected.append(
                (laplacian[u, u] + laplacian[v, v]) / 2 * (metric[u, u] + metric[v, v] - 2 * metric[u, v])
            )
    level = steps_of(hypergraphs)[0].fine
    clique, basis = clique_expansion(level.union), np.concatenate([original.basis for original in originals])
    costs = variation_costs(level, clique, basis, np.stack([clique.low, clique.high]))
    np.testing.assert_allclose(costs, expected, rtol=1e-5, atol=1e-9)


def test_variation_costs_keep_two_blocks_apart_better_than_random_ones():
    hypergraphs = synthetic.generate("sbm", 16, np.random.default_rng(0))

    def crossing(cost):
        """Hyperedges that span the last two clusters."""
        steps = steps_of(hypergraphs, config=settings_of("tree", {"coarsening.cost": cost}))
        levels = [step.fine.select(step.fine.node_counts == 2) for step in steps]
        return sum(level.edge_budgets[level.union.sizes == 2].sum() for level in levels)

    assert crossing("variation") < 0.8 * crossing("random")


@pytest.mark.parametrize("seed", range(5))
def test_greedy_matching_equals_the_sequential_walk(seed):
    pairs = np.random.default_rng(seed).integers(40, size=(2, 120))
    pairs = pairs[:, pairs[0] != pairs[1]]
    used, expected = set(), []
    for pair in pairs.T.tolist():
        if used.isdisjoint(pair):
            used.update(pair)
            expected.append(pair)
    assert matching.greedy_matching(pairs, 40).T.tolist() == expected


def test_coarse_planar_graphs_have_few_triangles_that_are_not_faces():
    rng, settings = np.random.default_rng(0), SMOKE.with_births("pairs").coarsening
    originals = [Original.of(each, settings) for each in synthetic.generate("planar_graph", 16, rng)]
    crowded = [
        np.mean(LinkGraph.of(step.fine.union).common > 2)
        for step in coarsen(originals, settings, rng)
        if step.fine.node_counts.min() > 10
    ]
    assert np.mean(crowded[1:]) < crowded[0]


def test_a_clean_merge_in_a_planar_graph_makes_no_triangle_that_is_no_face():
    def crowded(graph):
        return sum(len(networkx.common_neighbors(graph, *link)) > 2 for link in graph.edges)

    real = synthetic.planar_graph(np.random.default_rng(0), 64)
    links, graph = LinkGraph.of(real), networkx.Graph(real.hyperedges())
    order = in_turn(Level.finest([real]), links, "pairs", np.arange(real.num_edges), np.ones(1, bool))
    is_clean = np.isin(np.arange(real.num_edges), order)
    merged = (networkx.contracted_edge(graph, link, self_loops=False) for link in map(tuple, links.ends.T))
    harms = np.array([crowded(each) > crowded(graph) for each in merged])
    assert harms.sum() > 10 and not harms[is_clean].any() and is_clean.mean() > 0.4


def test_a_node_inside_a_triangle_merges_first():
    real = synthetic.planar_graph(np.random.default_rng(3), 300)
    graph, links = networkx.Graph(real.hyperedges()), LinkGraph.of(real)
    inside = {node for node in graph if graph.degree[node] == networkx.triangles(graph, node) == 3}
    order = in_turn(Level.finest([real]), links, "pairs", np.arange(real.num_edges), np.ones(1, bool))
    assert inside and all(inside & set(link) for link in links.ends.T[order[: 2 * len(inside)]].tolist())


def test_a_planar_graph_without_clean_merges_still_coarsens():
    grid = Hypergraph.from_hyperedges(
        networkx.convert_node_labels_to_integers(networkx.grid_2d_graph(8, 8)).edges
    )
    order = in_turn(
        Level.finest([grid]), LinkGraph.of(grid), "pairs", np.arange(grid.num_edges), np.ones(1, bool)
    )
    assert len(order) == grid.num_edges


def test_perturbation_adds_about_half_of_the_pairs_three_hops_apart():
    example = examples_of(assorted(0)[:1] * 20, config=settings_of("tree:paper"))[0]
    expansion = example.expansion
    h = expansion.coarse.union.incidence_matrix().toarray()
    far = ((h @ h.T @ h > 0) & (h == 0))[expansion.node_parents][:, expansion.edge_parents]
    union, added = expansion.candidates.union, expansion.origins < 0
    assert far[union.members[added], union.owners[added]].all()
    assert added.sum() / far.sum() == pytest.approx(0.5, abs=0.05)
    assert not example.truth.kept[added].any()


def test_hyperedges_that_are_too_small_go_unless_connectivity_needs_them():
    hypergraph = Hypergraph.from_hyperedges([[0, 1, 2], [0, 1], [2, 3], [1, 3], [3]])
    assert without_needless_small(hypergraph, 3).tolist() == [0, 2]


@pytest.mark.parametrize("seed", range(3))
def test_links_and_triangles_are_those_of_the_clique_expansion(seed):
    hypergraph = random_connected(np.random.default_rng(seed), largest=4)
    links, shared = (
        LinkGraph.of(hypergraph),
        (hypergraph.incidence_matrix() @ hypergraph.incidence_matrix().T).toarray(),
    )
    graph = networkx.Graph(np.argwhere(np.triu(shared, 1)).tolist())
    assert links.ends.T.tolist() == np.argwhere(np.triu(shared, 1)).tolist()
    assert links.shared.tolist() == shared[tuple(links.ends)].tolist()
    assert links.common.tolist() == [len(networkx.common_neighbors(graph, *each)) for each in links.ends.T]


@pytest.mark.parametrize("seed", range(3))
def test_keeping_pairs_apart_equals_the_sequential_walk(seed):
    rng, graph = np.random.default_rng(seed), networkx.gnm_random_graph(80, 120, seed)
    pairs, barred, expected = rng.permutation(list(graph.edges)), set(), []
    for u, v in pairs.tolist():
        expected.append(barred.isdisjoint([u, v]))
        barred |= {*graph[u], *graph[v]} if expected[-1] else set()
    assert kept_apart(pairs.T, pairs.T, 80).tolist() == expected


@pytest.mark.parametrize("seed", range(3))
def test_every_real_coarsening_has_room_for_its_nodes(seed):
    for hypergraph in assorted(seed):
        for step in steps_of([hypergraph], seed):
            assert spare_room(step.coarse, hypergraph.sizes.max()).min() >= 0


def test_nodes_move_from_a_cluster_without_room_to_one_with_some():
    """Two clusters claim the one free place in the first hyperedge; the last cluster has room."""
    union, zeros = Hypergraph.from_hyperedges([[0, 1, 2], [2, 3]]), np.zeros(4, int)
    level = Level(
        union,
        zeros,
        zeros[:2],
        np.array([2, 2, 1, 2]),
        np.ones(2, int),
        np.array([7]),
        np.array([2]),
        np.ones(1),
        zeros[:1],
    )
    splits = Splits(np.array([2, 2, 1, 2]), np.ones(4, int), np.ones(2, int))
    level, splits = rebalance(level, splits, 4, np.random.default_rng(0))
    assert level.node_budgets.tolist() == [2, 1, 1, 3] and splits.nodes.tolist() == [2, 1, 1, 2]
