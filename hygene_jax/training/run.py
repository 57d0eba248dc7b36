"""A whole training in a workdir: the network, the attributes, the guidance and the run's own samples."""

import dataclasses
import logging
from collections.abc import Sequence

import jax
from etils import epath
from threadpoolctl import threadpool_limits

from hygene_jax.attributes import model as attributes
from hygene_jax.attributes import schema
from hygene_jax.config.settings import MAY_CHANGE, Settings
from hygene_jax.datasets.preparation import fingerprint, load_dataset
from hygene_jax.hypergraph import Hypergraph
from hygene_jax.migrations import generator_1
from hygene_jax.runtime import distributed
from hygene_jax.runtime.compilation import cached_compilation
from hygene_jax.runtime.stopping import StopSignals
from hygene_jax.sampling import stored
from hygene_jax.training.guidance import learn_guidance
from hygene_jax.training.trainer import Trainer, has_begun
from hygene_jax.workdir import Workdir, claim, open_workdir

logger = logging.getLogger(__name__)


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
        if not has_begun(found):  # An earlier command was refused or killed, and left nothing to keep.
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
        steps_planned = earlier[-1].train.steps if earlier else 0
        trainer = Trainer(workdir, settings, dataset, steps_planned, teacher or None)
        has_trained = trainer.run(results)
        with StopSignals() as stop:
            if is_lead:
                stop.unless_stopped(lambda: attributes.fit(dataset.as_read, trainer.grower.settings, workdir))
            verdict = stop.unless_stopped(lambda: _conclude(workdir, trainer, has_trained, results))
        distributed.finish()
        return verdict or []


def _conclude(workdir: Workdir, trainer: Trainer, has_trained: bool, results: bool) -> list[str]:
    grower = trainer.grower
    best, params = stored.read_weights(workdir, grower.process.names)
    settings, guidance = grower.settings, stored.read_guidance(workdir)
    logger.info("Training has ended; the weights of step %d did best on the held-out data", best)
    is_wanted = (settings.steering or settings.redraws) and not workdir.began_in_format_1
    if is_wanted and (has_trained or not guidance.courses):
        logger.info("Learning how to steer and redraw samples")
        guidance = learn_guidance(trainer.taught, grower.census, settings)
        if jax.process_index() == 0:
            workdir.write_json(stored.GUIDANCE_FILE, guidance.to_json())
    return trainer.validator.leave_results(params, guidance, workdir) if results else []
