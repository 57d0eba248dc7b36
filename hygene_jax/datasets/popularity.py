"""Which hyperedges have the most copies. The network only says which have many.

It is a Gaussian copula: the normal score of a hyperedge's rank is linear in a few of its traits, plus noise.
"""

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy import special

from hygene_jax.hypergraph import Hypergraph
from hygene_jax.hypergraph.arrays import percentiles

# Shrinks the slopes where few hyperedges bear them out.
_RIDGE = 1.0


def slopes_of(
    distinct: Hypergraph, copies: Int[np.ndarray, " hyperedges"], many: np.ndarray
) -> dict[str, float]:
    """For each trait, in units of the noise."""
    if len(np.unique(copies[many])) < 2:
        return {}
    traits, scores = _traits(distinct), special.ndtri(percentiles(copies[many]))
    table = np.stack(list(traits.values()), axis=1)[many]
    table, scores = table - table.mean(axis=0), scores - scores.mean()
    slopes = np.linalg.solve(table.T @ table + _RIDGE * np.eye(len(traits)), table.T @ scores)
    return dict(zip(traits, (slopes / np.std(scores - table @ slopes)).tolist(), strict=True))


def quantiles(
    hypergraph: Hypergraph,
    many: Bool[np.ndarray, " hyperedges"],
    slopes: dict[str, float],
    rng: np.random.Generator,
) -> Float[np.ndarray, " many"]:
    """Evenly spread: independent draws from so heavy a tail would scatter the total."""
    traits, count = _traits(hypergraph), many.sum()
    scores = rng.normal(size=count) + sum(slope * traits[name][many] for name, slope in slopes.items())
    return (np.argsort(np.argsort(scores)) + rng.random(count)) / count


def _traits(hypergraph: Hypergraph) -> dict[str, Float[np.ndarray, " hyperedges"]]:
    degrees, starts = np.log(hypergraph.degrees[hypergraph.members]), hypergraph.offsets[:-1]
    return {
        "size": np.log(hypergraph.sizes),
        "is_single": hypergraph.sizes == 1,
        "mean_degree": np.add.reduceat(degrees, starts) / hypergraph.sizes,
        "least_degree": np.minimum.reduceat(degrees, starts),
    }
