"""What the compact network is told about a state: local and relative, to carry over to any size."""

import jax
import jax.numpy as jnp
from jax import Array

from hygene_jax.batching.batch import Batch
from hygene_jax.datasets.profile import Limits
from hygene_jax.model.rules import ROUNDING, Family, Options, Phase, State
from hygene_jax.model.segments import at_both_ends, at_edges, at_nodes, columns, group_sum, take


def row_features(batch: Batch, family: Family, state: State, options: Options, limits: Limits) -> Array:
    rows, incidences, graphs = batch.rows, batch.incidences, batch.graphs
    kept, presence = state.alive & ~state.open_incidences, state.alive * (1 - state.open_incidences / 2)
    shared = kept & family.paired & take(kept, incidences.twin)
    kept_count, open_count, shared_count = at_both_ends(batch, columns(kept, state.open_incidences, shared)).T
    budget, degree = options.tallies.estimate, kept_count + open_count / 2
    # The finest hyperedges that touch a node, or the finest nodes that a hyperedge spans.
    weights = take(budget, incidences.edge)[:, None]
    kept_mass, open_mass = at_nodes(batch, columns(kept, state.open_incidences) * weights).T
    mass = kept_mass + open_mass / 2 + at_edges(batch, presence * take(budget, incidences.node))
    mass = jnp.maximum(mass, 0.5)
    largest = jnp.where(rows.is_edge, limits.max_edges, limits.max_nodes)
    whole = jnp.where(
        rows.is_edge, take(graphs.final_nodes, rows.graph), take(graphs.final_edges, rows.graph)
    )
    is_edge = rows.is_edge[:, None]
    # Nodes inside the clusters beyond one for each hyperedge there; it is negative in dense data.
    inside = at_nodes(batch, state.alive * take(budget * (options.tallies.size == 1), incidences.edge))
    surplus = jnp.where(rows.is_edge, mass - degree - budget, budget - 1 - inside)
    node_margins = (
        options.room,
        options.unplaced - state.budget + state.share,
        jnp.minimum(limits.max_degree * budget - kept_mass, 8),
        jnp.clip(kept_mass + open_mass - limits.min_degree * budget, -8, 8),
    )
    return columns(
        take(graph_features(batch, limits), rows.graph),
        jax.nn.one_hot(state.phase + len(Phase) * rows.is_edge, 2 * len(Phase)),
        family.is_finest,
        rows.whole,
        state.open_rows,
        options.tallies.unknown_budget,
        _count(family.siblings - 1, 2),
        _count(jnp.minimum(budget, largest) - 1, 4),
        _count(kept_count, 5),
        _count(open_count, 3),
        _count(shared_count, 2),
        _count(options.tallies.splitting, 2),
        _count(state.split - 1, 2),
        _count(jnp.clip(mass - degree, 0, largest), 3),
        _count(jnp.clip(limits.max_size - options.tallies.size, 0, 3), 2) * is_edge,
        _count(jnp.clip(options.tallies.capacity - budget, 0, 100), 2) * is_edge,
        columns(jnp.log(budget / options.tallies.capacity) / 4, options.bounds.low == options.bounds.high)
        * is_edge,
        _signed(jnp.clip(surplus, -largest, largest)),
        *(_signed(jnp.clip(value, -largest, largest)) * ~is_edge for value in node_margins),
        jnp.log(budget / rows.parent_budget),
        jnp.log(state.share / jnp.maximum(state.budget, 1)) * ~rows.is_edge,
        (state.share == 1) & (state.split > 1),
        jnp.log(mass / budget),
        jnp.log(rows.parent_degree) / 2,
        2 * degree / rows.parent_degree - 1,
        2 * mass / whole,
        kept_mass + open_mass > whole - 0.1,
        at_both_ends(batch, incidences.real & ~state.alive) == 0,
        _signed(jnp.clip(options.unclaimed, -8, 8)) * is_edge,
        spectral_row_features(batch),
    )


def graph_features(batch: Batch, limits: Limits) -> Array:
    graphs = batch.graphs
    return columns(
        jnp.log(jnp.minimum(graphs.final_nodes / graphs.nodes, limits.max_nodes)) / 2,
        jnp.log(graphs.final_edges / graphs.final_nodes),
        jnp.log(graphs.edges / graphs.nodes),
        2 * jnp.log(graphs.mean_copies),
        jnp.sqrt(jnp.maximum(graphs.eigenvalues, 0)),
    )


def incidence_features(batch: Batch, family: Family, state: State, options: Options) -> Array:
    incidences, is_open = batch.incidences, state.open_incidences
    kept = state.alive & ~is_open
    capacity = take(options.tallies.capacity, incidences.edge)[:, None]
    in_siblings = options.pairs.in_cell - columns(kept, is_open)
    return columns(
        is_open,
        family.paired,
        family.paired & take(kept, incidences.twin),
        family.paired & options.pairs.tied,
        options.pairs.possible & is_open[:, None],
        jnp.clip(jnp.log((options.pairs.capacity + 1e-3) / capacity), -4, 0) / 2 * is_open[:, None],
        in_siblings,
        _signed(
            jnp.clip(
                take(batch.rows.parent_budget, incidences.edge) - take(state.budget, incidences.node), -8, 8
            )
        )
        * is_open[:, None],
        take(in_siblings[:, 0], incidences.twin) * family.paired,
        spectral_incidence_features(batch),
        _overlap_features(batch, state, options),
    )


def _overlap_features(batch: Batch, state: State, options: Options) -> Array:
    """How many other hyperedges the node shares with the others in this one.

    These are closed walks of length four, which messages between neighbours cannot count.
    """
    assert batch.overlaps is not None
    partner, link = batch.overlaps
    index = jnp.arange(len(partner))[:, None]
    kept = state.alive & ~state.open_incidences
    others = take(state.alive, partner) & (partner != index) & (partner != batch.incidences.twin[:, None])
    possible = others & state.alive[:, None]
    certain = possible & kept[:, None] & take(kept, partner)
    weight = (
        possible * take(options.tallies.estimate, batch.incidences.edge)[:, None] * (0.25 + 0.75 * certain)
    )
    own = jnp.stack([certain, possible & ~certain, weight], axis=-1).astype(jnp.float32)
    totals = take(group_sum(own.reshape(-1, 3), link.ravel(), link.size), link)
    sure, maybe, mass = jnp.moveaxis(jnp.maximum(totals - own, 0), -1, 0)
    seen = [sure == 0, sure == 1, jnp.log1p(sure), sure + maybe == 0, jnp.log1p(maybe), jnp.log1p(mass)]
    presence = others * (0.5 + 0.5 * take(kept, partner))
    total = jnp.maximum(presence.sum(axis=1), 0.5)
    return columns(*(2 * (feature * presence).sum(axis=1) / total for feature in seen))


def spectral_row_features(batch: Batch) -> Array:
    return jnp.abs(_spectral(batch))


def spectral_incidence_features(batch: Batch) -> Array:
    """Like the rows', these stay the same when an eigenvector changes its sign."""
    at_node, at_edge = (take(_spectral(batch), end) for end in (batch.incidences.node, batch.incidences.edge))
    return jnp.concatenate([at_node * at_edge, jnp.abs(at_node - at_edge)], axis=1)


def _spectral(batch: Batch) -> Array:
    """Eigenvector entries at a scale that does not depend on size or degree."""
    rows = batch.rows
    scale = jnp.sqrt(take(batch.graphs.coarse_incidences, rows.graph) / rows.parent_degree)
    return jnp.arcsinh(rows.eigenvectors * scale[:, None])


def _signed(value: Array) -> Array:
    return columns(jnp.arcsinh(value) / 2, value[:, None] < jnp.arange(-1, 3) - ROUNDING)


def _count(value: Array, exact: int) -> Array:
    """A number from 0 up: its logarithm, and a flag for each of the first few whole values."""
    return columns(jnp.log1p(value), jnp.abs(value[:, None] - jnp.arange(exact)) < ROUNDING)
