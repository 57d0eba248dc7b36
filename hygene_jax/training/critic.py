"""Teaching the critic to tell a real piece from the options that are offered for it."""

import dataclasses
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import jax
import numpy as np
import optax

from hygene_jax.hierarchy.expansion import MANY_COPIES
from hygene_jax.hierarchy.level import Level
from hygene_jax.hypergraph import Hypergraph
from hygene_jax.redrawing import chain, critic, edits, members, regions
from hygene_jax.redrawing.critic import Critic
from hygene_jax.redrawing.offers import PRESENT, Move, Offers, Scene, with_members

_PIECES_A_STEP, _STEPS, _BATCH = 40, 2000, 256
_MOST_OFFERS = 256
_WIDTHS, _RATE = (48, 24), 0.01
# Weight decay is this over the incidences, within bounds: any pattern that is only chance biases the samples.
_PRIOR, _DECAYS = 1000, (0.02, 0.5)
# A noisy copy gets so many passes of random options, each in this share of its hyperedges.
_NOISY_PASSES, _NOISY_SHARE = 4, 0.6
_IMPOSSIBLE = -1e4
# A scale is seen if half of the training nodes lie in hypergraphs with at least this trace at it.
_DISTINCT = 0.05
# Such regions are in doubt unless they have so many times the trace that the degrees and sizes alone give.
_BEYOND_CHANCE = 1.5


def fit(
    components: Sequence[Hypergraph],
    move: Move,
    scales: list[int],
    trial_steps: int | None,
    rng: np.random.Generator,
) -> Critic | None:
    distinct, copies = zip(*(each.merge_repeats() for each in components), strict=True)
    level, steps = Level.finest(distinct), trial_steps or _STEPS
    scene = Scene(
        level, np.minimum(np.concatenate(copies), MANY_COPIES), regions.survey(level, scales, rng).positions
    )
    names, inputs, priors, wanted = [], [], [], steps * _PIECES_A_STEP
    # Data may offer next to nothing, such as a graph without triangles to flip.
    for offers, noise, is_real in itertools.islice(_examples(scene, move, wanted, rng), _MOST_OFFERS):
        names, prior = [*offers.features, critic.NOISE], offers.log_prior[is_real]
        inputs.append(critic.inputs_of(offers, noise, names)[is_real])
        priors.append(np.maximum(prior, _IMPOSSIBLE).astype(np.float32))
        if sum(map(len, priors)) >= wanted:
            break
    if sum(map(len, priors)) < _BATCH:
        return None
    decay = float(np.clip(_PRIOR / level.union.num_incidences, *_DECAYS))
    return Critic(names, _trained(np.concatenate(inputs), np.concatenate(priors), steps, decay, rng), scales)


def scale_options(components: Sequence[Hypergraph], rng: np.random.Generator) -> list[list[int]]:
    """Last, those at which there are regions. Before that none at all, if chance would make as many.

    A walk is slow in any sparse hypergraph. There a node's position mostly betrays the places that it holds.
    """
    level = Level.finest([each.merge_repeats()[0] for each in components])
    union = level.union
    dealt = union.members[np.argsort(level.edge_graph[union.owners] + rng.random(union.num_incidences) / 2)]
    traces, by_chance = (
        np.median(regions.survey(each, list(members.UNITS), rng).traces[level.node_graph], axis=0)
        for each in (level, dataclasses.replace(level, union=with_members(union, dealt)))
    )
    scales = list(itertools.compress(members.UNITS, traces >= _DISTINCT))
    return [[], scales] if scales and (traces < _DISTINCT + _BEYOND_CHANCE * by_chance).all() else [scales]


def _examples(
    real: Scene, move: Move, wanted: int, rng: np.random.Generator
) -> Iterator[tuple[Offers, float, np.ndarray]]:
    """Real pieces, half of them among others that were redrawn at random: grown samples are not flawless."""
    union, passes = real.level.union, 0 if move.is_flat else _NOISY_PASSES

    def some(share: float) -> np.ndarray:
        return rng.random(union.num_edges) < share

    def example(scene: Scene, noise: float) -> tuple[Offers, float, np.ndarray]:
        offers = move.offers(scene, some(wanted / max(2 * passes, 1) / union.num_edges), rng)
        is_real = union.holds(offers.edge, offers.nodes[:, PRESENT, 0]) | (noise == 0)
        return offers, noise, is_real

    while True:
        noisy = real
        for done in range(1, passes + 1):
            offers, level = move.offers(noisy, some(_NOISY_SHARE), rng), noisy.level
            wish = offers.take(chain.draw(offers.log_prior, rng))
            level = edits.applied(level, wish, union.sizes)
            noisy = Scene(level, real.copies, regions.survey(level, list(real.positions), rng).positions)
            yield example(noisy, done / passes)
            yield example(real, 0)
        if not passes:
            yield example(real, 0)


def _trained(
    inputs: np.ndarray, priors: np.ndarray, steps: int, decay: float, rng: np.random.Generator
) -> list[np.ndarray]:
    means, widths = inputs.mean(axis=(0, 1), dtype=float).astype(np.float32), (inputs.shape[-1], *_WIDTHS)
    layers: Any = [
        np.vstack([rng.normal(size=(into, out)) / np.sqrt(into), np.zeros(out)]).astype(np.float32)
        for into, out in itertools.pairwise(widths)
    ] + [np.zeros(widths[-1], np.float32)]
    optimizer = optax.adamw(optax.linear_schedule(_RATE, 0, steps), weight_decay=decay)

    def loss(layers: Any, inputs: jax.Array, priors: jax.Array) -> jax.Array:
        return -jax.nn.log_softmax(critic.forward(layers, inputs - means) + priors)[:, PRESENT].mean()

    @jax.jit
    def update(layers: Any, state: Any, *batch: jax.Array) -> tuple[Any, Any]:
        updates, state = optimizer.update(jax.grad(loss)(layers, *batch), state, layers)
        return optax.apply_updates(layers, updates), state

    state = jax.jit(optimizer.init)(layers)
    for batch in rng.integers(len(inputs), size=(steps, _BATCH)):
        layers, state = update(layers, state, inputs[batch], priors[batch])
    first, *later = map(np.array, layers)
    first[-1] -= means @ first[:-1]
    return [first, *later]
