"""A distribution over a few classes, some of which are barred."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

# The log-probability of what is barred. Infinity would make gradients NaN.
IMPOSSIBLE = -1e4


class Choice(NamedTuple):
    logits: Array  # [n, classes]
    allowed: Array  # [n, classes]

    @classmethod
    def no_or_yes(cls, log_odds: Array, allowed: Array) -> Choice:
        return cls(jnp.pad(log_odds, [(0, 0), (1, 0)]), allowed)

    @property
    def log_probabilities(self) -> Array:
        return jax.nn.log_softmax(jnp.where(self.allowed, self.logits, IMPOSSIBLE))

    def allowing(self, value: Array) -> Choice:
        return self._replace(allowed=self.allowed | self._marks(value))

    def log_probability(self, value: Array) -> Array:
        return jnp.sum(self.log_probabilities, axis=1, where=self._marks(value))

    def draw(self, key: Array, floor: float) -> tuple[Array, Array]:
        """A class, and the doubt: the chance of all but the likeliest, among those above the floor."""
        weights = above_floor(jnp.exp(self.log_probabilities), floor)
        doubt = jnp.where(jnp.sum(weights > 0, axis=1) > 1, 1 - weights.max(axis=1) / weights.sum(axis=1), 0)
        return pick(weights, uniform(key, len(weights))), doubt

    def _marks(self, value: Array) -> Array:
        return value[:, None] == jnp.arange(self.logits.shape[1])


def uniform(key: Array, *shape: int) -> Array:
    """Never exactly 0, at which `pick` would take a class of no weight."""
    return jax.random.uniform(key, shape, minval=1e-7)


def above_floor(weights: Array, floor: float) -> Array:
    """Zeroes the rare classes of each row: a briefly trained network never quite rules anything out."""
    return weights * (weights >= jnp.minimum(floor, weights.max(axis=1, keepdims=True)))


def pick(weights: Array, position: Array) -> Array:
    """A class for each row of [n, classes] weights, by inverting their running sum."""
    running = jnp.cumsum(weights, axis=1)
    return jnp.sum(running[:, :-1] < position[:, None] * running[:, -1:], axis=1)
