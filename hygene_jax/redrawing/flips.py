"""Offering the other diagonal of two triangles that share a link, which keeps a surface what it is.

In a graph the triangles are those of its edges. The diagonal's ends are `near`, the other corners `far`.
"""

import numpy as np
from jaxtyping import Bool, Int
from scipy import sparse

from hygene_jax.hierarchy.links import LinkGraph, kept_apart
from hygene_jax.hypergraph import Hypergraph, node_codes, offsets_of
from hygene_jax.redrawing.offers import Cells, Lifts, Move, Offers, Scene, entries_at, with_members

_SMOOTHINGS = 1, 4, 16, 48  # Rounds.
# A flip changes four degrees at once.
_DEGREES_WEIGHT = 0.25
_EXACT_DEGREES = range(2, 9)
# The neighbours that a node of a flat surface has, inside it and on its rim.
_FLAT, _FLAT_ON_RIM = 6, 4


def offers(scene: Scene, chosen: Bool[np.ndarray, " hyperedges"], rng: np.random.Generator) -> Offers:
    union, links = scene.level.union, LinkGraph.of(scene.level.union)
    count, is_graph = union.num_nodes, union.sizes.max() == 2
    holders = union.owners[links.spans[0]]
    if is_graph:
        triangles = _faces(links, count)
        sides, corners = triangles.ravel(), np.tile(links.ends[:, triangles].sum(axis=(0, 1)) // 2, 3)
        holders = np.bincount(links.span_links, holders).astype(np.int64)[sides]
    else:
        is_face = union.sizes[holders] == 3
        sides, holders = links.span_links[is_face], holders[is_face]
        corners = np.add.reduceat(union.members, union.offsets[:-1])[holders]
    faces, order = np.bincount(sides, minlength=links.ends.shape[1]), np.argsort(sides, kind="stable")
    apexes = corners - links.ends[:, sides].sum(axis=0)
    # The two sides of each link that has two, of which all that follows is [2, pieces].
    both = order[offsets_of(faces)[rng.permutation(np.flatnonzero(faces == 2))] + np.arange(2)[:, None]]
    adjacency = sparse.csr_array(
        (1 + np.tile(np.arange(len(faces)), 2), np.hstack([links.ends, links.ends[::-1]])), (count, count)
    )

    def link(one: np.ndarray, other: np.ndarray) -> np.ndarray:
        """-1 where there is none."""
        return entries_at(adjacency, one, other) - 1

    both = both[:, chosen[holders[both]].all(axis=0)]
    quads = np.vstack([links.ends[:, sides[both[0]]], apexes[both]])
    # They are kept apart before any is found impossible, so that both diagonals are offered equally often.
    apart = kept_apart(quads, np.zeros((2, 0), np.int64), count)
    apart[apart] = (link(*quads[2:, apart]) < 0) & (quads[2] != quads[3])[apart]
    both, near, far = both[:, apart], quads[:2, apart], quads[2:, apart]

    on_rim, degrees = np.zeros(count, bool), np.diff(adjacency.indptr)
    on_rim[links.ends[:, faces < 2]] = True
    excess, pattern = degrees - np.where(on_rim, _FLAT_ON_RIM, _FLAT), adjacency.sign()
    ends, others = (
        np.stack([near.T, far.T], axis=1),
        np.stack([far.T, near.T], axis=1),
    )  # [pieces, options, 2]
    ends, others = (
        np.where(rng.random((len(each), 1, 1)) < 0.5, each, each[..., ::-1]) for each in (ends, others)
    )
    is_near = np.array([[True], [False]])
    apex_sums = np.bincount(sides, apexes, len(faces)).astype(np.int64)
    features: dict[str, np.ndarray] = {}
    for name, nodes, opposite, has_diagonal in (
        ("end", ends, others, is_near),
        ("other", others, ends, ~is_near),
    ):
        own = degrees[nodes] - has_diagonal

        def beyond(
            values: np.ndarray,
            nodes: np.ndarray = nodes,
            opposite: np.ndarray = opposite,
            has_diagonal: np.ndarray = has_diagonal,
        ) -> np.ndarray:
            """Summed over a corner's neighbours outside the four."""
            inside = values[opposite].sum(axis=2, keepdims=True) + values[nodes[..., ::-1]] * has_diagonal
            return (pattern @ values)[nodes] - inside

        of_corners = {
            "degree": np.log(own),
            **{f"degree_is_{each}": own == each for each in _EXACT_DEGREES},
            "is_on_rim": on_rim[nodes],
            "excess_around": beyond(excess) / 4,
            "unevenness_around": beyond(np.abs(excess)) / np.maximum(own - 2, 1),
            "rim_around": beyond(on_rim.astype(int)) / 2,
        }
        features |= {
            f"{name}_{k}_{key}": value[..., k] for key, value in of_corners.items() for k in range(2)
        }
    for k, j in np.ndindex(2, 2):
        side = link(ends[..., k], others[..., j])
        inner = np.where(is_near.T, ends[..., 1 - k], others[..., 1 - j])
        features[f"side_{k}{j}_is_rim"] = faces[side] != 2
        features[f"side_{k}{j}_excess_beyond"] = (
            excess.take(apex_sums[side] - inner, mode="clip") * (faces[side] == 2) / 2
        )
    for name, nodes in (("end", ends), ("other", others)):
        common = pattern[nodes[..., 0].ravel()].multiply(pattern[nodes[..., 1].ravel()]).sum(axis=1)
        features[f"{name}s_common"] = common.reshape(-1, 2) - 2

    unoffered = np.ones(len(faces), bool)
    unoffered[sides[both[0]]] = False
    # Whichever diagonal a piece has, its four corners get half a neighbour each.
    halves = np.bincount(far.ravel(), minlength=count) / 2 - np.bincount(near.ravel(), minlength=count) / 2
    features |= _far_features(
        links.ends[:, unoffered], {"curvature": excess + halves, "rim": on_rim}, ends, others
    )

    def take(taken: np.ndarray) -> Hypergraph:
        members, turns = union.members.copy(), taken > 0
        for side in range(1 if is_graph else 2):
            nodes = far if is_graph else np.vstack([far, near[side]])
            members[union.offsets[holders[both[side, turns]]] + np.arange(len(nodes))[:, None]] = nodes[
                :, turns
            ]
        return with_members(union, members)

    lifts = {"degrees": Lifts.of_degrees(union, ends)._replace(weight=_DEGREES_WEIGHT)}
    # A diagonal is one edge of a graph, or a side of two triangles.
    cells = Cells(ends[:, :, None], np.ones((len(ends), 2, 1), bool), 1 if is_graph else 4 / 3)
    return Offers(features, np.zeros((len(ends), 2)), ends, holders[both[0]], take, lifts, cells)


def _far_features(
    links: Int[np.ndarray, "2 links"], of_nodes: dict[str, np.ndarray], ends: np.ndarray, others: np.ndarray
) -> dict[str, np.ndarray]:
    """Each value, smoothed over ever larger surroundings. Without these, flips wear down the shape."""
    values, features = np.column_stack(list(of_nodes.values())), dict[str, np.ndarray]()
    entries = np.ones(links.size), np.hstack([links, links[::-1]])
    adjacency = sparse.csr_array(entries, (len(values), len(values)))
    lazy_walk = (
        sparse.csr_array(
            adjacency / np.maximum(adjacency.sum(axis=1), 1)[:, None] + sparse.eye_array(len(values))
        )
        / 2
    )
    for rounds, more in zip(_SMOOTHINGS, np.diff([0, *_SMOOTHINGS]), strict=True):
        for _ in range(more):
            values = lazy_walk @ values
        for name, smooth in zip(of_nodes, values.T, strict=True):
            own, opposite = smooth[ends], smooth[others]
            features |= {
                f"{name}_{rounds}": (own + opposite).mean(axis=2),
                f"{name}_{rounds}_across": (own - opposite).sum(axis=2) * rounds,
                f"{name}_{rounds}_slope": (np.ptp(own, axis=2) - np.ptp(opposite, axis=2)) * rounds**0.5,
            }
    return features


def _faces(links: LinkGraph, count: int) -> Int[np.ndarray, "3 faces"]:
    """A planar graph's triangles, but for those that enclose a single node."""
    codes, degrees = node_codes(np.arange(count)), np.bincount(links.ends.ravel(), minlength=count)
    around = np.zeros_like(codes)
    np.add.at(around, links.ends, codes[links.ends[::-1]])
    # The three sides name every corner twice.
    encloses = np.isin(codes[links.ends[:, links.triangles]].sum(axis=(0, 1)), 2 * around[degrees == 3])
    return links.triangles[:, ~encloses]


MOVE = Move(offers, ("degrees",), is_flat=True)
