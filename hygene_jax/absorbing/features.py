"""What the network is told about a situation: local and relative, to carry over to any size.

Weights are stored under these names. A new feature starts at zero in old workdirs; a name must not change.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from hygene_jax.absorbing.situation import ROUNDING, Situation
from hygene_jax.hierarchy.flaws import KINDS
from hygene_jax.networks import spectral
from hygene_jax.networks.segments import at_edges, at_nodes, columns, group_sum, take

# Beyond these, a margin is as good as endless.
_NEAR, _FAR = 8, 100
_LEAST_LOG_CAPACITY = -4
# A sample's last levels add fewer nodes than any example's. Spread over so few, a surplus would be strange.
_FEWEST_TO_COME = 4
# What an overlap counts for while one of its two incidences is undecided.
_UNDECIDED_OVERLAP = 0.25


# It helps only where one node is in every hyperedge, which is a law. Older weights still read it.
RETIRED = ("may_touch_every_edge",)


class Encoding(NamedTuple):
    width: int
    encode: Callable[[Array], Array]


def plain(width: int = 1) -> Encoding:
    return Encoding(width, columns)


def count(exact: int) -> Encoding:
    """A number from 0 up: its logarithm, and a flag for each of the first few whole values."""
    return Encoding(
        1 + exact, lambda x: columns(jnp.log1p(x), jnp.abs(x[:, None] - jnp.arange(exact)) < ROUNDING)
    )


# Any number: roughly its signed logarithm, and flags for being below -1, 0, 1 and 2.
SIGNED = Encoding(5, lambda x: columns(jnp.arcsinh(x) / 2, x[:, None] < jnp.arange(-1, 3) - ROUNDING))


class Feature(NamedTuple):
    name: str
    value: Callable[[Situation], Array]
    encoding: Encoding = plain()
    only: Callable[[Situation], Array] | None = None  # Elsewhere its columns are zero.
    needs: str = "side"  # It is an input only where this variable, or this kind of births, exists.


def encoded(features: Sequence[Feature], s: Situation) -> Array:
    parts = [(each.encoding.encode(each.value(s)), each.only) for each in features]
    return columns(*(part * only(s)[:, None] if only else part for part, only in parts))


def _nodes(s: Situation) -> Array:
    return ~s.is_edge


def _edges(s: Situation) -> Array:
    return s.is_edge


def _undecided(s: Situation) -> Array:
    return s.undecided


def _within_training(s: Situation, value: Array) -> Array:
    """No count is shown larger than the training set's largest hypergraph could make it."""
    largest = jnp.where(s.is_edge, s.limits.max_edges, s.limits.max_nodes)
    return jnp.clip(value, -largest, largest)


def _log_ratio(above: str, below: str) -> Callable[[Situation], Array]:
    return lambda s: s.of_graph(jnp.log(getattr(s.batch.graphs, above) / getattr(s.batch.graphs, below)))


def _growth_to_come(s: Situation) -> Array:
    return jnp.minimum(_log_ratio("final_nodes", "nodes")(s), jnp.log(s.limits.max_nodes)) / 2


def _nodes_beyond_edges(s: Situation) -> Array:
    """A cluster's or hyperedge's further nodes, less its inner hyperedges. Negative in dense data."""
    inner = at_nodes(s.batch, s.alive * s.of_edge(s.likely_budget * s.is_inner))
    return _within_training(
        s, jnp.where(s.is_edge, s.reach - s.degree - s.likely_budget, s.likely_budget - 1 - inner)
    )


def _greatest_reach(s: Situation) -> Array:
    graphs = s.batch.graphs
    return jnp.where(s.is_edge, s.of_graph(graphs.final_nodes), s.of_graph(graphs.final_edges))


def _below_max_degree(s: Situation) -> Array:
    certain, _ = s.finest_degrees
    return _within_training(s, jnp.minimum(s.limits.max_degree * s.likely_budget - certain, _NEAR))


def _above_min_degree(s: Situation) -> Array:
    margin = sum(s.finest_degrees) - s.limits.min_degree * s.likely_budget
    return _within_training(s, jnp.clip(margin, -_NEAR, _NEAR))


def _births_to_come(s: Situation) -> Array:
    """For each node to come, beyond the final hyperedges for each node; and how much that figure can say."""
    graphs = s.batch.graphs
    nodes = graphs.final_nodes - graphs.coarse_nodes
    excess = graphs.final_edges - graphs.coarse_edges - nodes * graphs.final_edges / graphs.final_nodes
    nodes = jnp.maximum(nodes, _FEWEST_TO_COME)
    return s.of_graph(columns(jnp.arcsinh(4 * excess / nodes), 2 * nodes**-0.5))


def _flaws_to_come(s: Situation) -> Array:
    """For each kind: how many, how many for each node to come, and their final share."""
    graphs = s.batch.graphs
    missing, nodes = graphs.final_flaws - graphs.coarse_flaws, graphs.final_nodes - graphs.coarse_nodes
    return s.of_graph(
        columns(
            jnp.arcsinh(jnp.clip(missing, -_FAR, _FAR)) / 2,
            missing > 0,
            missing < 0,
            jnp.arcsinh(4 * missing / jnp.maximum(nodes, 1)[:, None]),
            2 * jnp.sqrt(graphs.final_flaws / graphs.final_edges[:, None]),
        )
    )


def _count_links(s: Situation, chosen: Array) -> Array:
    links, count = s.batch.links, len(s.is_edge)
    chosen &= links.real
    return group_sum(chosen, links.low, count) + group_sum(chosen, links.high, count)


def _lone_links(s: Situation) -> Array:
    """A node's links to others whose parents shared one hyperedge only with its own."""
    return _count_links(s, (s.inherited_on_link == 1) & ~_joins_a_pair(s))


def _rim_links(s: Situation) -> Array:
    """In a graph, a node's edges that lie in fewer than two triangles."""
    return _count_links(s, (s.edges_on_link.possible > 0) & (s.triangles_on_link.possible < 2))


def _joins_a_pair(s: Situation) -> Array:
    family = s.batch.rows.first_sibling
    return take(family, s.batch.links.low) == take(family, s.batch.links.high)


def _with_pair(s: Situation, of_nodes: Array) -> Array:
    """Each node's own value, and for a hyperedge that of the pair in it."""
    in_pair = s.batch.incidences.real & s.of_node(s.family_size > 1)
    return of_nodes + at_edges(s.batch, s.of_node(of_nodes) * in_pair) / 2


def _with_splitting_node(s: Situation, of_nodes: Array) -> Array:
    """The value of a node that is to split, and for a hyperedge that of such a node in it."""
    own = of_nodes * (s.splits & s.is_node)
    return own + at_edges(s.batch, s.of_node(own) * s.alive)


def _at_splitting_node(s: Situation, edges: Array) -> Array:
    return _with_splitting_node(s, at_nodes(s.batch, s.alive & s.of_edge(edges)))


def _needing(variable: str, *features: Feature) -> list[Feature]:
    return [each._replace(needs=variable) for each in features]


def _is_open(s: Situation) -> Array:
    return jnp.any(jnp.stack([mask for name, mask in s.open.items() if name != "side"]), axis=0)


def row_features(variables: Sequence[str], eigenvectors: int, classes: int) -> list[Feature]:
    def deciding(variable: str) -> Callable[[Situation], Array]:
        return lambda s: s.state.phase[variable]

    return [
        # The whole hypergraph.
        Feature("growth_to_come", _growth_to_come),
        Feature("final_density", _log_ratio("final_edges", "final_nodes")),
        Feature("density", _log_ratio("edges", "nodes")),
        Feature("mean_copies", lambda s: s.of_graph(2 * jnp.log(s.batch.graphs.mean_copies))),
        Feature(
            "eigenvalues",
            lambda s: s.of_graph(jnp.sqrt(jnp.maximum(s.batch.graphs.eigenvalues, 0))),
            plain(eigenvectors),
        ),
        *(Feature(f"node_deciding_{name}", deciding(name), only=_nodes) for name in variables),
        *(Feature(f"edge_deciding_{name}", deciding(name), only=_edges) for name in variables),
        *[
            Feature(
                "class",
                lambda s: s.of_graph(s.batch.graphs.classes[:, None] == jnp.arange(classes)),
                plain(classes),
            )
        ]
        * (classes > 1),
        Feature("is_finest", lambda s: s.is_finest),
        # What is known of the row.
        Feature("uncut", lambda s: s.batch.rows.uncut),
        Feature("is_open", _is_open),
        Feature("budget_is_unknown", lambda s: s.budget_is_unknown),
        Feature("siblings", lambda s: s.family_size - 1, count(2)),
        Feature("budget", lambda s: _within_training(s, s.likely_budget) - 1, count(4)),
        Feature("kept", lambda s: s.counts["kept"], count(5)),
        Feature("undecided", lambda s: s.counts["undecided"], count(3)),
        Feature("shared", lambda s: s.counts["shared"], count(2)),
        Feature("splitting_nodes", lambda s: s.splitting_nodes, count(2)),
        Feature("children", lambda s: s.state.known.children - 1, count(2)),
        Feature(
            "reach_beyond_degree", lambda s: _within_training(s, jnp.maximum(s.reach - s.degree, 0)), count(3)
        ),
        # How near it is to the training set's limits.
        Feature("free_places", lambda s: jnp.minimum(s.free_places, 3), count(2), _edges),
        *_needing(
            "edge_budget",
            Feature(
                "spare_capacity", lambda s: jnp.clip(s.capacity - s.likely_budget, 0, _FAR), count(2), _edges
            ),
            Feature("fullness", lambda s: jnp.log(s.likely_budget / s.capacity) / 4, only=_edges),
            Feature("budget_is_forced", lambda s: s.bounds.low == s.bounds.high, only=_edges),
            Feature("nodes_beyond_edges", _nodes_beyond_edges, SIGNED),
            Feature("room", lambda s: _within_training(s, s.room), SIGNED, _nodes),
            Feature(
                "unplaced", lambda s: _within_training(s, s.unplaced - s.budget + s.share), SIGNED, _nodes
            ),
            Feature("below_max_degree", _below_max_degree, SIGNED, _nodes),
            Feature("above_min_degree", _above_min_degree, SIGNED, _nodes),
            Feature("unclaimed", lambda s: jnp.clip(s.unclaimed, -_NEAR, _NEAR), SIGNED, _edges),
        ),
        # Without budgets for hyperedges, what is still to come lets errors correct themselves.
        *_needing(
            "birth",
            Feature("lone_links", lambda s: _with_pair(s, _lone_links(s)), count(3)),
            Feature("born", lambda s: _with_pair(s, at_nodes(s.batch, s.of_newborn_pair & s.kept)), count(4)),
            Feature(
                "unborn",
                lambda s: _with_pair(s, at_nodes(s.batch, s.of_newborn_pair & s.undecided)),
                count(3),
            ),
            Feature("splitting_edges", lambda s: _at_splitting_node(s, s.splits), count(4)),
            Feature("open_edges", lambda s: _at_splitting_node(s, s.open["edge_split"]), count(3)),
            Feature("is_newborn", lambda s: s.batch.rows.is_newborn),
            Feature("births_for_each_node_to_come", _births_to_come, plain(2)),
            Feature("kept_five_to_eight", lambda s: s.counts["kept"][:, None] == jnp.arange(5, 9), plain(4)),
            Feature(
                "budget_beside_mean",
                lambda s: jnp.log(s.likely_budget) - _log_ratio("final_nodes", "nodes")(s),
                only=_nodes,
            ),
        ),
        Feature("rim_links", lambda s: _with_splitting_node(s, _rim_links(s)), count(3), needs="pairs"),
        Feature("flaws_to_come", _flaws_to_come, plain(5 * len(KINDS)), needs="triangles"),
        # Beside its parent, its children and the whole.
        Feature("part_of_parent", lambda s: jnp.log(s.likely_budget / s.batch.rows.parent_budget)),
        Feature("first_childs_part", lambda s: jnp.log(s.share / jnp.maximum(s.budget, 1)), only=_nodes),
        Feature("first_child_is_single", lambda s: s.splits & (s.share == 1)),
        Feature("reach_for_budget", lambda s: jnp.log(s.reach / s.likely_budget)),
        Feature("parent_degree", lambda s: jnp.log(s.batch.rows.parent_degree) / 2),
        Feature("part_of_parent_degree", lambda s: 2 * s.degree / s.batch.rows.parent_degree - 1),
        Feature("part_of_greatest_reach", lambda s: 2 * s.reach / _greatest_reach(s)),
        Feature("may_touch_every_edge", lambda s: sum(s.finest_degrees) > _greatest_reach(s) - 0.1),
        Feature("dropped_nothing", lambda s: s.counts["dropped"] == 0),
        Feature("eigenvectors", lambda s: spectral.of_rows(s.batch), plain(eigenvectors)),
    ]


def _capacity_left(s: Situation) -> Array:
    ratio = (s.capacity_after + ROUNDING) / s.of_edge(s.capacity)[:, None]
    return jnp.clip(jnp.log(ratio), _LEAST_LOG_CAPACITY, 0) / 2


def _edges_beyond_nodes(s: Situation) -> Array:
    return jnp.clip(s.of_edge(s.batch.rows.parent_budget) - s.of_node(s.budget), -_NEAR, _NEAR)


def _kept_in_siblings(s: Situation) -> Array:
    kept, _ = s.in_family
    return kept - s.kept


def _undecided_in_siblings(s: Situation) -> Array:
    _, undecided = s.in_family
    return undecided - s.undecided * 1.0


def _overlaps(s: Situation) -> Array:
    """How many other hyperedges the node shares with the others in this one, summed up in six ways.

    These are closed walks of length four, which messages between neighbours cannot count.
    """
    assert s.batch.overlaps is not None
    partner, link = s.batch.overlaps
    index = jnp.arange(len(partner))[:, None]
    others = take(s.alive, partner) & (partner != index) & (partner != s.batch.incidences.twin[:, None])
    possible = others & s.alive[:, None]
    certain = possible & s.kept[:, None] & take(s.kept, partner)
    weight = possible * s.of_edge(s.likely_budget)[:, None] * jnp.where(certain, 1, _UNDECIDED_OVERLAP)
    own = jnp.stack([certain, possible & ~certain, weight], axis=-1).astype(jnp.float32)
    totals = take(group_sum(own.reshape(-1, 3), link.ravel(), link.size), link)
    sure, maybe, finest = jnp.moveaxis(jnp.maximum(totals - own, 0), -1, 0)
    seen = [sure == 0, sure == 1, jnp.log1p(sure), sure + maybe == 0, jnp.log1p(maybe), jnp.log1p(finest)]
    presence = others * (0.5 + 0.5 * take(s.kept, partner))
    total = jnp.maximum(presence.sum(axis=1), 0.5)
    return columns(*(2 * (each * presence).sum(axis=1) / total for each in seen))


def incidence_features(eigenvectors: int) -> list[Feature]:
    return [
        Feature("undecided", _undecided),
        Feature("paired", lambda s: s.paired),
        Feature("twin_is_kept", lambda s: s.paired & s.of_twin(s.kept)),
        Feature("pair_is_connected", lambda s: s.paired & s.connected),
        Feature("allowed_sides", lambda s: s.allowed["side"], plain(3), _undecided),
        Feature("capacity_left", _capacity_left, plain(3), _undecided),
        Feature("kept_in_siblings", _kept_in_siblings),
        Feature("undecided_in_siblings", _undecided_in_siblings),
        Feature("edges_beyond_nodes", _edges_beyond_nodes, SIGNED, _undecided),
        Feature("twin_kept_in_siblings", lambda s: s.of_twin(_kept_in_siblings(s)) * s.paired),
        Feature("eigenvectors", lambda s: spectral.of_incidences(s.batch), plain(2 * eigenvectors)),
        Feature("overlaps", _overlaps, plain(6), needs="edge_budget"),
    ]


def _on_links(s: Situation, incidences: Array) -> Array:
    """In how many hyperedges both ends of a link have one of these."""
    spans = s.batch.spans
    is_chosen = take(incidences, spans.one) & take(incidences, spans.other) & spans.real
    return group_sum(is_chosen, spans.link, len(s.batch.links.real))


def _unfinished_ends(s: Situation) -> Array:
    """Those that will still have a budget to spend after the next level."""
    is_unfinished = s.budget > 1 + s.splits
    return take(is_unfinished, s.batch.links.low) * 1.0 + take(is_unfinished, s.batch.links.high)


def link_features() -> list[Feature]:
    of_all = _needing(
        "birth",
        Feature("joins_a_pair", _joins_a_pair),
        Feature("inherited_edges", lambda s: s.inherited_on_link, count(4)),
        Feature(
            "splitting_ends", lambda s: take(s.splits, s.batch.links.low) | take(s.splits, s.batch.links.high)
        ),
        Feature("splitting_edges", lambda s: _on_links(s, s.of_edge(s.splits) & s.kept)),
        Feature("certain_edges", lambda s: s.edges_on_link.certain, count(4)),
        Feature("possible_edges", lambda s: s.edges_on_link.possible, count(4)),
        Feature("certain_triangles", lambda s: s.triangles_on_link.certain, count(4)),
        Feature("possible_triangles", lambda s: s.triangles_on_link.possible, count(4)),
    )
    # The tetrahedra born at a split form a ring round it, or a path whose ends lie on the boundary.
    of_solids = _needing(
        "solid",
        Feature("was_outer", lambda s: s.batch.links.was_outer),
        Feature("born", lambda s: _on_links(s, s.of_edge(s.batch.rows.is_newborn) & s.kept), count(3)),
        Feature("unborn", lambda s: _on_links(s, s.of_edge(s.batch.rows.is_newborn) & s.undecided), count(3)),
    )
    return [Feature("unfinished_ends", _unfinished_ends, count(2), needs="pairs"), *of_all, *of_solids]
