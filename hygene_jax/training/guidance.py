"""Charting the training set's course, teaching the critic, and taking portraits."""

import dataclasses

import numpy as np

from hygene_jax.config.settings import Settings
from hygene_jax.datasets.census import Census
from hygene_jax.datasets.holdout import Dataset, size_classes
from hygene_jax.hierarchy.coarsening import Original, coarsen
from hygene_jax.hierarchy.course import FEWEST_NODES, Course
from hygene_jax.hierarchy.level import Level
from hygene_jax.redrawing.chain import move_for
from hygene_jax.redrawing.portraits import FEWEST_INCIDENCES, portraits_of
from hygene_jax.sampling.guidance import Guidance
from hygene_jax.training import critic

# Of the components of one size class, or of all those that the critic sees.
_MOST_INCIDENCES = 100_000
# Portraits are cheaper, and the more there are, the more varied the samples.
_MOST_PORTRAYED, _MOST_PORTRAITS = 1_000_000, 512


def learn_guidance(dataset: Dataset, census: Census, settings: Settings) -> Guidance:
    rng, move, class_of = np.random.default_rng(settings.seed), move_for(census), dataset.class_of
    seen = [(each, class_of[index]) for index in dataset.seen for each in dataset.hypergraphs[index]]
    if not (seen := [pair for pair in seen if pair[0].num_nodes >= FEWEST_NODES]):
        return Guidance()
    components, classes = zip(*seen, strict=True)
    nodes, incidences = np.array([(each.num_nodes, each.num_incidences) for each in components]).T

    def some(indices: np.ndarray, most_incidences: int = _MOST_INCIDENCES) -> np.ndarray:
        chosen = rng.permutation(indices)
        return chosen[: np.searchsorted(incidences[chosen].cumsum(), most_incidences) + 1]

    courses, portraits, groups = [], [], list(size_classes(nodes, rng))
    for alike in groups:
        originals = [Original.of(components[index], settings.coarsening) for index in some(alike)]
        courses.append(Course.of([step.fine for step in coarsen(originals, settings.coarsening, rng)]))
    taught = [components[index] for index in some(np.arange(len(components)))]
    learned = move and critic.fit(taught, move, settings.train.trial_steps, rng)
    for alike in groups if learned else []:
        chosen = some(alike, _MOST_PORTRAYED // len(groups))[:_MOST_PORTRAITS]
        distinct = {index: components[index].merge_repeats()[0] for index in chosen}
        if large := {
            index: each for index, each in distinct.items() if each.num_incidences >= FEWEST_INCIDENCES
        }:
            level = dataclasses.replace(
                Level.finest(list(large.values())), classes=np.take(classes, list(large))
            )
            portraits += portraits_of(level, rng)
    return Guidance(tuple(courses), learned, tuple(portraits))
