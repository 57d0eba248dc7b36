"""Charting the training set's course, and teaching the critic."""

import itertools

import numpy as np

from hygene_jax.config.settings import Settings
from hygene_jax.datasets.census import Census
from hygene_jax.datasets.holdout import Dataset, size_classes
from hygene_jax.hierarchy.coarsening import Original, coarsen
from hygene_jax.hierarchy.course import FEWEST_NODES, Course
from hygene_jax.hypergraph import Hypergraph
from hygene_jax.redrawing.chain import move_for
from hygene_jax.sampling.guidance import Guidance
from hygene_jax.training import critic

# Of the components of one class, or of all those that the critic sees.
_MOST_INCIDENCES = 100_000


def learn_guidance(dataset: Dataset, census: Census, settings: Settings) -> Guidance:
    rng, move = np.random.default_rng(settings.seed), move_for(census)
    seen = itertools.chain.from_iterable(dataset.hypergraphs[index] for index in dataset.seen)
    if not (components := [each for each in seen if each.num_nodes >= FEWEST_NODES]):
        return Guidance()

    def some(indices: np.ndarray) -> list[Hypergraph]:
        chosen = [components[index] for index in rng.permutation(indices)]
        return chosen[
            : np.searchsorted(np.cumsum([each.num_incidences for each in chosen]), _MOST_INCIDENCES) + 1
        ]

    courses = []
    for alike in size_classes(np.array([each.num_nodes for each in components]), rng):
        originals = [Original.of(each, settings.coarsening) for each in some(alike)]
        courses.append(Course.of([step.fine for step in coarsen(originals, settings.coarsening, rng)]))
    everywhere = np.arange(len(components))
    return Guidance(tuple(courses), move and critic.fit(some(everywhere), move, settings.train.steps, rng))
