"""How many distinct finest hyperedges a coarse one can still become.

They are the sets of a permitted size with at least one node from each of its clusters. A cluster of
b nodes gives j + 1 of them in C(b, j + 1) ways, so the counts are a product of polynomials. Sums over
clusters yield its first three coefficients and its total, and so a bound that is exact for small sizes.
Nor may clusters hold more hyperedges for their nodes than any in the training set did.
"""

import jax.numpy as jnp
from jax import Array

from hygene_jax.datasets.profile import Limits

# Whole numbers are exact in float32 up to here.
_AMPLE = 2.0**24


def cluster_terms(budget: Array) -> Array:
    """[..., 5]: what a cluster of that many nodes adds to the sums of a hyperedge."""
    first, capped = (budget - 1) / 2, jnp.minimum(budget, 60)
    second = first * (budget - 2) / 3 - first**2 / 2
    log_total = jnp.log((jnp.exp2(capped) - 1) / capped)
    return jnp.stack([jnp.ones_like(budget), jnp.log(budget), first, second, log_total], axis=-1)


def capacity(sums: Array, limits: Limits) -> Array:
    size, log_product, first, second, log_total = jnp.moveaxis(sums, -1, 0)
    second += first**2 / 2
    ways = jnp.maximum(jnp.exp(jnp.minimum(log_total, 60)) - 1 - first - second, 0) * (
        size + 3 <= limits.max_size
    )
    for extra, count in enumerate([1, first, second]):
        ways += count * ((size + extra >= limits.min_size) & (size + extra <= limits.max_size))
    possible = jnp.round(jnp.exp(jnp.minimum(log_product, 20)) * ways * 1.001)
    slope = jnp.where(size == 1, limits.inner_density, limits.outer_density)
    seen = jnp.maximum(jnp.floor(slope * 2 * first + 1e-3) + (size > 1), 1)
    return jnp.clip(jnp.minimum(possible, seen), 0, _AMPLE)
