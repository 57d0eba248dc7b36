"""Setting up a generator's training in a workdir, from the start or from its latest checkpoint."""

import contextlib
import dataclasses
import functools
import logging
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import jax
import numpy as np
from etils import epath
from threadpoolctl import threadpool_limits

from hygene_jax.attributes import model as attributes
from hygene_jax.attributes import schema
from hygene_jax.batching.chunks import BatchMaker
from hygene_jax.batching.packing import map_arrays
from hygene_jax.batching.stream import stream_batches
from hygene_jax.checkpoints import Checkpoints, load_checkpoint
from hygene_jax.config.settings import MAY_CHANGE, Settings
from hygene_jax.datasets.holdout import Dataset
from hygene_jax.datasets.preparation import fingerprint, load_dataset
from hygene_jax.errors import UserError
from hygene_jax.hypergraph import Hypergraph
from hygene_jax.laws.lawbook import Lawbook
from hygene_jax.migrations import generator_1
from hygene_jax.networks.interface import Names, Params
from hygene_jax.runtime import distributed
from hygene_jax.runtime.compilation import cached_compilation
from hygene_jax.runtime.stopping import StopSignals
from hygene_jax.runtime.workers import workers_to_feed
from hygene_jax.sampling import stored
from hygene_jax.sampling.growth import Grower
from hygene_jax.training.census import take_census
from hygene_jax.training.guidance import learn_guidance
from hygene_jax.training.journal import Journal
from hygene_jax.training.loop import Loop
from hygene_jax.training.schedule import Schedule
from hygene_jax.training.step import TrainState, batches_to_fill, compiled, initial_state, make_step
from hygene_jax.training.validation import Validator
from hygene_jax.workdir import CHECKPOINTS, Workdir, claim, list_names, open_workdir

logger = logging.getLogger(__name__)

_RUN_ONCE = {"xla_backend_optimization_level": 0}


def train(
    settings: Settings,
    path: epath.PathLike,
    hypergraphs: Sequence[Hypergraph] | None = None,
    start_from: epath.PathLike | None = None,
    results: bool = True,
) -> list[str]:
    """Trains to the end of the schedule, and returns a verdict on its `results`, the run's own samples.

    After SIGTERM or Ctrl-C it saves, and raises SystemExit.
    """
    teacher = start_from and open_workdir(start_from, stored.KIND)
    dataset, config = load_dataset(settings, hypergraphs), dataclasses.asdict(settings)
    is_lead, identity = jax.process_index() == 0, fingerprint(dataset.hypergraphs)
    about_attributes = schema.describe(dataset.as_read, settings.data.attributes)
    earlier: list[Settings] = []

    def upgrade(found: Workdir) -> Workdir:
        if not _has_begun(found):  # An earlier command was refused or killed, and left nothing to keep.
            return dataclasses.replace(found, config=config, data_fingerprint=identity)
        earlier.append(stored.read_settings(found))
        is_same = found.format_version == 1 and found.data_fingerprint == generator_1.fingerprint_as_then(
            dataset, settings.seed
        )
        return dataclasses.replace(
            found,
            config=dataclasses.asdict(earlier[-1]),
            data_fingerprint=identity if is_same else found.data_fingerprint,
        )

    with (
        claim(path, stored.KIND, config, identity, MAY_CHANGE, is_lead, upgrade) as workdir,
        threadpool_limits(1),  # Idle BLAS threads spin on the cores that XLA needs.
        cached_compilation(),
    ):
        distributed.assert_same_everywhere((config, identity), "the run")
        for sentence in about_attributes:
            logger.info("%s", sentence)
        if workdir.began_in_format_1:
            dataset = generator_1.split_as_then(dataset, settings.seed)
            settings = generator_1.coarsening_as_then(settings)
        return _train_in(
            workdir,
            settings,
            dataset,
            earlier[-1].train.steps if earlier else 0,
            teacher or None,
            results,
        )


def _has_begun(workdir: Workdir) -> bool:
    folders = workdir.path / CHECKPOINTS, workdir.checkpoint_folder
    return any(name.isdecimal() for folder in folders for name in list_names(folder))


def _train_in(
    workdir: Workdir,
    settings: Settings,
    dataset: Dataset,
    steps_planned: int,
    teacher: Workdir | None,
    results: bool,
) -> list[str]:
    is_lead, is_new = jax.process_index() == 0, not _has_begun(workdir)
    distributed.gather_numbers([0])  # All have looked before one writes.
    if is_new:
        dataset = dataset._replace(
            classes=list(schema.common_classes(dataset.as_read, settings.data.attributes))
        )
        census, survey = take_census(dataset, settings)
    else:
        census = stored.read_census(workdir)[0]
        dataset = dataset._replace(classes=census.classes)
        survey = BatchMaker(dataset.training_parts(), settings.with_births(census.births)).survey()
    settings, parts = settings.with_births(census.births), dataset.training_parts()
    distributed.assert_same_everywhere(survey, "the batches")
    grower = Grower(settings, census, survey.shape)
    names, validator, checkpoints = (
        grower.process.names,
        Validator(dataset, survey, grower),
        Checkpoints(workdir),
    )
    create = jax.jit(functools.partial(initial_state, grower.process, settings), compiler_options=_RUN_ONCE)
    template = create.eval_shape(validator.example)
    restored = checkpoints.restore_latest(
        template | {"averaged": template["params"]}, functools.partial(stored.fitted_to, names)
    )
    start, given = restored or (0, {})
    if teacher and not restored:
        params = _weights_of(teacher, names, template["params"])
        given = {"params": params, "averages": [params] * len(template["averages"])}

    def first_state() -> TrainState:
        state = given if restored else jax.device_get(create(validator.example)) | given
        validator.prepare(state["params"])
        return TrainState(params=state["params"], averages=state["averages"], optimizer=state["optimizer"])

    largest = max(part.hypergraph.num_incidences for part in parts)
    # A format-1 checkpoint has no notes, and always had a fixed length.
    fixed = Schedule(dataclasses.replace(settings.train, steps=steps_planned if restored else 0)).state
    schedule = Schedule(settings.train, largest, **checkpoints.notes.get("schedule", fixed))
    if schedule.end is not None and start > schedule.end:
        raise UserError(f"{workdir.path} is already at step {start}, past train.steps={schedule.end}")
    if is_new and is_lead:
        stored.write_census(workdir, census, survey.shape)
    platform, devices = jax.default_backend(), [jax.devices().index(each) for each in jax.local_devices()]
    idle_cores = int(distributed.gather_numbers([workers_to_feed(platform, len(devices))]).min())
    at_once = settings.train.batches_per_device or batches_to_fill(
        platform, settings, survey.shape, idle_cores
    )
    survey = survey._replace(per_step=survey.per_step * at_once)
    logger.info(
        "%s %s at step %d: %s components, %s parameters, %d device(s) of %d x (%d rows, %d incidences)",
        "Resuming" if restored else "Starting",
        workdir.path,
        start,
        f"{len(parts):,}",
        f"{sum(leaf.size for leaf in jax.tree.leaves(template['params'])):,}",
        jax.device_count(),
        survey.per_step,
        survey.shape.rows,
        survey.shape.incidences,
    )
    if settings.laws:
        logger.info("Laws that every sample will keep: %s", "; ".join(Lawbook.of(census).in_words()))
    has_steps_left = start != schedule.end
    workers = settings.train.workers_per_device or idle_cores
    with contextlib.ExitStack() as stack:
        feeding = stack.enter_context(contextlib.ExitStack())
        if has_steps_left:
            batches = feeding.enter_context(stream_batches(parts, settings, survey, devices, start, workers))
            logger.info("Compiling the training step, which takes up to a minute the first time")
            axes = len(devices), survey.per_step
            example = map_arrays(lambda each: np.broadcast_to(each, axes + each.shape), validator.example)
            with ThreadPoolExecutor(1) as pool:  # One compilation keeps little more than one core busy.
                state = pool.submit(first_state)
                train_step = compiled(make_step(grower.process, settings), template, example)
        # Until here there was nothing to save, so a signal could end the process at once.
        stop = stack.enter_context(StopSignals())
        with feeding:
            journal = feeding.enter_context(contextlib.closing(Journal(workdir, start))) if is_lead else None
            if has_steps_left:
                loop = Loop(schedule, checkpoints, stored.note_of(names), validator, journal, stop)
                loop.run(train_step, state.result(), start, batches)
        if is_lead:
            stop.unless_stopped(lambda: attributes.fit(dataset.as_read, settings, workdir))
        verdict = stop.unless_stopped(
            lambda: _conclude(workdir, dataset, grower, validator, has_steps_left, results)
        )
    distributed.finish()
    return verdict or []


def _weights_of(teacher: Workdir, names: Names, template: Params) -> Params:
    _, arrays, notes = load_checkpoint(teacher)
    try:
        params = stored.fitted_to(names, arrays, notes, may_lose=True)
    except IndexError, KeyError:
        params = None
    if jax.tree.map(np.shape, params) != jax.tree.map(np.shape, template):
        raise UserError(
            f"{teacher.path} holds another kind of network; give its model.* and diffusion.kind settings, "
            "and data that calls for the same coarsening.births"
        )
    return params


def _conclude(
    workdir: Workdir, dataset: Dataset, grower: Grower, validator: Validator, has_trained: bool, results: bool
) -> list[str]:
    (best, params), settings, guidance = (
        stored.read_weights(workdir, grower.process.names),
        grower.settings,
        stored.read_guidance(workdir),
    )
    logger.info("Training has ended; the weights of step %d did best on the held-out data", best)
    is_wanted = (settings.steering or settings.redraws) and not workdir.began_in_format_1
    if is_wanted and (has_trained or not guidance.courses):
        logger.info("Learning how to steer and redraw samples")
        guidance = learn_guidance(dataset, grower.census, settings)
        if jax.process_index() == 0:
            workdir.write_json(stored.GUIDANCE_FILE, guidance.to_json())
    return validator.leave_results(params, guidance, workdir) if results else []
