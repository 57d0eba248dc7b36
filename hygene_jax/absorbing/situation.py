"""A level part of the way through being decided, and all that follows from what is known so far.

A *pair* is the two children of a node. A *cluster* is a node with the finest nodes that it stands for.
"""

import dataclasses
from functools import cached_property
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from hygene_jax.absorbing.capacity import ClusterTerms
from hygene_jax.absorbing.division import Bounds
from hygene_jax.batching.batch import Batch
from hygene_jax.datasets.census import Limits
from hygene_jax.hierarchy.expansion import Decision
from hygene_jax.networks.segments import (
    among_siblings,
    at_both_ends,
    at_corners,
    at_edges,
    at_nodes,
    columns,
    group_sum,
    group_total,
    over_corners,
    take,
)

# Thirds of a budget add up to just over or just under a whole number, by the order of the sum.
ROUNDING = 1e-3
UNKNOWN_BUDGET = 0


class State(NamedTuple):
    phase: dict[str, Array]  # For each variable, the rows of the hypergraphs in which it is being decided.
    hidden: dict[str, Array]  # For each variable, the entries that are not revealed yet.
    known: Decision  # While hidden, an incidence is kept, a budget unknown, and nothing splits.


class Outcomes(NamedTuple):
    """What can become of a pair in one hyperedge, as seen from either incidence."""

    alone: Array
    twin_alone: Array
    both: Array

    def stacked(self) -> Array:
        return jnp.stack(self, axis=1)


class Outlook(NamedTuple):
    certain: Array
    possible: Array  # The certain ones too.


ALONE, TWIN_ALONE, BOTH = map(Outcomes._fields.index, ("alone", "twin_alone", "both"))


@dataclasses.dataclass
class Situation:
    batch: Batch
    state: State
    limits: Limits
    max_cluster: int
    calibration: Array | None = None
    # By variable: the entries to be predicted now, and the classes that the constraints leave to each.
    open: dict[str, Array] = dataclasses.field(default_factory=dict)
    allowed: dict[str, Array] = dataclasses.field(default_factory=dict)
    # What more than one variable reads from the network's outputs.
    worked_out: dict[str, Array] = dataclasses.field(default_factory=dict)

    def of_node(self, values: Array) -> Array:
        """From a value for each row to that of each incidence's node."""
        return take(values, self.batch.incidences.node)

    def of_edge(self, values: Array) -> Array:
        return take(values, self.batch.incidences.edge)

    def of_twin(self, values: Array) -> Array:
        return take(values, self.batch.incidences.twin)

    def of_graph(self, values: Array) -> Array:
        return take(values, self.batch.rows.graph)

    # What does not change within a level.

    @cached_property
    def has_births(self) -> bool:
        return "birth" in self.state.hidden

    @cached_property
    def is_edge(self) -> Array:
        return self.batch.rows.is_edge

    @cached_property
    def is_node(self) -> Array:
        return self.batch.rows.real & ~self.is_edge

    @cached_property
    def is_finest(self) -> Array:
        return self.of_graph(self.batch.graphs.nodes == self.batch.graphs.final_nodes)

    @cached_property
    def family_size(self) -> Array:
        return among_siblings(self.batch, jnp.ones(len(self.is_edge)))

    @cached_property
    def paired(self) -> Array:
        return self.batch.incidences.twin != jnp.arange(len(self.batch.incidences.twin))

    @cached_property
    def leads(self) -> Array:
        """The first of two twin incidences, which stands for both."""
        return self.batch.incidences.twin > jnp.arange(len(self.batch.incidences.twin))

    @cached_property
    def of_newborn_pair(self) -> Array:
        """The two incidences by which a newborn hyperedge would join a pair."""
        return self.of_edge(self.batch.rows.is_newborn) & self.of_node(self.family_size > 1)

    @cached_property
    def anchored(self) -> Array:
        """Incidences whose hyperedge has siblings, with an unsplit node that connects them all."""
        unsplit = at_edges(self.batch, self.batch.incidences.real & ~self.paired)
        return self.of_edge((self.family_size > 1) & (unsplit > 0))

    # Incidences.

    @cached_property
    def alive(self) -> Array:
        """Kept, or still undecided."""
        return self.state.known.kept

    @cached_property
    def undecided(self) -> Array:
        hidden = self.state.hidden["side"] & self.leads
        unborn = self.state.hidden.get("birth", False) & self.batch.rows.is_newborn
        return hidden | self.of_twin(hidden) | (self.of_edge(unborn) & self.batch.incidences.real)

    @cached_property
    def kept(self) -> Array:
        return self.alive & ~self.undecided

    @cached_property
    def shared(self) -> Array:
        """Kept together with its twin."""
        return (self.paired | self.of_newborn_pair) & self.kept & self.of_twin(self.kept)

    @cached_property
    def in_family(self) -> tuple[Array, Array]:
        """How many of the sibling hyperedges keep an incidence's node, and how many still may."""
        both = columns(self.kept, self.undecided)
        kept, undecided = group_total(both, self.batch.incidences.counterpart, len(both)).T
        return kept, undecided

    @cached_property
    def connected(self) -> Array:
        """Whether an incidence's pair shares a hyperedge, or sibling hyperedges that hold a third node."""
        is_in_family = self.in_family[0] > 0
        bridged = self.anchored & is_in_family & self.of_twin(is_in_family)
        return self.of_node((at_nodes(self.batch, self.shared | bridged) > 0) | ~self.batch.rows.uncut)

    @cached_property
    def counts(self) -> dict[str, Array]:
        """Each row's incidences of each kind."""
        kinds = {
            "kept": self.kept,
            "undecided": self.undecided,
            "shared": self.shared,
            "dropped": self.batch.incidences.real & ~self.alive,
        }
        return dict(zip(kinds, at_both_ends(self.batch, columns(*kinds.values())).T, strict=True))

    @cached_property
    def degree(self) -> Array:
        """A node's degree or a hyperedge's size, if half of the undecided incidences stay."""
        return self.counts["kept"] + self.counts["undecided"] / 2

    # Links.

    @cached_property
    def span_exists(self) -> Outlook:
        spans, states = self.batch.spans, Outlook(certain=self.kept, possible=self.alive)
        return Outlook(*(take(each, spans.one) & take(each, spans.other) & spans.real for each in states))

    @cached_property
    def edges_on_link(self) -> Outlook:
        return Outlook(
            *group_sum(columns(*self.span_exists), self.batch.spans.link, len(self.batch.links.real)).T
        )

    @cached_property
    def inherited_on_link(self) -> Array:
        """How many hyperedges the parents of its ends shared."""
        incidences, spans = self.batch.incidences, self.batch.spans
        first = incidences.inherited & (incidences.counterpart == jnp.arange(len(incidences.real)))
        return group_sum(take(first, spans.one) & spans.real, spans.link, len(self.batch.links.real))

    @cached_property
    def triangle_exists(self) -> Outlook:
        real = self.batch.triangles.real
        return Outlook(*(real & (over_corners(self.batch, each == 0) == 0) for each in self.edges_on_link))

    @cached_property
    def triangles_on_link(self) -> Outlook:
        return Outlook(*at_corners(self.batch, columns(*self.triangle_exists)).T)

    # Budgets.

    @cached_property
    def budget(self) -> Array:
        return self.state.known.budget.astype(jnp.float32)

    @cached_property
    def budget_is_unknown(self) -> Array:
        return self.is_edge & (self.budget == UNKNOWN_BUDGET)

    @cached_property
    def budget_left(self) -> Array:
        """Of the parent's, for the siblings whose own is unknown."""
        return self.batch.rows.parent_budget - among_siblings(self.batch, self.budget)

    @cached_property
    def likely_budget(self) -> Array:
        """The budget, or an even part of what is left."""
        takers = jnp.maximum(among_siblings(self.batch, self.budget_is_unknown), 1)
        return jnp.where(self.budget_is_unknown, self.budget_left / takers, self.budget)

    @cached_property
    def splits(self) -> Array:
        return self.state.known.children > 1

    @cached_property
    def share(self) -> Array:
        """The first child's budget: all of it, until a node is known to split."""
        return jnp.where(self.splits & ~self.is_edge, self.state.known.share, jnp.maximum(self.budget, 1))

    @cached_property
    def finest_degrees(self) -> tuple[Array, Array]:
        """The finest hyperedges that touch a cluster for certain, and those that still may."""
        weights = self.of_edge(self.likely_budget)[:, None]
        kept, undecided = at_nodes(self.batch, columns(self.kept, self.undecided) * weights).T
        return kept, undecided

    @cached_property
    def reach(self) -> Array:
        """How many finest hyperedges a cluster is likely to touch, or finest nodes a hyperedge to span."""
        (kept, undecided), presence = self.finest_degrees, self.alive * (1 - self.undecided / 2)
        return jnp.maximum(
            kept + undecided / 2 + at_edges(self.batch, presence * self.of_node(self.likely_budget)), 0.5
        )

    # What a hyperedge can still become. An undecided pair counts as the one cluster that it was.

    @cached_property
    def _is_counted(self) -> Array:
        return self.alive & (self.leads | ~self.paired | ~self.undecided)

    @cached_property
    def _cluster_budget(self) -> Array:
        return jnp.where(
            self.undecided & self.paired, self.of_node(self.batch.rows.parent_budget), self._node_budget
        )

    @cached_property
    def _node_budget(self) -> Array:
        return self.of_node(jnp.maximum(self.budget, 1))  # Padding may point at a budget that is unknown.

    @cached_property
    def _terms(self) -> ClusterTerms:
        own = jnp.stack(ClusterTerms.of(self._cluster_budget), axis=1)
        return ClusterTerms(*at_edges(self.batch, own * self._is_counted[:, None]).T)

    @cached_property
    def size(self) -> Array:
        return self._terms.clusters

    @cached_property
    def free_places(self) -> Array:
        """How many more nodes the largest training hyperedge has."""
        return jnp.maximum(self.limits.max_size - self.size, 0)

    @cached_property
    def extra_nodes(self) -> Array:
        """In a hyperedge's clusters, beyond one each."""
        return 2 * self._terms.linear

    @cached_property
    def splitting_nodes(self) -> Array:
        return at_edges(self.batch, self.of_node(self.splits) & self._is_counted)

    @cached_property
    def capacity(self) -> Array:
        """The largest budget that a hyperedge could spend."""
        return jnp.maximum(self._terms.capacity(self.limits), 1)

    @cached_property
    def capacity_after(self) -> Array:
        """[incidences, outcomes], for an undecided pair or the children of a node that is to split."""
        first = jnp.where(self.undecided, self._node_budget, self.of_node(self.share))
        whole, own = ClusterTerms.of(self._cluster_budget), ClusterTerms.of(first)
        twin = ClusterTerms.of(jnp.maximum(self._cluster_budget - first, 1))
        totals = self.of_edge(jnp.stack(self._terms, axis=1)).T
        after = (
            (total - old)[:, None] + Outcomes(alone=one, twin_alone=other, both=one + other).stacked()
            for total, old, one, other in zip(totals, whole, own, twin, strict=True)
        )
        return ClusterTerms(*after).capacity(self.limits)

    # Room: a cluster's further nodes must all find a place in its hyperedges. An *inner* one has no other.

    @cached_property
    def is_inner(self) -> Array:
        return self.size == 1

    @cached_property
    def _offer(self) -> Array:
        """The free places in all of a hyperedge's finest descendants."""
        return self.likely_budget * self.free_places

    @cached_property
    def unplaced(self) -> Array:
        """A cluster's further nodes, less those that its outer hyperedges have room for."""
        return self.budget - 1 - at_nodes(self.batch, self.of_edge(self._offer * ~self.is_inner) * self.alive)

    @cached_property
    def room(self) -> Array:
        """The places left in a cluster's inner hyperedges once they have taken those nodes."""
        return at_nodes(self.batch, self.of_edge(self._offer * self.is_inner) * self.alive) - self.unplaced

    @cached_property
    def unclaimed(self) -> Array:
        """A hyperedge's free places, less those that its clusters cannot do without."""
        claims = jnp.maximum(self.of_edge(self._offer) - self.of_node(self.room), 0)
        return self._offer - at_edges(self.batch, claims * self.kept)

    @cached_property
    def bounds(self) -> Bounds:
        """On a hyperedge's budget, or on the share of a node's first child."""
        ones, half = jnp.ones_like(self.budget), jnp.maximum(self.budget // 2, 1)
        low, high = self._own_part(ones, self.capacity)
        high = jnp.maximum(high, 1)
        low = jnp.minimum(low, high)
        # The narrow range suits sparse data: enough hyperedges to connect a cluster, and no spare one.
        waiting = at_edges(self.batch, self.of_node(self.unplaced) * self.alive)
        needed = jnp.ceil(waiting / jnp.maximum(self.free_places, 1) - ROUNDING)
        least, most = (
            jnp.where(self.is_inner, jnp.maximum(each, 1), 1) for each in (needed, self.extra_nodes)
        )
        narrow_low, narrow_high = self._own_part(least, jnp.minimum(most, self.capacity))
        exists = narrow_low <= narrow_high
        of_edges = Bounds(
            self.budget_left,
            low,
            high,
            jnp.where(exists, narrow_low, low),
            jnp.where(exists, narrow_high, high),
        )
        of_nodes = Bounds(total=self.budget, low=ones, high=half, narrow_low=ones, narrow_high=half)
        return Bounds(*(jnp.where(self.is_edge, *both) for both in zip(of_edges, of_nodes, strict=True)))

    def _own_part(self, least: Array, most: Array) -> tuple[Array, Array]:
        """Bounds on one sibling's part of the budget that is left, given bounds on each."""
        left = self.budget_left
        own = jnp.minimum(columns(least, most), left[:, None]) * self.budget_is_unknown[:, None]
        others_least, others_most = (among_siblings(self.batch, own) - own).T
        return jnp.maximum(least, left - others_most), jnp.minimum(most, left - others_least)
