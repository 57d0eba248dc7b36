"""Favouring the options that bring the nodes' roles, taken together, nearer to a portrait's.

A role is a point in four dimensions. Along each of 24 directions, a node is drawn to the portrait's point of
its own rank. That is the gradient of the sliced Wasserstein distance (Rabin et al. 2011).
"""

import itertools
from collections.abc import Sequence

import numpy as np
from jaxtyping import Float

from hygene_jax.hierarchy.level import Level
from hygene_jax.hierarchy.links import LARGEST_PAIRED
from hygene_jax.redrawing.counts import NodeRoles, Tally
from hygene_jax.redrawing.offers import PRESENT, LogOdds, Offers
from hygene_jax.redrawing.portraits import Portrait
from hygene_jax.redrawing.servo import Servo

# Counts enter by their logarithms. Contacts rise and fall with neighbours, so their ratio takes their place.
_AXES = [
    NodeRoles(degree=0, contacts=0, neighbours=2, clustering=0),
    NodeRoles(degree=0, contacts=3, neighbours=-3, clustering=0),
    NodeRoles(degree=2, contacts=0, neighbours=0, clustering=0),
    NodeRoles(degree=0, contacts=0, neighbours=0, clustering=2.2),
]
# Evenly spread: along one axis, between two, or between all four.
_STEPS = [
    each for each in itertools.product((1, 0, -1), repeat=4) if each > (0, 0, 0, 0) and each.count(0) != 1
]
_DIRECTIONS = (_STEPS / np.linalg.norm(_STEPS, axis=1, keepdims=True) @ np.array(_AXES)).astype(np.float32)


def _projected(roles: NodeRoles) -> Float[np.ndarray, "directions nodes"]:
    counts = np.stack([roles.degree, roles.contacts, roles.neighbours])
    return _DIRECTIONS @ np.vstack([np.log(np.maximum(counts, 0.5)), roles.clustering], dtype=np.float32)


class RoleFeedback:
    def __init__(self, portraits: Sequence[Portrait], level: Level) -> None:
        self._servo, wanted = Servo("roles"), []
        for portrait, nodes, edges in zip(portraits, level.final_nodes, level.final_edges, strict=True):
            points = _projected(portrait.roles_for(nodes, edges))
            wanted.append(
                np.sort(points)[:, ((np.arange(nodes) + 0.5) * len(portrait.roles) / nodes).astype(int)]
            )
        self._wanted = np.hstack(wanted)

    def log_odds(self, tally: Tally, offers: Offers) -> LogOdds:
        roles, force, nodes = tally.roles, self._forces(tally), offers.nodes[..., 0]
        partners = tally.level.union.sizes[offers.edge, None] - 1
        contacts = np.maximum(roles.contacts, 1)[nodes]
        # A force holds for small changes only. It must not send a lone node into a large hyperedge.
        damping = contacts / (contacts + partners * (nodes != nodes[:, [PRESENT]]))
        of_contacts = damping * force.contacts[nodes] * partners / contacts
        of_links = _of_new_links(tally, force, offers, damping)
        return force.degree[nodes] / roles.degree[nodes] + (of_contacts + of_links) * (
            partners < LARGEST_PAIRED
        )

    def _forces(self, tally: Tally) -> NodeRoles:
        seen = _projected(tally.roles)
        order, along = np.argsort(seen + 2 * np.ptp(seen) * tally.level.node_graph), np.empty_like(seen)
        np.put_along_axis(
            along, order, self._servo.force(self._wanted - np.take_along_axis(seen, order, 1)), 1
        )
        # One hyperedge changes a busy node's role little, so it needs a greater force.
        return NodeRoles(*_DIRECTIONS.T @ along * (len(_AXES) / len(_DIRECTIONS)) * tally.roles.degree)


def _of_new_links(tally: Tally, force: NodeRoles, offers: Offers, damping: np.ndarray) -> LogOdds:
    """Both ends gain a neighbour, and triangles. A third corner is taken to be like all their neighbours."""
    assert offers.new_links is not None
    roles, links, new = tally.roles, tally.links, offers.new_links
    count = np.maximum(roles.neighbours, 2)
    a_triangle = force.clustering * 2 / (count * (count - 1))
    a_neighbour = force.neighbours / np.maximum(roles.neighbours, 1) - a_triangle * roles.clustering * (
        count - 0.5
    )
    a_triangle += tally.at_ends(a_triangle[links.col], a_triangle[links.row]) / count / 2
    neighbour, triangle = (
        damping[..., None] * each[offers.nodes] + each[new.partner] for each in (a_neighbour, a_triangle)
    )
    return np.einsum("pos,pos->po", new.weight, neighbour + new.common * triangle)
