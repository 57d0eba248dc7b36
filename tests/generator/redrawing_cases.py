"""Hypergraphs to redraw, and short ways to redraw them."""

import itertools

import numpy as np

from hygene_jax.hierarchy.level import NO_CLASS, Level
from hygene_jax.hypergraph import Hypergraph
from hygene_jax.laws.lawbook import Lawbook
from hygene_jax.redrawing import members
from hygene_jax.redrawing.chain import Draft, Redrawer
from hygene_jax.redrawing.critic import Critic
from hygene_jax.redrawing.offers import Scene
from hygene_jax.redrawing.portraits import portraits_of
from hygene_jax.sampling.guidance import Guidance

INDIFFERENT = Critic(["noise"], [np.zeros(1, np.float32)], [])


def scene_of(*hypergraphs):
    level = Level.finest(hypergraphs)
    return Scene(level, np.ones(level.union.num_edges, int), {})


def offers_of(move, hypergraph, seed, chosen=None):
    chosen = np.ones(hypergraph.num_edges, bool) if chosen is None else chosen
    return move.offers(scene_of(hypergraph), chosen, np.random.default_rng(seed))


def redrawn(hypergraphs, passes, real=None, book=None, critic=INDIFFERENT, move=members.MOVE, pinned=0):
    rng = np.random.default_rng(0)
    taken = Guidance(portraits=tuple(portraits_of(Level.finest(real), rng, move.is_flat)) if real else ())
    drafts = [Draft(each, np.ones(each.num_edges, int), pinned) for each in hypergraphs]
    planned = np.array([(real[0] if real else each).num_edges for each in hypergraphs])
    redrawer = Redrawer(move, critic, Guidance.from_json(taken.to_json()).portraits, book or Lawbook())
    return [
        each.hypergraph for each in redrawer.redrawn(drafts, planned, 0 * planned + NO_CLASS, passes, rng)
    ]


def skewed(rng, nodes, edges, power, largest):
    weights = 1 / np.arange(1, nodes + 1) ** power
    extra = [
        rng.choice(nodes, rng.integers(2, largest + 1), False, weights / weights.sum()).tolist()
        for _ in range(edges)
    ]
    return Hypergraph.from_hyperedges(
        [[node, node + 1] for node in range(nodes - 1)] + extra
    ).merge_repeats()[0]


def clubs(rng, count, open_share):
    """Rings of 40 nodes with triples in them, some of which are open to all."""
    nodes, rings = np.arange(40 * count), np.arange(40 * count).reshape(count, 40)
    triples = [
        rng.choice(nodes if rng.random() < open_share else ring, 3, False).tolist() for ring in [*rings] * 70
    ]
    return Hypergraph.from_hyperedges([*itertools.pairwise(nodes.tolist()), *triples]).merge_repeats()[0]
