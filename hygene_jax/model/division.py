"""A distribution over ways to divide a whole number, equally at home at 3 and at 100,000.

It mixes the lowest value, the highest, and two logistic distributions over log(part / rest), rounded.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

PARAMETERS = 8


class Division(NamedTuple):
    parameters: Array  # [n, PARAMETERS]: four mixture logits, two means, two log scales.
    centre: Array  # What the means are relative to.
    total: Array
    low: Array
    high: Array

    def log_probability(self, part: Array) -> Array:
        log_weights, means, scales = self._components()
        is_low, is_high = (part <= self.low)[:, None], (part >= self.high)[:, None]
        rest = jnp.maximum(self.total - part, 1)
        lower = (jnp.log((part - 0.5) / (rest + 0.5))[:, None] - means) / scales
        width = (jnp.log1p(1 / (part - 0.5)) + jnp.log1p(1 / (rest - 0.5)))[:, None] / scales
        # sigmoid(u) - sigmoid(l) = sigmoid(u) sigmoid(-l) (1 - exp(l - u)); the ends take the tails.
        rounded = (
            jnp.where(is_high, 0, jax.nn.log_sigmoid(lower + width))
            + jnp.where(is_low, 0, jax.nn.log_sigmoid(-lower))
            + jnp.where(is_low | is_high, 0, jnp.log(-jnp.expm1(-width)))
        )
        ends = jnp.where(jnp.concatenate([is_low, is_high], axis=1), 0, -1e4)
        return jax.nn.logsumexp(log_weights + jnp.concatenate([ends, rounded], axis=1), axis=1)

    def draw(self, uniform: Array) -> Array:
        """From [n, 2] numbers that are uniform on (0, 1)."""
        log_weights, means, scales = self._components()
        component = pick(jnp.exp(log_weights), uniform[:, 0])
        ratios = means + scales * jax.scipy.special.logit(uniform[:, 1:])
        rounded = jnp.round(self.total[:, None] * jax.nn.sigmoid(ratios))
        part = jnp.select(
            [component == 0, component == 1, component == 2],
            [self.low, self.high, rounded[:, 0]],
            rounded[:, 1],
        )
        return jnp.clip(part, self.low, self.high)

    def _components(self) -> tuple[Array, Array, Array]:
        logits, means, log_scales = jnp.split(self.parameters, [4, 6], axis=1)
        scales = 0.01 + jnp.exp(jnp.minimum(log_scales + jnp.array([-1.5, -0.5]), 3))
        return jax.nn.log_softmax(logits), self.centre[:, None] + means, scales


def pick(weights: Array, uniform: Array) -> Array:
    """A class for each row of [n, classes] weights, by inverting their running sum."""
    running = jnp.cumsum(weights, axis=1)
    return jnp.sum(running[:, :-1] < uniform[:, None] * running[:, -1:], axis=1)
