"""One round of sampling: which of a variable's open entries are drawn now."""

import math
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from hygene_jax.absorbing.choice import uniform
from hygene_jax.absorbing.situation import Situation, State
from hygene_jax.absorbing.variable import Draw, Variable
from hygene_jax.absorbing.variables import VARIABLES
from hygene_jax.networks.segments import group_sum, group_total, is_group_minimum, take

# Between entries that are as good as equally doubtful, their lots decide.
_TIE = 1e-3
# A hypergraph in haste gets one round for every so many.
_HASTE = 3


def reveal_some(variable: Variable, s: Situation, belief: Any, rounds_done: Array, key: Array) -> State:
    """Certain entries go at once. Of those that clash one goes at a time, unless that would take too long."""
    value_key, lots_key, withhold_key = jax.random.split(key, 3)
    is_open, count = s.open[variable.name], len(s.is_edge)
    value, doubt = variable.draw(s, belief, value_key)
    lots, in_haste = uniform(lots_key, len(is_open)), s.of_graph(s.batch.graphs.in_haste)
    rounds = take(jnp.where(in_haste, math.ceil(variable.rounds / _HASTE), variable.rounds), variable.row(s))
    rounds_left = jnp.maximum(rounds - rounds_done, 1)
    is_drawn = lots < _share_of_a_crowd(rounds_done, rounds)
    order, waits = _turns(s, doubt, lots), jnp.zeros_like(is_open)
    for clash in variable.clashes(s):
        takes_part = clash.applies & take(is_open, clash.entry)
        turn = jnp.where(takes_part, take(order, clash.entry), jnp.inf)
        is_next = is_group_minimum(turn, clash.group, count)
        contends = takes_part & take(doubt > 0, clash.entry)
        is_crowded = group_total(contends, clash.group, count) > take(rounds_left, clash.entry)
        hurries = is_crowded & take(is_drawn, clash.entry)
        waits |= group_sum(contends & ~is_next & ~hurries, clash.entry, len(is_open)) > 0
    goes = variable.withhold(s, belief, Draw(value, is_open & ~waits, lots), withhold_key)
    # What an earlier pass has settled goes first, in a round of its own.
    is_given = is_open & (take(s.batch.rows.settled, variable.row(s)) > VARIABLES.index(type(variable)))
    value = jnp.where(is_given, variable.truth(s, s.batch.decision), value)
    state = variable.reveal(s, value, jnp.where(is_given.any(), is_given, goes))
    return state._replace(known=variable.conclude(s, state.known))


def _turns(s: Situation, doubt: Array, lots: Array) -> Array:
    """Of entries that clash, the lowest goes next.

    With births most entries follow from a neighbour's, and the network sees only a few hops. So the least
    doubtful goes, and none until the certain ones are known. Other data does better in random order.
    """
    if s.has_births:
        return jnp.where(doubt > 0, doubt + _TIE * lots, 0)
    return jnp.where(doubt > 0, lots, jnp.inf)


def _share_of_a_crowd(done: Array, rounds: Array) -> Array:
    """Round k draws k parts of it: a few early draws settle what a crowd has in common."""
    parts_left = (rounds * (rounds - 1) - done * (done - 1)) / 2
    return jnp.where(done >= rounds - 1, 1, done / jnp.maximum(parts_left, 1))
