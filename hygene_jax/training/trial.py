"""Trying a critic on real components, which it ought to leave as they are on average."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float
from scipy import special

from hygene_jax.config.settings import Settings
from hygene_jax.datasets.census import UNLIMITED
from hygene_jax.hierarchy.level import Level
from hygene_jax.hypergraph import Hypergraph
from hygene_jax.laws.lawbook import Lawbook
from hygene_jax.laws.mending import mended
from hygene_jax.redrawing import regions
from hygene_jax.redrawing.chain import Draft, Redrawer
from hygene_jax.redrawing.counts import HISTOGRAMS, Tally
from hygene_jax.redrawing.critic import Critic
from hygene_jax.redrawing.offers import Move
from hygene_jax.training import critic

# A critic may shift a figure by what chance explains, and by this share of its spread, slightly widened.
_LARGEST_DRIFT, _CONFIDENCE, _SLIGHT = 0.25, 0.995, 0.004
_SCALES = 12, 48


def tried_critic(
    taught: Sequence[Hypergraph],
    trial: Sequence[Hypergraph],
    move: Move,
    book: Lawbook,
    settings: Settings,
    rng: np.random.Generator,
) -> Critic | None:
    """The one that shifts the trial's components least."""
    options = [[]] if move.is_flat else critic.scale_options(taught, rng)
    if len(trial) < 2:
        return critic.fit(taught, move, options[-1], settings.train.trial_steps, rng)
    tries = (critic.fit(taught, move, scales, settings.train.trial_steps, rng) for scales in options)
    if not (fitted := list(filter(None, tries))):
        return None
    drifts = [_drift(Redrawer(move, each, (), book), trial, settings.redraws, rng) for each in fitted]
    return fitted[np.argmin(drifts)]._replace(is_steady=min(drifts) <= _LARGEST_DRIFT)


def _drift(redrawer: Redrawer, real: Sequence[Hypergraph], passes: int, rng: np.random.Generator) -> float:
    """The largest beyond chance, in spreads. What a critic does to real components it does to samples."""
    drafts, level = [Draft(each, np.ones(each.num_edges, np.int64)) for each in real], Level.finest(real)
    drafts = redrawer.redrawn(drafts, level.final_edges, level.classes, passes, rng)
    after = [mended(each.hypergraph, redrawer.book, range(UNLIMITED), rng) for each in drafts]
    old, new = np.split(_figures(Tally(Level.finest([*real, *after]), rng)), 2)
    drift, noise = np.abs((new - old).mean(axis=0)), (new - old).std(axis=0) / np.sqrt(len(real) - 1)
    beyond_chance = np.maximum(drift - special.stdtrit(len(real) - 1, _CONFIDENCE) * noise, 0)
    return float((beyond_chance / (old.std(axis=0) + _SLIGHT)).max())


def _figures(tally: Tally) -> Float[np.ndarray, "graphs figures"]:
    """What a portrait would hold steady: the histograms, the mean clustering and the traces."""
    clustering = np.bincount(tally.level.node_graph, tally.roles.clustering) / tally.level.node_counts
    traces = regions.survey(tally.level, _SCALES, tally.rng, by_size=True).traces
    return np.column_stack([clustering, traces, *(tally.histograms(name).shares for name in HISTOGRAMS)])
