"""Bringing degrees and the number of hyperedges into range by a law's own local edits."""

import abc
import itertools
import random
from collections import Counter
from collections.abc import Collection

import numpy as np

from hygene_jax.datasets.census import Limits
from hygene_jax.hypergraph import Hypergraph

Edge = frozenset[int]
Edit = tuple[list[Edge], list[Edge]]  # What goes, and what comes.

# An edit that adds to the faults is made with this chance, to the power of how many. One that changes
# nothing is made as rarely at first, and always once the search has been stuck for a while.
_WANDER, _STUCK, _PATIENCE = 0.03, 100, 20_000
_FURTHEST_STEPS = 2


class Stars:
    """A hypergraph that is cheap to change, a few hyperedges at a time."""

    def __init__(self, hypergraph: Hypergraph) -> None:
        self.edges = dict.fromkeys(map(Edge, hypergraph.hyperedges()))
        self.stars: list[dict[Edge, None]] = [{} for _ in range(hypergraph.num_nodes)]
        self.apply(([], list(self.edges)))

    def apply(self, edit: Edit) -> None:
        removed, added = edit
        for edge in removed:
            for holder in (self.edges, *(self.stars[node] for node in edge)):
                del holder[edge]
        for edge in added:
            for holder in (self.edges, *(self.stars[node] for node in edge)):
                holder[edge] = None

    def neighbours(self, node: int) -> list[int]:
        return sorted(Edge().union(*self.stars[node]) - {node})

    def hypergraph(self) -> Hypergraph:
        return hypergraph_of(self.edges, len(self.stars))


def without_each(edge: Edge) -> list[Edge]:
    return [edge - {node} for node in sorted(edge)]


def hypergraph_of(edges: Collection[Edge], num_nodes: int) -> Hypergraph:
    """With the nodes numbered as they are, also if some are in no hyperedge."""
    owners = np.repeat(np.arange(len(edges)), list(map(len, edges)))
    return Hypergraph.from_incidences(np.array(list(itertools.chain(*edges))), owners, num_nodes, len(edges))


class Editor(Stars, abc.ABC):
    @abc.abstractmethod
    def propose(self, node: int, rng: random.Random) -> Edit | None:
        """A random edit at the node."""

    def is_lawful(self, edit: Edit) -> bool:
        """A dear check, which is made only of edits that are wanted."""
        return True


def edited(editor: Editor, limits: Limits, edge_counts: range, seed: np.random.Generator) -> Hypergraph:
    """As near to the ranges as a random search comes."""
    rng, stars = random.Random(int(seed.integers(2**63))), editor.stars
    degrees = range(limits.min_degree, limits.max_degree + 1)
    faulty = [node for node, star in enumerate(stars) if len(star) not in degrees]
    faults = sum(_outside(len(stars[node]), degrees) for node in faulty) + _outside(
        len(editor.edges), edge_counts
    )
    fewest, idle = faults, 0
    while faults and (idle := idle + 1) < _PATIENCE:
        while faulty and len(stars[faulty[-1]]) in degrees:
            faulty.pop()
        if faulty and idle % _STUCK == 0:
            faulty.insert(0, faulty.pop())
        node = faulty[-1] if faulty else rng.randrange(len(stars))
        for _ in range(rng.randint(0, _FURTHEST_STEPS)):
            node = rng.choice(editor.neighbours(node))
        if not (edit := editor.propose(node, rng)):
            continue
        removed, added = edit
        changes = Counter(node for edge in added for node in edge)
        changes.subtract(node for edge in removed for node in edge)
        counts = [(len(stars[node]), change, degrees) for node, change in changes.items()]
        counts.append((len(editor.edges), len(added) - len(removed), edge_counts))
        harm = sum(
            _outside(now + change, allowed) - _outside(now, allowed) for now, change, allowed in counts
        )
        if (harm < 0 or rng.random() < _WANDER ** (harm + (idle < _STUCK))) and editor.is_lawful(edit):
            editor.apply(edit)
            faulty += [node for node in changes if len(stars[node]) not in degrees]
            if (faults := faults + harm) < fewest:
                fewest, idle = faults, 0
    return editor.hypergraph()


def _outside(value: int, allowed: range) -> int:
    return max(allowed[0] - value, value - allowed[-1], 0)
