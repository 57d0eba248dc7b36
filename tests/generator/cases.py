"""Seeded inputs for the generator's tests."""

import numpy as np

from hygene_jax.batching.batch import join, select_graphs, to_batch
from hygene_jax.batching.packing import batch_at, pack
from hygene_jax.config import load_config
from hygene_jax.datasets import synthetic
from hygene_jax.hierarchy.coarsening import Source
from hygene_jax.hierarchy.expansion import examples
from hygene_jax.hypergraph import Hypergraph

SMOKE = load_config("tree:smoke")
AWKWARD = {
    "one node": [[0], [0]],
    "two nodes": [[0, 1]],
    "five copies": [[0, 1, 2]] * 5 + [[2, 3]],
    "singletons": [[0], [1], [0, 1], [1, 2], [2]],
    "star": [[0, leaf] for leaf in range(1, 60)],
    "one hyperedge": [list(range(50))],
    "all subsets": [[node for node in range(6) if mask >> node & 1] for mask in range(1, 64)],
}


def random_connected(rng, nodes=20, edges=30, largest=5):
    chain = [[node, int(rng.integers(node))] for node in range(1, nodes)]
    extra = [
        rng.choice(nodes, rng.integers(1, min(largest, nodes) + 1), replace=False).tolist()
        for _ in range(edges)
    ]
    return Hypergraph.from_hyperedges(chain + extra)


def assorted(seed):
    rng = np.random.default_rng(seed)
    families = [synthetic.generate(name, 1, rng)[0] for name in synthetic.GENERATORS]
    return [*families, random_connected(rng), *map(Hypergraph.from_hyperedges, AWKWARD.values())]


def examples_of(hypergraphs, seed=0, config=SMOKE):
    sources = [Source.of(each, config.coarsening) for each in hypergraphs]
    return list(examples(sources, config.coarsening, np.random.default_rng(seed)))


def table_of(hypergraphs, seed=0, config=SMOKE):
    """Every level of every hypergraph, unpadded."""
    found = examples_of(hypergraphs, seed, config)
    return join([select_graphs(to_batch(e.expansion, e.truth, config.model), e.is_new) for e in found])


def in_one_batch(table, shape):
    return batch_at(pack(table, np.zeros(len(table.graphs.real), int), shape).batches, 0)


def as_multiset(hypergraph, names=None):
    names = np.arange(hypergraph.num_nodes) if names is None else names
    return sorted(sorted(names[members].tolist()) for members in hypergraph.hyperedges())
