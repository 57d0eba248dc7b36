"""Favouring the options that bring each sample nearer to its portrait."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from hygene_jax.hierarchy.histograms import Counts, at_counts, stacked
from hygene_jax.hierarchy.level import Level
from hygene_jax.redrawing import regions
from hygene_jax.redrawing.counts import Tally
from hygene_jax.redrawing.groups import GroupFeedback
from hygene_jax.redrawing.offers import PRESENT, LogOdds, Move, Offers
from hygene_jax.redrawing.portraits import Portrait
from hygene_jax.redrawing.rare_roles import RareRoleFeedback
from hygene_jax.redrawing.roles import RoleFeedback
from hygene_jax.redrawing.servo import Servo
from hygene_jax.redrawing.tones import ToneFeedback

# Traces under this count as none.
_FAINT = 1e-4
# Nothing is gained by joining nodes whose squared distance is more than so many times the usual.
_FAR_ENOUGH = 2
_TINY = 1e-20
# Of an error at each scale. Traces differ little at the small ones, and growth errs most at the largest.
_WEIGHTS = {1: 1.9, 3: 1.4, 12: 1.0, 48: 1.0, 192: 1.3}


class _Part(Protocol):
    def log_odds(self, tally: Tally, offers: Offers) -> LogOdds: ...


class Feedback:
    """For the hypergraphs of one level, with a portrait each."""

    def __init__(
        self, portraits: Sequence[Portrait], level: Level, move: Move, rng: np.random.Generator
    ) -> None:
        self.sizes = stacked([each.histograms["sizes"] for each in portraits])
        self._shapes: list[ToneFeedback | RegionFeedback] = []
        if not move.is_flat:
            self._shapes.append(RegionFeedback(portraits, level))
        elif len(portraits[0].tones):
            self._shapes.append(ToneFeedback([each.tones for each in portraits]))
        self._parts: list[_Part] = [*self._shapes]
        self._parts += [HistogramFeedback(portraits, name) for name in move.histograms]
        if not move.is_flat:
            self._parts += [RoleFeedback(portraits, level), RareRoleFeedback(portraits, level)]
            if any(groups := [each.groups for each in portraits]):
                self._parts.append(GroupFeedback(groups, level, rng))

    def survey(self, level: Level, rng: np.random.Generator) -> None:
        for each in self._shapes:
            each.survey(level, rng)

    def log_odds(self, level: Level, offers: Offers, rng: np.random.Generator) -> LogOdds:
        """Call it once a pass."""
        tally = Tally(level, rng)
        return np.sum([each.log_odds(tally, offers) for each in self._parts], axis=0)


class HistogramFeedback:
    """An option gains by each count that it raises to where too few are."""

    def __init__(self, portraits: Sequence[Portrait], name: str) -> None:
        self._name, self._servo = name, Servo(name)
        self._wanted = stacked([each.histograms[name] for each in portraits])

    def log_odds(self, tally: Tally, offers: Offers) -> LogOdds:
        now = tally.histograms(self._name, self._wanted.shape[1] + 1)
        error = now.shortfall(self._wanted)
        lifts, (pieces, options) = offers.lifts[self._name], offers.log_prior.shape
        if lifts.keeps_sum:  # A wish for more at every mark would only use up the servo's range.
            weights = now.shares * (1 - now.shares) + _TINY
            error -= np.average(error, axis=1, weights=weights, keepdims=True)
        graphs = tally.level.edge_graph[offers.edge][lifts.option // options]
        gains = at_counts(self._servo.force(error), Counts(lifts.raised, graphs))
        gains = np.bincount(lifts.option, gains, pieces * options).reshape(pieces, options)
        if lifts.totals is not None:
            # Without this, a wish for more counts at some mark would be a wish for hubs.
            graphs = tally.level.edge_graph[offers.edge]
            gained, raised = (np.bincount(graphs, each[:, PRESENT]) for each in (gains, lifts.totals))
            gains = gains - (gained / np.maximum(raised, 1))[graphs, None] * lifts.totals
        return lifts.weight * gains


class RegionFeedback:
    """Where regions are too faint, an option gains by joining nodes that lie near; and conversely."""

    def __init__(self, portraits: Sequence[Portrait], level: Level) -> None:
        traces = np.array([each.traces for each in portraits])
        larger = (level.final_nodes / [each.nodes for each in portraits])[:, None]
        # A larger hypergraph has more regions. Of distinct ones, the trace counts all but one.
        first = np.minimum(traces, 1) * (larger > 1)
        wanted = (traces + first) * larger - first
        self._scales = regions.SCALES[: max((wanted.max(axis=0) > _FAINT).sum(), 1)]
        self._wanted, self._servo = np.maximum(wanted[:, : len(self._scales)], _FAINT), Servo("traces")

    def survey(self, level: Level, rng: np.random.Generator) -> None:
        """Call it before the first pass, and then now and again."""
        self._positions, traces = regions.survey(level, self._scales, rng, by_size=True)
        error = np.log(self._wanted / np.maximum(traces, _FAINT))
        self._forces = self._servo.force(error * [_WEIGHTS[scale] for scale in self._scales])

    def log_odds(self, tally: Tally, offers: Offers) -> LogOdds:
        assert offers.squared_lengths
        graphs, total = tally.level.edge_graph[offers.edge], np.zeros(offers.log_prior.shape)

        def usual(values: np.ndarray) -> np.ndarray:
            return (np.bincount(graphs, values) / np.maximum(np.bincount(graphs), 1))[graphs, None] + _TINY

        for forces, positions in zip(self._forces.T, self._positions.values(), strict=True):
            lengths, force = offers.squared_lengths(positions), forces[graphs, None]
            lengths = np.minimum(
                lengths / usual(lengths[:, PRESENT]), np.where(force > 0, np.inf, _FAR_ENOUGH)
            )
            total -= force * np.log1p(lengths) / 2
        # The walk counts a hyperedge by its size, but a small one must not get away with joining far regions.
        weights = np.sqrt(tally.level.union.sizes[offers.edge])
        return total * weights[:, None] / usual(weights)
