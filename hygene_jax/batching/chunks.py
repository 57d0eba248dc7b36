"""Training batches from fresh coarsenings, made a chunk at a time."""

import collections
import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from hygene_jax.batching.batch import TABLES, Batch, join, select_graphs, sizes, to_batch
from hygene_jax.batching.packing import Shape, first_fit, pack
from hygene_jax.batching.patches import cut_patches
from hygene_jax.config.settings import Settings
from hygene_jax.datasets.holdout import Part
from hygene_jax.hierarchy.coarsening import Original, coarsen
from hygene_jax.hierarchy.expansion import examples
from hygene_jax.hierarchy.level import Level

_PATCHES_PER_LEVEL = 8
_TINY_LEVEL = 10
_SURVEY_ENTRIES = 30_000
_TYPICAL_FILL = 0.95
_LINK_TABLES = ("links", "spans", "triangles")
# Large levels get no eigenvectors. So this share of the examples has none, or a model of small data would
# meet that case first in sampling.
_WITHOUT_SPECTRA = 0.25
# For planar graphs: the share of the coarsenings that are untidy, and by how many edges a plan is off.
_UNTIDY, _PLAN_NOISE = 0.25, 2
_ROOTS, _ROOT_ENTRIES = 128, 200_000


class Survey(NamedTuple):
    """What a trial coarsening says about how to make batches."""

    shape: Shape
    chunk: int  # Batches that are made together, from one set of coarsenings.
    per_step: int  # Batches whose gradients are averaged on each device.
    growth: float  # Entries in a coarsening sequence's examples for each entry of its original.
    densities: dict[str, float]  # See `Level.greatest_densities`.


class BatchMaker:
    def __init__(self, parts: Sequence[Part], settings: Settings) -> None:
        self._settings = settings
        self._original = functools.cache(
            lambda index: Original.of(
                parts[index].hypergraph, settings.coarsening, parts[index].scored, parts[index].graph_class
            )
        )
        self._max_size = int(max(part.hypergraph.sizes.max() for part in parts))
        distinct = (part.hypergraph.merge_repeats()[0] for part in parts)
        self._entries = np.array([h.num_nodes + h.num_edges + h.num_incidences for h in distinct])

    def survey(self) -> Survey:
        """Fits the batch shape to a trial coarsening of the largest component and some others."""
        rng, settings = np.random.default_rng(0), self._settings.batch
        has_births = self._settings.coarsening.has_births
        chosen = np.union1d(self._draw(_SURVEY_ENTRIES, rng), [self._entries.argmax()])
        levels, densities, tables = [], [], []
        for example in examples([self._original(index) for index in chosen], self._settings.coarsening, rng):
            counts = _rows_and_incidences(example.expansion.candidates)
            levels.append(np.stack([*counts, chosen])[:, example.is_new])
            if has_births:
                tables.append(
                    sizes(to_batch(example.expansion, example.truth, self._settings))[example.is_new]
                )
            densities.append(example.expansion.coarse.greatest_densities())
        rows, incidences, parts = np.concatenate(levels, axis=1)
        entries = rows + incidences
        size = int(np.clip(entries.max(), settings.size, max(settings.size, settings.max_size)))
        # A step of so many examples is cut into equal batches, none smaller than `size`.
        step_entries = settings.examples * entries.mean() / _TYPICAL_FILL
        per_step, unit = max(1, int(step_entries / size)), 8 if settings.examples else 64
        size = max(size, int(step_entries / per_step))
        used = self._showings(entries, parts, size) * np.minimum(entries, size)
        row_share = np.average(rows / entries, weights=used)
        row_count, incidence_count = (
            max(256, unit * round(size * part / unit)) for part in (row_share, 1 - row_share)
        )
        longest = used[parts == self._entries.argmax()].sum()
        # The tables of links take the same share of a batch as of the levels in it.
        shares: Any = (
            np.average(np.concatenate(tables) / entries[:, None], axis=0, weights=used) if tables else []
        )
        of_links = {
            table: unit * math.ceil(size * share / unit + 0.5)
            for table, share in zip(TABLES, shares, strict=False)
            if table in _LINK_TABLES
        }
        return Survey(
            shape=Shape(
                row_count,
                incidence_count,
                row_count // 4,
                0 if has_births else min(self._settings.model.partners, 2 * self._max_size - 1),
                **of_links,
            ),
            chunk=max(settings.chunk, int(longest / size)),
            per_step=per_step,
            growth=float(used.sum() / self._entries[chosen].sum()),
            densities={name: max(each[name] for each in densities) for name in densities[0]},
        )

    def roots(self) -> Level:
        """Where some coarsenings end, that of the smallest component among them."""
        rng = np.random.default_rng(0)
        originals = [
            self._original(index)
            for index in [self._entries.argmin(), *self._draw(_ROOT_ENTRIES, rng)[:_ROOTS]]
        ]
        return collections.deque(coarsen(originals, self._settings.coarsening, rng), maxlen=1)[0].coarse

    def chunk(self, survey: Survey, rng: np.random.Generator) -> Batch:
        """`survey.chunk` batches, along a leading axis."""
        shape, pieces, made = survey.shape, [], 0
        wanted = survey.chunk * (shape.rows + shape.incidences)
        while made < wanted:
            pieces += self._examples(self._draw(1.05 * (wanted - made) / survey.growth, rng), shape, rng)
            made = sum(len(piece.rows.real) + len(piece.incidences.real) for piece in pieces)
        batch = join(pieces)
        if self._settings.model.kind == "compact":
            batch = _without_spectra(batch, rng.random(len(batch.graphs.real)) < _WITHOUT_SPECTRA)
        bins = first_fit(sizes(batch), shape, rng.permutation(len(batch.graphs.real)))
        used = bins < survey.chunk
        shuffled = rng.permutation(survey.chunk)[bins[used]]
        return pack(select_graphs(batch, used), shuffled, shape).batches

    def _draw(self, entries: float, rng: np.random.Generator) -> np.ndarray:
        """Components in shuffled rounds, until they hold that many entries."""
        rounds = math.ceil(entries / self._entries.sum())
        order = np.concatenate([rng.permutation(len(self._entries)) for _ in range(rounds)])
        return order[: np.searchsorted(self._entries[order].cumsum(), entries) + 1]

    def _examples(self, chosen: np.ndarray, shape: Shape, rng: np.random.Generator) -> list[Batch]:
        pieces, originals = [], [self._original(index) for index in chosen]
        if is_planar := self._settings.coarsening.births == "pairs":
            is_tidy = rng.random(len(chosen)) >= _UNTIDY
            originals = [each._replace(is_tidy=own) for each, own in zip(originals, is_tidy, strict=True)]
        for example in examples(originals, self._settings.coarsening, rng):
            batch = to_batch(example.expansion, example.truth, self._settings, example.scored)
            batch = _after_slips(batch, is_tidy, rng) if is_planar else batch
            fits = (sizes(batch) <= shape.room).all(axis=1)
            entries = np.add(*_rows_and_incidences(example.expansion.candidates))
            showings = self._showings(entries, chosen, shape.rows + shape.incidences) * example.is_new
            for count in np.unique(showings[fits & example.is_new]):
                pieces += [select_graphs(batch, fits & (showings == count))] * count
            for graph in np.flatnonzero(~fits):
                pieces += cut_patches(
                    select_graphs(batch, np.arange(len(chosen)) == graph), shape, showings[graph], rng
                )
        return pieces

    def _showings(self, entries: np.ndarray, parts: np.ndarray, size: int) -> np.ndarray:
        """How often a level of so many entries is trained on, whole or as a patch of `size`.

        The few coarse clusters of a large hypergraph decide its shape, so a level's weight grows
        only with the root of its entries, and no further than `_PATCHES_PER_LEVEL` patches.
        """
        finest = np.minimum(self._entries[parts], _PATCHES_PER_LEVEL * size)
        entries = np.clip(entries, min(_TINY_LEVEL, size), _PATCHES_PER_LEVEL * size)
        wanted = np.sqrt(entries * finest) if self._settings.batch.repeat_coarse else entries
        return np.maximum(np.round(wanted / np.minimum(entries, size)), 1).astype(np.int64)


def _without_spectra(batch: Batch, chosen: np.ndarray) -> Batch:
    graphs, rows, kept = batch.graphs, batch.rows, ~chosen[:, None]
    return batch._replace(
        graphs=graphs._replace(eigenvalues=graphs.eigenvalues * kept),
        rows=rows._replace(eigenvectors=rows.eigenvectors * kept[rows.graph]),
    )


def _after_slips(batch: Batch, is_tidy: np.ndarray, rng: np.random.Generator) -> Batch:
    """A sample slips now and then, and must go on as a planar graph all the same.

    So plans are a little off, and untidy graphs show what to do beside an enclosed node, but not to make one.
    """
    graphs, rows = batch.graphs, batch.rows
    planned = np.maximum(graphs.final_edges + _PLAN_NOISE * rng.standard_normal(len(is_tidy)), 1)
    return batch._replace(
        graphs=graphs._replace(final_edges=planned.round().astype(np.int64)),
        rows=rows._replace(scored=rows.scored & (is_tidy[rows.graph] | ~rows.is_edge)),
    )


def _rows_and_incidences(level: Level) -> tuple[np.ndarray, np.ndarray]:
    return level.node_counts + level.edge_counts, np.diff(level.union.offsets[level.edge_offsets])
