"""Training one small network, and keeping its weights from where the held-out loss was least."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, Protocol

import jax
import numpy as np
import optax
from jax import Array

from hygene_jax.attributes.frames import Piece, grouped, shape_of
from hygene_jax.config.settings import TrainSettings
from hygene_jax.errors import UserError
from hygene_jax.networks.interface import Params
from hygene_jax.runtime.compilation import quick_options
from hygene_jax.runtime.progress import progress_bar
from hygene_jax.training.schedule import Schedule
from hygene_jax.training.step import make_optimizer

_GROUP_SIZE, _VALIDATION_DRAWS, _WARMUP = 6000, 12, 10
# Training ends once it has run this many times as long as it took to reach its best, and at least so long.
_PATIENCE, _FEWEST_STEPS = 3, 192
# Between two scorings. A small column can be memorised within a few dozen steps.
_SHORTEST_GAP = 16


class Task(Protocol):
    title: str
    part: str
    steps: int

    def prepare(self, pieces: Sequence[Piece], shape: dict[str, int]) -> Any:
        """What all examples made from these pieces have in common."""

    def example(self, prepared: Any, is_held: bool, rng: np.random.Generator) -> Any:
        """Freshly hidden or noised, and scored on the held-out items or on the others."""

    def init(self, key: Array, example: Any) -> Params: ...

    def loss(self, params: Params, example: Any) -> Array: ...


def train(task: Task, pieces: Sequence[Piece], most_steps: int, rng: np.random.Generator) -> Params:
    settings = TrainSettings(steps=min(task.steps, most_steps), warmup=_WARMUP)
    schedule, optimizer = Schedule(settings), make_optimizer(settings)
    seen = _groups([piece for piece in pieces if not piece.held[task.part].all()] or pieces, rng)
    held = _groups([piece for piece in pieces if piece.held[task.part].any()] or pieces, rng)
    shape = shape_of(seen + held)

    def source(groups: list[list[Piece]], is_held: bool) -> Callable[[int], Any]:
        prepared = functools.cache(lambda index: task.prepare(groups[index], shape))
        return lambda index: task.example(prepared(index % len(groups)), is_held, rng)

    quickly = functools.partial(jax.jit, compiler_options=quick_options())

    @quickly
    def update(params: Params, state: optax.OptState, example: Any, rate: Array) -> tuple[Params, Any]:
        updates, state = optimizer.update(jax.grad(task.loss)(params, example), state, params)
        return optax.apply_updates(params, optax.tree.scale(rate, updates)), state

    examples, loss = source(seen, False), quickly(task.loss)
    validation = list(map(source(held, True), range(min(_VALIDATION_DRAWS, settings.steps))))
    params = quickly(task.init)(jax.random.key(rng.integers(2**31)), validation[0])
    state, best, best_step = jax.jit(optimizer.init)(params), None, 0
    with progress_bar(f"learning {task.title}", settings.steps, "step") as bar:
        for step in range(1, settings.steps + 1):
            params, state = update(params, state, examples(step), np.float32(schedule.rate(step - 1)))
            if step == 1:
                bar.unpause()  # Compiling says nothing about the time left.
            bar.update()
            if not schedule.is_scored(step, _SHORTEST_GAP):
                continue
            if (score := float(np.mean([loss(params, each) for each in validation]))) < schedule.best:
                best, best_step = params, step
            schedule.note_loss(step, score)
            bar.set_postfix(held_out=f"{schedule.best:.3f}", at=best_step, refresh=False)
            if step >= max(_PATIENCE * best_step, _FEWEST_STEPS):
                break
    if best is None:
        raise UserError(f"could not learn the {task.title}: its loss is not finite; see data.attributes")
    return jax.device_get(best)


def _groups(pieces: Sequence[Piece], rng: np.random.Generator) -> list[list[Piece]]:
    """Of mixed pieces. A small set is repeated, so that each step sees it at several stages."""
    repeats = max(_GROUP_SIZE // sum(piece.size for piece in pieces), 1)
    mixed = [pieces[index] for index in rng.permutation(len(pieces))]
    return grouped(mixed * repeats, max(_GROUP_SIZE, *(piece.size for piece in pieces)))
