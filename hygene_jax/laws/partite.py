"""Bipartite graphs, and hyperedges such as (user, item, tag). Samples are coloured once they are grown."""

import math
import random
from collections.abc import Sequence

import numpy as np
from jaxtyping import Int
from scipy import special

from hygene_jax.datasets.census import UNLIMITED, Census, Limits
from hygene_jax.hierarchy.level import apportioned
from hygene_jax.hypergraph import Hypergraph
from hygene_jax.laws.colouring import Colours, annealed, by_place, find_colours, numbered_by
from hygene_jax.laws.editing import Edge, Edit, Editor
from hygene_jax.laws.grown import Grown
from hygene_jax.laws.law import Law

_VACANT = -1
# Among training components that are this near in size, chance picks the one whose shares are taken.
_CHANCE = 0.005
# Two nodes are seen to be connected if so many nodes round each have one in common.
_SURROUNDINGS = 512


class PartiteLaw(Law):
    name, words, has_colours = "partite", "partite, with one node of each colour in every hyperedge", True

    def __init__(self, counts: Int[np.ndarray, "components colours"], edges: Sequence[int]) -> None:
        """The training components' nodes of each colour, and their distinct hyperedges."""
        self._counts, self._sizes = counts, np.column_stack([counts.sum(axis=1), edges])

    @classmethod
    def of(cls, census: Census) -> Law:
        return cls(np.array(census.colours), census.distinct_edges)

    @classmethod
    def holds(cls, connected: Hypergraph) -> bool:
        return find_colours(connected) is not None

    @classmethod
    def evidence(cls, connected: Hypergraph) -> int:
        """In bits, how few colourings a random hypergraph would have: for a graph, its independent cycles."""
        size, is_leaf = connected.sizes[0], connected.degrees[connected.members] == 1
        # The first node's colour says nothing, nor does the order of those that lie in one hyperedge only.
        leaves = np.minimum(np.bincount(connected.owners, is_leaf), size - 1)
        freedom = (connected.num_nodes - 1) * math.log(size) - special.gammaln(leaves + 1).sum()
        demands = connected.num_edges * (size * math.log(size) - math.lgamma(size + 1))
        return max(round((demands - freedom) / math.log(2)), 0)

    def filled(self, grown: Grown, rng: np.random.Generator) -> Grown:
        """Coloured in the shares of a training component of like size, and numbered by colour."""
        old, count = grown.hypergraph, self._counts.shape[1]
        distances = np.abs(np.log(self._sizes / [old.num_nodes, grown.planned_edges])).sum(axis=1)
        model = self._counts[np.argmin(distances + _CHANCE * rng.gumbel(size=len(distances)))]
        colours = annealed(old, count, rng, seats=1 + apportioned(old.num_nodes - count, model - 0.99))
        coloured = grown.changed_to(_connected(_rows(old, colours, rng), colours, rng))
        return coloured._replace(hypergraph=numbered_by(coloured.hypergraph, colours))

    def edge_counts(self, nodes: int, limits: Limits) -> range:
        count = self._counts.shape[1]
        return range(min(math.prod((nodes + each) // count for each in range(count)), UNLIMITED) + 1)

    def editor(self, hypergraph: Hypergraph, largest: int) -> Editor:
        return _WithinColours(hypergraph)


def _rows(grown: Hypergraph, colours: Colours, rng: np.random.Generator) -> Int[np.ndarray, "rows colours"]:
    """A hyperedge keeps one member of each colour. Those that must leave fill the vacancies of other ones.

    Growth numbers the nodes of a cluster consecutively. So a node takes the place of one with a like number,
    and the regions stay as they grew.
    """
    members, owners = grown.members, grown.owners
    table = np.full((grown.num_edges, colours.max() + 1), _VACANT)
    # A busy node can best do without the place.
    order = np.argsort(grown.degrees[members] * rng.uniform(1, 2, len(members)))
    stays = order[np.unique((owners * table.shape[1] + colours[members])[order], return_index=True)[1]]
    table[owners[stays], colours[members[stays]]] = members[stays]
    leavers, replaced = np.delete(members, stays), members[grown.offsets[:-1]]
    replaced[np.delete(owners, stays)] = leavers
    for colour, column in enumerate(table.T):
        vacant, spare = np.flatnonzero(column == _VACANT), np.sort(leavers[colours[leavers] == colour])
        spare = spare if len(spare) else np.flatnonzero(colours == colour)
        vacant = vacant[np.argsort(replaced[vacant] + rng.random(len(vacant)))]
        column[vacant] = spare[np.linspace(0, len(spare), len(vacant), endpoint=False).astype(int)]
    return table


def _connected(
    table: Int[np.ndarray, "rows colours"], colours: Colours, rng: np.random.Generator
) -> Hypergraph:
    """The distinct rows. A node of each part that was cut off gets a new one that ties it to the largest."""

    def hypergraph(rows: np.ndarray) -> Hypergraph:
        return Hypergraph(len(colours), np.arange(len(rows) + 1) * rows.shape[1], np.sort(rows).ravel())

    labels = hypergraph(table).component_labels()
    largest = np.bincount(labels[table[:, 0]]).argmax()
    strays = np.delete(np.unique(labels, return_index=True)[1], largest)
    new = rng.choice(table[labels[table[:, 0]] == largest], len(strays))
    new[np.arange(len(strays)), colours[strays]] = strays
    return hypergraph(np.vstack([table, new])).merge_repeats()[0]


class _WithinColours(Editor):
    def __init__(self, hypergraph: Hypergraph) -> None:
        super().__init__(hypergraph)
        self._colours = by_place(hypergraph).tolist()

    def propose(self, node: int, rng: random.Random) -> Edit | None:
        """The node gives a place to another of its colour or takes one, or a hyperedge comes or goes."""
        near = rng.choice(self.neighbours(node)) if rng.random() < 0.5 else rng.randrange(len(self.stars))
        other = sorted(rng.choice(list(self.stars[near])))[self._colours[node]]
        goes, comes = rng.sample([node, other], 2)
        old = rng.choice(list(self.stars[goes]))
        if (new := old - {goes} | {comes}) in self.edges:
            return [old], []
        return rng.choice([([old], [new]), ([], [new]), ([old], [])])

    def is_lawful(self, edit: Edit) -> bool:
        """Whether the nodes of a hyperedge that goes stay connected."""
        removed, added = edit
        self.apply(edit)
        first, *others = [self._surroundings(node) for edge in removed for node in edge] or [set()]
        self.apply((added, removed))
        return all(first & each for each in others)

    def _surroundings(self, start: int) -> set[int]:
        seen, queue = {start}, [start]
        for node in queue:
            if len(seen) >= _SURROUNDINGS:
                break
            queue += sorted(new := Edge().union(*self.stars[node]) - seen)
            seen |= new
        return seen
