"""How many distinct finest hyperedges a coarse one can still become.

They are the sets of a permitted size with at least one node from each of its clusters. A cluster of
b nodes gives j + 1 of them in C(b, j + 1) ways, so the counts are a product of polynomials. Sums over
clusters yield its first three coefficients and its total, and so a bound that is exact for small sizes.
Nor may clusters hold more hyperedges for their nodes than any in the training set did.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from hygene_jax.datasets.census import Limits

# Whole numbers are exact in float32 up to here, and larger powers are cut off before they overflow.
_AMPLE, _LARGEST_EXPONENT = 2.0**24, 60
# The bound must never be too low, so it is raised by more than float32's error.
_MARGIN = 1e-3


class ClusterTerms(NamedTuple):
    """Of the log of a cluster's polynomial, divided by its budget. A hyperedge sums its clusters'."""

    clusters: Array
    log_budget: Array
    linear: Array
    quadratic: Array
    log_total: Array

    @classmethod
    def of(cls, budget: Array) -> ClusterTerms:
        linear, capped = (budget - 1) / 2, jnp.minimum(budget, _LARGEST_EXPONENT)
        quadratic = linear * (budget - 2) / 3 - linear**2 / 2
        return cls(
            jnp.ones_like(budget),
            jnp.log(budget),
            linear,
            quadratic,
            jnp.log((jnp.exp2(capped) - 1) / capped),
        )

    def capacity(self, limits: Limits) -> Array:
        size, coefficients = self.clusters, [jnp.ones(()), self.linear, self.quadratic + self.linear**2 / 2]
        total = jnp.exp(jnp.minimum(self.log_total, _LARGEST_EXPONENT))
        ways = jnp.maximum(total - sum(coefficients), 0) * (size + len(coefficients) <= limits.max_size)
        for extra, count in enumerate(coefficients):
            ways += count * ((size + extra >= limits.min_size) & (size + extra <= limits.max_size))
        possible = jnp.round(jnp.exp(jnp.minimum(self.log_budget, jnp.log(_AMPLE))) * ways * (1 + _MARGIN))
        density = jnp.where(size == 1, limits.inner_density, limits.outer_density)
        seen = jnp.maximum(jnp.floor(density * 2 * self.linear + _MARGIN) + (size > 1), 1)
        return jnp.clip(jnp.minimum(possible, seen), 0, _AMPLE)
