"""Fitting two numbers, after training, so that three moments of samples approach the training set's.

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
# Trials at the estimate itself would say nothing more about the slopes.
_OFFSETS = 0.5 * np.array([[1, 1], [-1, -1], [1, -1], [-1, 1]])
_FURTHEST = 1.5
# Moving by one unit must mend a relative error of this much, so samples that are right stay as they are.
_RELUCTANCE = 0.01


def moments(hypergraphs: Sequence[Hypergraph]) -> Float[np.ndarray, "3"]:
    """With repeats merged: the logs of the mean size and the mean overlap, and the spread of the degrees.

    The last holds back sharpening, which widens it.
    """
    union = disjoint_union(hypergraphs).merge_repeats()[0]
    pairs = clique_statistics(union).shared
    overlap = pairs @ np.arange(len(pairs)) / pairs.sum() if pairs.any() else 1
    spread = np.abs(union.degrees / union.degrees.mean() - 1).mean()  # A few hubs would rule a variance.
    return np.append(np.log([union.sizes.mean(), overlap]), spread)


def calibrate(error_at: Callable[[Setting, int], np.ndarray], rounds: int) -> Setting:
    """Where a noisy error is least, by a plane through all trials so far. Each round adds a trial nearby."""
    trials = list(_FIRST_TRIALS)
    errors: list[np.ndarray] = []
    for index in range(len(_FIRST_TRIALS) + rounds):
        if index == len(trials):
            trials.append(_least_error(trials, errors) + _OFFSETS[index % len(_OFFSETS)])
        errors.append(error_at(trials[index] * _UNITS, index))
        logger.info("Calibration errors: size %+.3f, overlap %+.3f, spread of degrees %+.3f", *errors[-1])
    return _least_error(trials, errors) * _UNITS


def _least_error(trials: list[np.ndarray], errors: list[np.ndarray]) -> np.ndarray:
    plane = np.linalg.lstsq(np.column_stack([np.ones(len(trials)), trials]), errors)[0]
    slopes, wanted = np.vstack([plane[1:].T, _RELUCTANCE * np.eye(2)]), np.append(-plane[0], [0, 0])
    return optimize.lsq_linear(slopes, wanted, (-_FURTHEST, _FURTHEST)).x
