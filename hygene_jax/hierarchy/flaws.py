"""The *flaws* of a mesh, which a closed surface has none of."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Int

from hygene_jax.hierarchy.level import Level
from hygene_jax.hierarchy.links import LinkGraph

KINDS = "rims", "seams", "tips"


class Flaws(NamedTuple):
    links: LinkGraph
    rims: Bool[np.ndarray, " links"]  # In one triangle.
    seams: Bool[np.ndarray, " links"]  # In three or more.
    tips: Bool[np.ndarray, " nodes"]  # Finished, and opposite rims and seams only: no flip can reach it.

    @classmethod
    def of(cls, level: Level) -> Flaws:
        mesh, links = level.union, LinkGraph.of(level.union)
        shared, edges = links.shared, mesh.owners[links.spans[0]]
        corners = np.add.reduceat(mesh.members, mesh.offsets[:-1])[edges]
        opposite = corners - mesh.members[links.spans].sum(axis=0)
        tips = level.node_budgets == 1
        tips[opposite[(shared[links.span_links] == 2) & (mesh.sizes[edges] == 3)]] = False
        return cls(links, shared < 2, shared > 2, tips)


def count_flaws(level: Level) -> Int[np.ndarray, "graphs kinds"]:
    flaws = Flaws.of(level)
    link_graph = level.node_graph[flaws.links.ends[0]]
    found = link_graph[flaws.rims], link_graph[flaws.seams], level.node_graph[flaws.tips]
    return np.stack([np.bincount(each, minlength=level.num_graphs) for each in found], axis=1)
