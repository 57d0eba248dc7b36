"""Offering other nodes for one place in a hyperedge. The hyperedge's other members are its *partners*.

The options are the ends of random walks from one centre, which a walk from the present member found. No walk
uses the hyperedge itself, so a member only gives way to a node that it is connected to anyway, and close by.
"""

import functools
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Int
from scipy import sparse

from hygene_jax.hierarchy.level import Level
from hygene_jax.hierarchy.links import LARGEST_PAIRED
from hygene_jax.hypergraph import Hypergraph, offsets_of, ranges
from hygene_jax.laws.colouring import by_place
from hygene_jax.redrawing.counts import BUSIEST
from hygene_jax.redrawing.neighbours import WORD, Neighbours, size_of
from hygene_jax.redrawing.offers import (
    PRESENT,
    Lifts,
    Move,
    NewLinks,
    Offers,
    Scene,
    squared_norms,
    with_members,
)
from hygene_jax.redrawing.regions import directions
from hygene_jax.redrawing.walks import LOST, Walker

_OPTIONS = 6
# A hyperedge offers one place for every so many members.
_MEMBERS_A_PLACE = 4
# Overlaps are counted with as many partners as a word has bits for, and the first few are described singly.
_PARTNERS, _DESCRIBED = 62, 3
# On very dense data a pass offers fewer places, to search no more hyperedges than this.
_MOST_SEARCHED = 30_000_000
_EXACT_DEGREES = range(1, 7)
# A hyperedge draws its own members slightly nearer. Noise of this size keeps the critic from reading that.
_BLUR = 0.3
# The scales that the critic may see, and how far counts as one unit at each.
UNITS = {12: 0.3, 48: 0.15, 192: 0.08}


class _Places(NamedTuple):
    incidence: Int[np.ndarray, " places"]
    edge: Int[np.ndarray, " places"]
    partners: sparse.csr_array  # [places, nodes], holding 1, 2, 4, ... in random order.
    described: Int[np.ndarray, "places described"]  # The first partners, or LOST.


class _Overlaps(NamedTuple):
    """Each other hyperedge that holds both an option and some partners."""

    option: Int[np.ndarray, " overlaps"]  # In the flattened options.
    partners: Int[np.ndarray, " overlaps"]  # A bit for each.
    size: Int[np.ndarray, " overlaps"]


def offers(
    scene: Scene,
    chosen: Bool[np.ndarray, " hyperedges"],
    rng: np.random.Generator,
    keeps_colours: bool = False,
) -> Offers:
    union, walker = scene.level.union, Walker(scene.level.union, rng)
    places = _places(union, _affordable(union, chosen, rng), rng)
    colours = by_place(union) if keeps_colours else None
    options = _options(walker, union.members[places.incidence], places.edge, colours, rng)
    is_lost, present = options == LOST, options[:, [PRESENT]]
    options = np.where(is_lost, present, options)
    is_member = union.holds(places.edge[:, None], options)
    overlaps, others = _overlaps(union, walker.stars, places, options), np.diff(places.partners.indptr)
    features, is_repeat, linked = _overlap_features(overlaps, others)
    of_neighbours, common = _neighbour_features(
        Neighbours(union, scene.level.node_graph, rng), places, options, linked
    )
    features |= of_neighbours
    means = _means_of_partners(places)
    features |= _degree_features(scene, walker.stars, places, options, means)
    usual = np.log(_mean_degrees(scene.level, colours))
    features["mean_degree"] = usual[present]
    for k, partner in enumerate(places.described.T[..., None]):  # These tell the partners' colours.
        features[f"partner_{k}_mean_degree"] = (usual[partner] - usual[present]) * (partner != LOST)

    def squared_lengths(positions: np.ndarray) -> np.ndarray:
        pointing = directions(positions)
        return squared_norms(pointing[options] - (means @ pointing)[:, None])

    for scale, positions in scene.positions.items():
        blur = _BLUR * (1 + rng.exponential(size=options.shape))
        features[f"distance_{scale}"] = np.log(squared_lengths(positions) / UNITS[scale] ** 2 + blur) / 2
    # A walk ends at a node in proportion to its other hyperedges.
    log_prior = -np.log(elsewhere := union.degrees[options] - (options == present))
    log_prior[is_lost | ((is_member | is_repeat) & (options != present))] = -np.inf

    def take(taken: np.ndarray) -> Hypergraph:
        members = union.members.copy()
        members[places.incidence] = options[np.arange(len(options)), taken]
        return with_members(union, members)

    nodes, intersections = options[..., None], np.bitwise_count(overlaps.partners) + 1
    lifts = {
        "degrees": Lifts.of_degrees(union, nodes),
        "pair_degrees": _pair_degrees(overlaps, union.sizes[places.edge]),
        "intersections": Lifts(
            overlaps.option, intersections, _usual_degrees(scene.level, places)[:, None] ** -0.5, elsewhere
        ),
    }
    new_links = _new_links(places, linked, common)
    return Offers(features, log_prior, nodes, places.edge, take, lifts, None, new_links, squared_lengths)


MOVE = Move(offers, ("degrees", "pair_degrees", "intersections"), is_flat=False)
MOVE_WITHIN_COLOURS = MOVE._replace(offers=functools.partial(offers, keeps_colours=True), keeps_colours=True)


def _mean_degrees(level: Level, colours: np.ndarray | None) -> np.ndarray:
    """For each node, over the nodes of its hypergraph, or those of its colour there."""
    groups = level.node_graph if colours is None else level.node_graph * (colours.max() + 1) + colours
    return np.bincount(groups, level.union.degrees)[groups] / np.bincount(groups)[groups]


def _usual_degrees(level: Level, places: _Places) -> np.ndarray:
    """The geometric mean over the incidences of each place's hypergraph."""
    degrees, graphs = level.union.degrees, level.node_graph
    logarithms = np.bincount(graphs, degrees * np.log(np.maximum(degrees, 1))) / np.bincount(graphs, degrees)
    return np.exp(logarithms)[level.edge_graph[places.edge]]


def _affordable(union: Hypergraph, chosen: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    sizes, star = union.sizes[chosen], np.minimum(union.degrees[union.members], BUSIEST).mean()
    searched = star * np.ceil(sizes / _MEMBERS_A_PLACE) @ (_OPTIONS + np.minimum(sizes, _PARTNERS))
    return (
        chosen & (rng.random(len(chosen)) * searched < _MOST_SEARCHED)
        if searched > _MOST_SEARCHED
        else chosen
    )


def _places(union: Hypergraph, chosen: np.ndarray, rng: np.random.Generator) -> _Places:
    """At random, but not that of a node in no other hyperedge. Its partners are those that follow it."""
    edges = np.flatnonzero(chosen)
    sizes = union.sizes[edges]
    shuffled = ranges(union.offsets[edges], sizes)
    shuffled = shuffled[np.argsort(union.owners[shuffled] + rng.random(len(shuffled)) / 2)]
    starts, counts = offsets_of(sizes)[:-1], -(-sizes // _MEMBERS_A_PLACE)
    at = ranges(starts, counts)
    movable = union.degrees[union.members[shuffled[at]]] > 1
    at, (edge, size, start) = (
        at[movable],
        (np.repeat(each, counts)[movable] for each in (edges, sizes, starts)),
    )
    others = np.minimum(size - 1, _PARTNERS)
    owner, rank = np.repeat(np.arange(len(at)), others), ranges(0 * others, others)
    partners = union.members[shuffled[start[owner] + ((at - start)[owner] + rank + 1) % size[owner]]]
    described, first = np.full((len(at), _DESCRIBED), LOST), rank < _DESCRIBED
    described[owner[first], rank[first]] = partners[first]
    bits = sparse.csr_array((1 << rank, partners, offsets_of(others)), (len(at), union.num_nodes))
    return _Places(shuffled[at], edge, bits, described)


def _options(
    walker: Walker,
    present: np.ndarray,
    edge: np.ndarray,
    colours: np.ndarray | None,
    rng: np.random.Generator,
) -> np.ndarray:
    """[places, options]. The centre is a hyperedge of the member's, a node of that, or one of its own."""
    centre, present, edge = rng.integers(3, size=(len(edge), 1)), present[:, None], edge[:, None]
    near = walker.to_edge(present, present, edge)
    node = walker.to_node(near)
    far = np.repeat(walker.to_edge(node, present, edge), _OPTIONS - 1, axis=1)
    back = walker.to_edge(np.where(centre == 2, walker.to_node(far), node), present, edge)
    ends = walker.to_node(np.where(centre == 0, near, back), None if colours is None else colours[present])
    return np.hstack([present, ends])


def _means_of_partners(places: _Places) -> sparse.csr_array:
    partners, counts = places.partners, np.diff(places.partners.indptr)
    shares = np.repeat(1 / np.maximum(counts, 1), counts).astype(np.float32)
    return sparse.csr_array((shares, partners.indices, partners.indptr), partners.shape)


def _overlaps(union: Hypergraph, stars: sparse.csr_array, places: _Places, options: np.ndarray) -> _Overlaps:
    is_searched, nodes, partners = union.degrees <= BUSIEST, options.ravel(), places.partners.copy()
    partners.data *= is_searched[partners.indices]
    partners.eliminate_zeros()
    held, asked = partners @ stars, np.flatnonzero(is_searched[nodes])
    held.sort_indices()
    both = stars[nodes[asked]].multiply(held[asked // _OPTIONS]).tocoo()
    option = asked[both.row]
    is_other = both.col != places.edge[option // _OPTIONS]
    return _Overlaps(option[is_other], both.data[is_other], union.sizes[both.col[is_other]])


def _pair_degrees(overlaps: _Overlaps, sizes: np.ndarray) -> Lifts:
    """Of the partners that an option has a hyperedge with already."""
    counted = (overlaps.size <= LARGEST_PAIRED) & (sizes[overlaps.option // _OPTIONS] <= LARGEST_PAIRED)
    option, bits, pairs = overlaps.option[counted], overlaps.partners[counted], [np.zeros(0, np.int64)]
    while len(bits):
        pairs.append(option * WORD + np.bitwise_count((bits & -bits) - 1))
        bits = bits & (bits - 1)
        option, bits = option[bits > 0], bits[bits > 0]
    keys, counts = np.unique(np.concatenate(pairs), return_counts=True)
    return Lifts(keys // WORD, counts + 1, np.maximum(sizes[:, None] - 1, 1) ** -0.5)


def _overlap_features(
    overlaps: _Overlaps, others: np.ndarray
) -> tuple[dict[str, np.ndarray], np.ndarray, np.ndarray]:
    """Also which options would repeat a hyperedge, and as bits the partners that each is linked to."""
    count = len(others) * _OPTIONS

    def total(values: np.ndarray) -> np.ndarray:
        return np.bincount(overlaps.option, values, count).astype(np.float32).reshape(-1, _OPTIONS)

    shared, own = np.bitwise_count(overlaps.partners).astype(np.int64), others[overlaps.option // _OPTIONS]
    is_inside, is_around = shared == overlaps.size - 1, shared == own
    likeness = shared / np.maximum(own + overlaps.size - 1 - shared, 1)
    linked, closest = np.zeros((len(others), _OPTIONS), np.int64), np.zeros((len(others), _OPTIONS))
    np.bitwise_or.at(linked.reshape(-1), overlaps.option, overlaps.partners)
    np.maximum.at(closest.reshape(-1), overlaps.option, likeness)
    counts = {
        "sharing_one": shared == 1,
        "sharing_two": shared == 2,
        "sharing_more": shared > 2,
        "inside": is_inside,
        "around": is_around,
        "likeness": 4 * likeness**2,
    }
    features = {name: np.log1p(total(values)) for name, values in counts.items()} | {
        "closest": 2 * closest,
        "linked": np.bitwise_count(linked) / np.maximum(others, 1)[:, None],
        "unlinked": np.log1p(others[:, None] - np.bitwise_count(linked)),
    }
    for k in range(_DESCRIBED):
        together = total(holds := (overlaps.partners >> k) & 1)
        features |= {
            f"partner_{k}_linked": together > 0,
            f"partner_{k}_once": together == 1,
            f"partner_{k}_together": np.log1p(together),
            f"partner_{k}_paired": total(holds * (overlaps.size == 2)),
        }
    return features, total(is_inside & is_around) > 0, linked


def _new_links(places: _Places, linked: np.ndarray, common: np.ndarray) -> NewLinks:
    """The described partners stand for all that are not linked yet; if need be, linked ones do."""
    old, partners = np.bitwise_count(linked)[..., None], places.described[:, None]
    new = np.diff(places.partners.indptr)[:, None, None] - old
    shares = (partners != LOST) * (1.001 - (linked[..., None] >> np.arange(_DESCRIBED) & 1))
    weight = new * shares / np.maximum(shares.sum(axis=2, keepdims=True), 0.001)
    return NewLinks(partners, weight, common + old + (new - 1) / 2)


def _neighbour_features(
    neighbours: Neighbours, places: _Places, options: np.ndarray, linked: np.ndarray
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Each option's neighbours beyond the partners, and how many of them each described partner has too."""
    near, outside = neighbours.of_nodes, ~neighbours.of_edges[places.edge][:, None]
    of_options, commons = near[options] & outside, []
    # The present member is masked with its hyperedge, but to the other options it is a neighbour like any.
    knows_present = neighbours.knows(options[:, [PRESENT]], options)
    own = size_of(of_options) + knows_present
    features = {"neighbours": np.log1p(own) / 2}
    for k, partners in enumerate(places.described.T):
        rows = np.flatnonzero(partners != LOST)
        theirs, (common, share) = near[partners[rows]][:, None], np.zeros((2, *options.shape), np.float32)
        common[rows] = size_of(of_options[rows] & theirs)
        knows_too = linked[:, [PRESENT]] >> k & 1
        common += knows_present * knows_too
        commons.append(common)
        share[rows] = common[rows] / (size_of(theirs & outside[rows]) + knows_too[rows] + 1)
        features |= {
            f"partner_{k}_common": np.log1p(common),
            f"partner_{k}_has_common": common > 0,
            f"partner_{k}_common_of_own": 2 * common / (own + 1),
            f"partner_{k}_common_of_theirs": 2 * share,
        }
    return features, np.stack(commons, axis=2)


def _degree_features(
    scene: Scene, stars: sparse.csr_array, places: _Places, options: np.ndarray, means: sparse.csr_array
) -> dict[str, np.ndarray]:
    level, is_present = scene.level, options == options[:, [PRESENT]]
    degrees, sizes = level.union.degrees, level.union.sizes[places.edge]
    own, log_degrees = degrees[options] - is_present, np.log(np.maximum(degrees, 1)) / 2

    def mean_elsewhere(of_edges: np.ndarray) -> np.ndarray:
        return np.log(((stars @ of_edges)[options] - of_edges[places.edge][:, None] * is_present) / own)

    of_places = {
        "size": np.log(sizes),
        "is_pair": sizes == 2,
        "is_triple": sizes == 3,
        "copies": np.log(scene.copies[places.edge]),
        "partners_degree": means @ log_degrees,
    } | {
        f"partner_{k}_degree": log_degrees[each] * (each != LOST) for k, each in enumerate(places.described.T)
    }
    return {name: value[:, None] for name, value in of_places.items()} | {
        "degree": np.log(own) / 2,
        "share_of_hyperedges": 4 * own / level.edge_counts[level.edge_graph[places.edge], None],
        **{f"degree_is_{count}": own == count for count in _EXACT_DEGREES},
        "mean_size": mean_elsewhere(level.union.sizes),
        "mean_copies": mean_elsewhere(scene.copies),
    }
