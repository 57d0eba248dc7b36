"""Colouring the nodes so that each hyperedge has one of every colour, as a table's row has of every column.

Once the nodes are numbered colour by colour, a node's colour is its place in any of its hyperedges.
"""

import numpy as np
from jaxtyping import Int
from scipy import sparse
from scipy.sparse import csgraph

from hygene_jax.hierarchy.level import seated
from hygene_jax.hierarchy.matching import rename_nodes
from hygene_jax.hypergraph import Hypergraph

Colours = Int[np.ndarray, " nodes"]

_MOST_COLOURS = 32
# In each round of annealing this share of the nodes is drawn again, and a clash costs more log-odds.
_ROUNDS, _DRAWN, _CLASH_COSTS = 160, 0.4, (1.0, 8.0)
# The search is hard in general. It starts afresh until it has drawn so many incidences, within a bound.
_EFFORT, _MOST_STARTS = 100_000, 24
# With more incidences left after the forced merges, it takes long and seldom succeeds.
_LARGEST_SEARCH = 1_000_000
# Forced merges go on while they take this share of the nodes.
_LEAST_MERGED = 0.01


def by_place(numbered: Hypergraph) -> Colours:
    colours = np.zeros(numbered.num_nodes, np.int64)
    colours[numbered.members] = np.arange(numbered.num_incidences) - numbered.offsets[numbered.owners]
    return colours


def numbered_by(hypergraph: Hypergraph, colours: Colours) -> Hypergraph:
    """Its hyperedges stay in their order."""
    return rename_nodes(hypergraph, np.argsort(np.argsort(colours, kind="stable")), hypergraph.num_nodes)


def has_one_of_each(hypergraph: Hypergraph, colours: Colours, count: int) -> bool:
    """Whether every hyperedge has exactly one node of each of the first so many colours."""
    own = colours[hypergraph.members]
    if (hypergraph.sizes != count).any() or not ((own >= 0) & (own < count)).all():
        return False
    return bool(np.bincount(hypergraph.owners * count + own).max(initial=1) == 1)


def find_colours(hypergraph: Hypergraph) -> Colours | None:
    """The rarest colour comes first. Only in a graph is the search sure to find a colouring that exists."""
    count = int(hypergraph.sizes.max(initial=0))
    if not 2 <= count <= _MOST_COLOURS or (hypergraph.sizes != count).any():
        return None
    colours = by_place(hypergraph)
    if not has_one_of_each(hypergraph, colours, count):
        merged, classes = _with_forced_merges(hypergraph)
        if (merged.sizes < count).any() or merged.num_incidences > _LARGEST_SEARCH:
            return None
        rng, starts = np.random.default_rng(0), np.clip(_EFFORT // merged.num_incidences, 1, _MOST_STARTS)
        tries = (annealed(merged, count, rng) for _ in range(starts))
        if (found := next((each for each in tries if has_one_of_each(merged, each, count)), None)) is None:
            return None
        colours = found[classes]
    return np.argsort(np.argsort(np.bincount(colours, hypergraph.degrees > 0), kind="stable"))[colours]


def colours_of(partite: Hypergraph) -> Colours:
    """Of one for which `find_colours` succeeds once its repeats are merged."""
    colours = find_colours(partite.merge_repeats()[0])
    assert colours is not None
    return colours


def in_colour_order(partite: Hypergraph) -> Hypergraph:
    return numbered_by(partite, colours_of(partite))


def _with_forced_merges(hypergraph: Hypergraph) -> tuple[Hypergraph, Int[np.ndarray, " nodes"]]:
    """Where two hyperedges differ in one node, those two nodes have one colour. Also where each node went."""
    classes, size = np.arange(hypergraph.num_nodes), hypergraph.sizes[0]
    while (hypergraph.sizes == size).all():
        nodes = hypergraph.num_nodes
        rests = hypergraph.rest_codes()
        order = np.argsort(rests)
        alike = np.flatnonzero(rests[order[:-1]] == rests[order[1:]])
        ends = hypergraph.members[order[alike]], hypergraph.members[order[alike + 1]]
        count, image = csgraph.connected_components(
            sparse.coo_array((np.ones(len(alike)), ends), (nodes, nodes)), directed=False
        )
        hypergraph, classes = rename_nodes(hypergraph, image, count).merge_repeats()[0], image[classes]
        if count >= (1 - _LEAST_MERGED) * nodes:
            break
    return hypergraph, classes


def annealed(
    hypergraph: Hypergraph,
    count: int,
    rng: np.random.Generator,
    seats: Int[np.ndarray, " colours"] | None = None,
) -> Colours:
    """In so many colours, with few clashes. `seats` may say how many nodes each colour is to have."""
    incidence = hypergraph.incidence_matrix().astype(np.float32)
    across, marks, degrees = incidence.T, np.eye(count, dtype=np.float32), hypergraph.degrees[:, None]
    colours, favour = rng.integers(count, size=hypergraph.num_nodes), np.zeros(count)
    for cost in np.geomspace(*_CLASH_COSTS, _ROUNDS):
        own = marks[colours]
        clashes = incidence @ (across @ own) - degrees * own
        if seats is not None:
            favour += np.log((seats + 1) / (own.sum(axis=0) + 1))
        elif not (clashes * own).any():
            break
        drawn = np.flatnonzero(rng.random(len(colours)) < _DRAWN)
        wishes = cost * (favour - clashes[drawn]) + rng.gumbel(size=(len(drawn), count))
        colours[drawn] = wishes.argmax(axis=1)
    if seats is None:
        return colours
    wishes = favour - clashes + own / 2  # Between equals, a node keeps its colour.
    return seated(wishes - wishes.mean(axis=1, keepdims=True), seats)
