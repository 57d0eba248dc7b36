"""Fitting two numbers, after training, so that samples have the training set's mean size and overlap.

A network that is right on average at each level still hedges a little. Over the twenty or more levels
of dense data that adds up to hyperedges that are too small and overlap too little.
"""

import logging
from collections.abc import Callable, Sequence

import numpy as np
from jaxtyping import Float
from scipy import optimize

from hygene_jax.evaluation.structure import clique_statistics
from hygene_jax.hypergraph import Hypergraph, disjoint_union

logger = logging.getLogger(__name__)

# The log of the sharpness, and the tilt: see `absorbing.calibrated`.
Setting = Float[np.ndarray, "2"]

_UNITS = np.array([0.7, 0.15])
_FIRST_TRIALS = np.array([[0, 0], [1, 0], [1, 1]])  # In units.
_FURTHEST = 1.5
# Moving by one unit must mend a relative error of this much, so samples that are right stay as they are.
_RELUCTANCE = 0.01


def moments(hypergraphs: Sequence[Hypergraph]) -> Float[np.ndarray, "2"]:
    """The logs of the mean size of distinct hyperedges, and of the mean number that two neighbours share."""
    union = disjoint_union(hypergraphs).merge_repeats()[0]
    pairs = clique_statistics(union).shared
    overlap = pairs @ np.arange(len(pairs)) / pairs.sum() if pairs.any() else 1
    return np.log([union.sizes.mean(), overlap])


def calibrate(error_at: Callable[[Setting, int], np.ndarray], rounds: int) -> Setting:
    """Where a noisy error vanishes, by a plane through all trials so far. Each round adds a trial there."""
    trials, errors = list(_FIRST_TRIALS), []
    for index in range(len(_FIRST_TRIALS) + rounds):
        errors.append(error_at(trials[index] * _UNITS, index))
        logger.info("Calibrating: mean size %+.1f%%, mean overlap %+.1f%%", *100 * np.expm1(errors[-1]))
        if len(errors) == len(trials):
            plane = np.linalg.lstsq(np.column_stack([np.ones(len(trials)), trials]), errors)[0]
            slopes, wanted = np.vstack([plane[1:].T, _RELUCTANCE * np.eye(2)]), np.append(-plane[0], [0, 0])
            trials.append(optimize.lsq_linear(slopes, wanted, (-_FURTHEST, _FURTHEST)).x)
    return trials[-1] * _UNITS
