"""Simplicial complexes: their closure, and learning them from the part that implies the rest."""

import dataclasses
import itertools
import json

import networkx
import numpy as np
import pytest

import hygene_jax
from hygene_jax.config.settings import Settings
from hygene_jax.datasets.census import Census, Implied
from hygene_jax.datasets.holdout import Dataset
from hygene_jax.datasets.preparation import training_plan
from hygene_jax.evaluation import validity
from hygene_jax.hypergraph import Hypergraph
from hygene_jax.laws.complexes import completed, condensed
from hygene_jax.laws.lawbook import Lawbook, find_laws
from hygene_jax.redrawing.chain import Draft
from hygene_jax.sampling.finishing import finish
from hygene_jax.training.census import take_census
from tests.generator.cases import random_connected
from tests.generator.test_laws import census_of, check_ranges, family, grown_by_coin_tosses


def sets_of(hypergraph):
    return set(map(tuple, hypergraph.hyperedges()))


def closure(hypergraph, smallest):
    return Hypergraph.from_hyperedges(
        {
            subset
            for each in hypergraph.hyperedges()
            for size in range(min(smallest, len(each)), len(each) + 1)
            for subset in itertools.combinations(each, size)
        }
    )


def closed_at_random(rng, smallest, scale=1):
    return closure(random_connected(rng, 30 * scale, 20 * scale, 4), smallest)


def cliques(rng, smallest, largest=3):
    graph = networkx.connected_watts_strogatz_graph(24, 8, 0.1, seed=int(rng.integers(1000)))
    return Hypergraph.from_hyperedges(
        each for each in networkx.enumerate_all_cliques(graph) if smallest <= len(each) <= largest
    )


@pytest.mark.parametrize("smallest", [1, 2])
@pytest.mark.parametrize("seed", range(5))
def test_the_part_that_is_learnt_is_the_least_that_implies_the_rest(seed, smallest):
    rng = np.random.default_rng(seed)
    whole, implied = closed_at_random(rng, smallest), Implied(smallest, 4)
    sets = list(map(set, whole.hyperedges()))
    facets = [each for each in sets if len(each) < smallest or not any(each < other for other in sets)]
    assert list(map(set, condensed(whole, implied).hyperedges())) == facets
    assert sets_of(completed(condensed(whole, implied), implied)) == sets_of(whole)
    for largest in (3, 5):
        whole, implied = cliques(rng, smallest, largest), Implied(smallest, largest, "pairs")
        assert set(condensed(whole, implied).sizes) == {2}
        assert sets_of(completed(condensed(whole, implied), implied)) == sets_of(whole)


def test_a_hub_or_an_outsize_hyperedge_costs_little():
    star = Hypergraph.from_hyperedges(
        [[leaf, 50_000] for leaf in range(100_000) if leaf != 50_000] + [[0, 1]]
    )
    assert completed(star, Implied(2, 4, "pairs")).num_edges == star.num_edges + 1
    assert completed(Hypergraph.from_hyperedges([range(60), range(3)]), Implied(2, 3)).num_edges == 5


def test_pairs_are_learnt_only_if_they_are_fewer_and_imply_everything():
    rng = np.random.default_rng(0)
    full = [cliques(rng, 2) for _ in range(4)]
    holed = full[0].take_edges(np.arange(full[0].num_edges - 1))
    discs = [closure(each, 1) for each in family("delaunay")]
    found = [census_of(each) for each in (full, [*full, holed], discs)]
    assert [each.implied for each in found] == [(2, 3, "pairs"), (2, 3, "facets"), (1, 3, "facets")]
    assert found[2].laws == ["surface"] and "closed under subsets" in Lawbook.of(found[2]).in_words()
    assert all(Census.from_json(json.loads(json.dumps(each.to_json()))) == each for each in found)
    assert any("from the pairs alone" in sentence for sentence in training_plan(full))
    assert not take_census(Dataset([[each] for each in full], [], {}), Settings(laws=False))[0].implied


# At a large size coin tosses leave the denser kinds far too much to mend.
@pytest.mark.parametrize(
    ("kind", "scale"), [("facets", 1), ("facets", 3), ("pairs", 1), ("discs", 1), ("discs", 10)]
)
def test_samples_are_complexes_within_the_ranges_even_from_coin_tosses(kind, scale):
    rng = np.random.default_rng(0)
    real = {
        "facets": lambda: [closed_at_random(rng, 2) for _ in range(8)],
        "pairs": lambda: [cliques(rng, 2) for _ in range(8)],
        "discs": lambda: [closure(each, 2) for each in family("delaunay")],
    }[kind]()
    census = census_of(real)
    for wanted in (None, real[0].num_edges) if scale == 1 else (None,):
        sample = grown_by_coin_tosses(census, Lawbook.of(census), scale * real[0].num_nodes, wanted, rng)
        assert sets_of(closure(sample, 2)) == sets_of(sample)
        assert wanted is None or abs(sample.num_edges - wanted) <= 0.02 * wanted
        check_ranges(sample, Census.of([real], {}).limits._replace(max_shared=np.inf))


@pytest.mark.parametrize("scale", [1, 10])
def test_a_complex_of_a_surface_is_grown_as_that_surface(scale):
    census, rng = census_of([closure(each, 1) for each in family("delaunay")]), np.random.default_rng(0)
    # The ranges of the whole complex would come first, and coin tosses make hubs on the rim.
    book = dataclasses.replace(Lawbook.of(census), whole=None)
    sample = grown_by_coin_tosses(census, book, 40 * scale, None, rng)
    disc = sample.take_edges(np.flatnonzero(sample.sizes == 3))
    assert validity.is_disc(disc) and sets_of(closure(disc, 1)) == sets_of(sample)


@pytest.mark.parametrize("scale", [1, 10])
@pytest.mark.parametrize(("name", "smallest"), [("closed", 2), ("looped", 1)])
def test_a_complex_with_repeats_is_learnt_whole_and_closed_at_the_end(name, smallest, scale):
    rng = np.random.default_rng(0)
    real = [closed_at_random(rng, smallest) for _ in range(8)]
    assert [law.name for law in find_laws(real)[0]] == [name]
    assert not find_laws([*real, Hypergraph.from_hyperedges([[0, 1, 2], [0, 1], [0, 2]])])[0]
    census = census_of([each.take_edges(np.append(np.arange(each.num_edges), 0)) for each in real])
    whole = closed_at_random(rng, smallest, scale)
    grown = whole.take_edges(np.flatnonzero(rng.random(whole.num_edges) > 0.1 * (whole.sizes > 2)))
    grown, wanted = (
        Hypergraph.from_hyperedges([*grown.hyperedges(), [0, 11, 22, 29]]),
        int(0.95 * whole.num_edges),
    )
    sample = finish(
        Draft(grown, np.ones(grown.num_edges, int)), wanted, wanted, census, Lawbook.of(census), rng
    )
    assert not census.implied and sets_of(closure(sample, smallest)) == sets_of(sample)
    assert abs(sample.num_edges - wanted) <= 0.02 * wanted and validity.is_connected(sample)
    assert sample.merge_repeats()[0].degrees.max() <= census.limits.max_degree


@pytest.mark.long
def test_a_model_of_complexes_resumes_and_gives_complexes_however_it_is_asked(tmp_path):
    rng = np.random.default_rng(0)
    real = [closed_at_random(rng, 1) for _ in range(8)]
    for steps in (4, 8):
        generator = hygene_jax.fit(real, tmp_path, "custom:smoke", {"train.steps": steps})
    samples = hygene_jax.read(tmp_path / "samples.jsonl")
    for wishes in ({}, {"laws": False}, {"keep": 0.5}, {"hyperedges": real[0].num_edges}):
        samples += generator.sample(2, like=real[0], **wishes)
    for sets in map(sets_of, samples):  # With the laws off, a hyperedge may outgrow the data's.
        assert all(
            sets >= set(itertools.combinations(each, len(each) - 1)) for each in sets if 1 < len(each) <= 4
        )
    for wishes, cause in (({"around": [[0, 1]]}, "simplicial"), ({"like": [[0, 1, 2]], "keep": 0.5}, "laws")):
        with pytest.raises(hygene_jax.UserError, match=cause):
            generator.sample(1, **wishes)
