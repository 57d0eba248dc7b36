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
    return Hypergraph.from_incidences(np.ravel(triples), owners, len(labels), len(triples)), labels


def test_mixing_and_make_up_by_hand():
    ties = Ties.of([(Hypergraph.from_hyperedges([[0, 1], [0, 1, 2], [2]]), np.array([0, 0, 1]))], 2)
    np.testing.assert_allclose(ties.mixing[0], np.array([[4, 2], [2, 0]]) / 8)
    has_any, has_half, has_all = ties.make_up[0][:, [1, 10, -2]].T.tolist()
    assert (has_any, has_half, has_all) == ([1, 0.5], [1, 0], [0.5, 0])


@pytest.mark.parametrize("size", [20, 200])
def test_communities_get_their_names_back(size):
    rng = np.random.default_rng(0)
    (sample, labels), ties = chain_of_groups(rng, size=size), Ties.of([chain_of_groups(rng)], 7)
    wrong = rng.permutation(7)[labels]
    assert np.array_equal(TieFeedback(ties, sample).names(np.eye(7)[wrong], rng)[wrong], labels)


def test_names_stay_where_the_training_set_has_such_a_mixing():
    rng = np.random.default_rng(0)
    sample, labels = chain_of_groups(rng)
    ties = Ties.of([(sample, labels), (sample, 6 - labels)], 7)
    for own in (labels, 6 - labels):
        assert TieFeedback(ties, sample).names(np.eye(7)[own], rng).tolist() == list(range(7))


def test_even_an_ignorant_network_is_brought_near_the_make_up_of_the_data():
    rng = np.random.default_rng(0)
    structure, labels = chain_of_groups(rng, groups=2, size=60)
    real, pieces = (
        structure.with_attributes(nodes={"label": labels.tolist()}),
        [frames.Piece.of(structure, 0)],
    )
    frame, [code] = frames.frame_of(pieces, frames.shape_of([pieces])), plan([real])[0].codes
    given = np.full(len(frame.graph["nodes"]), HIDDEN)
    drawn = reveal(lambda _: np.zeros((len(given), 2)), code, frame, [structure], given, rng)[:120]
    ours, theirs = (
        score([each], [real]).properties["node.label.within"]
        for each in (structure.with_attributes(nodes={"label": drawn.tolist()}), real)
    )
    assert ours == pytest.approx(theirs, abs=0.15) and theirs > 0.8  # By chance, 0.3.
