"""Changes to many hyperedges at once that leave each hypergraph connected and without repeats."""

import dataclasses

import numpy as np
from jaxtyping import Bool, Int

from hygene_jax.hierarchy.histograms import MARKS, Table
from hygene_jax.hierarchy.level import Level, rank_in_group
from hygene_jax.hypergraph import Hypergraph
from hygene_jax.redrawing.walks import Walker


def applied(level: Level, wish: Hypergraph, sizes: Int[np.ndarray, " hyperedges"]) -> Level:
    """The hyperedges of `wish` take the place of the level's, if they came out at these sizes.

    Changes that are harmless alone can together repeat a hyperedge or cut nodes off. Those are taken back.
    """
    old, graphs = level.union, level.node_graph
    count, is_new = old.num_edges, (wish.sizes == sizes) & (wish.edge_codes != old.edge_codes)
    offsets = np.append(old.offsets, old.num_incidences + wish.offsets[1:])
    either = Hypergraph(old.num_nodes, offsets, np.append(old.members, wish.members))
    while True:
        new = either.take_edges(np.arange(count) + count * is_new)
        classes, labels = new.edge_classes()[1], new.component_labels()
        part = np.bincount(labels)[labels] + labels / len(labels)
        is_cut_off = part < np.maximum.reduceat(part, level.node_offsets[:-1])[graphs]
        harms = (np.bincount(classes)[classes] > 1) | _holds(old, is_cut_off) | _holds(new, is_cut_off)
        if not (is_new & harms).any():
            return dataclasses.replace(level, union=new)
        is_new &= ~harms


def sizes_like(level: Level, wanted: Table, rng: np.random.Generator) -> Int[np.ndarray, " hyperedges"]:
    """Sizes in the same order as the hyperedges' own, but spread as in these histograms."""
    sizes, graphs, wanted = level.union.sizes, level.edge_graph, np.pad(wanted, [(0, 0), (0, 1)])
    larger = np.empty(len(sizes))
    larger[np.lexsort([rng.random(len(sizes)), -sizes, graphs])] = np.arange(len(sizes))
    share = (larger - level.edge_offsets[graphs] + 0.5) / level.edge_counts[graphs]
    # Each row of shares falls from 1 to 0, so all can be searched as one rising sequence.
    rising = (2 * np.arange(level.num_graphs)[:, None] - wanted).ravel()
    marks = np.tile(MARKS[: wanted.shape[1]], level.num_graphs)
    return np.interp(2 * graphs - share, rising, marks).astype(np.int64)


def resized(
    level: Level,
    sizes: Int[np.ndarray, " hyperedges"],
    stays: Bool[np.ndarray, " nodes"],
    rng: np.random.Generator,
) -> Level:
    """Towards these sizes. Hyperedges lose random members that need not stay, and gain ones from nearby."""
    union = level.union
    if (sizes == union.sizes).all():
        return level
    spare = rng.permutation(np.flatnonzero(~stays[union.members] & (sizes < union.sizes)[union.owners]))
    kept = np.ones(union.num_incidences, bool)
    kept[spare] = rank_in_group(union.owners[spare]) >= (union.sizes - sizes)[union.owners[spare]]
    growing = np.repeat(np.arange(union.num_edges), np.clip(sizes - union.sizes, 0, union.sizes))
    nodes = np.append(union.members[kept], Walker(union, rng).near(growing))
    wish = Hypergraph.from_incidences(
        nodes, np.append(union.owners[kept], growing), union.num_nodes, union.num_edges
    )
    return applied(level, wish, wish.sizes)


def replenished(
    level: Level, stays: Bool[np.ndarray, " nodes"], keeps_colours: bool, rng: np.random.Generator
) -> tuple[Level, Int[np.ndarray, " hyperedges"]]:
    """With the planned number of hyperedges, or nearly: each new one is an old one with a node exchanged.

    Also returns the hyperedge that each was, counting the new ones last.
    """
    union, graphs = (
        level.union,
        np.repeat(np.arange(level.num_graphs), np.maximum(level.final_edges - level.edge_counts, 0)),
    )
    if not len(graphs):
        return level, np.arange(union.num_edges)
    models = level.edge_offsets[graphs] + rng.integers(level.edge_counts[graphs])
    new = union.take_edges(models)
    members = new.members.copy()
    ranks = rng.integers(new.sizes)
    places, near = new.offsets[:-1] + ranks, Walker(union, rng).near(models, ranks if keeps_colours else None)
    members[places] = np.where(stays[members[places]], members[places], near)
    wish = Hypergraph.from_incidences(members, new.owners, union.num_nodes, new.num_edges)
    level, order = level.with_edges(wish.take_edges(np.flatnonzero(wish.sizes == new.sizes)))
    distinct = np.sort(level.union.edge_classes()[0])
    return level.take_edges(distinct), order[distinct]


def _holds(hypergraph: Hypergraph, nodes: Bool[np.ndarray, " nodes"]) -> Bool[np.ndarray, " hyperedges"]:
    return np.bincount(hypergraph.owners, nodes[hypergraph.members], hypergraph.num_edges) > 0
