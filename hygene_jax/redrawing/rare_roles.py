"""Keeping the roles that only a few nodes have, such as the hubs and the members of a remote pocket.

A walk seldom offers such a node, so chance takes its role away sooner than any smooth force brings it back.
Here roles are counted in the cells of a grid, and a node is slow to leave a cell that would miss it.
"""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Int

from hygene_jax.hierarchy.level import Level
from hygene_jax.hierarchy.links import LARGEST_PAIRED
from hygene_jax.redrawing.counts import NodeRoles, Tally
from hygene_jax.redrawing.offers import PRESENT, LogOdds, Offers
from hygene_jax.redrawing.portraits import Portrait
from hygene_jax.redrawing.servo import Servo

# Cells in a doubling of the neighbours, of the degree, and of the contacts with each neighbour.
_FINENESS = 2, 2, 3
# Added to a cell's count in the portrait, and in the sample. An empty cell repels by their ratio.
_PRIORS = 0.15, 0.5


class RareRoleFeedback:
    def __init__(self, portraits: Sequence[Portrait], level: Level) -> None:
        roles = [
            each.roles_for(*size)
            for each, *size in zip(portraits, level.final_nodes, level.final_edges, strict=True)
        ]
        graphs = np.repeat(np.arange(len(roles)), [len(each.roles) for each in portraits])
        places = _places(NodeRoles(*np.hstack(roles)))
        self._shape, self._servo = (len(roles), *places.max(axis=1) + 2), Servo("rare_roles")
        weights = (level.final_nodes / np.bincount(graphs))[graphs]
        self._wanted = np.bincount(self._cells(graphs, places), weights, np.prod(self._shape))

    def log_odds(self, tally: Tally, offers: Offers) -> LogOdds:
        assert offers.new_links is not None
        roles, nodes, graphs = tally.roles, offers.nodes[..., 0], tally.level.node_graph
        cells = self._cells(graphs, _places(roles))
        seen = np.bincount(cells, minlength=len(self._wanted)) + _PRIORS[1]
        force = self._servo.force(np.log((self._wanted + _PRIORS[0]) / seen))
        # The present member's other role is that without the place, and an option's that with it.
        sign = np.where(nodes == nodes[:, [PRESENT]], -1, 1)
        partners = tally.level.union.sizes[offers.edge, None] - 1
        paired = sign * (partners < LARGEST_PAIRED)
        changed = roles._replace(
            degree=roles.degree[nodes] + sign,
            contacts=roles.contacts[nodes] + paired * partners,
            neighbours=roles.neighbours[nodes] + paired * offers.new_links.weight.sum(axis=2),
        )
        own, other = cells[nodes], self._cells(graphs[nodes], _places(changed))
        missed = force[own] + self._servo.gain * np.log(seen[own] / (seen[own] - 1))
        return sign * (other != own) * (force[other] - missed)

    def _cells(self, graphs: np.ndarray, places: np.ndarray) -> np.ndarray:
        return np.ravel_multi_index((graphs, *places), self._shape, mode="clip")


def _places(roles: NodeRoles) -> Int[np.ndarray, "3 ..."]:
    neighbours = np.maximum(roles.neighbours, 0.5)
    # A degree of 1, or a single contact with each neighbour, lies in the middle of its cell.
    axes = (neighbours + 1, 0), (roles.degree, 0.5), (roles.contacts / neighbours, 0.5)
    return np.array(
        [
            fine * np.log2(np.maximum(value, 1)) + shift
            for fine, (value, shift) in zip(_FINENESS, axes, strict=True)
        ],
        int,
    )
