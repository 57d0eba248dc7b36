"""A column as a few classes, and back. Nothing kept here belongs to fewer than FEWEST items."""

import dataclasses
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
from jaxtyping import Float, Int

from hygene_jax.attributes.ties import Ties, has_ties
from hygene_jax.hypergraph import Hypergraph
from hygene_jax.hypergraph.arrays import percentiles
from hygene_jax.hypergraph.attributes import PARTS
from hygene_jax.hypergraph.values import count_of, is_plain, numbers_of, values_of
from hygene_jax.laws.colouring import find_colours, has_one_of_each

FEWEST = 5
HIDDEN = -1
_MOST_KNOTS, _MOST_BINS, _FEWEST_IN_BIN = 128, 12, 16


@dataclasses.dataclass(frozen=True)
class Code:
    """The classes of one column, or of one dimension of it: `values`, then `bins`, then perhaps a gap."""

    part: str
    name: str
    values: Sequence[Hashable]  # Categories, or numbers that many items share.
    is_numeric: bool = False
    knots: Sequence[float] = ()  # The other numbers' quantile function, at even steps.
    bins: int = 0
    is_whole: bool = False
    dimension: int | None = None
    has_gaps: bool = False
    shares: Sequence[float] = ()  # Of each class, among all items.
    # [weighings, classes]: the least and the greatest share in one hypergraph. See `Code.weighings`.
    least: Sequence[Sequence[float]] = ()
    most: Sequence[Sequence[float]] = ()
    ties: Mapping[str, Any] | None = None  # Of categories. See `Ties`.
    is_colouring: bool = False  # Whether every hyperedge has one node of each category.

    @property
    def gap(self) -> int:
        return len(self.values) + self.bins

    @property
    def count(self) -> int:
        return self.gap + self.has_gaps

    @property
    def title(self) -> str:
        return f"{PARTS[self.part]} {self.name}" + ("" if self.dimension is None else f"[{self.dimension}]")

    @property
    def heights(self) -> Float[np.ndarray, " classes"]:
        """Each class of numbers by rank, from -1 to 1; zero for the others."""
        heights = np.zeros(self.count, np.float32)
        if self.is_numeric:
            middles = self._quantiles((np.arange(self.bins) + 0.5) / max(self.bins, 1))
            ranks = np.argsort(np.argsort(np.append(np.array(self.values, float), middles)))
            heights[: self.gap] = (2 * ranks + 1) / self.gap - 1
        return heights

    def encode(self, hypergraph: Hypergraph, absent: int) -> Int[np.ndarray, " items"]:
        """`absent` stands for a value that is missing, or that no class holds."""
        items = values_of(hypergraph, self.part, self.name)
        if not self.is_numeric:
            index = {value: code for code, value in enumerate(self.values)}
            return np.array([index.get(x, absent) if is_plain(x) else absent for x in items], np.int32)
        numbers = numbers_of(items, self.dimension)
        codes, shared = np.zeros(len(numbers), int), np.array(self.values, float)
        if len(shared):
            codes = np.searchsorted((shared[1:] + shared[:-1]) / 2, numbers)
        if self.bins:
            ranks = np.interp(np.nan_to_num(numbers), self.knots, np.linspace(0, 1, len(self.knots)))
            binned = len(shared) + np.minimum(ranks * self.bins, self.bins - 1)
            codes = np.where(np.isin(numbers, shared), codes, binned)
        return np.where(np.isnan(numbers), absent, codes).astype(np.int32)

    def known(self, hypergraph: Hypergraph) -> Int[np.ndarray, " items"]:
        """The classes that need not be drawn: those given or, without any, a colouring by their shares."""
        given = self.encode(hypergraph, HIDDEN)
        if not self.is_colouring or (given != HIDDEN).any():
            return given
        if (colours := find_colours(hypergraph)) is None or colours.max() != self.gap - 1:
            return given
        classes = np.argsort(self.shares[: self.gap], kind="stable").astype(np.int32)
        return np.where(hypergraph.degrees > 0, classes[colours], HIDDEN)

    def decode(self, codes: Int[np.ndarray, " items"], rng: np.random.Generator) -> list[Any]:
        """A bin gives a number drawn from within it."""
        within = (codes - len(self.values) + rng.random(len(codes))) / max(self.bins, 1)
        drawn = self._quantiles(within).tolist() if self.bins else []
        values = [
            self.values[code] if code < len(self.values) else drawn[item] if code < self.gap else None
            for item, code in enumerate(codes.tolist())
        ]
        return [x if x is None else round(x) for x in values] if self.is_whole else values  # type: ignore[arg-type]

    def weighings(self, hypergraph: Hypergraph) -> Float[np.ndarray, "items weighings"]:
        """Shares count the items, and also their incidences. Each weighing has a mean of 1.

        For the numbers of nodes and hyperedges, two more count their ranks by degree and by size.
        """
        ones, ends = np.ones(count_of(hypergraph, self.part)), (hypergraph.members, hypergraph.owners)
        weights = [ones, {"nodes": hypergraph.degrees, "edges": hypergraph.sizes}.get(self.part, ones)]
        if self.is_numeric and self.part != "incidences":
            own, far, counts = (
                (*ends, hypergraph.sizes) if self.part == "nodes" else (*ends[::-1], hypergraph.degrees)
            )
            means = np.bincount(own, counts[far], len(ones)) / np.maximum(weights[1], 1)
            weights += [percentiles(weights[1]), percentiles(means)]
        return np.stack([each / each.mean() if each.any() else ones for each in weights], axis=1)

    def measured(self, hypergraphs: Sequence[Hypergraph]) -> Code:
        """With its gaps and shares as these hypergraphs have them."""

        def tally(each: Hypergraph) -> list[np.ndarray]:
            classes = self.encode(each, self.gap)
            return [np.bincount(classes, weights, self.gap + 1) for weights in self.weighings(each).T]

        tallies = np.array(list(map(tally, hypergraphs)))
        has_gaps = bool(tallies[..., self.gap].any())
        tallies = tallies[tallies.any(axis=(1, 2)), :, : self.gap + has_gaps]
        each, pooled = tallies / tallies.sum(axis=2, keepdims=True), tallies[:, 0].sum(axis=0) + 0.01
        return dataclasses.replace(
            self,
            has_gaps=has_gaps,
            shares=(pooled / pooled.sum()).tolist(),
            least=each.min(axis=0).tolist(),
            most=each.max(axis=0).tolist(),
            ties=self._ties(hypergraphs, self.gap + has_gaps),
            is_colouring=self.part == "nodes"
            and not self.is_numeric
            and all(has_one_of_each(each, self.encode(each, HIDDEN), self.gap) for each in hypergraphs),
        )

    def _ties(self, hypergraphs: Sequence[Hypergraph], count: int) -> dict[str, Any] | None:
        if self.is_numeric or not (large := list(filter(has_ties, hypergraphs))):
            return None
        ties = Ties.of(self.part, [(each, np.eye(count)[self.encode(each, self.gap)]) for each in large])
        return {name: each.round(7).tolist() for name, each in ties._asdict().items()}

    def _quantiles(self, shares: np.ndarray) -> np.ndarray:
        return np.interp(shares, np.linspace(0, 1, len(self.knots)), self.knots) if self.bins else shares


def smoothed(numbers: Float[np.ndarray, " items"]) -> tuple[list[float], int]:
    """Knots that are each the mean of FEWEST numbers or more, and how many bins those can fill."""
    if not (groups := min(len(numbers) // FEWEST, _MOST_KNOTS)):
        return [], 0
    rising = np.sort(numbers)
    parts = np.array_split(rising, groups) if groups > 1 else [rising[:FEWEST], rising[-FEWEST:]]
    knots = [float(part.mean()) for part in parts]
    return knots, int(np.clip(len(numbers) // _FEWEST_IN_BIN, 1, _MOST_BINS))
