"""A level's variables while some are still open, and which values remain possible for those.

The rules hold for every coarsening of the training set, whatever that set is: connectivity, budgets
that add up and fit, distinct siblings, and hyperedge sizes, degrees and copies within
the range that the set shows.
"""

import enum
from typing import NamedTuple

import jax.numpy as jnp
import jraph
import numpy as np
from jax import Array

from hygene_jax.batching.batch import Batch
from hygene_jax.datasets.profile import Limits
from hygene_jax.hierarchy.expansion import MANY_COPIES
from hygene_jax.model.capacity import capacity, cluster_terms
from hygene_jax.model.division import Bounds
from hygene_jax.model.segments import among_siblings, at_edges, at_nodes, columns, group_total, take

# Thirds of a budget add up to just over or just under a whole number, by the order of the sum.
ROUNDING = 1e-3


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


class PairOptions(NamedTuple):
    """For each incidence, three outcomes of its pair: this node alone, its twin alone, both."""

    possible: Array  # [incidences, 3]
    capacity: Array  # [incidences, 3]: the hyperedge's, after each outcome
    tied: Array  # [incidences]: the pair is already connected
    in_cell: Array  # [incidences, 2]: the sibling hyperedges that keep this node, and those still open


class Tallies(NamedTuple):
    """Of each row. Most concern hyperedges, in which an open pair counts as one cluster."""

    size: Array
    extra_nodes: Array  # In its clusters, beyond one each.
    splitting: Array  # Clusters that will split.
    capacity: Array
    unknown_budget: Array
    left: Array  # Of the parent's budget, for the siblings whose own is unknown.
    estimate: Array  # The budget, or an even part of what is left.


class Options(NamedTuple):
    """The possible values of open variables, and the tallies that they follow from."""

    tallies: Tallies
    pairs: PairOptions
    splits: Array  # [rows, classes]: 1, 2, ... children of a hyperedge, or copies at the finest level
    bounds: Bounds  # [rows]: on a hyperedge's budget, or on the share of a node's first child
    unplaced: Array  # [rows]: a cluster's further nodes, less those its outer hyperedges have room for
    room: Array  # [rows]: the room in its inner hyperedges, less those nodes
    unclaimed: Array  # [rows]: the room in a hyperedge, less what its clusters can place nowhere else


def options(batch: Batch, family: Family, state: State, limits: Limits, max_cluster: int) -> Options:
    rows, node, is_open = batch.rows, batch.incidences.node, state.open_incidences
    counted = state.alive & (family.leads | ~is_open)
    budgets = jnp.where(is_open, take(rows.parent_budget, node), take(rows.budget, node)).astype(jnp.float32)
    terms = cluster_terms(budgets)
    sums = at_edges(batch, columns(terms, take(state.split, node) - 1) * counted[:, None])
    sums, splitting = sums[:, :-1], sums[:, -1]

    unknown = rows.is_edge & (state.budget == 0)
    known_sum, unknown_count = among_siblings(batch, columns(state.budget, unknown)).T
    left = rows.parent_budget - known_sum
    estimate = jnp.where(unknown, left / jnp.maximum(unknown_count, 1), state.budget)
    most = jnp.maximum(capacity(sums, limits), 1)
    tallies = Tallies(sums[:, 0], 2 * sums[:, 2], splitting, most, unknown, left, estimate)

    without = take(sums, batch.incidences.edge) - terms
    # The two sides of a pair: twins while they are open, and a node's children once it is to split.
    first = jnp.where(is_open, take(rows.budget, node), take(state.share, node))
    own, twin = cluster_terms(first), cluster_terms(jnp.maximum(budgets - first, 1))
    outcomes = capacity(without[:, None] + jnp.stack([own, twin, own + twin], axis=1), limits)
    return Options(
        tallies,
        _pair_options(batch, family, state, tallies, outcomes, limits),
        _split_options(batch, family, state, tallies, outcomes, limits, max_cluster),
        *_budget_bounds(batch, state, tallies, limits),
    )


def _pair_options(
    batch: Batch, family: Family, state: State, tallies: Tallies, capacities: Array, limits: Limits
) -> PairOptions:
    node, edge, twin = batch.incidences.node, batch.incidences.edge, batch.incidences.twin
    is_open, (tied, in_cell) = state.open_incidences, ties(batch, family, state)
    hopeful = is_open & (take(tallies.size < limits.max_size, edge) | family.anchored)
    hopes, opens = take(at_nodes(batch, columns(hopeful, is_open)), node).T
    must_tie = ~tied & ((hopeful & (hopes == 1)) | (opens == 1))
    must_stay = must_tie & ~(family.anchored & (in_cell[:, 0] > 0))
    disconnects = jnp.stack([take(must_stay, twin), must_stay, jnp.zeros_like(must_stay)], axis=1)

    usable = jnp.minimum(tallies.capacity, batch.rows.parent_budget)
    needed = take(batch.rows.parent_budget - among_siblings(batch, usable) + usable, edge)[:, None]
    # After an earlier slip no outcome may keep every rule. Then the graver rules win.
    faults = 16 * disconnects + 8 * (capacities == 0) + 4 * (capacities < needed)
    faults += 2 * _repeats_sibling(batch, family, state) + _breaks_degrees(
        batch, family, state, tallies, limits
    )
    return PairOptions(faults == faults.min(axis=1, keepdims=True), capacities, tied, in_cell)


def _breaks_degrees(batch: Batch, family: Family, state: State, tallies: Tallies, limits: Limits) -> Array:
    """[incidences, 3]: the outcome leaves some node of a cluster too many hyperedges, or too few."""
    node, edge, twin = batch.incidences.node, batch.incidences.edge, batch.incidences.twin
    budget, unknown = take(state.budget, node), tallies.unknown_budget
    least = take(jnp.where(unknown, 1, state.budget), edge)
    most = take(jnp.where(unknown, batch.rows.parent_budget - family.siblings + 1, state.budget), edge)
    most *= jnp.minimum(budget, take(jnp.maximum(limits.max_size - tallies.size, 0), edge) + 1)
    bounds = columns(least * (state.alive & ~state.open_incidences), most * state.alive)
    certain, possible = take(at_nodes(batch, bounds), node).T
    is_full = certain + least > limits.max_degree * budget
    is_needed = (possible - most < limits.min_degree * budget) & take(batch.rows.whole, node)
    twin_is_full, twin_is_needed = take(is_full, twin), take(is_needed, twin)
    return jnp.stack([is_full | twin_is_needed, twin_is_full | is_needed, is_full | twin_is_full], axis=1)


def _repeats_sibling(batch: Batch, family: Family, state: State) -> Array:
    """[incidences, 3]: the outcome would complete a hyperedge with the same nodes as one of its siblings."""
    rows, edge, count = batch.rows, batch.incidences.edge, len(batch.rows.real)
    codes = take(
        jnp.asarray(np.random.default_rng(0).integers(2**32, size=count, dtype=np.uint32)),
        batch.incidences.node,
    )
    sums, still_open = (
        jraph.segment_sum(codes * state.alive, edge, count),
        at_edges(batch, state.open_incidences),
    )
    outcomes = take(sums, edge)[:, None] - jnp.stack(
        [take(codes, batch.incidences.twin), codes, 0 * codes], axis=1
    )
    repeats = jnp.zeros(outcomes.shape, bool)
    for rank in range(3):
        sibling = jnp.minimum(rows.leader + rank, count - 1)
        is_complete = (rank < family.siblings) & (take(still_open, sibling) == 0) & (still_open == 2)
        repeats |= take(is_complete, edge)[:, None] & (outcomes == take(take(sums, sibling), edge)[:, None])
    return repeats


def _split_options(
    batch: Batch,
    family: Family,
    state: State,
    tallies: Tallies,
    outcomes: Array,
    limits: Limits,
    max_cluster: int,
) -> Array:
    # Where just one cluster splits, the three possible children and their capacities are known.
    children = at_edges(
        batch, outcomes * (state.alive & take(state.split > 1, batch.incidences.node))[:, None]
    )
    best_one, best_two = children.max(axis=1), children.sum(axis=1) - children.min(axis=1)
    enough = 1 + (best_one < state.budget) + (best_two < state.budget)
    patterns = jnp.round(
        jnp.where(tallies.size < limits.max_size, 3.0, 2.0) ** jnp.minimum(tallies.splitting, 8)
    )
    patterns = jnp.where(tallies.splitting == 1, jnp.sum(children > 0, axis=1), patterns)
    most = jnp.clip(jnp.minimum(state.budget, patterns), 1, max_cluster)
    # If its nodes are all about to be single, a hyperedge has no later chance to spend its budget.
    least = jnp.where(
        tallies.extra_nodes == tallies.splitting,
        most,
        jnp.where(tallies.splitting == 1, jnp.minimum(enough, most), 1),
    )
    least = jnp.where(family.is_finest, 1, least)
    classes = jnp.arange(1, max(max_cluster, MANY_COPIES) + 1)
    return (classes >= least[:, None]) & (
        classes <= jnp.where(family.is_finest, limits.max_copies, most)[:, None]
    )


def _budget_bounds(
    batch: Batch, state: State, tallies: Tallies, limits: Limits
) -> tuple[Bounds, Array, Array, Array]:
    incidences, left, is_inside = batch.incidences, tallies.left, tallies.size == 1
    spare = jnp.maximum(limits.max_size - tallies.size, 0)
    offers = take(columns(is_inside, ~is_inside) * (tallies.estimate * spare)[:, None], incidences.edge)
    inside, outside = at_nodes(batch, offers * state.alive[:, None]).T
    unplaced = state.budget - 1 - outside

    def share(least: Array, most: Array) -> tuple[Array, Array]:
        """Bounds on one sibling's part of what is left, given bounds on each."""
        own = jnp.minimum(columns(least, most), left[:, None]) * tallies.unknown_budget[:, None]
        others_least, others_most = (among_siblings(batch, own) - own).T
        return jnp.maximum(least, left - others_most), jnp.minimum(most, left - others_least)

    low, high = share(jnp.ones_like(left), tallies.capacity)
    high = jnp.maximum(high, 1)
    low = jnp.minimum(low, high)
    # The narrow range suits sparse data: a cluster holds enough hyperedges to connect it, and no spare one.
    needed = jnp.ceil(
        at_edges(batch, take(unplaced, incidences.node) * state.alive) / jnp.maximum(spare, 1) - ROUNDING
    )
    least, most = jnp.where(is_inside, jnp.maximum(columns(needed, tallies.extra_nodes), 1).T, 1)
    narrow_low, narrow_high = share(least, jnp.minimum(most, tallies.capacity))
    exists, half = narrow_low <= narrow_high, jnp.maximum(state.budget // 2, 1)
    of_edges = left, low, high, jnp.where(exists, narrow_low, low), jnp.where(exists, narrow_high, high)
    of_nodes = state.budget, jnp.ones_like(half), half, jnp.ones_like(half), half
    bounds = Bounds(*(jnp.where(batch.rows.is_edge, *pair) for pair in zip(of_edges, of_nodes, strict=True)))
    room, offer = inside - unplaced, offers.sum(axis=1)
    claims = at_edges(
        batch, jnp.maximum(offer - take(room, incidences.node), 0) * (state.alive & ~state.open_incidences)
    )
    return bounds, unplaced, room, tallies.estimate * spare - claims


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
