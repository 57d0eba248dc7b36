"""Offering the other filling of a bipyramid, which keeps a solid what it is (Pachner's move).

Two tetrahedra on its *base* fill it, or three round the link between its *tips*. The outside counts as a
node, so the same move adds a tetrahedron to the boundary or takes one off.
"""

import numpy as np
from jaxtyping import Bool, Int
from scipy import sparse

from hygene_jax.hierarchy.level import Level
from hygene_jax.hierarchy.links import kept_apart
from hygene_jax.hierarchy.solids import boundary
from hygene_jax.hypergraph import Hypergraph, node_codes, offsets_of, subsets
from hygene_jax.redrawing.offers import PRESENT, Cells, Lifts, Move, Offers, Scene, entries_at

_TIPS, _BASE = slice(2), slice(2, None)  # Of a piece's corners.
# The corners of each filling's tetrahedra.
_TWO, _THREE = [[0, 2, 3, 4], [1, 2, 3, 4]], [[0, 1, 2, 3], [0, 1, 2, 4], [0, 1, 3, 4]]
# In log-odds, for the share of its planned tetrahedra that a sample lacks. Much more would overshoot.
_PULL = 12.0
# A move raises two degrees twice.
_DEGREES_WEIGHT = 0.25
# Roughly, of a node and round a link. The critic learns sooner from figures near zero.
_USUAL_NEIGHBOURS, _USUAL_CELLS = 8, 5

Tetrahedra = Int[np.ndarray, "cells 4"]
Corners = Int[np.ndarray, "pieces 5"]


def offers(scene: Scene, chosen: Bool[np.ndarray, " hyperedges"], rng: np.random.Generator) -> Offers:
    level, union = scene.level, scene.level.union
    outer, edges = boundary(union), np.flatnonzero(union.sizes == 4)
    outside = union.num_nodes + level.node_graph[outer[:, :1]]
    cells = np.vstack([union.of_size(4), np.hstack([outer, outside])])
    corners, held, is_linked = _bipyramids(cells, np.append(chosen[edges], np.ones(len(outer), bool)))
    apart = _apart(corners, held, is_linked, union.num_nodes, rng)
    corners, held, is_linked = corners[apart], held[apart], is_linked[apart]
    is_outside = corners >= union.num_nodes
    inner = np.where(is_outside, corners.min(axis=1, keepdims=True), corners)
    has_link, graphs = np.stack([is_linked, ~is_linked], axis=1), level.node_graph[inner[:, 0]]
    missing = 1 - level.edge_counts / level.final_edges
    added = np.where(is_outside[:, _TIPS].any(axis=1), -1, 1)

    def take(taken: np.ndarray) -> Hypergraph:
        stays, turns = np.ones(len(cells), bool), taken > 0
        stays[held[turns]] = False
        fillings = corners[turns & is_linked][:, _TWO], corners[turns & ~is_linked][:, _THREE]
        new = np.sort(np.vstack([each.reshape(-1, 4) for each in fillings]), axis=1)
        new = new[new[:, -1] < union.num_nodes]
        kept = level.take_edges(np.delete(np.arange(union.num_edges), edges[~stays[: len(edges)]]))
        return kept.with_edges(Hypergraph(union.num_nodes, 4 * np.arange(len(new) + 1), new.ravel()))[0].union

    features = _features(level, cells, corners, is_linked) | {"has_link": np.ones(len(corners))}
    return Offers(
        {name: each[:, None] * has_link for name, each in features.items()},
        _PULL * (missing[graphs] * added)[:, None] * has_link,
        np.repeat(inner[:, None], 2, axis=1),
        level.edge_offsets[graphs],
        take,
        {"degrees": _lifts(union, corners, has_link)},
        _fillings(corners, has_link, union.num_nodes),
    )


MOVE = Move(offers, ("degrees",), is_flat=True)


def _apart(
    corners: Corners, held: np.ndarray, is_linked: np.ndarray, nodes: int, rng: np.random.Generator
) -> Int[np.ndarray, " chosen"]:
    """Pieces that share no cell and would not make the same link or face.

    Those at the boundary share no node either: changed side by side, they would wear the shape down.
    """
    codes, is_inside = node_codes(corners), corners < nodes
    made = np.where(is_linked, codes[:, _BASE].sum(axis=1), codes[:, _TIPS].sum(axis=1))
    made = nodes + np.unique(made, return_inverse=True)[1][:, None]
    own = np.where(is_inside & ~is_inside.all(axis=1, keepdims=True), corners, made)
    claims, order = np.hstack([own, nodes + len(made) + held]), rng.permutation(len(made))
    return order[kept_apart(claims[order].T, np.zeros((2, 0), np.int64), claims.max(initial=0) + 1)]


def _fillings(corners: Corners, has_link: Bool[np.ndarray, "pieces options"], nodes: int) -> Cells:
    cells = corners[:, None, _TWO + _THREE].repeat(2, axis=1)
    is_of_three = np.arange(len(_TWO + _THREE)) >= len(_TWO)
    exists = (is_of_three == has_link[..., None]) & (cells < nodes).all(axis=3)
    return Cells(cells * exists[..., None], exists)


def _lifts(union: Hypergraph, corners: Corners, has_link: Bool[np.ndarray, "pieces options"]) -> Lifts:
    """The link gives each tip two more tetrahedra. Pieces at the boundary are left to the critic."""
    inner = (corners < union.num_nodes).all(axis=1)
    without = union.degrees[corners[inner, _TIPS]] - 2 * has_link[inner, PRESENT, None]
    options = np.flatnonzero(has_link & inner[:, None])
    return Lifts(np.repeat(options, 4), (without[..., None] + [1, 2]).ravel(), _DEGREES_WEIGHT)


def _bipyramids(
    cells: Tetrahedra, is_free: Bool[np.ndarray, " cells"]
) -> tuple[Corners, np.ndarray, np.ndarray]:
    """Those whose other filling repeats no link or face; three of their cells; and which have the link."""
    ends, corners = subsets(cells, 2), subsets(cells, 3)
    links, faces = node_codes(ends).sum(axis=1), node_codes(corners).sum(axis=1)
    # A cell's subsets, in reverse order, are the complements of its faces and of its links.
    beyond_face, beyond_link = (subsets(cells[::-1], size)[::-1] for size in (1, 2))
    two, three = _groups(faces, 2), _groups(links, 3)
    tips = beyond_face[two, 0]
    is_new = ~np.isin(node_codes(tips).sum(axis=1), links) & (tips[:, 0] != tips[:, 1])
    unlinked, two = np.hstack([tips, corners[two[:, 0]]])[is_new], two[is_new] // 4
    rings = np.sort(beyond_link[three].reshape(-1, 6), axis=1)
    bases = rings[:, ::2]  # A ring names each of its nodes twice.
    is_new = (bases == rings[:, 1::2]).all(axis=1) & ~np.isin(node_codes(bases).sum(axis=1), faces)
    linked, three = np.hstack([ends[three[:, 0]], bases])[is_new], three[is_new] // 6
    held = np.vstack([two[:, [0, 1, 1]], three])
    usable = np.flatnonzero(is_free[held].all(axis=1))
    return np.vstack([unlinked, linked])[usable], held[usable], usable >= len(unlinked)


def _groups(codes: np.ndarray, size: int) -> Int[np.ndarray, "groups size"]:
    """The places of each code that occurs just so often."""
    order = np.argsort(codes)
    counts = np.unique(codes, return_counts=True)[1]
    return order[offsets_of(counts)[:-1][counts == size, None] + np.arange(size)]


def _features(
    level: Level, cells: Tetrahedra, corners: Corners, is_linked: np.ndarray
) -> dict[str, np.ndarray]:
    """As if two tetrahedra filled each piece."""
    nodes, sides = level.union.num_nodes, subsets(cells, 2).T
    count, linked = nodes + level.num_graphs, is_linked[:, None]
    valences = sparse.csr_array(
        (np.ones(2 * sides.shape[1]), np.hstack([sides, sides[::-1]])), (count, count)
    )
    adjacency, is_inside, is_tip = valences.sign(), np.arange(count) < nodes, np.arange(5) < 2
    # Whether a corner's link to the other tip is there now, and leads to a real node or to the outside.
    other_tip = is_inside[corners[:, [1, 0, 0, 0, 0]]]
    neighbours = (adjacency @ is_inside)[corners] - linked * is_tip * other_tip
    is_outer = (adjacency @ ~is_inside)[corners] - linked * is_tip * ~other_tip
    inside = is_inside[corners]
    order = np.lexsort([corners, neighbours, inside, np.broadcast_to(~is_tip, corners.shape)], axis=1)
    corners, neighbours, is_outer, inside = (
        np.take_along_axis(each, order, axis=1) for each in (corners, neighbours, is_outer, inside)
    )
    features: dict[str, np.ndarray] = {}
    for k in range(5):
        of_corner = {
            "neighbours": np.log(neighbours[:, k] / _USUAL_NEIGHBOURS) * 2,
            "is_outer": is_outer[:, k],
        }
        features |= {f"corner_{k}_{name}": each * inside[:, k] for name, each in of_corner.items()}
        features[f"corner_{k}_is_outside"] = ~inside[:, k]
        for j in range(max(k + 1, 2), 5):
            # The tips' link would add a cell at each link to a tip, and take one from each of the base.
            cells_on = entries_at(valences, corners[:, k], corners[:, j])
            cells_on = cells_on - is_linked if is_tip[k] else cells_on + is_linked
            features[f"link_{k}{j}_cells"] = np.log(cells_on / _USUAL_CELLS) * 2
            features[f"link_{k}{j}_has_fewest"] = cells_on == (3 if is_tip[k] else 4)
    common = adjacency[corners[:, 0]].multiply(adjacency[corners[:, 1]]).sum(axis=1)
    return features | {"common": np.log(common - 2)}
