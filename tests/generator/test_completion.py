"""Samples that hold a given part."""

import numpy as np
import pytest

import hygene_jax
from hygene_jax import Hypergraph
from hygene_jax.datasets.census import Census
from hygene_jax.errors import UserError
from hygene_jax.evaluation import validity
from hygene_jax.laws.lawbook import Lawbook
from hygene_jax.redrawing.chain import Draft
from hygene_jax.sampling import completion
from hygene_jax.sampling.finishing import finish
from tests.generator.cases import random_connected

PART = Hypergraph.from_hyperedges(
    [["a", "new-1", "c"], ["c", "d"], ["d", "e", "f"], ["c", "d"]]
).with_attributes(nodes={"label": list("xxyyzz")}, edges={"weight": [1, 2, 3, 4]})


def test_a_tree_is_grown_round_a_part_with_its_ids_repeats_and_attributes(trained):
    nodes = 32
    for sample in hygene_jax.load(trained).sample(4, nodes=nodes, around=PART):
        assert sample.num_nodes == len(set(sample.node_ids)) == nodes and sample.node_ids[:6] == PART.node_ids
        assert sample.hyperedges()[:4] == PART.hyperedges() and validity.is_tree(sample.merge_repeats()[0])
        assert sample.attributes.nodes["label"].tolist() == [*"xxyyzz", *[None] * (nodes - 6)]
        assert sample.attributes.edges["weight"].tolist()[:5] == [1, 2, 3, 4, None]


@pytest.mark.parametrize(
    ("part", "wishes", "cause"),
    [
        (PART, {"nodes": 6}, "needs a larger component"),
        ([[0, 1], [1, 2], [0, 2]], {}, "breaks the training set's laws"),
        (PART, {"hyperedges": 20}, "neither keep nor hyperedges"),
    ],
)
def test_a_part_that_cannot_be_kept_is_refused(trained, part, wishes, cause):
    with pytest.raises(UserError, match=cause):
        hygene_jax.load(trained).sample(1, around=part, **wishes)


@pytest.mark.parametrize("seed", range(10))
def test_mending_goes_round_a_part_in_pieces(seed):
    rng = np.random.default_rng(seed)
    grown, other = (random_connected(rng, 60, 60).merge_repeats()[0] for _ in range(2))
    part, census = (
        Hypergraph.from_hyperedges([range(9), [0, 1], [9, 10], [10, 11], [12]]),
        Census.of([[grown], [other]], {}),
    )
    whole, _ = completion.grafted(part, grown, rng)
    sample = finish(Draft(whole, np.ones(whole.num_edges, int), 5), 0, None, census, Lawbook.of(census), rng)
    assert sample.hyperedges()[:5] == part.hyperedges() and validity.is_connected(sample)
    assert (
        sample.degrees.max() <= census.limits.max_degree and sample.sizes[1:].max() <= census.limits.max_size
    )
