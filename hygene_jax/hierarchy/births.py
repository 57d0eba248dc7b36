"""Forgetting the hyperedges that a merge flattens, and offering them again at the split.

When u and v merge, {u, v} and {u, v, w} say nothing that the other hyperedges do not. Without them a coarse
mesh is a mesh. No hyperedge holds two merging pairs, so that each split is a small problem of its own.
"""

import numpy as np
from jaxtyping import Bool, Int
from scipy import sparse

from hygene_jax.hierarchy.level import Level, rank_in_group, sum_by
from hygene_jax.hierarchy.links import LinkGraph, kept_apart
from hygene_jax.hierarchy.solids import keeps_solid
from hygene_jax.hypergraph import Hypergraph, offsets_of, subsets

# Pairs that stay apart can merge away only about one node in seven, so the reductions are scaled by this.
REDUCTION_SCALE = 0.45
_TETRAHEDRON = 4
# The neighbours of a busier node are not searched for rings, which would take the square of its degree.
_BUSIEST = 32
# In a graph with this share of clean links, no others contract.
_ENOUGH_CLEAN = 0.1
# The size of all hyperedges in the data, for each value of `coarsening.births`.
SIZE_BORN = {"pairs": 2, "triangles": 3, "surface": 3, "solid": 4}


def in_turn(
    level: Level,
    links: LinkGraph,
    births: str,
    order: Int[np.ndarray, " links"],
    is_tidy: Bool[np.ndarray, " graphs"],
) -> Int[np.ndarray, " allowed"]:
    """The links that may contract, in that order but with the clean ones first.

    A node inside a triangle hides the order of its neighbours' neighbours. In a tidy graph it goes at once.
    """
    if births == "solid":
        return order[keeps_solid(level.union, links)[order]]
    if births != "pairs":
        is_clean = _keeps_surface(level, links)[order]
        return order[is_clean] if births == "surface" else order[np.argsort(~is_clean, kind="stable")]
    count, graphs = level.union.num_nodes, level.node_graph[links.ends[0]]
    triangles = np.bincount(links.ends.ravel(), np.tile(links.common, 2), count) / 2
    frees = ((level.union.degrees == 3) & (triangles == 3))[links.ends].any(axis=0)
    is_clean = (links.common <= 2) & ~_encloses(links, count) & (is_tidy[graphs] | ~frees)
    order = order[(is_clean | (np.bincount(graphs, is_clean - _ENOUGH_CLEAN) < 0)[graphs])[order]]
    return order[np.lexsort([~frees[order], ~is_clean[order]])]


def _keeps_surface(level: Level, links: LinkGraph) -> Bool[np.ndarray, " links"]:
    # A single triangle and a tetrahedron are the smallest surfaces.
    is_larger = (level.node_counts > _TETRAHEDRON) | (
        (level.node_counts == _TETRAHEDRON) & (level.edge_counts < _TETRAHEDRON)
    )
    return links.keeps_surface(level.union.num_nodes) & is_larger[level.node_graph[links.ends[0]]]


def _encloses(links: LinkGraph, num_nodes: int) -> Bool[np.ndarray, " links"]:
    """In a graph, the merges that would leave a triangle round some nodes, or pinch the rim.

    Neither shows any longer in what order the neighbours lie round a node. Such a link lies on a ring of four
    without a chord, or of three, where the outside counts as a neighbour of the whole rim.
    """
    on_rim, degrees = np.zeros(num_nodes, bool), np.bincount(links.ends.ravel(), minlength=num_nodes)
    on_rim[links.ends[:, links.common < 2]] = True
    calm = links.ends[:, (degrees[links.ends] <= _BUSIEST).all(axis=0)]
    adjacency = sparse.csr_array((np.ones(calm.size), np.hstack([calm, calm[::-1]])), (num_nodes,) * 2)
    one, other = ((adjacency + sparse.eye_array(num_nodes))[end] for end in links.ends)
    # The neighbours that only one end has.
    one, other = (each - one.multiply(other) for each in (one, other))
    is_outer, reaches_rim = on_rim[links.ends], np.stack([one @ on_rim, other @ on_rim]) > 0
    return (
        ((one @ adjacency).multiply(other).sum(axis=1) > 0)
        | (is_outer[::-1] & ~is_outer & reaches_rim).any(axis=0)
        | (is_outer.all(axis=0) & (links.common > 1))
    )


def pairs_apart(
    level: Level, links: LinkGraph, pairs: Int[np.ndarray, "2 pairs"], quotas: Int[np.ndarray, " graphs"]
) -> Int[np.ndarray, "2 chosen"]:
    """Up to each quota of the pairs, early ones first, of which no two are neighbours."""
    pairs = pairs[:, kept_apart(pairs, links.ends, level.union.num_nodes)]
    graphs = level.node_graph[pairs[0]]
    return pairs[:, rank_in_group(graphs) < quotas[graphs]]


def forgotten(fine: Hypergraph, merged: Hypergraph) -> Bool[np.ndarray, " hyperedges"]:
    """The hyperedges that lost a node to the merge, and whose rest lies in one that did not."""
    shrank, count = merged.sizes < fine.sizes, merged.num_nodes
    others = merged.take_edges(np.flatnonzero(~shrank))
    low, high = LinkGraph.of(others).ends
    known = np.append(low * count + high, np.flatnonzero(others.degrees) * (count + 1))
    first, last = merged.members[merged.offsets[:-1]], merged.members[merged.offsets[1:] - 1]
    return shrank & np.isin(first * count + last, known)


def offered(
    coarse: Hypergraph, children: Int[np.ndarray, " nodes"], births: str
) -> tuple[Hypergraph, Int[np.ndarray, " offers"]]:
    """Over the children: each pair, and the pair with each neighbour, or in a solid with two of a face.

    Also the node that splits for each.
    """
    first, pairs = offsets_of(children), np.flatnonzero(children > 1)
    if births == "solid":
        faces = np.unique(subsets(coarse.of_size(4), 3), axis=0)
        around = np.vstack([np.roll(faces, turn, axis=1) for turn in range(3)]).T
    else:
        ends = LinkGraph.of(coarse).ends if births != "pairs" else np.zeros((2, 0), np.int64)
        around = np.hstack([ends, ends[::-1]])
    mothers, *others = around[:, children[around[0]] > 1]
    born = np.arange(len(mothers))
    # Only meshes with flaws and graphs need the pair alone.
    mothers = np.append(mothers, pairs[: None if births in ("pairs", "triangles") else 0])
    index = np.arange(len(mothers))
    nodes = np.concatenate([first[mothers], first[mothers] + 1, *(first[each] for each in others)])
    edges = np.concatenate([index, index, *[born] * len(others)])
    return Hypergraph.from_incidences(nodes, edges, int(first[-1]), len(mothers)), mothers


def splitting_apart(
    level: Level, wanted: Bool[np.ndarray, " nodes"], rng: np.random.Generator
) -> Bool[np.ndarray, " nodes"]:
    """No two neighbours of the nodes that want to split, and at least one in each unfinished hypergraph."""
    is_idle = sum_by(level.node_graph, wanted, level.num_graphs) == 0
    largest = np.maximum.reduceat(level.node_budgets, level.node_offsets[:-1])
    wanted = wanted | (is_idle & (largest > 1))[level.node_graph] & (
        level.node_budgets == largest[level.node_graph]
    )
    nodes, splits = rng.permutation(np.flatnonzero(wanted)), np.zeros(len(wanted), bool)
    splits[nodes] = kept_apart(nodes[None], LinkGraph.of(level.union).ends, len(wanted))
    return splits
