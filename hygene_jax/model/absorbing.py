"""The default noise process: each variable has a noise level of its own, either infinite or zero.

Training hides a random part of one phase's variables and predicts them from the rest. Sampling
reveals them in rounds, never two at once that bear on the same pair of nodes or family of hyperedges
while there are rounds to spare. So a few calls do what a shared noise level needs dozens for.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from ml_collections import ConfigDict

from hygene_jax.batching.batch import Batch
from hygene_jax.datasets.profile import Limits
from hygene_jax.hierarchy.expansion import MANY_COPIES
from hygene_jax.model import division, features, rules
from hygene_jax.model.compact import CompactPPGN
from hygene_jax.model.division import Division
from hygene_jax.model.process import CALIBRATION, Outcome, Params
from hygene_jax.model.revealing import Beliefs, Clock, first_state, reveal
from hygene_jax.model.rules import Family, Options, Phase, State
from hygene_jax.model.segments import among_siblings, at_edges, group_sum, take

# How often each phase is trained on, among those in which a hypergraph has variables.
_PHASE_WEIGHTS = (0.52, 0.16, 0.1, 0.22)
_HEAVIEST = 3.0
_IMPOSSIBLE = -1e4


class _Outputs(NamedTuple):
    rows: Array
    incidences: Array


class AbsorbingDiffusion:
    def __init__(self, config: ConfigDict, limits: Limits) -> None:
        model, self._limits, self._settings = config.model, limits, config.diffusion
        self._max_cluster = config.coarsening.max_cluster
        self._classes = max(self._max_cluster, MANY_COPIES)
        row_outputs = division.PARAMETERS + 2 + 2 * self._classes
        self._network = CompactPPGN(
            model.width, model.incidence_width, model.layers, row_outputs, 2, model.dtype
        )

    def init(self, key: Array, batch: Batch) -> Params:
        family = Family.of(batch)
        _, *inputs = self._inputs(batch, family, first_state(batch, family))
        return self._network.init(key, batch, *inputs)["params"]

    def loss(self, params: Params, batch: Batch, key: Array) -> Array:
        """The weighted negative log-likelihood of the hidden variables, for each real row."""
        rows, incidences, family = batch.rows, batch.incidences, Family.of(batch)
        state = hide(batch, family, key)
        outputs, options = self.outputs(params, batch, family, state)
        pair = incidences.kept & take(incidences.kept, incidences.twin)
        pair = jax.nn.one_hot(jnp.where(pair, 2, ~incidences.kept), 3, dtype=bool)
        split = jax.nn.one_hot(rows.split - 1, self._classes, dtype=bool)
        part = jnp.where(rows.is_edge, rows.budget, rows.share).astype(jnp.float32)
        # Where a patch has cut a hyperedge, the rules may miss the truth.
        bounds = options.bounds._replace(
            low=jnp.minimum(options.bounds.low, part),
            high=jnp.where(rows.is_edge, jnp.maximum(options.bounds.high, part), options.bounds.high),
        )
        widened = options._replace(
            pairs=options.pairs._replace(possible=options.pairs.possible | pair),
            splits=options.splits | split,
            bounds=bounds,
        )
        beliefs = self._beliefs(outputs, batch, family, state, widened)
        divided = beliefs.division.log_probability(part)
        splits = rows.split > 1
        by_phase = [
            jnp.zeros_like(divided),
            divided,
            jax.nn.log_sigmoid(jnp.where(splits, beliefs.node_splits, -beliefs.node_splits))
            + splits * divided,
            jnp.sum(beliefs.edge_splits, axis=1, where=split),
        ]
        of_rows = jnp.select([state.phase == phase for phase in Phase], by_phase)
        # A slip at a large budget spoils more of the sample.
        weights = jnp.minimum(jnp.sqrt(rows.parent_budget), _HEAVIEST)
        total = jnp.sum(
            of_rows * jnp.where(state.phase == Phase.NODE_SPLITS, 0.5, weights), where=state.open_rows
        )
        total += jnp.sum(
            beliefs.pairs * take(weights, incidences.edge)[:, None],
            where=pair & (state.open_incidences & family.leads)[:, None],
        )
        return -total / jnp.maximum(rows.real.sum(), 1)

    def sample(self, params: Params, batch: Batch, key: Array) -> Outcome:
        family = Family.of(batch)

        def call(carry: tuple[State, Clock, Array]) -> tuple[State, Clock, Array]:
            state, clock, finite = carry
            outputs, options = self.outputs(params, batch, family, state)
            beliefs = self._beliefs(outputs, batch, family, state, options)
            if CALIBRATION in params:
                beliefs = beliefs._replace(pairs=calibrated(beliefs.pairs, params[CALIBRATION]))
            round_key = jax.random.fold_in(key, clock.calls)
            state, clock = reveal(
                batch, family, state, clock, beliefs, self._limits, self._settings, round_key
            )
            return state, clock, finite & jnp.isfinite(outputs.rows.sum() + outputs.incidences.sum())

        state, _, finite = jax.lax.while_loop(
            lambda carry: (carry[1].phase < len(Phase)) & carry[2],
            call,
            (first_state(batch, family), Clock(*jnp.zeros(3, jnp.int32)), jnp.array(True)),
        )
        return Outcome(
            state.alive, state.budget.astype(jnp.int32), state.split, state.share.astype(jnp.int32), finite
        )

    def outputs(self, params: Params, batch: Batch, family: Family, state: State) -> tuple[_Outputs, Options]:
        options, *inputs = self._inputs(batch, family, state)
        return _Outputs(*self._network.apply({"params": params}, batch, *inputs)), options

    def _inputs(self, batch: Batch, family: Family, state: State) -> tuple[Options, Array, Array, Array]:
        options = rules.options(batch, family, state, self._limits, self._max_cluster)
        rows = features.row_features(batch, family, state, options, self._limits)
        return options, rows, features.incidence_features(batch, family, state, options), state.alive

    def _beliefs(
        self, outputs: _Outputs, batch: Batch, family: Family, state: State, options: Options
    ) -> Beliefs:
        rows, incidences, start = batch.rows, batch.incidences, division.PARAMETERS
        mixture, pull, node_splits, children, copies = jnp.split(
            outputs.rows, [start, start + 1, start + 2, start + 2 + self._classes], axis=1
        )
        # The network corrects a prior under which hyperedges follow the nodes' budgets.
        fraction = jnp.log(take(options.tallies.estimate / rows.parent_budget, incidences.node))
        alone = outputs.incidences[:, 0] + fraction
        both = outputs.incidences[:, 1] + take(outputs.incidences[:, 1], incidences.twin)
        pairs = jnp.stack([alone, take(alone, incidences.twin), both], axis=1)
        is_alone = state.alive & ~take(state.alive, incidences.twin)
        pull = jnp.clip(pull[:, 0] + at_edges(batch, fraction * is_alone), -20, 20)
        weight = jnp.exp(pull) * options.tallies.unknown_budget
        centre = jnp.where(
            options.tallies.unknown_budget, pull - jnp.log(_sum_of_other_siblings(batch, weight) + 1e-12), 0
        )
        edge_splits = jnp.where(family.is_finest[:, None], copies, children)
        return Beliefs(
            pairs=jax.nn.log_softmax(jnp.where(options.pairs.possible, pairs, _IMPOSSIBLE)),
            division=Division(mixture, centre, options.bounds),
            capacity=options.tallies.capacity,
            node_splits=node_splits[:, 0],
            edge_splits=jax.nn.log_softmax(jnp.where(options.splits, edge_splits, _IMPOSSIBLE)),
        )


def calibrated(pairs: Array, setting: Array) -> Array:
    """Raises the odds between a pair's two nodes to a power, and tilts the log-odds that both are kept."""
    (log_sharpness, tilt), (sides, both) = setting, jnp.split(pairs, [2], axis=1)
    sides = jax.nn.logsumexp(sides, axis=1, keepdims=True) + jax.nn.log_softmax(
        jnp.exp(log_sharpness) * sides
    )
    return jax.nn.log_softmax(jnp.concatenate([sides, both + tilt], axis=1))


def _sum_of_other_siblings(batch: Batch, weight: Array) -> Array:
    """The floor hides the rounding error of the subtraction."""
    return jnp.maximum(among_siblings(batch, weight) - weight, 1e-6 * weight)


def hide(batch: Batch, family: Family, key: Array) -> State:
    """For each hypergraph a state that sampling could pass through, with the true values revealed."""
    rows, incidences, count = batch.rows, batch.incidences, len(batch.graphs.real)
    of_graphs, of_rows, of_incidences = jnp.split(
        jax.random.uniform(key, (2 * count + len(rows.real) + len(incidences.real),), minval=1e-7),
        [2 * count, 2 * count + len(rows.real)],
    )
    variables = jnp.stack(rules.variables(batch, family, rows.budget), axis=1)
    weights = (group_sum(variables, rows.graph, count) > 0) * jnp.array(_PHASE_WEIGHTS)
    phase = take(division.pick(weights, of_graphs[:count]), rows.graph)
    # Early rounds, in which little is known, matter most. Node splits are all drawn in one.
    known = take(jnp.maximum(1.15 * of_graphs[count:] - 0.15, 0) ** 1.3, rows.graph) * (
        phase != Phase.NODE_SPLITS
    )
    is_open = jnp.any(variables & jax.nn.one_hot(phase, len(Phase), dtype=bool), axis=1)
    open_rows = is_open & (phase != Phase.INCIDENCES) & (of_rows >= known)
    of_pairs = jnp.where(family.leads, of_incidences, take(of_incidences, incidences.twin))
    threshold = take(jnp.where(phase == Phase.INCIDENCES, known, 2), incidences.node)
    open_incidences = family.paired & (of_pairs >= threshold)
    hides_budget = rows.is_edge & ((phase == Phase.INCIDENCES) | ((phase == Phase.EDGE_BUDGETS) & open_rows))
    budget = jnp.where(hides_budget, 0, rows.budget).astype(jnp.float32)
    shows_split = (phase == Phase.EDGE_SPLITS) & ~open_rows
    state = State(
        phase=phase,
        open_rows=open_rows,
        open_incidences=open_incidences,
        alive=incidences.kept | open_incidences,
        budget=budget,
        split=jnp.where(shows_split, rows.split, 1),
        share=jnp.where(shows_split & ~rows.is_edge, rows.share, jnp.maximum(budget, 1)),
    )
    return rules.settle_budgets(batch, state)
