"""Charting the training set's course, teaching the critic, and taking portraits."""

import dataclasses
import itertools
from collections.abc import Sequence

import numpy as np

from hygene_jax.attributes import schema
from hygene_jax.attributes.coding import FEWEST, Code
from hygene_jax.config.settings import Settings
from hygene_jax.datasets.census import Census
from hygene_jax.datasets.holdout import Dataset, size_classes
from hygene_jax.hierarchy.coarsening import Original, coarsen
from hygene_jax.hierarchy.course import FEWEST_NODES, Course
from hygene_jax.hierarchy.expansion import MANY_COPIES
from hygene_jax.hierarchy.level import Level
from hygene_jax.hypergraph import Hypergraph, in_waves
from hygene_jax.laws.colouring import in_colour_order
from hygene_jax.laws.lawbook import Lawbook
from hygene_jax.redrawing.chain import move_for
from hygene_jax.redrawing.groups import Groups
from hygene_jax.redrawing.loads import Loads
from hygene_jax.redrawing.portraits import (
    FEWEST_IF_ALONE,
    FEWEST_INCIDENCES,
    MOST_ROLES,
    Portrait,
    portraits_of,
)
from hygene_jax.sampling.guidance import Guidance, fewest_nodes_portrayed
from hygene_jax.sampling.outlines import FEWEST_OUTLINES, outlines_of
from hygene_jax.training.trial import tried_critic

# Of the components that are coarsened together, or that the critic sees.
_MOST_INCIDENCES = 100_000
# The coarsest levels differ from one coarsening to the next.
_FEWEST_COARSENINGS = 6
# The more portraits and outlines there are, the more varied the samples.
_MOST_PORTRAYED, _MOST_PORTRAITS = 1_000_000, 512
# The critic is tried on small components with so many incidences in all.
_TRIED_INCIDENCES = 20_000
# With fewer incidences a critic learns little, and without a portrait would only shuffle a sample.
_FEWEST_TAUGHT = 1000
# So many components of like size make a family.
_FAMILY = 4
# A label that says less than this of a contact's, in nats, makes no demand on the structure.
_LEAST_INFORMATION = 0.05


def learn_guidance(dataset: Dataset, census: Census, settings: Settings) -> Guidance:
    rng, class_of = np.random.default_rng(settings.seed), dataset.class_of
    seen = [(each, class_of[index]) for index in dataset.seen for each in dataset.hypergraphs[index]]
    if not (seen := [pair for pair in seen if pair[0].num_nodes >= FEWEST_NODES]):
        return Guidance()
    components, classes = zip(*seen, strict=True)
    nodes, incidences = np.array([(each.num_nodes, each.num_incidences) for each in components]).T

    def some(indices: np.ndarray, most_incidences: int = _MOST_INCIDENCES) -> np.ndarray:
        chosen = rng.permutation(indices)
        return chosen[: np.searchsorted(incidences[chosen].cumsum(), most_incidences) + 1]

    def coarsened(chosen: Sequence[int]) -> tuple[list[Level], int]:
        originals = [
            Original.of(components[index], settings.coarsening, None, classes[index]) for index in chosen
        ]
        repeats = -(-_FEWEST_COARSENINGS // len(originals))
        return [step.fine for step in coarsen(originals * repeats, settings.coarsening, rng)], repeats

    by_size, courses, outlines = size_classes(nodes, rng), [], []
    models = [some(alike, _MOST_PORTRAYED // len(by_size))[:_MOST_PORTRAITS] for alike in by_size]
    for alike in models:
        first, *later = in_waves(alike.tolist(), incidences.__getitem__, _MOST_INCIDENCES)
        levels, repeats = coarsened(first)
        courses.append(Course.of(levels, repeats))
        if len(first) >= FEWEST_OUTLINES and settings.diffusion.kind == "absorbing":  # EDM has no budgets.
            outlines += outlines_of(levels, first, settings.coarsening.keeps_topology)
            for wave in later:
                outlines += outlines_of(coarsened(wave)[0], wave, settings.coarsening.keeps_topology)
    guidance = Guidance(tuple(courses), outlines=tuple(outlines))
    move = move_for(census, settings.laws)
    to_redraw = list(map(in_colour_order, components)) if move and move.keeps_colours else components
    taught = [to_redraw[index] for index in some(np.arange(len(components)))]
    is_enough = sum(each.merge_repeats()[0].num_incidences for each in taught) >= _FEWEST_TAUGHT
    if not move or not (is_enough or incidences.max() >= FEWEST_IF_ALONE):
        return guidance
    small = np.flatnonzero(
        (incidences < FEWEST_INCIDENCES) | (nodes < fewest_nodes_portrayed(outlines, move))
    )
    trial = [to_redraw[index].merge_repeats()[0] for index in some(small, _TRIED_INCIDENCES)]
    if not (learned := tried_critic(taught, trial, move, Lawbook.of(census), settings, rng)):
        return guidance
    learned = learned._replace(is_steady=is_enough and learned.is_steady)
    codes = () if move.is_flat else schema.plan(dataset.as_read, settings.data.attributes)[0].codes
    labels = [each for each in codes if each.part == "nodes" and not (each.is_numeric or each.is_colouring)]
    portraits = []
    for alike in models:
        chosen = [components[index] for index in alike]
        portraits += _portraits(chosen, np.take(classes, alike), alike, labels, move.is_flat, rng)
    if census.flaws:  # No flip crosses a seam, so tones are out of reach, and straining for them leaves hubs.
        portraits = [each._replace(tones=np.zeros(0)) for each in portraits]
    return guidance._replace(critic=learned, portraits=tuple(portraits))


def _portraits(
    components: Sequence[Hypergraph],
    classes: np.ndarray,
    sources: np.ndarray,
    labels: Sequence[Code],
    is_flat: bool,
    rng: np.random.Generator,
) -> list[Portrait]:
    """Of those that are large enough, among components of like size. Any flat one has a shape to show."""
    distinct, copies = zip(*(each.merge_repeats() for each in components), strict=True)
    fewest = 0 if is_flat else FEWEST_INCIDENCES if len(components) >= _FAMILY else FEWEST_IF_ALONE
    is_large = np.array([each.num_incidences >= fewest for each in distinct])
    if not (large := list(itertools.compress(distinct, is_large))):
        return []
    plain = portraits_of(dataclasses.replace(Level.finest(large), classes=classes[is_large]), rng, is_flat)
    return [
        portrait._replace(
            groups=_groups(each, labels),
            loads=Loads.of(each, own, MOST_ROLES) if own.max() > MANY_COPIES else None,
            source=source,
        )
        for portrait, each, own, source in zip(
            plain, large, itertools.compress(copies, is_large), sources[is_large].tolist(), strict=True
        )
    ]


def _groups(component: Hypergraph, labels: Sequence[Code]) -> Groups | None:
    """Of the label that follows the structure most. Classes too small to be kept join the largest."""
    found = []
    for code in labels:
        counts = np.bincount(classes := code.encode(component, code.gap))
        found.append(Groups.of(component, np.where(counts[classes] >= FEWEST, classes, counts.argmax())))
    telling = (each for each in found if each.information >= _LEAST_INFORMATION)
    return max(telling, key=lambda each: each.information, default=None)
