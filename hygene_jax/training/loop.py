"""The steps of a training, with its logging, validation and saving."""

import dataclasses
import itertools
import logging
import time
from collections.abc import Iterator, Sequence
from typing import Any

import jax
import numpy as np

from hygene_jax.batching.batch import Batch
from hygene_jax.checkpoints import Checkpoints, Notes
from hygene_jax.errors import UserError
from hygene_jax.runtime import distributed
from hygene_jax.runtime.progress import progress_bar
from hygene_jax.runtime.stopping import StopSignals
from hygene_jax.training.journal import Journal
from hygene_jax.training.schedule import Schedule
from hygene_jax.training.step import Moment, TrainState, TrainStep
from hygene_jax.training.validation import Validator

logger = logging.getLogger(__name__)


@dataclasses.dataclass
class Loop:
    schedule: Schedule
    checkpoints: Checkpoints
    notes: Notes
    validator: Validator
    journal: Journal | None  # Only the lead process keeps one.
    stop: StopSignals
    # The best weights so far. While they keep improving, saving each would be wasted.
    _unsaved_best: tuple[Any, ...] | None = None

    def run(self, train_step: TrainStep, state: TrainState, start: int, batches: Iterator[Batch]) -> None:
        schedule, settings = self.schedule, self.schedule.settings
        losses: list[jax.Array] = []
        examples, since, began = 0, time.monotonic(), time.monotonic() - schedule.seconds
        with progress_bar("Training", schedule.end, "step", self.journal is not None, start) as bar:
            for step in itertools.takewhile(
                lambda step: step - 1 != schedule.end, itertools.count(start + 1)
            ):
                batch, rate = next(batches), schedule.rate(step - 1)
                state, loss = train_step(state, batch, Moment(np.int32(step - 1), np.float32(rate)))
                # Looking one step back keeps the device busy, and its queue short.
                _check_finite(losses[-1:], step - 1)
                losses.append(loss)
                examples += int(batch.graphs.real.sum()) * jax.process_count()
                if step == start + 1:
                    bar.unpause()  # The wait for the first batch says nothing about the time left.
                bar.total = schedule.end
                bar.update()
                if step % settings.log_every == 0 or step == schedule.end:
                    _check_finite([loss], step)
                    mean = float(np.mean(jax.device_get(losses)))
                    self._record(
                        step, {"loss": mean, "examples_per_second": examples / (time.monotonic() - since)}
                    )
                    bar.set_postfix(loss=f"{mean:.4f}", held_out=f"{schedule.best:.4f}", refresh=False)
                    losses, examples, since = [], 0, time.monotonic()
                    if settings.minutes:  # Every process must begin the fall at the same step.
                        schedule.note_time(step, int(distributed.gather_numbers([int(since - began)]).max()))
                stops = self.stop.requested(step)
                if stops or schedule.is_scored(step) or step % settings.checkpoint_every == 0:
                    self._take_stock(step, jax.device_get(state), stops)
                if stops:
                    logger.info("Saved step %d; run the same command again to resume", step)
                    return

    def _take_stock(self, step: int, state: TrainState, stops: bool) -> None:
        _check_finite(jax.tree.leaves(state), step)
        state = jax.tree.map(np.array, state)  # The next step overwrites it.
        settings = self.schedule.settings
        averaged, loss, is_best = state["averages"][0], None, False
        if self.schedule.is_scored(step):
            loss, averaged = min(
                ((self.validator.loss(each), each) for each in state["averages"]), key=lambda pair: pair[0]
            )
            is_best = loss <= self.schedule.best
            self.schedule.note_loss(step, loss)
        checkpoint = (
            step,
            {**state, "averaged": averaged},
            loss,
            self.notes | {"schedule": self.schedule.state},
        )
        if is_best:
            self._unsaved_best = checkpoint
        validates = step % settings.validate_every == 0
        if stops or validates or step % settings.checkpoint_every == 0 or step == self.schedule.end:
            if self._unsaved_best and not is_best:
                self.checkpoints.save(*self._unsaved_best)
            self.checkpoints.save(*checkpoint)
            self._unsaved_best = None
        if loss is not None:
            # The last step's samples are the run's own, and follow at once.
            samples = validates and step != self.schedule.end
            distances = (
                self.stop.unless_stopped(lambda: self.validator.distances(averaged, step))
                if samples
                else None
            )
            scores = {"loss": loss} | (distances or {})
            self._record(step, {f"validation/{name}": value for name, value in scores.items()})

    def _record(self, step: int, values: dict[str, float]) -> None:
        if self.journal:
            self.journal.record(step, values)


def _check_finite(arrays: Sequence[jax.Array], step: int) -> None:
    if not all(np.isfinite(array).all() for array in arrays):
        raise UserError(
            f"the loss is not finite at step {step}; earlier checkpoints are intact. "
            "Resume with a lower --config.train.learning_rate"
        )
