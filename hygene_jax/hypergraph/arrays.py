"""Small tools for ragged arrays."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from jaxtyping import Int


def offsets_of(sizes: Int[np.ndarray, " n"]) -> Int[np.ndarray, " n+1"]:
    offsets = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=offsets[1:])
    return offsets


def owners_of(sizes: Int[np.ndarray, " n"]) -> Int[np.ndarray, " total"]:
    """The row of each entry, in half the memory of the usual integers."""
    return np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)


def ranges(starts: Int[np.ndarray, " n"], sizes: Int[np.ndarray, " n"]) -> Int[np.ndarray, " total"]:
    """`arange(start, start + size)` for each pair, joined."""
    shifts = np.repeat(starts - sizes.cumsum() + sizes, sizes)
    return shifts + np.arange(len(shifts))


def rows_of(values: np.ndarray, offsets: Int[np.ndarray, " n+1"]) -> list[list[Any]]:
    flat = values.tolist()
    return [flat[start:stop] for start, stop in itertools.pairwise(offsets.tolist())]


def subsets(sets: Int[np.ndarray, "sets members"], size: int) -> Int[np.ndarray, "subsets size"]:
    """All of that size, of each row in turn."""
    return sets[:, list(itertools.combinations(range(sets.shape[1]), size))].reshape(-1, size)


def in_waves[T](items: Iterable[T], weight: Callable[[T], float], enough: float) -> Iterator[list[T]]:
    """Runs of the items, each of which ends as soon as it weighs enough."""
    wave, total = [], 0.0
    for item in items:
        wave.append(item)
        if (total := total + weight(item)) >= enough:
            yield wave
            wave, total = [], 0
    if wave:
        yield wave


def plain(value: Any) -> Any:
    """NumPy's scalars and arrays as Python's."""
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else value


def run_starts(values: np.ndarray) -> np.ndarray:
    """True where a run of equal values begins."""
    starts = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=starts[1:])
    return starts


def node_codes(nodes: Int[np.ndarray, " n"]) -> np.ndarray:
    """A fixed pseudo-random uint64 for each index (the SplitMix64 finaliser)."""
    codes = (nodes.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    codes = (codes ^ (codes >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    codes = (codes ^ (codes >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return codes ^ (codes >> np.uint64(31))


def percentiles(values: np.ndarray) -> np.ndarray:
    """Each value's rank, from 0 to 1; equal ones share their middle. `scipy.stats` is slow to import."""
    _, which, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (counts.cumsum() - counts / 2)[which] / len(values)
