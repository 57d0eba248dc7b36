"""A distribution over ways to divide a whole number, equally at home at 3 and at 100,000.

It mixes rounded logistic distributions over log(part / rest). One covers all possible parts. The
others keep to a narrower range, as do two point masses at its ends, which lets the mixture be sharp.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from hygene_jax.absorbing.choice import IMPOSSIBLE, above_floor, pick, uniform

# The network's heads: odds for two point masses and three logistics, and the latter's means and widths.
HEADS = {"division_odds": 5, "division_means": 3, "division_scales": 3}
_FIRST_LOG_SCALES, _NARROWEST, _LARGEST_LOG_SCALE = (-1.5, -0.5, -0.7), 0.01, 3


class Bounds(NamedTuple):
    total: Array
    low: Array
    high: Array
    narrow_low: Array
    narrow_high: Array


class Division(NamedTuple):
    logits: Array
    means: Array
    log_scales: Array
    bounds: Bounds

    def allowing(self, part: Array) -> Division:
        low, high = jnp.minimum(self.bounds.low, part), jnp.maximum(self.bounds.high, part)
        return self._replace(bounds=self.bounds._replace(low=low, high=high))

    def log_probability(self, part: Array) -> Array:
        part, (low, high) = part[:, None], self._ranges()
        rounded = self._log_mass(part, part) - self._log_mass(low, high)
        terms = jnp.concatenate([jnp.zeros_like(low[:, :2]), rounded], axis=1)
        possible = jnp.concatenate(
            [part == low[:, :1], part == high[:, :1], (low <= part) & (part <= high)], axis=1
        )
        return jax.nn.logsumexp(
            jax.nn.log_softmax(self.logits) + jnp.where(possible, terms, IMPOSSIBLE), axis=1
        )

    def draw(self, key: Array, floor: float) -> tuple[Array, Array]:
        """A part, without the components rarer than `floor`, and a doubt: 0 if there is no other."""
        which, where = uniform(key, 2, len(self.means))
        (low, high), (means, scales) = self._ranges(), self._logistics()
        start, stop = (jax.nn.sigmoid(self._standardised(edge)) for edge in (low - 0.5, high + 0.5))
        ratios = means + scales * jax.scipy.special.logit(
            jnp.clip(start + where[:, None] * (stop - start), 0, 1)
        )
        rounded = jnp.clip(jnp.round(self.bounds.total[:, None] * jax.nn.sigmoid(ratios)), low, high)
        parts = jnp.concatenate([low[:, :1], high[:, :1], rounded], axis=1)
        component = pick(above_floor(jax.nn.softmax(self.logits), floor), which)
        part = jnp.take_along_axis(parts, component[:, None], axis=1)[:, 0]
        return part, jnp.where(self.bounds.low == self.bounds.high, 0.0, 1.0)

    def _ranges(self) -> tuple[Array, Array]:
        _, low, high, narrow_low, narrow_high = self.bounds
        return jnp.stack([narrow_low, narrow_low, low], axis=1), jnp.stack(
            [narrow_high, narrow_high, high], axis=1
        )

    def _logistics(self) -> tuple[Array, Array]:
        log_scales = jnp.minimum(self.log_scales + jnp.array(_FIRST_LOG_SCALES), _LARGEST_LOG_SCALE)
        return self.means, _NARROWEST + jnp.exp(log_scales)

    def _standardised(self, part: Array) -> Array:
        means, scales = self._logistics()
        return (jnp.log(part / jnp.maximum(self.bounds.total[:, None] - part, 0.5)) - means) / scales

    def _log_mass(self, low: Array, high: Array) -> Array:
        """From `low` to `high`, by sigmoid(u) - sigmoid(l) = sigmoid(u) sigmoid(-l) (1 - exp(l - u))."""
        count, rest = high - low + 1, jnp.maximum(self.bounds.total[:, None] - high, 1)
        width = (jnp.log1p(count / (low - 0.5)) + jnp.log1p(count / (rest - 0.5))) / self._logistics()[1]
        lower = self._standardised(low - 0.5)
        return jax.nn.log_sigmoid(lower + width) + jax.nn.log_sigmoid(-lower) + jnp.log(-jnp.expm1(-width))
