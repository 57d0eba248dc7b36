"""Scoring weights against the held-out data, and the samples that a finished run leaves."""

import contextlib
import dataclasses
import importlib
import itertools
import json
import logging
import math
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import jax
import numpy as np

from hygene_jax import formats
from hygene_jax.batching.chunks import BatchMaker, Survey
from hygene_jax.batching.packing import batch_at
from hygene_jax.config.settings import Settings
from hygene_jax.datasets.census import UNLIMITED
from hygene_jax.datasets.holdout import Components, Dataset
from hygene_jax.evaluation import metrics, validity
from hygene_jax.evaluation.profile import profiles
from hygene_jax.hypergraph import Hypergraph, disjoint_union
from hygene_jax.laws.law import LawlessError
from hygene_jax.laws.lawbook import Lawbook
from hygene_jax.networks.interface import Params
from hygene_jax.runtime import distributed
from hygene_jax.runtime.compilation import quick_options
from hygene_jax.runtime.progress import progress_bar
from hygene_jax.sampling.growth import BATCHES_AT_ONCE, Grower
from hygene_jax.sampling.guidance import Guidance
from hygene_jax.sampling.planning import Wish
from hygene_jax.sampling.sampler import Sampler
from hygene_jax.training.census import as_taught
from hygene_jax.workdir import Workdir

logger = logging.getLogger(__name__)

_LOSS_BATCHES = 32
# Samples are drawn only until they hold this many incidences, or validation would outlast training.
_SAMPLED_INCIDENCES = 20_000
# During training, samples with more than so many skip some validations in proportion.
_INCIDENCES_A_VALIDATION = 5_000
_NODES_IN_A_TRIAL = 1000
_SLOW_IMPORTS = "hygene_jax.evaluation.comparison", "hygene_jax.evaluation.drawing", "sklearn.ensemble"


class Validator:
    """Every call sees the same batches and noise, so that two checkpoints' scores can be compared."""

    def __init__(self, dataset: Dataset, survey: Survey, grower: Grower) -> None:
        self._settings, self._dataset, self._grower = grower.settings, dataset, grower
        maker = BatchMaker(as_taught(dataset, grower.census.implied).validation_parts(), self._settings)
        chunk = maker.chunk(survey._replace(chunk=_LOSS_BATCHES), np.random.default_rng(self._settings.seed))
        self._batches = [batch_at(chunk, index) for index in range(_LOSS_BATCHES)]
        self.example = self._batches[0]
        self._loss = jax.jit(
            lambda params, batch, seed: grower.process.loss(params, batch, jax.random.key(seed)),
            compiler_options=quick_options(),
        )
        validated = [dataset.hypergraphs[index] for index in dataset.validated]
        self._wanted = representatives(validated, self._settings.train.validation_samples)
        class_of = dict(zip(map(id, dataset.hypergraphs), dataset.class_of, strict=True))
        book, is_trial = Lawbook.of(grower.census), bool(self._settings.train.trial_steps)
        self._wishes = [
            Wish(sampled_sizes(each, book, is_trial), class_of[id(each)]) for each in self._wanted
        ]
        self._reference = _joined(self._wanted[: len(validated)])
        self._loss_is_ready = self._sampler_is_ready = Future[Any]()
        self._loss_is_ready.set_result(None)
        self._period = math.ceil(sum(map(_incidences, self._wanted)) / _INCIDENCES_A_VALIDATION)

    @contextlib.contextmanager
    def preparing(self, params: Params, for_results: bool) -> Iterator[None]:
        """Compiles and imports what is needed later beside the steps, which leave half a core idle."""
        with ThreadPoolExecutor(1) as pool:
            self._loss_is_ready = pool.submit(self._loss, params, self.example, 0)
            if for_results:
                self._sampler_is_ready = pool.submit(self._prepare_results, params)
            try:
                yield
            except BaseException:
                pool.shutdown(cancel_futures=True)
                raise

    def loss(self, params: Params) -> float:
        self._loss_is_ready.result()

        def of_batch(index: int) -> float:
            return float(self._loss(params, self._batches[index], index))

        with ThreadPoolExecutor(BATCHES_AT_ONCE) as pool:
            return float(np.mean(list(pool.map(of_batch, range(len(self._batches))))))

    def distances(self, params: Params, step: int) -> dict[str, float]:
        """Between some samples and the held-out data; none unless those are due."""
        if step % (self._period * self._settings.train.validate_every):
            return {}
        return metrics.core_metrics(self._samples(params, Guidance()), self._reference)

    def leave_results(self, params: Params, guidance: Guidance, workdir: Workdir) -> list[str]:
        """Returns a verdict on the samples, to the lead process."""
        from hygene_jax.evaluation import comparison, drawing  # They would delay the first step.

        samples, family = self._samples(params, guidance), self._settings.data.synthetic
        if jax.process_index() > 0:
            return []
        sets = (
            profiles(samples),
            profiles(self._reference),
            profiles(self._seen()),
            validity.OF_FAMILY.get(family),
        )
        repeats = self._settings.data.repeats
        scores = metrics.evaluate(*sets, repeats=repeats)
        with tempfile.TemporaryDirectory() as scratch:  # The workdir may be a bucket.
            folder = Path(scratch)
            formats.write(samples, folder / "samples.jsonl")
            (folder / "sample-metrics.json").write_text(json.dumps(scores, indent=1) + "\n")
            drawing.save_comparison(self._reference, samples, folder / "samples.png")
            names = [workdir.write_result(file.name, file.read_bytes()) for file in sorted(folder.iterdir())]
        logger.info("%s holds %s", workdir.path, ", ".join(names))
        return comparison.verdict(comparison.compare(*sets, repeats=repeats, quick=True))

    def _prepare_results(self, params: Params) -> None:
        self._grower.prepare(params, self.example)
        for name in _SLOW_IMPORTS:
            importlib.import_module(name)

    def _seen(self) -> list[Hypergraph]:
        return _joined([self._dataset.hypergraphs[index] for index in self._dataset.seen])

    def _samples(self, params: Params, guidance: Guidance) -> list[Hypergraph]:
        """Each process draws its share."""
        self._sampler_is_ready.result()
        share = np.array_split(np.arange(len(self._wanted)), jax.process_count())[jax.process_index()]
        wishes = [self._wishes[index] for index in share]
        rng = np.random.default_rng([self._settings.seed, jax.process_index()])
        with progress_bar(
            "Sampling", sum(sum(each.sizes) for each in wishes), "node", jax.process_index() == 0
        ) as bar:

            def drawn(settings: Settings) -> list[Hypergraph]:
                return (
                    list(
                        Sampler(self._grower, params, guidance, settings).samples(
                            wishes, rng, progress=bar.update
                        )
                    )
                    if wishes
                    else []
                )

            try:
                samples = drawn(self._settings)
            except LawlessError:  # Early weights may be too far from tight laws, which must not end the run.
                logger.info(
                    "These weights cannot keep the laws yet, so this round's samples are drawn without."
                )
                samples = drawn(dataclasses.replace(self._settings, laws=False))
        return distributed.gather_hypergraphs(samples)


def representatives(hypergraphs: Sequence[Components], most: int) -> list[Components]:
    """As many as are quick to sample, largest first: all in turn, or an even spread of the sizes."""
    ranked = sorted(hypergraphs, key=_incidences, reverse=True)
    count = int(
        np.clip(
            _SAMPLED_INCIDENCES // np.mean([_incidences(each) for each in ranked]), min(len(ranked), 2), None
        )
    )
    if (count := min(count, most)) >= len(ranked):
        return list(itertools.islice(itertools.cycle(ranked), count))
    return [ranked[index] for index in np.linspace(0, len(ranked) - 1, count).round().astype(int)]


def sampled_sizes(components: Components, book: Lawbook, is_trial: bool) -> list[int]:
    """In a trial, a large sample would take many times as long as the training."""
    most = _NODES_IN_A_TRIAL if is_trial else UNLIMITED
    return [
        next(filter(book.edge_counts, range(most, each.num_nodes)), each.num_nodes) for each in components
    ]


def _incidences(components: Components) -> int:
    return sum(part.merge_repeats()[0].num_incidences for part in components)


def _joined(hypergraphs: Sequence[Components]) -> list[Hypergraph]:
    return [disjoint_union(components) for components in hypergraphs]
