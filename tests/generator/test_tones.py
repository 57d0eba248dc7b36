"""The shape of flat hypergraphs: measuring it, and flipping towards it."""

import networkx
import numpy as np
import pytest
from scipy.spatial import Delaunay

from hygene_jax.datasets import synthetic
from hygene_jax.evaluation import validity
from hygene_jax.hierarchy.level import Level
from hygene_jax.hypergraph import Hypergraph, disjoint_union
from hygene_jax.redrawing import bipyramids, flips, tones
from hygene_jax.redrawing.counts import Tally
from hygene_jax.redrawing.tones import ToneFeedback, Tones
from tests.generator.cases import solid
from tests.generator.redrawing_cases import offers_of, redrawn


def pitches(hypergraph):
    return Tones.of(Level.finest([hypergraph])).pitches[0]


def test_the_tones_of_a_graph_are_those_of_its_normalised_laplacian():
    graphs = [synthetic.planar_graph(np.random.default_rng(0), nodes) for nodes in (16, 640, 64)]
    for graph, found in zip(graphs, Tones.of(Level.finest(graphs)).pitches, strict=True):
        spectrum = networkx.normalized_laplacian_spectrum(networkx.Graph(graph.hyperedges()))
        # The walk goes through a hyperedge, and so stays where it is half of the time.
        np.testing.assert_allclose(found, spectrum[1 : tones.COUNT + 1] / 2 * graph.num_nodes, rtol=1e-3)


@pytest.mark.parametrize("family", ["delaunay", "planar_graph", "solid"])
def test_a_flip_is_favoured_by_as_much_as_it_moves_a_tone(family):
    rng = np.random.default_rng(0)
    make, move = (solid, bipyramids.MOVE) if family == "solid" else (synthetic.GENERATORS[family], flips.MOVE)
    flat = make(rng, 60 if family == "solid" else 150)
    level, offers, before = Level.finest([flat]), offers_of(move, flat, 0), pitches(flat)
    feedback = ToneFeedback([before * np.append(1.1, np.ones(tones.COUNT - 1))])
    feedback.survey(level, rng)
    favour = np.diff(feedback.log_odds(Tally(level, rng), offers))[:, 0]
    rises = [pitches(offers.take(one))[0] for one in np.eye(len(favour), dtype=int)]
    assert np.corrcoef(favour, rises)[0, 1] > 0.9


@pytest.mark.parametrize("nodes", [60, 600])
def test_a_square_sheet_is_redrawn_into_the_shape_of_a_long_one(nodes):
    def sheet(count, length):
        points = np.random.default_rng(0).random((count, 2)) * [length, 1]
        return Hypergraph.from_hyperedges(Delaunay(points).simplices.tolist())

    square, long = sheet(nodes, 1), sheet(60, 4)
    [new] = redrawn([square], 16, [long], move=flips.MOVE)
    before, after = (abs(np.log(pitches(each)[0] / pitches(long)[0])) for each in (square, new))
    assert validity.is_disc(new) and after < before / 2


@pytest.mark.parametrize(
    "family", [networkx.wheel_graph, networkx.cycle_graph, lambda n: networkx.complete_bipartite_graph(2, n)]
)
def test_repeated_and_crowded_eigenvalues_give_tones_too(family):
    graph = family(600)
    expected = networkx.normalized_laplacian_spectrum(graph)[1 : tones.COUNT + 1] / 2 * len(graph)
    np.testing.assert_allclose(pitches(Hypergraph.from_hyperedges(graph.edges)), expected, rtol=0.02)


def test_a_sample_that_fell_apart_is_still_redrawn():
    disc = synthetic.delaunay(np.random.default_rng(0), 30)
    [new] = redrawn([disjoint_union([disc, disc])], 2, [disc], move=flips.MOVE)
    assert new.num_edges == 2 * disc.num_edges and all(map(validity.is_disc, new.components()))
