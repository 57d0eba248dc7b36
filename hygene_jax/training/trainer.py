"""Setting up the network's training in a workdir, from the start or from its latest checkpoint."""

import contextlib
import dataclasses
import functools
import logging
from concurrent.futures import ThreadPoolExecutor

import jax
import numpy as np

from hygene_jax.attributes import schema
from hygene_jax.batching.chunks import BatchMaker, Survey
from hygene_jax.batching.packing import map_arrays
from hygene_jax.batching.stream import stream_batches
from hygene_jax.checkpoints import Checkpoints, load_checkpoint
from hygene_jax.config.settings import Settings
from hygene_jax.datasets.holdout import Dataset
from hygene_jax.errors import UserError
from hygene_jax.laws.lawbook import Lawbook
from hygene_jax.networks.interface import Params
from hygene_jax.runtime import distributed
from hygene_jax.runtime.stopping import StopSignals
from hygene_jax.runtime.workers import workers_to_feed
from hygene_jax.sampling import stored
from hygene_jax.sampling.growth import Grower
from hygene_jax.training.census import as_taught, take_census
from hygene_jax.training.journal import Journal
from hygene_jax.training.loop import Loop
from hygene_jax.training.schedule import Schedule
from hygene_jax.training.step import (
    TrainState,
    TrainStep,
    batches_to_fill,
    compiled,
    initial_state,
    make_step,
    to_devices,
)
from hygene_jax.training.validation import Validator
from hygene_jax.workdir import CHECKPOINTS, Workdir, list_names

logger = logging.getLogger(__name__)

_RUN_ONCE = {"xla_backend_optimization_level": 0}


def has_begun(workdir: Workdir) -> bool:
    folders = workdir.path / CHECKPOINTS, workdir.checkpoint_folder
    return any(name.isdecimal() for folder in folders for name in list_names(folder))


class Trainer:
    def __init__(
        self,
        workdir: Workdir,
        settings: Settings,
        dataset: Dataset,
        steps_planned: int,
        teacher: Workdir | None,
    ) -> None:
        """`steps_planned` is `train.steps` as the workdir had it. A new one may take a teacher's weights."""
        is_new = not has_begun(workdir)
        distributed.gather_numbers([0])  # All have looked before one writes.
        survey: Survey | None = None
        if is_new:
            classes = schema.common_classes(dataset.as_read, settings.data.attributes)
            dataset = dataset._replace(classes=list(classes))
            census, survey = take_census(dataset, settings)
        else:
            census = stored.read_census(workdir)[0]
            dataset = dataset._replace(classes=census.classes)
        self.taught = as_taught(dataset, census.implied)
        self._parts = self.taught.training_parts()
        survey = survey or BatchMaker(self._parts, settings.with_births(census.births)).survey()
        distributed.assert_same_everywhere(survey, "the batches")
        self._workdir, self._settings, self._survey = workdir, settings.with_births(census.births), survey
        self.grower = Grower(settings, census, survey.shape)
        self.validator, self._checkpoints = Validator(dataset, survey, self.grower), Checkpoints(workdir)
        create = functools.partial(initial_state, self.grower.process, settings)
        self._create = jax.jit(create, compiler_options=_RUN_ONCE)
        self._shapes = self._create.eval_shape(self.validator.example)
        self._start, self._given = self._restored(teacher)
        self._schedule = self._resumed_schedule(steps_planned)
        if is_new and jax.process_index() == 0:
            stored.write_census(workdir, census, survey.shape)

    def run(self, results: bool) -> bool:
        """To the end of the schedule. Returns whether any step was left. `results` may be to follow."""
        settings, survey = self._settings, self._survey
        platform, devices = jax.default_backend(), [jax.devices().index(each) for each in jax.local_devices()]
        idle_cores = int(distributed.gather_numbers([workers_to_feed(platform, len(devices))]).min())
        at_once = settings.train.batches_per_device or batches_to_fill(
            platform, settings, survey.shape, idle_cores
        )
        survey = survey._replace(per_step=survey.per_step * at_once)
        workers = settings.train.workers_per_device or idle_cores
        self._announce(survey)
        if self._start == self._schedule.end:
            return False
        with stream_batches(self._parts, settings, survey, devices, self._start, workers) as batches:
            # There is nothing to save yet, so until this is done a signal may end the process at once.
            train_step, state = self._prepared((len(devices), survey.per_step))
            params = jax.tree.map(np.array, state["params"])  # The first step overwrites them.
            with self.validator.preparing(params, results), StopSignals() as stop, self._journal() as journal:
                notes = stored.note_of(self.grower.process.names)
                loop = Loop(self._schedule, self._checkpoints, notes, self.validator, journal, stop)
                loop.run(train_step, state, self._start, batches)
        return True

    def _restored(self, teacher: Workdir | None) -> tuple[int, dict]:
        """The step to start from, and as much of the state as is not to be made anew."""
        fitted = functools.partial(stored.fitted_to, self.grower.process.names)
        if restored := self._checkpoints.restore_latest(
            self._shapes | {"averaged": self._shapes["params"]}, fitted
        ):
            return restored
        if not teacher:
            return 0, {}
        params = self._weights_of(teacher)
        return 0, {"params": params, "averages": [params] * len(self._shapes["averages"])}

    def _weights_of(self, teacher: Workdir) -> Params:
        _, arrays, notes = load_checkpoint(teacher)
        try:
            params = stored.fitted_to(self.grower.process.names, arrays, notes, may_lose=True)
        except IndexError, KeyError:
            params = None
        if jax.tree.map(np.shape, params) != jax.tree.map(np.shape, self._shapes["params"]):
            raise UserError(
                f"{teacher.path} holds another kind of network; give its model.* and diffusion.kind "
                "settings, and data that calls for the same coarsening.births"
            )
        return params

    def _resumed_schedule(self, steps_planned: int) -> Schedule:
        settings, start = self._settings.train, self._start
        largest = max(part.hypergraph.num_incidences for part in self._parts)
        # A format-1 checkpoint has no notes, and always had a fixed length.
        fixed = Schedule(dataclasses.replace(settings, steps=steps_planned if start else 0)).state
        schedule = Schedule(settings, largest, **self._checkpoints.notes.get("schedule", fixed))
        if schedule.end is not None and start > schedule.end:
            raise UserError(
                f"{self._workdir.path} is already at step {start}, past train.steps={schedule.end}"
            )
        return schedule

    def _announce(self, survey: Survey) -> None:
        logger.info(
            "%s %s at step %d: %s components, %s parameters, %d device(s) of %d x (%d rows, %d incidences)",
            "Resuming" if self._start else "Starting",
            self._workdir.path,
            self._start,
            f"{len(self._parts):,}",
            f"{sum(leaf.size for leaf in jax.tree.leaves(self._shapes['params'])):,}",
            jax.device_count(),
            survey.per_step,
            survey.shape.rows,
            survey.shape.incidences,
        )
        if self._settings.laws:
            laws = Lawbook.of(self.grower.census).in_words()
            logger.info("Laws that every sample will keep: %s", "; ".join(laws))

    def _prepared(self, batch_axes: tuple[int, int]) -> tuple[TrainStep, TrainState]:
        """One compilation keeps little more than one core busy, so the state is made beside it."""
        logger.info("Compiling the training step, which takes up to a minute the first time")
        batch = map_arrays(
            lambda each: np.broadcast_to(each, batch_axes + each.shape), self.validator.example
        )
        with ThreadPoolExecutor(1) as pool:
            state = pool.submit(self._first_state)
            step = compiled(make_step(self.grower.process, self._settings), self._shapes, batch)
            return step, to_devices(state.result())

    def _first_state(self) -> TrainState:
        state = ({} if self._start else jax.device_get(self._create(self.validator.example))) | self._given
        return TrainState(params=state["params"], averages=state["averages"], optimizer=state["optimizer"])

    def _journal(self) -> contextlib.AbstractContextManager[Journal | None]:
        is_lead = jax.process_index() == 0
        return (
            contextlib.closing(Journal(self._workdir, self._start)) if is_lead else contextlib.nullcontext()
        )
