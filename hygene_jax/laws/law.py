"""What it takes to define a law. `lawbook` lists them."""

import abc
import dataclasses
from collections.abc import Iterable
from typing import ClassVar

import numpy as np

from hygene_jax.datasets.census import UNLIMITED, Census, Limits
from hygene_jax.errors import UserError
from hygene_jax.hierarchy.expansion import Expansion, Splits, tidied
from hygene_jax.hierarchy.level import Level
from hygene_jax.hypergraph import Hypergraph
from hygene_jax.laws.editing import Editor, hypergraph_of
from hygene_jax.laws.grown import Grown

_TINY = 5


class LawlessError(UserError):
    def __init__(self) -> None:
        super().__init__("a sample cannot be brought within the training set's ranges; --laws=off lifts them")


class Law(abc.ABC):
    name: ClassVar[str]
    words: ClassVar[str]
    details = ""
    # The value of `coarsening.births` under which every level keeps it.
    births: ClassVar[str] = "off"
    # What mending must know: whether any cycle would break it, and whether the busiest node must stay put.
    bars_cycles: ClassVar[bool] = False
    pins_hub: ClassVar[bool] = False
    # Whether samples are numbered by colour, and a node may give way only to one of its own; see `colouring`.
    has_colours: ClassVar[bool] = False
    # Whether it can be kept round a part that the user gives.
    allows_parts: ClassVar[bool] = False
    # Whether a pass of redrawing may break it, and must then be taken back.
    needs_checking: ClassVar[bool] = False

    @classmethod
    def of(cls, census: Census) -> Law:
        """With what it must know of the training set."""
        return cls()

    @classmethod
    @abc.abstractmethod
    def holds(cls, connected: Hypergraph) -> bool:
        """For a component without repeats."""

    @classmethod
    def evidence(cls, connected: Hypergraph) -> int:
        """How many of its hyperedges could have broken the law. A tiny component keeps most by chance."""
        return connected.num_edges * (connected.num_edges > _TINY)

    def take_back(
        self, expansion: Expansion, level: Level, splits: Splits, rng: np.random.Generator
    ) -> tuple[Level, Splits]:
        """A level just refined from `expansion`, with each step that broke the law made a lawful one."""
        return level, splits

    def filled(self, grown: Grown, rng: np.random.Generator) -> Grown:
        """Before redrawing: with what growth fell short of, if the law says where it goes."""
        return grown

    def imposed(self, hypergraph: Hypergraph) -> Hypergraph:
        """Before mending, for a law that the levels do not keep."""
        return hypergraph

    def edge_counts(self, nodes: int, limits: Limits) -> range:
        return range(UNLIMITED)

    def editor(self, hypergraph: Hypergraph, largest: int) -> Editor | None:
        """Lawful local edits up to the `largest` size, if moving single incidences would break the law."""
        return None


def with_incidences(
    level: Level, splits: Splits, nodes: np.ndarray, edges: np.ndarray
) -> tuple[Level, Splits]:
    union = Hypergraph.from_incidences(nodes, edges, level.union.num_nodes, level.union.num_edges)
    return tidied(dataclasses.replace(level, union=union), splits)


def with_new_stars(
    level: Level, splits: Splits, nodes: list[int], hyperedges: Iterable[frozenset[int]]
) -> tuple[Level, Splits]:
    """The hyperedges take the place of all those at the nodes."""
    if not nodes:
        return level, splits
    union = level.union
    kept = np.flatnonzero(np.bincount(union.owners, np.isin(union.members, nodes)) == 0)
    added = hypergraph_of(list(hyperedges), union.num_nodes)
    level, order = level.take_edges(kept).with_edges(added)
    return level, splits._replace(edges=np.append(splits.edges[kept], np.ones_like(added.sizes))[order])
