"""How sizes and degrees are spread at each level of the training set, and how far a sample is off that.

A network that is right on average still errs a little at every level, and forty levels add that up. Steering
back at each one stops it. A sample within the range of the training components of its size is left alone.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float

from hygene_jax.hierarchy import rent
from hygene_jax.hierarchy.histograms import Counts, Histograms, Table, at_counts, between, stacked, widened
from hygene_jax.hierarchy.level import Level

_STAGES_A_DOUBLING = 4
# Levels with fewer nodes differ too much from one coarsening to the next.
FEWEST_NODES = 16
# An error in log-odds is undone in about two levels. Degrees follow from sizes too, so they need less.
_GAINS, _LARGEST_ERROR = {"degrees": 1.5, "sizes": 3.0}, 2 / 3
_ENDLESS = 100.0

COUNTED: dict[str, Callable[[Level], Counts]] = {
    "degrees": lambda level: Counts(level.union.degrees, level.node_graph),
    "sizes": lambda level: Counts(level.union.sizes, level.edge_graph),
}


class Course(NamedTuple):
    """Of the training components with about so many nodes."""

    nodes: tuple[int, int]
    # The least, mean and greatest share of the counts that reach each mark. Stage 0 is the finest level.
    bands: dict[str, Float[np.ndarray, "3 stages marks"]]
    rent: Float[np.ndarray, "3 doublings"] | None = None  # Likewise of Rent's curve.

    def to_json(self) -> dict[str, Any]:
        return {
            "nodes": self.nodes,
            "bands": {name: band.tolist() for name, band in self.bands.items()},
            "rent": None if self.rent is None else self.rent.tolist(),
        }

    @classmethod
    def from_json(cls, value: dict[str, Any]) -> Course:
        bands = {name: np.array(band) for name, band in value["bands"].items()}
        return cls(tuple(value["nodes"]), bands, np.array(value["rent"]) if value.get("rent") else None)

    @classmethod
    def of(cls, levels: Sequence[Level], repeats: int = 1) -> Course:
        """From a coarsening of those components, finest level first, with their list repeated so often."""
        stages, graphs = np.array([_stage(level) for level in levels]).T, np.arange(levels[0].num_graphs)
        wanted, bands = np.arange(int(stages.max()) + 2), {}
        places = np.array([np.interp(wanted, each, range(len(levels))) for each in stages])

        def band(values: np.ndarray) -> np.ndarray:
            means = values.reshape(repeats, -1, *values.shape[1:]).mean(axis=0)
            return np.stack([means.min(axis=0), means.mean(axis=0), means.max(axis=0)]).round(7)

        for name, counted in COUNTED.items():
            by_level = stacked([Histograms.of(counted(level), len(graphs)).shares for level in levels])
            bands[name] = band(between(by_level.swapaxes(0, 1), graphs[:, None], places))
        nodes = levels[0].final_nodes
        return cls((int(nodes.min()), int(nodes.max())), bands, band(rent.curves(levels)))


def pulls(courses: Sequence[Course], level: Level) -> Float[np.ndarray, " rows"]:
    """For the nodes and then the hyperedges: positive where rows like it should gain incidences."""
    if not courses:
        return np.zeros(level.union.num_nodes + level.union.num_edges)
    parts = []
    for name, counted in COUNTED.items():
        counts, table = counted(level), _shortfall(courses, level, name)
        error = (at_counts(table, counts) + at_counts(table, counts._replace(values=counts.values + 1))) / 2
        is_steered = (level.node_counts >= FEWEST_NODES)[counts.graphs]
        parts.append(_GAINS[name] * np.clip(error, -_LARGEST_ERROR, _LARGEST_ERROR) * is_steered)
    return np.concatenate(parts)


def _shortfall(courses: Sequence[Course], level: Level, name: str) -> Table:
    stage, width = _stage(level), max(each.bands[name].shape[2] for each in courses)
    now = Histograms.of(COUNTED[name](level), level.num_graphs, width)
    wanted = now.shares.copy()
    for course, own in _followers(courses, level):
        own &= course.nodes[1] * level.node_counts >= FEWEST_NODES * level.final_nodes
        band = widened(course.bands[name], wanted.shape[1])
        larger = level.final_nodes[own, None] / course.nodes[1]
        wanted[own] = np.clip(wanted[own], *_bounds(band, stage[own], larger))
    return now.shortfall(wanted)


def rent_band(courses: Sequence[Course], level: Level) -> Float[np.ndarray, "2 graphs"]:
    """The least and greatest value that Rent's curve should have at this level."""
    band = np.full((2, level.num_graphs), [[-_ENDLESS], [_ENDLESS]])
    for course, own in _followers(courses, level):
        if course.rent is not None:
            larger = level.final_nodes[own] / course.nodes[1]
            band[:, own] = _bounds(course.rent, rent.doublings(level)[own], larger)
    return band


def _followers(courses: Sequence[Course], level: Level) -> Iterator[tuple[Course, np.ndarray]]:
    """Each course, and a mask of the hypergraphs that are nearest to it in size."""
    nodes = level.final_nodes
    distances = np.array([np.abs(np.log(np.clip(nodes, *each.nodes) / nodes)) for each in courses])
    return ((course, distances.argmin(axis=0) == index) for index, course in enumerate(courses))


def _bounds(band: np.ndarray, places: np.ndarray, larger: np.ndarray) -> np.ndarray:
    """A hypergraph that is so many times `larger` than any of the band's strays less from the mean."""
    least, mean, most = between(band, np.arange(3)[:, None], places)
    return mean + (np.stack([least, most]) - mean) / np.sqrt(np.maximum(larger, 1))


def _stage(level: Level) -> Float[np.ndarray, " graphs"]:
    return _STAGES_A_DOUBLING * np.log2(level.final_nodes / level.node_counts)
