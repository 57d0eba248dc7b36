"""Seeded inputs for the generator's tests."""

import numpy as np
from scipy import spatial

from hygene_jax.batching.batch import TABLES, join, select_graphs, sizes, to_batch
from hygene_jax.batching.packing import Shape, batch_at, pack
from hygene_jax.config import load_config
from hygene_jax.config.settings import Settings
from hygene_jax.datasets import synthetic
from hygene_jax.datasets.holdout import Part
from hygene_jax.hierarchy.coarsening import Original
from hygene_jax.hierarchy.expansion import examples
from hygene_jax.hierarchy.links import LinkGraph
from hygene_jax.hypergraph import Hypergraph


def settings_of(spec, changes=None):
    return Settings.of(load_config(spec, changes))


SMOKE = settings_of("tree:smoke")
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
    families = [synthetic.generate(name, 1, rng)[0] for name in ("tree", "sbm", "ego", "erdos_renyi")]
    return [*families, random_connected(rng), *map(Hypergraph.from_hyperedges, AWKWARD.values())]


def examples_of(hypergraphs, seed=0, config=SMOKE):
    originals = [Original.of(each, config.coarsening) for each in hypergraphs]
    return list(examples(originals, config.coarsening, np.random.default_rng(seed)))


def table_of(hypergraphs, seed=0, config=SMOKE):
    """Every level of every hypergraph, unpadded."""
    found = examples_of(hypergraphs, seed, config)
    return join([select_graphs(to_batch(e.expansion, e.truth, config, e.scored), e.is_new) for e in found])


def in_one_batch(table, shape):
    return batch_at(pack(table, np.zeros(len(table.graphs.real), int), shape).batches, 0)


def as_multiset(hypergraph, names=None):
    names = np.arange(hypergraph.num_nodes) if names is None else names
    return sorted(sorted(names[members].tolist()) for members in hypergraph.hyperedges())


def parts_of(hypergraphs):
    return list(map(Part, hypergraphs))


def snug(table, spare=0, partners=6):
    """The shape of one batch that holds all of the table."""
    return Shape(
        **{
            name: int(count and count + spare)
            for name, count in zip(TABLES, sizes(table).sum(axis=0), strict=True)
        },
        partners=partners,
    )


def solid(rng, nodes):
    """The Delaunay tetrahedra of points in a cube."""
    return Hypergraph.from_hyperedges(spatial.Delaunay(rng.random((nodes, 3))).simplices.tolist())


def flat_cases(seed):
    """For each kind of births, hypergraphs that call for it."""
    rng = np.random.default_rng(seed)
    discs = [synthetic.delaunay(rng, nodes) for nodes in (4, 12, 30)]
    folded = Hypergraph.from_hyperedges(
        [*discs[-1].hyperedges(), [0, 1, 30], [0, 1, 31], [2, 9, 17]]
    ).merge_repeats()[0]
    graphs = [Hypergraph.from_hyperedges(LinkGraph.of(each).ends.T.tolist()) for each in discs]
    return {
        "surface": [*discs, synthetic.torus(rng, 30)],
        "triangles": [*discs, folded],
        "pairs": graphs,
        "solid": [solid(rng, nodes) for nodes in (4, 9, 16)],
    }
