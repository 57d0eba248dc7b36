"""Which hyperedges get the most copies."""

import numpy as np
import pytest
from scipy import special, stats

from hygene_jax.datasets import popularity
from hygene_jax.datasets.census import Census
from hygene_jax.hypergraph import Hypergraph
from hygene_jax.laws.lawbook import Lawbook
from hygene_jax.redrawing.chain import Draft
from hygene_jax.redrawing.loads import Loads
from hygene_jax.sampling.finishing import finish
from tests.generator.cases import random_connected


def meetings(count, rng):
    """The smaller a group, the more often it meets."""
    groups = [rng.choice(count // 4, size, replace=False) for size in rng.integers(2, 9, count)]
    distinct = Hypergraph.from_hyperedges(groups).merge_repeats()[0]
    scores = rng.normal(size=distinct.num_edges) - 2 * np.log(distinct.sizes / 4)
    return distinct, 3 + (40 * special.ndtr(scores) ** 3).astype(int)


def test_the_slopes_of_a_copula_are_found():
    distinct, copies = meetings(8000, np.random.default_rng(0))
    slopes = popularity.slopes_of(distinct, copies, copies > 0)
    assert slopes.pop("size") == pytest.approx(-2, abs=0.2)
    assert max(map(abs, slopes.values())) < 0.2


def test_equal_counts_say_nothing():
    distinct, copies = meetings(40, np.random.default_rng(0))
    assert popularity.slopes_of(distinct, 0 * copies + 3, copies > 0) == {}


@pytest.mark.parametrize("count", [400, 4000])
def test_a_sample_has_the_datas_copies_and_their_tie_to_size(count):
    rng = np.random.default_rng(0)
    (distinct, copies), grown = meetings(400, rng), meetings(count, rng)[0]
    census = Census.of([[distinct.take_edges(np.repeat(np.arange(len(copies)), copies))]], {})
    draft = Draft(grown, np.full(grown.num_edges, 3))
    sample, drawn = finish(draft, grown.num_edges, None, census, Lawbook(), rng).merge_repeats()
    assert stats.ks_2samp(drawn, copies, method="asymp").statistic < 0.01
    ours, real = stats.spearmanr(drawn, sample.sizes), stats.spearmanr(copies, distinct.sizes)
    assert ours.statistic == pytest.approx(real.statistic, abs=0.1) and real.statistic < -0.5


def chats(nodes, rng):
    """A few nodes, of no special degree, repeat their small hyperedges very often."""
    distinct = random_connected(rng, nodes, 4 * nodes, 5).merge_repeats()[0]
    zeal = np.bincount(distinct.owners, rng.normal(size=nodes)[distinct.members]) / distinct.sizes
    return distinct, np.ceil(np.exp(1.5 * zeal + 3 - distinct.sizes / 2)).astype(int)


@pytest.mark.parametrize("nodes", [100, 1000])
def test_copies_are_dealt_so_that_nodes_are_as_busy_as_in_the_data(nodes):
    rng = np.random.default_rng(0)
    (distinct, copies), grown = chats(100, rng), chats(nodes, rng)[0]
    loads = Loads.from_json(Loads.of(distinct, copies, 1000).to_json())
    shuffled = rng.permutation(np.resize(copies, grown.num_edges))
    dealt = loads.dealt(grown, shuffled, rng)
    assert sorted(dealt) == sorted(shuffled)
    real, before, after = (
        each.take_edges(np.repeat(np.arange(len(own)), own))
        for each, own in ((distinct, copies), (grown, shuffled), (grown, dealt))
    )
    for counts in (lambda h: h.degrees, lambda h: h.sizes):
        was, now = (
            stats.ks_2samp(counts(h), counts(real), method="asymp").statistic for h in (before, after)
        )
        assert now < was / 2
