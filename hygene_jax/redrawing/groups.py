"""Giving a sample's communities the sizes and mixing of the groups that a label marks in the data.

Labels are drawn after the structure, and can only be as true as it lets them be. So the nodes are sorted into
nameless groups first, and the structure is redrawn to suit those.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float, Int
from scipy import sparse, special

from hygene_jax.hierarchy.level import Level, apportioned, seated
from hygene_jax.hierarchy.links import pair_degrees
from hygene_jax.hypergraph import Hypergraph
from hygene_jax.redrawing.counts import Tally
from hygene_jax.redrawing.offers import PRESENT, LogOdds, Offers
from hygene_jax.redrawing.servo import Servo
from hygene_jax.redrawing.walks import LOST

_QUANTILES = np.linspace(0, 1, 33)
# Fewer starts are tried where they would hold more beliefs than this.
_MOST_STARTS, _BELIEFS = 24, 500_000
_ROUNDS, _BALANCINGS, _TINY = 24, 4, 1e-12
_SHARPNESS = 2, 8  # At the first round and the last.
# Purity is measured for each size, and for this and all larger ones together.
_LARGE = 6


class Groups(NamedTuple):
    shares: Float[np.ndarray, " groups"]  # Of the nodes.
    mixing: Float[np.ndarray, "groups groups"]  # Shares of all contacts.
    loyalty: Float[np.ndarray, " quantiles"]  # Of the share of a node's contacts that lie in its own group.
    purity: Float[np.ndarray, " sizes"] | None = None  # The log-odds that a hyperedge lies in one group.

    @classmethod
    def of(cls, hypergraph: Hypergraph, labels: Int[np.ndarray, " nodes"]) -> Groups:
        members = np.unique(labels, return_inverse=True)[1]
        mixing, loyalty = _measured(_contacts(pair_degrees(hypergraph)), members, members.max() + 1)
        purity = _purity(_held(hypergraph, members, len(mixing)))
        return cls(np.bincount(members) / len(members), mixing, np.quantile(loyalty, _QUANTILES), purity)

    @property
    def affinities(self) -> Float[np.ndarray, "groups groups"]:
        """The log of how much more often two groups meet than by chance."""
        return np.log(self.mixing / np.outer(self.mixing.sum(axis=0), self.mixing.sum(axis=0)))

    @property
    def information(self) -> float:
        """What a node's group says of a contact's, in nats."""
        return float(np.sum(self.mixing * self.affinities))

    def to_json(self) -> dict[str, Any]:
        return {name: each.round(9).tolist() for name, each in self._asdict().items() if each is not None}

    @classmethod
    def from_json(cls, value: dict[str, Any]) -> Groups:
        return cls(**{name: np.array(each) for name, each in value.items()})

    def assigned(self, contacts: sparse.csr_array, rng: np.random.Generator) -> Int[np.ndarray, " nodes"]:
        """A group for each node, in these shares, that makes the contacts likely."""
        (nodes, _), count = contacts.shape, len(self.shares)
        starts = np.clip(_BELIEFS // (nodes * count), 1, _MOST_STARTS)
        found = [seated(self._beliefs(contacts, rng), apportioned(nodes, self.shares)) for _ in range(starts)]
        return min(found, key=lambda each: np.abs(_measured(contacts, each, count)[0] - self.mixing).sum())

    def _beliefs(
        self, contacts: sparse.csr_array, rng: np.random.Generator
    ) -> Float[np.ndarray, "nodes groups"]:
        """The block model in mean field. Sinkhorn's iteration holds the shares of nodes and contacts."""
        totals, offsets = np.maximum(contacts.sum(axis=1), 1)[:, None], np.log(self.shares)
        beliefs, slopes = rng.dirichlet(np.ones(len(self.shares)), len(totals)), np.zeros(len(self.shares))
        busyness = np.log(totals) - np.log(totals).mean()
        for sharpness in np.geomspace(*_SHARPNESS, _ROUNDS):
            logits = sharpness * (contacts @ beliefs / totals) @ self.affinities
            for _ in range(_BALANCINGS):
                new = special.softmax(logits + offsets + slopes * busyness, axis=1) + _TINY
                surplus = np.log(new.mean(axis=0) / self.shares)
                offsets -= surplus
                slopes -= (np.log(np.average(new, 0, totals[:, 0]) / self.mixing.sum(axis=0)) - surplus) / 2
            beliefs = (beliefs + new) / 2
        return beliefs


class GroupFeedback:
    """For those hypergraphs of a level that have groups to reach."""

    def __init__(self, wanted: Sequence[Groups | None], level: Level, rng: np.random.Generator) -> None:
        self._sorted = {
            graph: _Sorted(groups, _contacts(pair_degrees(level.hypergraph(graph))), rng)
            for graph, groups in enumerate(wanted)
            if groups
        }

    def log_odds(self, tally: Tally, offers: Offers) -> LogOdds:
        assert offers.new_links is not None
        level, contacts, total = tally.level, _contacts(tally.links), np.zeros(offers.log_prior.shape)
        firsts = np.searchsorted(offers.edge, level.edge_offsets)
        for graph, each in self._sorted.items():
            (start, stop), own = level.node_offsets[graph : graph + 2], slice(*firsts[graph : graph + 2])
            is_there = offers.new_links.partner[own] != LOST
            partners = (offers.new_links.partner[own] - start) * is_there
            gains = each.gains(contacts[start:stop, start:stop], offers.nodes[own] - start, partners)
            total[own] = (gains * is_there).sum(axis=2) / np.sqrt(np.maximum(is_there.sum(axis=2), 1))
            edges = offers.edge[own] - level.edge_offsets[graph]
            total[own] += each.gains_in_purity(
                level.hypergraph(graph), edges, offers.nodes[own, :, 0] - start
            )
        return total


class _Sorted:
    """One sample's nodes, each in a group."""

    def __init__(self, groups: Groups, contacts: sparse.csr_array, rng: np.random.Generator) -> None:
        self._groups, self._members = groups, groups.assigned(contacts, rng)
        self._of_mixing, self._of_loyalty, self._of_purity = map(Servo, ("mixing", "loyalty", "purity"))

    def gains(self, contacts: sparse.csr_array, nodes: np.ndarray, partners: np.ndarray) -> np.ndarray:
        """Of a further contact between these."""
        members, groups = self._members, self._groups
        mixing, loyalty = _measured(contacts, members, len(groups.shares))
        of_groups = self._of_mixing.force(np.log(groups.mixing / mixing))
        order, of_nodes = np.argsort(loyalty), np.empty(len(members))
        wanted = np.interp(np.linspace(0, 1, len(members)), _QUANTILES, groups.loyalty)
        of_nodes[order] = self._of_loyalty.force(wanted - loyalty[order])
        own, theirs = members[nodes], members[partners]
        return of_groups[own, theirs] + (own == theirs) * (of_nodes[nodes] + of_nodes[partners])

    def gains_in_purity(
        self, hypergraph: Hypergraph, edges: np.ndarray, options: np.ndarray
    ) -> LogOdds | float:
        """Of each option that would leave its hyperedge within one group."""
        if self._groups.purity is None:
            return 0
        held, own = _held(hypergraph, self._members, len(self._groups.shares)), self._members[options]
        force, sizes = (
            self._of_purity.force(self._groups.purity - _purity(held)),
            hypergraph.sizes[edges, None],
        )
        alike = held[edges[:, None], own] - (own == own[:, [PRESENT]])
        return force[np.minimum(sizes, _LARGE)] * (alike == sizes - 1)


def _held(hypergraph: Hypergraph, members: np.ndarray, count: int) -> Int[np.ndarray, "hyperedges groups"]:
    cells = hypergraph.owners * count + members[hypergraph.members]
    return np.bincount(cells, minlength=hypergraph.num_edges * count).reshape(-1, count)


def _purity(held: Int[np.ndarray, "hyperedges groups"]) -> Float[np.ndarray, " sizes"]:
    sizes = held.sum(axis=1)
    is_pure = held.max(axis=1) == sizes
    pure, mixed = (np.bincount(np.minimum(sizes, _LARGE), each, _LARGE + 1) for each in (is_pure, ~is_pure))
    return np.log((pure + 1) / (mixed + 1))


def _contacts(upper: sparse.sparray) -> sparse.csr_array:
    return sparse.csr_array(upper + upper.T)


def _measured(contacts: sparse.csr_array, members: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The mixing, with one contact added between any two groups, and each node's loyalty."""
    marks = np.eye(count)[members]
    by_group = contacts @ marks
    mixing = marks.T @ by_group + 1
    return mixing / mixing.sum(), (by_group * marks).sum(axis=1) / np.maximum(by_group.sum(axis=1), 1)
