"""One round of the absorbing sampler: which open variables are drawn now, and how."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from ml_collections import ConfigDict

from hygene_jax.batching.batch import Batch
from hygene_jax.datasets.profile import Limits
from hygene_jax.hierarchy.expansion import MANY_COPIES
from hygene_jax.model import rules
from hygene_jax.model.division import Division, above_floor, pick
from hygene_jax.model.rules import Family, Phase, State
from hygene_jax.model.segments import (
    at_edges,
    at_nodes,
    columns,
    group_sum,
    group_total,
    is_group_minimum,
    take,
)

# At least this share of the nodes that can split do, which bounds the number of levels.
_LEAST_GROWTH = 0.02
_STRONGEST_TILT = 6.0


class Beliefs(NamedTuple):
    """The network's distribution for each open variable, given all closed ones."""

    pairs: Array  # [incidences, 3], log-probabilities
    division: Division
    capacity: Array  # [rows]
    node_splits: Array  # [rows], logits
    edge_splits: Array  # [rows, classes], log-probabilities


class Clock(NamedTuple):
    phase: Array
    round: Array
    calls: Array


class _Round(NamedTuple):
    batch: Batch
    family: Family
    state: State
    beliefs: Beliefs
    key: Array
    rounds_left: Array
    quota: Array  # The share of a crowded group's variables that is drawn in this round.
    floor: float

    def uniform(self, count: int) -> Array:
        """[4, count]"""
        return jax.random.uniform(self.key, (4, count), minval=1e-7)

    def may_go(self, waiting: Array, lots: Array, groups: Array) -> Array:
        """One variable of a group goes at a time, unless the group would then not finish in time."""
        count = len(self.batch.rows.real)
        is_crowded = group_total(waiting, groups, count) > self.rounds_left
        return is_group_minimum(jnp.where(waiting, lots, 2), groups, count) | (
            is_crowded & (lots < self.quota)
        )

    def edges_that_may_go(self, waiting: Array, lots: Array, couples: Array) -> Array:
        """Hyperedges wait for one another if they share a cluster of nodes for which `couples` holds."""
        node, edge = self.batch.incidences.node, self.batch.incidences.edge
        links = self.state.alive & take(couples, node) & take(waiting, edge)
        held = links & ~self.may_go(links, take(lots, edge), take(self.batch.rows.leader, node))
        return waiting & (at_edges(self.batch, held) == 0)

    def draw(self, log_probabilities: Array, uniform: Array) -> tuple[Array, Array]:
        """A class for each variable, and whether it was the only one above the floor."""
        weights = above_floor(jnp.exp(log_probabilities), self.floor)
        return pick(weights, uniform), jnp.sum(weights > 0, axis=1) == 1


def first_state(batch: Batch, family: Family) -> State:
    rows = batch.rows
    budget = jnp.where(rows.is_edge, 0, rows.budget).astype(jnp.float32)
    zeros = jnp.zeros(len(budget), jnp.int32)
    state = State(
        zeros, zeros > 0, family.paired, batch.incidences.real, budget, zeros + 1, jnp.maximum(budget, 1)
    )
    return rules.settle_budgets(batch, state)


def reveal(
    batch: Batch,
    family: Family,
    state: State,
    clock: Clock,
    beliefs: Beliefs,
    limits: Limits,
    settings: ConfigDict,
    key: Array,
) -> tuple[State, Clock]:
    """Draws some variables, and moves on to the next phase that has any once this one's are all closed."""
    rounds = jnp.array([settings.incidence_rounds, settings.budget_rounds, 1, settings.split_rounds])[
        clock.phase
    ]
    # The draws grow in number from round to round: a few early ones settle what a crowd has in common.
    done, rounds_left = clock.round, jnp.maximum(rounds - clock.round, 1)
    quota = jnp.where(
        rounds_left == 1, 1, 2 * done / jnp.maximum(rounds * (rounds - 1) - done * (done - 1), 1)
    )
    now = _Round(batch, family, state, beliefs, key, rounds_left, quota, settings.probability_floor)
    steps = [_incidences, _edge_budgets, _node_splits, _edge_splits]
    state = jax.lax.switch(clock.phase, [lambda step=step: step(now, limits) for step in steps])

    variables = rules.variables(batch, family, state.budget)
    if limits.max_copies == 1:
        variables[Phase.EDGE_SPLITS] &= ~family.is_finest
    upcoming = jnp.stack([*variables, jnp.zeros_like(state.open_rows)])
    has_work = upcoming.any(axis=1).at[-1].set(True) & (jnp.arange(len(upcoming)) > clock.phase)
    goes_on = state.open_rows.any() | state.open_incidences.any()
    phase = jnp.where(goes_on, clock.phase, jnp.argmax(has_work))
    open_rows = jnp.where(goes_on, state.open_rows, upcoming[phase])
    state = state._replace(phase=jnp.full_like(state.phase, phase), open_rows=open_rows)
    return state, Clock(phase, (clock.round + 1) * goes_on, clock.calls + 1)


def _incidences(now: _Round, limits: Limits) -> State:
    batch, family, state = now.batch, now.family, now.state
    node, edge, twin = batch.incidences.node, batch.incidences.edge, batch.incidences.twin
    pair, count = take(batch.rows.leader, node), len(batch.rows.real)
    uniform, lots, race, _ = now.uniform(len(twin))
    choice, is_certain = now.draw(now.beliefs.pairs, uniform)
    is_open = state.open_incidences & family.leads
    waiting = is_open & ~is_certain
    goes = now.may_go(waiting, lots, pair) & now.may_go(waiting, lots, take(batch.rows.leader, edge))
    goes = is_open & (is_certain | goes)

    def closing(goes: Array) -> State:
        dropped = (goes & (choice == 1)) | take(goes & (choice == 0), twin)
        return state._replace(
            alive=state.alive & ~dropped, open_incidences=state.open_incidences & ~goes & ~take(goes, twin)
        )

    # Draws made together can break a rule that each keeps alone. Then some stay open for the next round.
    shares = goes & (choice == 2)
    size = at_edges(batch, state.alive * (1 - state.open_incidences / 2) + shares)
    is_first = is_group_minimum(jnp.where(shares, lots, 2), edge, count)
    goes &= ~(shares & take(size > limits.max_size, edge) & ~is_first)
    after = closing(goes)
    still_open, drawn = take(at_nodes(batch, columns(after.open_incidences, goes)), node).T
    is_loose = ~rules.ties(batch, family, after)[0] & (still_open == 0) & (drawn > 1)
    arrival = jnp.where(goes, jnp.log(-jnp.log(race)) - jnp.maximum(now.beliefs.pairs[:, 2], -50), jnp.inf)
    # Whole-number ranks break ties, so that exactly one stays open and the round makes progress.
    is_likeliest = goes & is_group_minimum(arrival, pair, count)
    is_likeliest &= is_group_minimum(jnp.where(is_likeliest, twin, len(twin)), pair, count)
    return closing(goes & ~(is_loose & is_likeliest))


def _edge_budgets(now: _Round, limits: Limits) -> State:
    batch, state, division = now.batch, now.state, now.beliefs.division
    count = len(state.budget)
    noise = now.uniform(count)
    goes = now.edges_that_may_go(state.open_rows, noise[2], now.family.siblings > 1)
    goes |= state.open_rows & (division.bounds.low == division.bounds.high)
    # Siblings divide one sum, so strictly one goes at a time.
    order = jnp.where(goes, (noise[2] * 64).astype(jnp.int32) * count + jnp.arange(count), 65 * count)
    goes &= is_group_minimum(order, batch.rows.leader, count)
    budget = jnp.where(goes, division.draw(noise[:2].T, now.floor), state.budget)
    return rules.settle_budgets(batch, state._replace(budget=budget, open_rows=state.open_rows & ~goes))


def _node_splits(now: _Round, limits: Limits) -> State:
    """Systematic sampling: each node keeps its own chance, and their number stays near its mean."""
    state, graph, count = now.state, now.batch.rows.graph, len(now.batch.graphs.real)
    noise = now.uniform(len(graph))
    chance = jax.nn.sigmoid(now.beliefs.node_splits) + 1e-6
    chance = jnp.where(chance > 1 - now.floor, 1, chance) * state.open_rows
    expected, able = group_total(columns(chance, state.open_rows), graph, count).T
    chance = jnp.minimum(chance * jnp.maximum(jnp.maximum(_LEAST_GROWTH * able, 1) / (expected + 1e-9), 1), 1)
    # Fixed point, because a float sum over a large batch would drift; it may wrap round.
    unit = 2**16
    ticks = jnp.ceil(chance * unit).astype(jnp.uint32)
    position = jnp.cumsum(ticks) + (take(noise[2], graph) * unit).astype(jnp.uint32)
    splits = position % unit < ticks
    return state._replace(
        # A budget that a hyperedge cannot hold is given up here, before it forces splits.
        budget=jnp.where(
            now.batch.rows.is_edge, jnp.minimum(state.budget, now.beliefs.capacity), state.budget
        ),
        split=1 + splits.astype(jnp.int32),
        share=jnp.where(splits, now.beliefs.division.draw(noise[:2].T, now.floor), state.share),
        open_rows=jnp.zeros_like(splits),
    )


def _edge_splits(now: _Round, limits: Limits) -> State:
    state = now.state
    uniform, lots, *_ = now.uniform(len(state.split))
    choice, is_certain = now.draw(_steered_copies(now, limits), uniform)
    goes = now.edges_that_may_go(
        state.open_rows & ~is_certain, lots, (state.split > 1) | now.family.is_finest
    )
    goes |= state.open_rows & is_certain
    return state._replace(split=jnp.where(goes, choice + 1, state.split), open_rows=state.open_rows & ~goes)


def _steered_copies(now: _Round, limits: Limits) -> Array:
    """The beliefs about splits, tilted in finished hypergraphs to expect the wanted mean number of copies."""
    beliefs, rows, graphs, state = now.beliefs.edge_splits, now.batch.rows, now.batch.graphs, now.state
    if limits.max_copies == 1:
        return beliefs
    classes = jnp.arange(beliefs.shape[1])
    copies = jnp.where(classes + 1 < MANY_COPIES, classes + 1, limits.mean_of_many)

    def tilted(tilt: Array) -> Array:
        return jax.nn.log_softmax(
            beliefs + (take(tilt, rows.graph) * now.family.is_finest)[:, None] * classes
        )

    def bisect(step: Array, tilt: Array) -> Array:
        expected = jnp.where(state.open_rows, jnp.exp(tilted(tilt)) @ copies, take(copies, state.split - 1))
        excess = (expected - take(graphs.mean_copies, rows.graph)) * rows.is_edge
        return tilt - _STRONGEST_TILT / 2 ** (step + 1.0) * jnp.sign(group_sum(excess, rows.graph, len(tilt)))

    return tilted(jax.lax.fori_loop(0, 10, bisect, jnp.zeros(len(graphs.real))))
