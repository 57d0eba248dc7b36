"""How long training lasts, at what rate, and when the held-out loss is measured.

Without `train.steps`, the rate stays high until the held-out loss stalls, and then falls to zero.
"""

import dataclasses
import math

from hygene_jax.config.settings import TrainSettings

# The loss is measured four times in each doubling of the steps: memorising can begin early.
_SCORES_A_DOUBLING, _SHORTEST_GAP, _LONGEST_GAP = 4, 64, 1024
# Stalled: the last two doublings took less than this share off the loss. Over one, noise would decide.
_STALLED = 0.02
# A large component has many levels to learn, and a noisy loss. It has neither stalled nor begun to memorise
# before a step for each of its incidences, up to the second figure. Nothing has stalled before the first.
_LEAST_PATIENCE, _MOST_PATIENCE = 1024, 4096
# Memorising: the loss stands this far above its best, and has not bettered it since half as many steps.
# The rate still falls, as that may have been noise. If not, the best weights are kept anyway.
_MEMORISING = 0.01
# Before the fall. `train.minutes` takes the place of the latter.
_FEWEST_STEPS, _MOST_STEPS = 512, 8192
# The fall lasts for this share of the steps before it.
_FALL = 0.5


@dataclasses.dataclass
class Schedule:
    settings: TrainSettings
    incidences: int = 0  # Of the largest component.
    # What a checkpoint keeps of it.
    losses: list[tuple[int, float]] = dataclasses.field(default_factory=list)
    fall_from: float | None = None
    end: int | None = None
    seconds: float = 0.0

    def __post_init__(self) -> None:
        if steps := self.settings.steps:
            self.fall_from, self.end = steps * (1 - self.settings.decay), steps

    @property
    def state(self) -> dict:
        return {
            key: value
            for key, value in dataclasses.asdict(self).items()
            if key not in ("settings", "incidences")
        }

    @property
    def best(self) -> float:
        return min((loss for _, loss in self.losses), default=math.inf)

    def rate(self, done: int) -> float:
        """The learning rate after so many steps: a linear rise, a plateau and a linear fall."""
        falling = (
            1
            if self.end is None or self.fall_from is None
            else (self.end - done) / max(self.end - self.fall_from, 1)
        )
        return self.settings.learning_rate * min((done + 1) / (self.settings.warmup + 1), falling, 1)

    def is_scored(self, step: int, shortest_gap: int = _SHORTEST_GAP) -> bool:
        gap = min(max(2 ** (step.bit_length() - 1) // _SCORES_A_DOUBLING, shortest_gap), _LONGEST_GAP)
        return step % gap == 0 or step % self.settings.validate_every == 0 or step == self.end

    def note_loss(self, step: int, loss: float) -> None:
        self.losses.append((step, loss))
        if self.end is not None or step < max(min(self.incidences, _MOST_PATIENCE), _FEWEST_STEPS):
            return
        is_memorising = self._best_until(step / 2) == self.best and loss > (1 + _MEMORISING) * self.best
        if is_memorising or self._has_stalled(step) or (step >= _MOST_STEPS and not self.settings.minutes):
            self._fall(step)

    def note_time(self, step: int, seconds: float) -> None:
        """With `train.minutes`, the fall begins in time to end within them."""
        self.seconds = seconds
        if self.end is None and 0 < 60 * self.settings.minutes <= seconds * (1 + _FALL):
            self._fall(step)

    def _has_stalled(self, step: int) -> bool:
        is_flat = self.best >= (1 - _STALLED) * self._best_until(step / 4)
        return is_flat and step >= _LEAST_PATIENCE

    def _best_until(self, step: float) -> float:
        return min((loss for at, loss in self.losses if at <= step), default=math.inf)

    def _fall(self, step: int) -> None:
        self.fall_from, self.end = step, math.ceil(step * (1 + _FALL))
