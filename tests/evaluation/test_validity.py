import numpy as np
import pytest

from hygene_jax import formats
from hygene_jax.datasets import synthetic
from hygene_jax.evaluation import structure, validity
from tests.evaluation.examples import make, ring, with_isolated_nodes


def test_trees():
    assert validity.is_tree(make([[0, 1, 2], [2, 3], [2, 4]]))
    assert not validity.is_tree(make([[0, 1, 2], [1, 2, 3]]))
    assert not validity.is_tree(make([[0, 1], [0, 1]]))
    assert not validity.is_tree(make([*ring(3), [3, 4]]))
    assert not validity.is_tree(make([*ring(3), []]))


def test_egos():
    star = make([[0, 1], [0, 2, 3]])
    assert validity.is_ego(star)
    assert not validity.is_ego(make(ring(3)))
    assert not validity.is_ego(with_isolated_nodes(star, 1))


def test_rewiring_destroys_the_blocks():
    rng = np.random.default_rng(0)
    draws = synthetic.generate("sbm", 50, rng)
    assert np.mean([validity.is_sbm(each) for each in draws]) > 0.9
    assert np.mean([validity.is_sbm(structure.rewire(each, rng)) for each in draws]) < 0.1


@pytest.mark.parametrize("name", validity.TESTS)
def test_the_papers_data_passes_and_nothing_does_not(name, shared_data):
    real = formats.read(shared_data / "paper" / f"{name}.jsonl")
    assert np.mean([validity.TESTS[name](each) for each in real]) >= 0.99
    assert not validity.TESTS[name](make([]))
