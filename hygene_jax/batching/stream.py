"""Batches that workers make while the device trains. Each follows from seed, step and device alone."""

import contextlib
import itertools
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from hygene_jax.batching.batch import Batch
from hygene_jax.batching.chunks import BatchMaker, Survey
from hygene_jax.batching.packing import map_arrays
from hygene_jax.config.settings import Settings
from hygene_jax.datasets.holdout import Part
from hygene_jax.runtime.workers import results_in_order


@contextlib.contextmanager
def stream_batches(
    parts: Sequence[Part],
    settings: Settings,
    survey: Survey,
    devices: Sequence[int],
    start: int,
    workers_per_device: int = 1,
) -> Iterator[Iterator[Batch]]:
    """The batches of steps `start`, `start + 1`, ..., with leading axes [devices, survey.per_step]."""
    first, skipped = divmod(start * survey.per_step, survey.chunk)
    jobs = ((chunk, device) for chunk in itertools.count(first) for device in devices)
    workers = workers_per_device * len(devices)
    with results_in_order(_chunk_maker, (parts, settings, survey), workers, jobs) as chunks:
        yield _steps(
            map(_stacked, itertools.batched(chunks, len(devices), strict=True)), survey.per_step, skipped
        )


def _steps(chunks: Iterator[Batch], size: int, skipped: int) -> Iterator[Batch]:
    """Cuts along the second axis. Only a step that spans two chunks is copied."""
    held = _cut(next(chunks), slice(skipped, None))
    while True:
        step, held = _cut(held, slice(size)), _cut(held, slice(size, None))
        while missing := size - step.rows.real.shape[1]:
            chunk = next(chunks)
            first, held = _cut(chunk, slice(missing)), _cut(chunk, slice(missing, None))
            step = first if missing == size else map_arrays(lambda *both: np.hstack(both), step, first)
        yield step


def _cut(batches: Batch, part: slice) -> Batch:
    return map_arrays(lambda array: array[:, part], batches)


def _chunk_maker(
    parts: Sequence[Part], settings: Settings, survey: Survey
) -> Callable[[tuple[int, int]], Batch]:
    maker = BatchMaker(parts, settings)
    return lambda job: maker.chunk(survey, np.random.default_rng([settings.seed, *job]))


def _stacked(batches: Sequence[Batch]) -> Batch:
    return map_arrays(lambda *arrays: np.stack(arrays) if arrays[1:] else arrays[0][None], *batches)
