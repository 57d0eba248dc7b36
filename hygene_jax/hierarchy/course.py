"""How sizes and degrees are spread at each level of the training set, and how far a sample is off that.

A network that is right on average still errs a little at every level, and forty levels add that up. Steering
back at each one stops it. A sample within the range of the training components of its size is left alone.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float

from hygene_jax.hierarchy.histograms import Counts, Histograms, Table, at_counts, between, stacked, widened
from hygene_jax.hierarchy.level import Level

_STAGES_A_DOUBLING = 4
# Levels with fewer nodes differ too much from one coarsening to the next.
FEWEST_NODES = 16
# An error in log-odds is undone in about two levels. Degrees follow from sizes too, so they need less.
_GAINS, _LARGEST_ERROR = {"degrees": 1.5, "sizes": 3.0}, 2 / 3

COUNTED: dict[str, Callable[[Level], Counts]] = {
    "degrees": lambda level: Counts(level.union.degrees, level.node_graph),
    "sizes": lambda level: Counts(level.union.sizes, level.edge_graph),
}


class Course(NamedTuple):
    """Of the training components with about so many nodes."""

    nodes: tuple[int, int]
    # The least, mean and greatest share of the counts that reach each mark. Stage 0 is the finest level.
    bands: dict[str, Float[np.ndarray, "3 stages marks"]]

    def to_json(self) -> dict[str, Any]:
        return {"nodes": self.nodes, "bands": {name: band.tolist() for name, band in self.bands.items()}}

    @classmethod
    def from_json(cls, value: dict[str, Any]) -> "Course":
        return cls(tuple(value["nodes"]), {name: np.array(band) for name, band in value["bands"].items()})

    @classmethod
    def of(cls, levels: Sequence[Level]) -> "Course":
        """From one coarsening of those components, finest level first."""
        stages, graphs = np.array([_stage(level) for level in levels]).T, np.arange(levels[0].num_graphs)
        wanted, bands = np.arange(int(stages.max()) + 2), {}
        places = np.array([np.interp(wanted, each, range(len(levels))) for each in stages])
        for name, counted in COUNTED.items():
            by_level = stacked([Histograms.of(counted(level), len(graphs)).shares for level in levels])
            shares = between(by_level.swapaxes(0, 1), graphs[:, None], places)
            bands[name] = np.stack([shares.min(axis=0), shares.mean(axis=0), shares.max(axis=0)]).round(7)
        return cls((int(levels[0].final_nodes.min()), int(levels[0].final_nodes.max())), bands)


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
    nodes, stage, width = level.final_nodes, _stage(level), max(each.bands[name].shape[2] for each in courses)
    now = Histograms.of(COUNTED[name](level), level.num_graphs, width)
    wanted = now.shares.copy()
    distances = np.array([np.abs(np.log(np.clip(nodes, *each.nodes) / nodes)) for each in courses])
    for index, course in enumerate(courses):
        largest, band = course.nodes[1], widened(course.bands[name], wanted.shape[1])
        own = (distances.argmin(axis=0) == index) & (largest * level.node_counts >= FEWEST_NODES * nodes)
        least, mean, most = between(band, np.arange(3)[:, None], stage[own])
        # A larger hypergraph strays less from the mean.
        spread = np.sqrt(np.minimum(largest / nodes[own], 1))[:, None]
        wanted[own] = np.clip(wanted[own], mean + spread * (least - mean), mean + spread * (most - mean))
    return now.shortfall(wanted)


def _stage(level: Level) -> Float[np.ndarray, " graphs"]:
    return _STAGES_A_DOUBLING * np.log2(level.final_nodes / level.node_counts)
