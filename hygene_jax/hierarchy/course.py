"""How sizes and degrees are spread at each level of the training set, and how far a sample is off that.

A network that is right on average still errs a little at every level, and forty levels add that up. Steering
back at each one stops it. A sample within the range of the training components of its size is left alone.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float, Int
from scipy import special

from hygene_jax.hierarchy.level import Level
from hygene_jax.hierarchy.links import pair_degrees

# Histograms have a bin for each count up to 32, and then sixteen in every doubling.
_MARKS = np.append(np.arange(32), np.round(32 * 2 ** (np.arange(16 * 20) / 16))).astype(float)
_STAGES_A_DOUBLING = 4
# Levels with fewer nodes differ too much from one coarsening to the next.
FEWEST_NODES = 16
# An error in log-odds is undone in about two levels. Degrees follow from sizes too, so they need less.
_GAINS, _LARGEST_ERROR = {"degrees": 1.5, "sizes": 3.0}, 2 / 3

Counts = tuple[Int[np.ndarray, " n"], Int[np.ndarray, " n"]]  # Some counts, and the hypergraph of each.


def _pair_degrees(level: Level) -> Counts:
    shared = pair_degrees(level.union)
    return shared.data, level.node_graph[shared.row]


COUNTED: dict[str, Callable[[Level], Counts]] = {
    "degrees": lambda level: (level.union.degrees, level.node_graph),
    "sizes": lambda level: (level.union.sizes, level.edge_graph),
    "pair_degrees": _pair_degrees,  # How many hyperedges two neighbours share. At the finest level only.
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
        wanted = np.arange(int(stages.max()) + 2)
        places = np.array([np.interp(wanted, each, range(len(levels))) for each in stages])
        shares = {"pair_degrees": _reaching(levels[0], "pair_degrees")[0][:, None]}
        for name in _GAINS:
            tables = [_reaching(level, name)[0] for level in levels]
            by_level = np.stack(
                [widened(each, max(each.shape[1] for each in tables)) for each in tables], axis=1
            )
            shares[name] = _between(by_level, graphs[:, None], places)
        bands = {
            name: np.stack([each.min(axis=0), each.mean(axis=0), each.max(axis=0)]).round(7)
            for name, each in shares.items()
        }
        return cls((int(levels[0].final_nodes.min()), int(levels[0].final_nodes.max())), bands)


def shortfall(courses: Sequence[Course], level: Level, name: str) -> Float[np.ndarray, "graphs marks"]:
    """In log-odds: how many more of each hypergraph's counts should reach each mark."""
    now, wanted, total = _now_and_wanted(courses, level, name)
    return np.subtract(*(special.logit((each * total + 0.5) / (total + 1)) for each in (wanted, now)))


def at_counts(table: Float[np.ndarray, "graphs marks"], counts: np.ndarray, graphs: np.ndarray) -> np.ndarray:
    return _between(table, graphs, np.interp(counts, _MARKS, np.arange(len(_MARKS))))


def pulls(courses: Sequence[Course], level: Level) -> Float[np.ndarray, " rows"]:
    """For the nodes and then the hyperedges: positive where rows like it should gain incidences."""
    if not courses:
        return np.zeros(level.union.num_nodes + level.union.num_edges)
    parts = []
    for name, gain in _GAINS.items():
        (counts, graphs), table = COUNTED[name](level), shortfall(courses, level, name)
        error = (at_counts(table, counts, graphs) + at_counts(table, counts + 1, graphs)) / 2
        parts.append(
            gain
            * np.clip(error, -_LARGEST_ERROR, _LARGEST_ERROR)
            * (level.node_counts >= FEWEST_NODES)[graphs]
        )
    return np.concatenate(parts)


def wanted_sizes(courses: Sequence[Course], level: Level, rng: np.random.Generator) -> Int[np.ndarray, " m"]:
    """Sizes in the same order as the hyperedges' own, but spread as the course has them."""
    _, wanted, total = _now_and_wanted(courses, level, "sizes")
    sizes, graphs = level.union.sizes, level.edge_graph
    larger = np.empty(len(sizes))
    larger[np.lexsort([rng.random(len(sizes)), -sizes, graphs])] = np.arange(len(sizes))
    share = (larger - level.edge_offsets[graphs] + 0.5) / total[graphs, 0]
    # Each row of shares falls from 1 to 0, so all can be searched as one rising sequence.
    rising = (2 * np.arange(level.num_graphs)[:, None] - wanted).ravel()
    mark = np.searchsorted(rising, 2 * graphs - share) - graphs * wanted.shape[1] - 1
    return np.clip(sizes, _MARKS[mark], _MARKS[mark + 1] - 1).astype(np.int64)


def _now_and_wanted(courses: Sequence[Course], level: Level, name: str) -> tuple[np.ndarray, ...]:
    (now, total), nodes, stage = _reaching(level, name), level.final_nodes, _stage(level)
    now = widened(now, max(now.shape[1], *(each.bands[name].shape[2] for each in courses)))
    wanted = now.copy()
    distances = np.array([np.abs(np.log(np.clip(nodes, *each.nodes) / nodes)) for each in courses])
    for index, course in enumerate(courses):
        largest, band = course.nodes[1], widened(course.bands[name], now.shape[1])
        own = (distances.argmin(axis=0) == index) & (largest * level.node_counts >= FEWEST_NODES * nodes)
        least, mean, most = _between(band, np.arange(3)[:, None], stage[own])
        # A larger hypergraph strays less from the mean.
        spread = np.sqrt(np.minimum(largest / nodes[own], 1))[:, None]
        wanted[own] = np.clip(now[own], mean + spread * (least - mean), mean + spread * (most - mean))
    return now, wanted, total


def _stage(level: Level) -> Float[np.ndarray, " graphs"]:
    return _STAGES_A_DOUBLING * np.log2(level.final_nodes / level.node_counts)


def _reaching(level: Level, name: str) -> tuple[Float[np.ndarray, "graphs marks"], np.ndarray]:
    """The share of each hypergraph's counts that reach each mark, and how many counts it has."""
    counts, graphs = COUNTED[name](level)
    marks = np.searchsorted(_MARKS, counts, "right") - 1
    width = marks.max(initial=0) + 2  # No count reaches the last.
    tally = np.bincount(graphs * width + marks, minlength=level.num_graphs * width).reshape(-1, width)
    reaching = tally[:, ::-1].cumsum(axis=1)[:, ::-1]
    return reaching / np.maximum(reaching[:, :1], 1), reaching[:, :1]


def widened(table: np.ndarray, marks: int) -> np.ndarray:
    return np.pad(table, [(0, 0)] * (table.ndim - 1) + [(0, marks - table.shape[-1])])


def _between(table: np.ndarray, rows: np.ndarray, places: np.ndarray) -> np.ndarray:
    """`table[rows, places]` for fractional places, which stop at the last."""
    last = table.shape[1] - 1
    before = np.minimum(places.astype(np.int64), last)
    low, high = table[rows, before], table[rows, np.minimum(before + 1, last)]
    return low + (high - low) * (places - before).reshape(places.shape + (1,) * (table.ndim - 2))
