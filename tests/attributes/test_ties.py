"""How the classes of nodes meet in hyperedges."""

import numpy as np
import pytest

from hygene_jax.attributes import frames
from hygene_jax.attributes.coding import HIDDEN
from hygene_jax.attributes.revealing import reveal
from hygene_jax.attributes.schema import plan
from hygene_jax.attributes.ties import TieFeedback, Ties
from hygene_jax.evaluation.attributes import score
from hygene_jax.hypergraph import Hypergraph


def chain_of_groups(rng, groups=7, size=20):
    """Triples inside each group, more in the later ones, and some that reach into the next."""
    labels = np.repeat(np.arange(groups), size)
    pools = [np.flatnonzero((labels == k) | (labels == k + far)) for k in range(groups) for far in (0, 1)]
    triples = [rng.choice(pool, 3, False).tolist() for k, pool in enumerate(pools) for _ in range(30 + 6 * k)]
    owners = np.arange(3 * len(triples)) // 3
    return Hypergraph.from_incidences(np.ravel(triples), owners, len(labels), len(triples)), np.eye(groups)[
        labels
    ]


def test_mixing_and_make_up_by_hand():
    ties = Ties.of("nodes", [(Hypergraph.from_hyperedges([[0, 1], [0, 1, 2], []]), np.eye(2)[[0, 0, 1]])])
    np.testing.assert_allclose(ties.mixing[0], np.array([[4, 2], [2, 0]]) / 8)
    has_any, has_half, has_all = ties.make_up[0][:, [1, 10, -2]].T.tolist()
    assert (has_any, has_half, has_all) == ([1, 0.5], [1, 0], [0.5, 0])


@pytest.mark.parametrize("size", [20, 200])
def test_communities_get_their_names_back(size):
    rng = np.random.default_rng(0)
    (sample, marks), ties = chain_of_groups(rng, size=size), Ties.of("nodes", [chain_of_groups(rng)])
    true_names = rng.permutation(7)
    assert np.array_equal(TieFeedback(ties, sample, "nodes").names(marks[:, true_names], rng), true_names)


def test_names_stay_where_the_training_set_has_such_a_mixing():
    rng = np.random.default_rng(0)
    sample, marks = chain_of_groups(rng)
    ties = Ties.of("nodes", [(sample, marks), (sample, marks[:, ::-1])])
    for own in (marks, marks[:, ::-1]):
        assert TieFeedback(ties, sample, "nodes").names(own, rng).tolist() == list(range(7))


def drawn_by_an_ignorant_network(real):
    pieces, [code] = [frames.Piece.of(real, 0)], plan([real])[0].codes
    frame = frames.frame_of(pieces, frames.shape_of([pieces]))
    given, rng = np.full(len(frame.graph[code.part]), HIDDEN), np.random.default_rng(0)
    drawn = reveal(lambda _: np.zeros((len(given), code.count)), code, frame, [real], given, rng)
    return real.with_attributes(**{code.part: {code.name: code.decode(drawn[frame.is_real(code.part)], rng)}})


def test_labels_are_brought_most_of_the_way_to_the_make_up_of_the_data():
    structure, marks = chain_of_groups(np.random.default_rng(0), groups=2, size=60)
    real = structure.with_attributes(nodes={"label": marks.argmax(axis=1).tolist()})
    ours, theirs = (
        score([each], [real]).properties["node.label.within"]
        for each in (drawn_by_an_ignorant_network(real), real)
    )
    by_chance = 0.3
    assert theirs > 0.8 and (by_chance + theirs) / 2 < ours < theirs


@pytest.mark.parametrize("nodes", [100, 1000])
def test_so_are_directions_at_both_their_ends(nodes):
    ring = Hypergraph.from_hyperedges([node, (node + 1) % nodes] for node in range(nodes))
    real = ring.with_attributes(
        incidences={"direction": np.where(ring.members == ring.owners, "tail", "head").tolist()}
    )
    distances = score([drawn_by_an_ignorant_network(real)], [real]).distances
    assert max(distances["in_degree_ks"], distances["head_size_ks"]) < 0.1  # By chance, 0.25.
