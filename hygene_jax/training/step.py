"""The optimiser, and one training step on all devices."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypedDict

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from hygene_jax.batching.batch import Batch
from hygene_jax.batching.packing import Shape
from hygene_jax.config.settings import Settings, TrainSettings
from hygene_jax.networks.interface import Params, Process
from hygene_jax.runtime.compilation import quick_options

_AXIS = "devices"
# Early on an average reaches back over about one step in this many, so that it forgets the initial weights.
_EARLY_MEMORY = 10
# Rows and incidences that a worker makes while an accelerator takes one step.
_ENTRIES_A_WORKER = 9000


class TrainState(TypedDict):
    params: Params
    averages: list[Params]  # One for each of `train.average_decays`.
    optimizer: optax.OptState


class Moment(NamedTuple):
    done: Any  # Steps so far.
    rate: Any  # The learning rate; an argument, so that one program serves every rate and schedule.


TrainStep = Callable[[TrainState, Batch, Moment], tuple[TrainState, Array]]


def make_optimizer(settings: TrainSettings) -> optax.GradientTransformation:
    """Its updates are still to be scaled by the learning rate."""
    rate = optax.constant_schedule(1.0)

    def matrices(params: Params) -> Any:
        """Muon takes the kernels, stacked ones too; the heads and biases are left to Adam."""

        def axes(path: tuple[Any, ...], leaf: Array) -> Any:
            is_hidden = path[-1].key == "kernel" and not path[-2].key.endswith("head")
            return optax.contrib.MuonDimensionNumbers(leaf.ndim - 2, leaf.ndim - 1) if is_hidden else None

        return jax.tree.map_with_path(axes, params)

    if settings.optimizer == "adam":
        inner = optax.adam(rate)
    else:
        inner = optax.contrib.muon(
            rate,
            weight_decay=settings.weight_decay,
            muon_weight_dimension_numbers=matrices,
            consistent_rms=0.2,
        )
    return optax.chain(optax.clip_by_global_norm(settings.clip_norm), inner)


def initial_state(process: Process, settings: Settings, batch: Batch) -> TrainState:
    params = process.init(jax.random.key(settings.seed), batch)
    return TrainState(
        params=params,
        averages=[params for _ in settings.train.average_decays],
        optimizer=make_optimizer(settings.train).init(params),
    )


def mean_gradient(
    process: Process, params: Params, batch: Batch, key: Array, side_by_side: bool = False
) -> tuple[Array, Params]:
    """Inside `on_all_devices`: the loss and its gradient, averaged over every device's batches."""
    count = len(batch.rows.real)

    def gradient(own: Batch, index: Array) -> tuple[Array, Params]:
        own_key = jax.random.fold_in(key, jax.lax.axis_index(_AXIS) * count + index)
        return jax.value_and_grad(process.loss)(params, own, own_key)

    def add(total: Any, item: tuple[Batch, Array]) -> tuple[Any, None]:
        return optax.tree.add_scale(total, 1 / count, gradient(*item)), None

    if side_by_side and count > 1:
        mean = jax.tree.map(lambda each: each.mean(axis=0), jax.vmap(gradient)(batch, jnp.arange(count)))
    else:
        mean, _ = jax.lax.scan(add, (0.0, optax.tree.zeros_like(params)), (batch, jnp.arange(count)))
    return jax.lax.pmean(mean, _AXIS)


def batches_to_fill(platform: str, settings: Settings, shape: Shape, workers: int) -> int:
    """For each device and step. An accelerator takes what its workers can make in that time."""
    if platform == "cpu" or settings.batch.examples:
        return 1
    return max(workers * _ENTRIES_A_WORKER // (shape.rows + shape.incidences), 1)


def on_all_devices(function: Callable[..., Any], **options: Any) -> Any:
    """Only the batch has a device axis, so a checkpoint does not depend on the number of devices."""
    return jax.pmap(function, _AXIS, in_axes=(None, 0, None), out_axes=None, **options)


def to_devices(state: TrainState) -> TrainState:
    """Placed as a step's result is, so that the first step is not traced apart from the others."""
    return on_all_devices(lambda state, *_: state)(state, np.zeros(jax.local_device_count()), 0)


def make_step(process: Process, settings: Settings) -> TrainStep:
    """A step writes its result over the state that it is given."""
    optimizer = make_optimizer(settings.train)
    # The paper's steps are cut into batches so that they fit in memory.
    side_by_side = not settings.batch.examples

    def train_step(state: TrainState, batch: Batch, now: Moment) -> tuple[TrainState, Array]:
        key = jax.random.fold_in(jax.random.key(settings.seed), now.done)
        loss, gradient = mean_gradient(process, state["params"], batch, key, side_by_side)
        updates, optimizer_state = optimizer.update(gradient, state["optimizer"], state["params"])
        params = optax.apply_updates(state["params"], optax.tree.scale(now.rate, updates))
        averages = [
            optax.incremental_update(
                params, average, jnp.maximum(1 - decay, _EARLY_MEMORY / (now.done + _EARLY_MEMORY))
            )
            for average, decay in zip(state["averages"], settings.train.average_decays, strict=True)
        ]
        return TrainState(params=params, averages=averages, optimizer=optimizer_state), loss

    return on_all_devices(train_step, donate_argnums=0)


def compiled(step: Any, state: TrainState, batch: Batch) -> TrainStep:
    """For arguments of these shapes. Over several processes pmap can compile only at its first call."""
    if jax.process_count() > 1:
        return step
    return step.lower(state, batch, Moment(np.int32(0), np.float32(0))).compile(quick_options())
