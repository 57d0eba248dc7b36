"""A level's variables while some are still open, and which values remain possible for those.

The rules hold for every coarsening of the training set, whatever that set is: connectivity, budgets
that add up, and hyperedge sizes and copies within the range that the set shows.
"""

import enum
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from hygene_jax.batching.batch import Batch
from hygene_jax.datasets.profile import Limits
from hygene_jax.hierarchy.expansion import MANY_COPIES
from hygene_jax.model.division import Bounds
from hygene_jax.model.segments import among_siblings, at_edges, at_nodes, columns, group_total, take

# Whole numbers are exact in float32 up to here.
_AMPLE = 2.0**24


class Phase(enum.IntEnum):
    INCIDENCES = 0
    EDGE_BUDGETS = 1
    NODE_SPLITS = 2
    EDGE_SPLITS = 3


class State(NamedTuple):
    """Values of earlier phases and closed variables are real; all others are blanks."""

    phase: Array  # [rows]
    open_rows: Array  # [rows], in the current phase
    open_incidences: Array  # [incidences]; twins open and close together
    alive: Array  # [incidences]: kept, or still open
    budget: Array  # [rows], float; 0 while unknown
    split: Array  # [rows]; 1 while unknown
    share: Array  # [rows], float; the whole budget while unknown


class Family(NamedTuple):
    """What does not change within a level."""

    siblings: Array  # [rows], itself included
    is_finest: Array  # [rows]
    paired: Array  # [incidences]
    leads: Array  # [incidences]: the first of two twins, which stands for their variable
    anchored: Array  # [incidences]: its hyperedge has siblings, and an unsplit node ties them together

    @classmethod
    def of(cls, batch: Batch) -> "Family":
        rows, incidences = batch.rows, batch.incidences
        index, siblings = jnp.arange(len(incidences.real)), among_siblings(batch, jnp.ones(len(rows.real)))
        paired = incidences.twin != index
        anchored = (siblings > 1) & (at_edges(batch, incidences.real & ~paired) > 0)
        is_finest = take(batch.graphs.nodes == batch.graphs.final_nodes, rows.graph)
        return cls(siblings, is_finest, paired, incidences.twin > index, take(anchored, incidences.edge))


class Options(NamedTuple):
    """The possible values of open variables, and the tallies that they follow from."""

    pairs: Array  # [incidences, 3]: this node alone, its twin alone, both
    splits: Array  # [rows, classes]: 1, 2, ... children of a hyperedge, or copies at the finest level
    bounds: Bounds  # [rows]: on a hyperedge's budget, or on the share of a node's first child
    room: (
        Array  # [rows]: the nodes that a cluster's hyperedges could still take in, less those it has to place
    )
    unknown_budget: Array  # [rows]
    estimate: Array  # [rows]: the budget, or an even part of what is left of the parent's
    capacity: Array  # [rows]: how many distinct finest hyperedges this one could become
    size: Array  # [rows]: the least that a hyperedge can still have
    splitting: Array  # [rows]: a hyperedge's nodes that will split
    tied: Array  # [incidences]: the pair is already connected
    in_cell: Array  # [incidences, 2]: the sibling hyperedges that keep this node, and those still open


def options(batch: Batch, family: Family, state: State, limits: Limits, max_cluster: int) -> Options:
    rows, incidences = batch.rows, batch.incidences
    is_open, budgets = state.open_incidences, take(jnp.maximum(state.budget, 1), incidences.node)
    # A finest hyperedge takes j more than one node from a cluster in C(b, j + 1) ways: b, b * extra, ...
    extra = (budgets - 1) / 2
    subsets = (
        jnp.minimum(budgets, 60) * jnp.log(2) + jnp.log1p(-(0.5**budgets)) - jnp.log(jnp.minimum(budgets, 60))
    )
    terms = [1 - is_open / 2, budgets, take(state.split, incidences.node) - 1]
    terms += [jnp.log(budgets), extra, extra * (budgets - 2) / 3 - extra**2 / 2, subsets]
    size, reach, splitting, *counts = at_edges(batch, columns(*terms) * state.alive[:, None]).T
    capacity = _capacity(size, *counts, limits)

    unknown = rows.is_edge & (state.budget == 0)
    known_sum, unknown_count = among_siblings(batch, columns(state.budget, unknown)).T
    left = rows.parent_budget - known_sum
    estimate = jnp.where(unknown, left / jnp.maximum(unknown_count, 1), state.budget)
    spare = jnp.maximum(limits.max_size - size, 0)
    own, others = (
        take(columns(size == 1, size > 1) * (estimate * spare)[:, None], incidences.edge).T * state.alive
    )
    own, others = at_nodes(batch, columns(own, others)).T
    unplaced = state.budget - 1 - others
    # The narrow range: enough hyperedges inside a cluster to connect it, and no more than a tree has.
    needed = jnp.ceil(at_edges(batch, take(unplaced, incidences.node) * state.alive) / jnp.maximum(spare, 1))
    sparse = jnp.where(size == 1, jnp.maximum(columns(needed, reach - 1), 1).T, 1)
    low, high, _ = _shares_of(batch, left, unknown, jnp.ones_like(left), capacity)
    narrow_low, narrow_high, exists = _shares_of(
        batch, left, unknown, sparse[0], jnp.minimum(sparse[1], capacity)
    )
    of_edges = left, low, high, jnp.where(exists, narrow_low, low), jnp.where(exists, narrow_high, high)
    half = jnp.maximum(state.budget // 2, 1)
    of_nodes = state.budget, 1, half, 1, half

    patterns = jnp.where(size < limits.max_size, 3.0, 2.0) ** jnp.minimum(splitting, 8)
    most = jnp.minimum(jnp.minimum(state.budget, jnp.round(patterns)), max_cluster)
    # If its nodes are all about to be single, a hyperedge has no later chance to spend its budget.
    least = jnp.where(reach == size + splitting, most, 1)
    least, most = jnp.where(family.is_finest, 1, least), jnp.where(family.is_finest, limits.max_copies, most)
    classes = jnp.arange(1, max(max_cluster, MANY_COPIES) + 1)

    pairs, tied, in_cell = _pair_options(
        batch, family, state, size < limits.max_size, reach - limits.min_size
    )
    return Options(
        pairs=pairs,
        splits=(classes >= least[:, None]) & (classes <= jnp.maximum(most, 1)[:, None]),
        bounds=Bounds(*(jnp.where(rows.is_edge, *pair) for pair in zip(of_edges, of_nodes, strict=True))),
        room=own - unplaced,
        unknown_budget=unknown,
        estimate=estimate,
        capacity=capacity,
        size=size,
        splitting=splitting,
        tied=tied,
        in_cell=in_cell,
    )


def _shares_of(
    batch: Batch, left: Array, unknown: Array, least: Array, most: Array
) -> tuple[Array, Array, Array]:
    """Bounds on one sibling's share of `left`, given bounds on each, and whether all can be met."""
    own = jnp.minimum(columns(least, most), left[:, None]) * unknown[:, None]
    others_least, others_most = (among_siblings(batch, own) - own).T
    low, high = jnp.maximum(least, left - others_most), jnp.minimum(most, left - others_least)
    return jnp.clip(low, 1, jnp.maximum(high, 1)), jnp.maximum(high, 1), low <= high


def _capacity(
    size: Array, log_product: Array, first: Array, second: Array, log_all: Array, limits: Limits
) -> Array:
    """Counts the sets with a node from each cluster and a permitted size; loosely past two extra nodes."""
    second = second + first**2 / 2
    more = jnp.maximum(jnp.exp(jnp.minimum(log_all, 60)) - 1 - first - second, 0)
    ways = more * (size + 3 <= limits.max_size)
    for extra, count in enumerate([1, first, second]):
        ways += count * ((size + extra >= limits.min_size) & (size + extra <= limits.max_size))
    return jnp.clip(jnp.round(jnp.exp(jnp.minimum(log_product, 20)) * ways * 1.001), 1, _AMPLE)


def _pair_options(
    batch: Batch, family: Family, state: State, has_room: Array, spare_nodes: Array
) -> tuple[Array, Array, Array]:
    incidences, is_open = batch.incidences, state.open_incidences
    tied, in_cell = ties(batch, family, state)
    may_share = take(has_room, incidences.edge)
    hopeful = is_open & (may_share | family.anchored)
    hopes, opens = take(at_nodes(batch, columns(hopeful, is_open)), incidences.node).T
    must_tie = ~tied & ((hopeful & (hopes == 1)) | (opens == 1))
    fits_without = take(spare_nodes, incidences.edge) >= take(state.budget, incidences.node)
    may_leave = fits_without & (~must_tie | (family.anchored & (in_cell[:, 0] > 0)))
    twin_may_leave = take(may_leave, incidences.twin)
    # Connectivity comes before the limit on sizes.
    return (
        jnp.stack([twin_may_leave, may_leave, may_share | ~(may_leave | twin_may_leave)], axis=1),
        tied,
        in_cell,
    )


def ties(batch: Batch, family: Family, state: State) -> tuple[Array, Array]:
    """Whether each incidence's pair shares a hyperedge, or sibling hyperedges that hold a third node."""
    incidences = batch.incidences
    kept = state.alive & ~state.open_incidences
    in_cell = group_total(columns(kept, state.open_incidences), incidences.cell, len(kept))
    bridged = family.anchored & (in_cell[:, 0] > 0) & take(in_cell[:, 0] > 0, incidences.twin)
    shared = kept & take(kept, incidences.twin)
    return take((at_nodes(batch, shared | bridged) > 0) | ~batch.rows.whole, incidences.node), in_cell


def variables(batch: Batch, family: Family, budget: Array) -> list[Array]:
    """For each phase, the rows that have a variable in it; for the first, the nodes of its incidences."""
    rows = batch.rows
    nodes, edges = rows.real & ~rows.is_edge, rows.real & rows.is_edge
    return [
        nodes & (family.siblings > 1),
        edges & (family.siblings > 1) & (rows.parent_budget > family.siblings),
        nodes & (budget > 1),
        edges & ((budget > 1) | family.is_finest),
    ]


def settle_budgets(batch: Batch, state: State) -> State:
    """Fills in the hyperedge budgets that follow from the others: the last sibling's, or all ones."""
    unknown = batch.rows.is_edge & (state.budget == 0)
    known_sum, count = among_siblings(batch, columns(state.budget, unknown)).T
    left = batch.rows.parent_budget - known_sum
    follows = unknown & ((count == 1) | (left == count))
    return state._replace(
        budget=jnp.where(follows, jnp.round(left / jnp.maximum(count, 1)), state.budget),
        open_rows=state.open_rows & ~follows,
    )
