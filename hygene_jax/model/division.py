"""A distribution over ways to divide a whole number, equally at home at 3 and at 100,000.

It mixes rounded logistic distributions over log(part / rest). One covers all possible parts. The
others keep to a narrower range, as do two point masses at its ends, which lets the mixture be sharp.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

PARAMETERS = 11


class Bounds(NamedTuple):
    total: Array
    low: Array
    high: Array
    narrow_low: Array
    narrow_high: Array


class Division(NamedTuple):
    parameters: Array  # [n, PARAMETERS]: five mixture logits, three means, three log scales.
    centre: Array  # What the means are relative to.
    bounds: Bounds

    def log_probability(self, part: Array) -> Array:
        part, (low, high) = part[:, None], self._ranges()
        rounded = self._log_mass(part, part) - self._log_mass(low, high)
        terms = jnp.concatenate([jnp.zeros_like(low[:, :2]), rounded], axis=1)
        possible = jnp.concatenate(
            [part == low[:, :1], part == high[:, :1], (low <= part) & (part <= high)], axis=1
        )
        return jax.nn.logsumexp(
            jax.nn.log_softmax(self.parameters[:, :5]) + jnp.where(possible, terms, -1e4), axis=1
        )

    def draw(self, uniform: Array, floor: float) -> Array:
        """From [n, 2] numbers that are uniform on (0, 1), leaving out components rarer than `floor`."""
        (low, high), (means, scales) = self._ranges(), self._logistics()
        start, stop = (jax.nn.sigmoid(self._standardised(edge)) for edge in (low - 0.5, high + 0.5))
        ratios = means + scales * jax.scipy.special.logit(
            jnp.clip(start + uniform[:, 1:] * (stop - start), 0, 1)
        )
        rounded = jnp.clip(jnp.round(self.bounds.total[:, None] * jax.nn.sigmoid(ratios)), low, high)
        parts = jnp.concatenate([low[:, :1], high[:, :1], rounded], axis=1)
        component = pick(above_floor(jax.nn.softmax(self.parameters[:, :5]), floor), uniform[:, 0])
        return jnp.take_along_axis(parts, component[:, None], axis=1)[:, 0]

    def _ranges(self) -> tuple[Array, Array]:
        _, low, high, narrow_low, narrow_high = self.bounds
        return jnp.stack([narrow_low, narrow_low, low], axis=1), jnp.stack(
            [narrow_high, narrow_high, high], axis=1
        )

    def _logistics(self) -> tuple[Array, Array]:
        scales = 0.01 + jnp.exp(jnp.minimum(self.parameters[:, 8:] + jnp.array([-1.5, -0.5, -0.7]), 3))
        return self.centre[:, None] + self.parameters[:, 5:8], scales

    def _standardised(self, part: Array) -> Array:
        means, scales = self._logistics()
        return (jnp.log(part / jnp.maximum(self.bounds.total[:, None] - part, 0.5)) - means) / scales

    def _log_mass(self, low: Array, high: Array) -> Array:
        """From `low` to `high`, by sigmoid(u) - sigmoid(l) = sigmoid(u) sigmoid(-l) (1 - exp(l - u))."""
        count, rest = high - low + 1, jnp.maximum(self.bounds.total[:, None] - high, 1)
        width = (jnp.log1p(count / (low - 0.5)) + jnp.log1p(count / (rest - 0.5))) / self._logistics()[1]
        lower = self._standardised(low - 0.5)
        return jax.nn.log_sigmoid(lower + width) + jax.nn.log_sigmoid(-lower) + jnp.log(-jnp.expm1(-width))


def above_floor(weights: Array, floor: float) -> Array:
    """Zeroes the rare classes of each row: a briefly trained network never quite rules anything out."""
    return weights * (weights >= jnp.minimum(floor, weights.max(axis=1, keepdims=True)))


def pick(weights: Array, uniform: Array) -> Array:
    """A class for each row of [n, classes] weights, by inverting their running sum."""
    running = jnp.cumsum(weights, axis=1)
    return jnp.sum(running[:, :-1] < uniform[:, None] * running[:, -1:], axis=1)
