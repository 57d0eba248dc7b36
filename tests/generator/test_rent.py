"""Rent's curve of a coarsening, and steering a level towards it."""

import dataclasses
import itertools

import numpy as np
import pytest

from hygene_jax.config.settings import CoarseningSettings
from hygene_jax.hierarchy import course, rent
from hygene_jax.hierarchy.coarsening import Original, coarsen
from hygene_jax.hierarchy.course import Course
from hygene_jax.hierarchy.level import Level
from hygene_jax.hypergraph import Hypergraph

SETTINGS = CoarseningSettings(births="off")


def course_of(hypergraph, repeats=4):
    steps = coarsen([Original.of(hypergraph, SETTINGS)] * repeats, SETTINGS, np.random.default_rng(0))
    return Course.from_json(Course.of([step.fine for step in steps], repeats).to_json())


def lattice(*sides):
    nodes = np.arange(np.prod(sides)).reshape(sides)
    rows = (np.moveaxis(nodes, axis, -1).reshape(-1, side) for axis, side in enumerate(sides))
    return Hypergraph.from_hyperedges(
        pair for row in itertools.chain(*rows) for pair in itertools.pairwise(row)
    )


def halves(nodes, budgets):
    """Two new clusters, with hyperedges inside the first, across both, and inside the second."""
    level = Level.finest([Hypergraph.from_hyperedges([[0], [0, 1], [1]])])
    return dataclasses.replace(
        level,
        node_budgets=np.array([nodes // 2] * 2),
        edge_budgets=np.array(budgets),
        final_nodes=np.array([nodes]),
        final_edges=np.array([sum(budgets)]),
    )


def steered(level, own, parents=(0, 0)):
    return rent.steered(level, np.array(parents), course.rent_band([own], level)).edge_budgets


@pytest.mark.parametrize("sides", [(1000,), (40, 40), (12, 12, 12)])
def test_the_curve_of_a_lattice_falls_as_surface_over_volume(sides):
    curve = course_of(lattice(*sides)).rent[1]
    for low, high in ((3, 8), (12, 20)):  # Within its size, and beyond.
        assert (curve[high] - curve[low]) / np.log(2 ** (high - low)) == pytest.approx(
            -1 / len(sides), abs=0.12
        )


@pytest.mark.parametrize("side", [40, 130])
def test_an_unlikely_first_split_comes_back_to_about_one_side_of_a_square(side):
    own, total = course_of(lattice(40, 40)), 2 * side * (side - 1)
    for crossing in (side * 4 // 5, 8 * side):
        inner = (total - crossing) // 2
        budgets = steered(halves(side**2, [inner, crossing, inner]), own)
        assert budgets.sum() == 2 * inner + crossing and 0.9 * side < budgets[1] < 1.8 * side


def test_old_pairs_small_budgets_and_older_courses_are_left_alone():
    own, wide, narrow = course_of(lattice(40, 40)), [1400, 320, 1400], [1558, 4, 1558]
    assert steered(halves(1600, wide), own, parents=(0, 1)).tolist() == wide
    assert steered(halves(1600, narrow), own).tolist() == narrow
    assert steered(halves(1600, wide), own._replace(rent=None)).tolist() == wide
