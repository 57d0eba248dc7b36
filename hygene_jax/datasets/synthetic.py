"""Synthetic families: the paper's four, with the settings that its published data fits, meshes and graphs."""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Int
from scipy import spatial

from hygene_jax.errors import UserError
from hygene_jax.hypergraph import Hypergraph, subsets

NUM_NODES = 32
SBM_WITHIN, SBM_ACROSS = 0.05, 0.001
ERDOS_RENYI_DENSITIES = {2: 0.1, 3: 0.005, 4: 0.0005}
MESH_NODES = range(30, 51)
GRAPH_NODES = 64
GRAPH_BLOCKS, GRAPH_BLOCK_NODES = range(2, 6), range(20, 41)
GRAPH_WITHIN, GRAPH_ACROSS = 0.3, 0.005


class SplitSets(NamedTuple):
    train: list[Hypergraph]
    validation: list[Hypergraph]
    test: list[Hypergraph]


def tree(rng: np.random.Generator, num_nodes: int = NUM_NODES) -> Hypergraph:
    """A uniform labelled tree whose links are gathered into hyperedges of two to four nodes."""
    if num_nodes < 2:
        raise UserError(f"a tree needs at least 2 nodes, not {num_nodes}")
    links = _random_tree_links(rng, num_nodes)
    unused: list[list[int]] = [[] for _ in range(num_nodes)]
    for u, v in links:
        unused[u].append(v)
        unused[v].append(u)
    draws = iter(rng.random(4 * num_nodes).tolist())
    hyperedges = []
    for link in rng.permutation(len(links)).tolist():
        u, v = links[link]
        if v not in unused[u]:
            continue
        hyperedge = [u]
        while True:
            unused[u].remove(v)
            unused[v].remove(u)
            hyperedge.append(v)
            touching = [(inside, outside) for inside in hyperedge for outside in unused[inside]]
            if len(hyperedge) == 4 or not touching or next(draws) >= 0.5:
                break
            u, v = touching[int(next(draws) * len(touching))]
        hyperedges.append(hyperedge)
    return Hypergraph.from_hyperedges(hyperedges)


def sbm(rng: np.random.Generator) -> Hypergraph:
    """Triples over two blocks: likely inside a block, rare across."""
    triples = _subsets(3)
    while True:
        coins = rng.random(len(triples))
        in_second = rng.integers(2, size=NUM_NODES)[triples].sum(axis=1)
        density = np.where(in_second % 3 == 0, SBM_WITHIN, SBM_ACROSS)
        hypergraph = _over_used_nodes([triples[coins < density]])
        if hypergraph.num_edges and not hypergraph.component_labels().any():
            return hypergraph


def erdos_renyi(rng: np.random.Generator) -> Hypergraph:
    """Every pair, triple and quadruple is a hyperedge by a toss of its own coin."""
    while True:
        chosen = []
        for size, density in ERDOS_RENYI_DENSITIES.items():
            candidates = _subsets(size)
            chosen.append(rng.choice(candidates, rng.binomial(len(candidates), density), replace=False))
        hypergraph = _over_used_nodes(chosen)
        if hypergraph.num_edges and not hypergraph.component_labels().any():
            return hypergraph


def ego(rng: np.random.Generator) -> Hypergraph:
    """Those of 3,000 random hyperedges over 150 to 200 nodes that hold one chosen node."""
    population = int(rng.integers(150, 200, endpoint=True))
    sizes = rng.integers(2, 5, size=3000, endpoint=True)
    sizes = sizes[rng.random(len(sizes)) < sizes / population]
    keys = rng.random((len(sizes), population))
    keys[:, rng.integers(population)] = -1  # The centre comes first in every row's order.
    members = np.argpartition(keys, range(5), axis=1)
    return _over_used_nodes([members[sizes == size, :size] for size in range(2, 6)])


def delaunay(rng: np.random.Generator, num_nodes: int | None = None) -> Hypergraph:
    """The Delaunay triangles of uniform points in a square, which form a disc."""
    points = rng.random((num_nodes or rng.choice(MESH_NODES), 2))
    return _over_used_nodes([spatial.Delaunay(points).simplices])


def torus(rng: np.random.Generator, num_nodes: int | None = None) -> Hypergraph:
    """The Delaunay triangles of uniform points in a square whose opposite sides are glued."""
    n = num_nodes or int(rng.choice(MESH_NODES))
    if n < 16:
        raise UserError(f"a random torus needs at least 16 nodes, not {n}")
    shifts = np.array(list(itertools.product((0, -1, 1), repeat=2)))
    while True:
        tiled = spatial.Delaunay((shifts[:, None] + rng.random((n, 2))).reshape(-1, 2)).simplices
        faces = np.unique(np.sort(tiled[tiled.min(axis=1) < n] % n), axis=0)
        sides = np.unique(faces[:, [0, 0, 1]] * n + faces[:, [1, 2, 2]])
        # Two points may be neighbours both ways round, which sets of nodes cannot express.
        if (len(faces), len(sides)) == (2 * n, 3 * n) and np.diff(faces).all():
            return _over_used_nodes([faces])


def planar_graph(rng: np.random.Generator, num_nodes: int = GRAPH_NODES) -> Hypergraph:
    """The sides of the Delaunay triangles of uniform points in a square."""
    sides = subsets(delaunay(rng, num_nodes).of_size(3), 2)
    return _over_used_nodes([np.unique(sides, axis=0)])


def tree_graph(rng: np.random.Generator, num_nodes: int = GRAPH_NODES) -> Hypergraph:
    """A uniform labelled tree."""
    return Hypergraph.from_hyperedges(_random_tree_links(rng, num_nodes))


def sbm_graph(rng: np.random.Generator) -> Hypergraph:
    """Pairs over a few blocks: likely inside a block, rare across."""
    sizes = rng.choice(GRAPH_BLOCK_NODES, rng.choice(GRAPH_BLOCKS))
    blocks = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    density = np.where(blocks[:, None] == blocks, GRAPH_WITHIN, GRAPH_ACROSS)
    while True:
        graph = _over_used_nodes([np.argwhere(np.triu(rng.random(density.shape) < density, 1))])
        if graph.num_nodes == len(blocks) and not graph.component_labels().any():
            return graph


GENERATORS: dict[str, Callable[[np.random.Generator], Hypergraph]] = {
    "tree": tree,
    "sbm": sbm,
    "ego": ego,
    "erdos_renyi": erdos_renyi,
    "delaunay": delaunay,
    "torus": torus,
    "planar_graph": planar_graph,
    "tree_graph": tree_graph,
    "sbm_graph": sbm_graph,
}


def generate(name: str, count: int, rng: np.random.Generator) -> list[Hypergraph]:
    if name not in GENERATORS:
        raise UserError(f"unknown synthetic data set {name!r}; choose from {', '.join(GENERATORS)}")
    return [GENERATORS[name](rng) for _ in range(count)]


def splits(name: str, seed: int = 0) -> SplitSets:
    """The paper's 128 training, 32 validation and 40 test hypergraphs."""
    # Spawned streams never coincide with `default_rng(seed)`, which callers use for fresh draws.
    streams = np.random.default_rng(seed).spawn(3)
    return SplitSets(*(generate(name, count, rng) for count, rng in zip((128, 32, 40), streams, strict=True)))


def _random_tree_links(rng: np.random.Generator, num_nodes: int) -> list[tuple[int, int]]:
    """Aldous's construction (1990): node i joins min(i - 1, a uniform node), then labels are shuffled."""
    children = np.arange(1, num_nodes)
    parents = np.minimum(children - 1, rng.integers(num_nodes, size=num_nodes - 1))
    labels = rng.permutation(num_nodes)
    return list(zip(labels[children].tolist(), labels[parents].tolist(), strict=True))


@functools.cache
def _subsets(size: int) -> Int[np.ndarray, "subsets size"]:
    return np.array(list(itertools.combinations(range(NUM_NODES), size)))


def _over_used_nodes(tables: Sequence[Int[np.ndarray, "hyperedges size"]]) -> Hypergraph:
    sizes = np.concatenate([np.full(len(table), table.shape[1]) for table in tables])
    used, nodes = np.unique(np.concatenate([table.ravel() for table in tables]), return_inverse=True)
    return Hypergraph.from_incidences(nodes, np.repeat(np.arange(len(sizes)), sizes), len(used), len(sizes))
