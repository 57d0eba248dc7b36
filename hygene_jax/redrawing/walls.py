"""Walls between a sample's clusters that seldom meet. Redrawing across them would blur its communities."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Int

from hygene_jax.hierarchy.links import pair_degrees
from hygene_jax.hypergraph import Hypergraph
from hygene_jax.redrawing.offers import PRESENT, Offers

# Clusters are walled off if they meet less than this share as often as by chance.
_SELDOM = 0.4


class Walls(NamedTuple):
    """For each node, as bits: its cluster, and those that are walled off from it."""

    own: Int[np.ndarray, " nodes"]
    beyond: Int[np.ndarray, " nodes"]

    @classmethod
    def none(cls, nodes: int) -> Walls:
        return cls(*np.zeros((2, nodes), np.int64))

    @classmethod
    def of(cls, hypergraph: Hypergraph, clusters: Int[np.ndarray, " nodes"]) -> Walls:
        """The clusters are those of an outline, so there are few."""
        pairs, clusters = pair_degrees(hypergraph), clusters - clusters.min()
        bits = 1 << np.arange(clusters.max() + 1)
        contacts = np.zeros((len(bits), len(bits)))
        np.add.at(contacts, (clusters[pairs.row], clusters[pairs.col]), pairs.data)
        totals = (contacts := contacts + contacts.T).sum(axis=0)
        is_seldom = contacts * totals.sum() < _SELDOM * np.outer(totals, totals)
        return cls(bits[clusters], ((is_seldom @ bits) & ~bits)[clusters])

    @classmethod
    def joined(cls, walls: Sequence[Walls]) -> Walls:
        return cls(*np.hstack(walls))

    def bar(self, offers: Offers) -> Bool[np.ndarray, "pieces options"]:
        return (self.own[offers.nodes] & self.beyond[offers.nodes[:, [PRESENT]]]).any(axis=2)
