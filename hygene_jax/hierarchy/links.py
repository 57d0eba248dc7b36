"""Links, the pairs of nodes that share a hyperedge, and their triangles."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Int
from scipy import sparse

from hygene_jax.hypergraph import Hypergraph, offsets_of, ranges

# Pairs are not counted in larger hyperedges, which have too many.
LARGEST_PAIRED = 96


class LinkGraph(NamedTuple):
    """For small hyperedges only."""

    ends: Int[np.ndarray, "2 links"]  # The lower node first, and sorted.
    spans: Int[np.ndarray, "2 spans"]  # Every two incidences of one hyperedge.
    span_links: Int[np.ndarray, " spans"]
    triangles: Int[np.ndarray, "3 triangles"]  # Of links.

    @classmethod
    def of(cls, hypergraph: Hypergraph) -> LinkGraph:
        count, members = hypergraph.num_nodes, hypergraph.members
        spans = _later_in_group(hypergraph.offsets[hypergraph.owners + 1])
        keys, span_links = np.unique(members[spans[0]] * count + members[spans[1]], return_inverse=True)
        ends = np.stack(np.divmod(keys, count))
        # Each triangle is found from its corner of least degree, so that hubs cost no more than their links.
        standing = np.bincount(ends.ravel(), minlength=count) * count + np.arange(count)
        corner, far = np.where(standing[ends[0]] < standing[ends[1]], ends, ends[::-1])
        order = np.argsort(corner, kind="stable")
        wedges = order[_later_in_group(offsets_of(np.bincount(corner, minlength=count))[corner[order] + 1])]
        closing = far[wedges].min(axis=0, initial=count) * count + far[wedges].max(axis=0, initial=0)
        third = np.searchsorted(keys[:-1], closing)
        return cls(ends, spans, span_links, np.vstack([wedges, third])[:, keys[third] == closing])

    @property
    def shared(self) -> Int[np.ndarray, " links"]:
        """How many hyperedges hold both ends."""
        return np.bincount(self.span_links, minlength=self.ends.shape[1])

    @property
    def common(self) -> Int[np.ndarray, " links"]:
        """How many neighbours both ends have."""
        return np.bincount(self.triangles.ravel(), minlength=self.ends.shape[1])

    def keeps_surface(self, num_nodes: int) -> Bool[np.ndarray, " links"]:
        """Among triangles, the links whose ends can merge and leave the same surface (Dey et al. 1999)."""
        shared, on_boundary = self.shared, np.zeros(num_nodes, bool)
        on_boundary[self.ends[:, shared == 1]] = True
        pinches = on_boundary[self.ends].all(axis=0) & (shared > 1)
        return (self.common == shared) & (shared <= 2) & ~pinches


def paired(hypergraph: Hypergraph) -> Hypergraph:
    return hypergraph.take_edges(np.flatnonzero(hypergraph.sizes <= LARGEST_PAIRED))


def pair_degrees(hypergraph: Hypergraph) -> sparse.coo_array:
    """How many hyperedges each two neighbours share."""
    small = paired(hypergraph).incidence_matrix().astype(np.int32)
    return sparse.triu(small @ small.T, 1)


def kept_apart(
    groups: Int[np.ndarray, "members groups"], links: Int[np.ndarray, "2 links"], num_nodes: int
) -> Bool[np.ndarray, " groups"]:
    """What a walk down a list of node groups takes, if it passes those that touch or adjoin a taken one."""
    count = groups.shape[1]
    live, taken = np.arange(count), np.zeros(count, bool)

    def least_nearby(values: np.ndarray) -> np.ndarray:
        own = np.full(num_nodes, count)
        for nodes in groups[:, values]:
            np.minimum.at(own, nodes, values)
        near = own.copy()
        for one, other in (links, links[::-1]):
            np.minimum.at(near, one, own[other])
        return near[groups[:, live]].min(axis=0)

    while len(live):
        winners = live[least_nearby(live) == live]
        taken[winners] = True
        live = live[least_nearby(winners) == count]
    return taken


def _later_in_group(stops: Int[np.ndarray, " entries"]) -> Int[np.ndarray, "2 pairs"]:
    """Each entry with every later one before its stop."""
    index = np.arange(len(stops))
    return np.stack([np.repeat(index, stops - index - 1), ranges(index + 1, stops - index - 1)])
