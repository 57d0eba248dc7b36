"""Favouring the options that bring a histogram into the course's band."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float

from hygene_jax.hierarchy import course
from hygene_jax.hierarchy.level import Level
from hygene_jax.redrawing.offers import PRESENT, Lifts, Offers

# An error acts on the log-odds at once, and again as its sum over the passes.
_GAINS, _SUMMING, _STRONGEST = {"degrees": 3.0, "pair_degrees": 1.5}, 0.15, 6.0


class Feedback:
    def __init__(self, courses: Sequence[course.Course], name: str, graphs: int) -> None:
        self._courses, self._name, self._sum = courses, name, np.zeros((graphs, 0))

    def log_odds(self, level: Level, offers: Offers) -> Float[np.ndarray, "pieces options"]:
        """Call it once a pass. An option gains by each count that it raises to where too few are."""
        error = _GAINS[self._name] * course.shortfall(self._courses, level, self._name)
        error, before = (
            course.widened(each, max(error.shape[1], self._sum.shape[1])) for each in (error, self._sum)
        )
        # Within the band there is no error, and what had been summed fades.
        self._sum = np.clip(
            before * np.where(error, 1, 1 - _SUMMING) + _SUMMING * error, -_STRONGEST, _STRONGEST
        )
        table, (pieces, options) = np.clip(error + self._sum, -_STRONGEST, _STRONGEST), offers.log_prior.shape
        option, raised = _degrees(level, offers) if self._name == "degrees" else offers.pair_degrees
        gains = course.at_counts(table, raised, level.edge_graph[offers.edge][option // options])
        total = np.bincount(option, gains, pieces * options).reshape(pieces, options)
        if self._name == "degrees":
            return total
        # A place in a large hyperedge raises many pair degrees, which would drown the critic.
        return total / np.sqrt(np.maximum(level.union.sizes[offers.edge, None] - 1, 1))


def _degrees(level: Level, offers: Offers) -> Lifts:
    raised = level.union.degrees[offers.nodes] + (offers.nodes != offers.nodes[:, [PRESENT]])
    return Lifts(np.repeat(np.arange(offers.log_prior.size), raised.shape[2]), raised.ravel())
