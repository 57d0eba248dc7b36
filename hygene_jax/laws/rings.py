"""Where a node's neighbours lie round it in a ring, a split must cut that ring in two places."""

import itertools
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from hygene_jax.hierarchy.expansion import Expansion
from hygene_jax.hierarchy.level import Level
from hygene_jax.hypergraph import Hypergraph, offsets_of
from hygene_jax.laws.editing import Edge

# Closes a ring that has two ends.
OUTSIDE = -1


class Split(NamedTuple):
    a: int
    b: int
    star: list[list[int]]  # The other nodes in each of the parent's hyperedges.
    drawn: set[Edge]  # The hyperedges of the two.


def splits_in(expansion: Expansion, level: Level) -> Iterator[Split]:
    children = np.bincount(expansion.node_parents)
    first, parents = offsets_of(children), expansion.node_parents
    before, after = (
        _stars(expansion.coarse.union, children > 1, first),
        _stars(level.union, (children > 1)[parents], np.arange(len(parents))),
    )
    for a, star in before.items():
        yield Split(
            a,
            a + 1,
            [[node for node in each if node != a] for each in star],
            set(map(Edge, after[a] + after[a + 1])),
        )


def _stars(hypergraph: Hypergraph, chosen: np.ndarray, names: np.ndarray) -> dict[int, list[list[int]]]:
    places, stars = np.flatnonzero(chosen[hypergraph.members]), defaultdict(list)
    edges = hypergraph.take_edges(hypergraph.owners[places])
    renamed = Hypergraph(int(names[-1]) + 1, edges.offsets, names[edges.members])
    for node, members in zip(names[hypergraph.members[places]].tolist(), renamed.hyperedges(), strict=True):
        stars[node].append(members)
    return stars


def fans(star: list[list[int]]) -> Iterator[list[int]]:
    """The orders of a node's neighbours, from the far sides of its triangles. On a surface there is one.

    A fan that does not close ends at links that are not in two triangles, and then in `OUTSIDE`.
    """
    beside = defaultdict(list)
    for one, other in (side for side in star if len(side) == 2):
        beside[one].append(other)
        beside[other].append(one)
    ends = dict.fromkeys(node for node, others in beside.items() if len(others) != 2)
    for start in [*ends, *beside]:
        while beside[start]:
            fan = [start]
            while len(fan) == 1 or not (fan[-1] == start or fan[-1] in ends):
                fan.append(beside[fan[-1]].pop(0))
                beside[fan[-1]].remove(fan[-2])
            yield fan[: -1 if fan[-1] == start else None] + [OUTSIDE] * (start in ends)


def recut(split: Split, fan: list[int], may_cut_outside: bool, rng: np.random.Generator) -> set[Edge]:
    """The pair's hyperedges if this fan is cut in the two places that agree best with those drawn."""
    a, b, star, drawn = split
    sides = list(zip(fan, [*fan[1:], fan[0]], strict=True))
    leaning, cutting = np.zeros((len(fan), 2)), np.full((len(fan), 2), -np.inf)
    leaning[:, 1] = [(Edge([a, *side]) in drawn) - (Edge([b, *side]) in drawn) for side in sides]
    cutting[:, 0] = [2 * (Edge([a, b, node]) in drawn) - 1 for node in fan]
    # What lies outside the fan goes with its last place.
    rest = set(map(Edge, star)) - set(map(Edge, sides))
    leaning[-1, 1] += sum((each | {a} in drawn) - (each | {b} in drawn) for each in rest)
    if fan[-1] == OUTSIDE:
        cutting[-1, 0] = 0 if may_cut_outside else -np.inf
    holders = best_cuts(leaning.ravel(), cutting.ravel(), a, b, rng)
    places = itertools.chain.from_iterable(([node], side) for node, side in zip(fan, sides, strict=True))
    cut = (Edge([*holder, *place]) for holder, place in zip(holders, places, strict=True))
    return {each for each in cut if len(each) == 3 and OUTSIDE not in each} | {
        each | set(holders[-1]) for each in rest
    }


def best_cuts(
    leaning: Float[np.ndarray, " places"],
    cutting: Float[np.ndarray, " places"],
    a: int,
    b: int,
    rng: np.random.Generator,
) -> list[list[int]]:
    """Who holds each place of a ring: both at two cuts, and one each between them.

    The places are the neighbours and the gaps between them in turn. `leaning` is the gain if `a` holds a
    place and the loss if `b` does, and `cutting` the gain if both do. Noise settles ties.
    """
    count, upto = len(leaning), np.cumsum(leaning)
    index = np.arange(count)
    between = (upto - leaning) - upto[:, None] + upto[-1] * (index <= index[:, None])
    cut = cutting + leaning
    gains = 2 * between + cut + cut[:, None] + rng.random((count, count)) / 100
    np.fill_diagonal(gains, -np.inf)
    start, stop = divmod(int(gains.argmax()), count)
    return [
        [a, b] if place in (start, stop) else [a] if (place - start) % count < (stop - start) % count else [b]
        for place in range(count)
    ]
