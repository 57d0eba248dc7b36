"""Whether a hypergraph belongs to a structured family."""

import math
from collections.abc import Callable

import numpy as np
import rustworkx
from jaxtyping import Bool
from scipy import special

from hygene_jax.datasets import synthetic
from hygene_jax.evaluation import communities, spectrum, structure
from hygene_jax.evaluation.surfaces import disc_rim, surface
from hygene_jax.hypergraph import Hypergraph, rows_of


def is_connected(hypergraph: Hypergraph) -> bool:
    return hypergraph.num_nodes > 0 and not hypergraph.component_labels().any()


def is_tree(hypergraph: Hypergraph) -> bool:
    """The strict test: the bipartite graph of nodes and hyperedges is a tree."""
    has_tree_count = hypergraph.num_incidences == hypergraph.num_nodes + hypergraph.num_edges - 1
    return has_tree_count and bool(hypergraph.sizes.all()) and is_connected(hypergraph)


def is_ego(hypergraph: Hypergraph) -> bool:
    """One node lies in every hyperedge, and no node is left out."""
    degrees = hypergraph.degrees
    return len(degrees) > 0 and bool(degrees.max() == hypergraph.num_edges and degrees.all())


def is_sbm(hypergraph: Hypergraph) -> bool:
    """Connected, and two fitted blocks have the family's densities by the paper's Wald test."""
    if hypergraph.num_nodes < 6 or not is_connected(hypergraph):
        return False
    block = _bisect(hypergraph)
    triples = [math.comb(int(side.sum()), 3) for side in (block, ~block)]
    if not all(triples):
        return False
    inside = np.bincount(hypergraph.owners, block[hypergraph.members], hypergraph.num_edges)
    counts = np.array([np.sum(inside == hypergraph.sizes), np.sum(inside == 0), 0])
    counts[2] = hypergraph.num_edges - counts.sum()
    possible = np.array([*triples, math.comb(hypergraph.num_nodes, 3) - sum(triples)], float)
    # Any hypergraph can be cut in two. The cut must explain more than it costs to state, a bit a node,
    # which stands in for the authors' choice of the number of blocks by description length.
    gain = special.rel_entr(counts, counts.sum() * possible / possible.sum()).sum()
    if gain <= hypergraph.num_nodes * math.log(2):
        return False
    found = (counts / possible)[[0, 1, 2, 2]]
    return _passes_wald_test(found, np.repeat([synthetic.SBM_WITHIN, synthetic.SBM_ACROSS], 2))


def is_surface(hypergraph: Hypergraph) -> bool:
    return surface(hypergraph) is not None


def is_solid(hypergraph: Hypergraph) -> bool:
    """Connected tetrahedra, whose far faces round each node form a sphere or a disc."""
    if (hypergraph.sizes != 4).any() or not is_connected(hypergraph):
        return False
    faces, stars = hypergraph.hyperedges(), hypergraph.incidence_matrix().tocsr()
    for node, star in enumerate(rows_of(stars.indices, stars.indptr)):
        shell = surface(Hypergraph.from_hyperedges(set(faces[each]) - {node} for each in star))
        if not shell or shell.euler_characteristic != (1 if len(shell.boundary) else 2):
            return False
    return True


def is_disc(hypergraph: Hypergraph) -> bool:
    return disc_rim(hypergraph) is not None


def is_closed_surface(hypergraph: Hypergraph) -> bool:
    found = surface(hypergraph)
    return found is not None and not len(found.boundary)


def is_torus(hypergraph: Hypergraph) -> bool:
    found = surface(hypergraph)
    return (
        found is not None and not len(found.boundary) and found.orientable and not found.euler_characteristic
    )


def is_planar(hypergraph: Hypergraph) -> bool:
    """Connected, with a planar bipartite graph of nodes and hyperedges: for a graph, the usual meaning."""
    return is_connected(hypergraph) and rustworkx.is_planar(structure.incidence_graph(hypergraph))


def is_graph(hypergraph: Hypergraph) -> bool:
    return bool(np.all(hypergraph.sizes == 2)) and len(hypergraph.edge_classes()[0]) == hypergraph.num_edges


def is_sbm_graph(hypergraph: Hypergraph) -> bool:
    """The graph benchmark's test, with Louvain's blocks in place of graph-tool's."""
    if not hypergraph.num_edges or not is_graph(hypergraph):
        return False
    # At this resolution, modularity is the likelihood of the family's two densities (Newman 2016).
    within, across = synthetic.GRAPH_WITHIN, synthetic.GRAPH_ACROSS
    density = hypergraph.num_incidences / hypergraph.num_nodes**2
    blocks = communities.louvain(hypergraph, (within - across) / math.log(within / across) / density)
    sizes = np.bincount(blocks)
    if len(sizes) not in synthetic.GRAPH_BLOCKS or not np.isin(sizes, synthetic.GRAPH_BLOCK_NODES).all():
        return False
    edges, same = np.zeros((len(sizes),) * 2), np.eye(len(sizes))
    np.add.at(edges, tuple(blocks[hypergraph.members].reshape(-1, 2).T), 1)
    found = (edges + edges.T) / (sizes[:, None] * (sizes - same))
    return _passes_wald_test(found, np.where(same, synthetic.GRAPH_WITHIN, synthetic.GRAPH_ACROSS))


TESTS: dict[str, Callable[[Hypergraph], bool]] = {
    "tree": is_tree,
    "ego": is_ego,
    "sbm": is_sbm,
    "surface": is_surface,
    "disc": is_disc,
    "closed_surface": is_closed_surface,
    "torus": is_torus,
    "solid": is_solid,
    "planar": is_planar,
    "planar_graph": lambda hypergraph: is_graph(hypergraph) and is_planar(hypergraph),
    "tree_graph": lambda hypergraph: is_graph(hypergraph) and is_tree(hypergraph),
    "sbm_graph": is_sbm_graph,
}
# The test that each synthetic family's draws pass, where it has one.
OF_FAMILY = {name: name for name in synthetic.GENERATORS if name in TESTS} | {"delaunay": "disc"}


def _passes_wald_test(found: np.ndarray, expected: np.ndarray) -> bool:
    """Of the blocks' densities, as both papers define it: with no factor for the sample size."""
    wald = (found - expected) ** 2 / np.abs(found * (1 - found) + 1e-6)
    return bool(special.chdtrc(1, wald).mean() > 0.9)


def _bisect(connected: Hypergraph) -> Bool[np.ndarray, " nodes"]:
    """The signs of the Fiedler vector, after which each node goes with most of its neighbours."""
    sides = np.where(spectrum.lowest_eigenpairs(connected, 2)[1][:, 1] > 0, 1.0, -1.0)
    incidence = connected.incidence_matrix()
    for _ in range(5):
        votes = incidence @ (incidence.T @ sides) - connected.degrees * sides
        sides = np.where(votes == 0, sides, np.sign(votes))
    return sides > 0
