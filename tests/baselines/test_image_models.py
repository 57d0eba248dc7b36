import jax
import numpy as np
import pytest

from hygene_jax import baselines
from hygene_jax.baselines import images, models
from hygene_jax.datasets import synthetic
from hygene_jax.errors import UserError
from hygene_jax.evaluation.isomorphism import are_isomorphic
from hygene_jax.hypergraph import Hypergraph


def test_an_image_gives_its_hypergraph_back():
    rng = np.random.default_rng(0)
    batch = synthetic.generate("ego", 3, rng)
    painted = images.Canvas.fitting(batch, [150]).paint(batch, rng)
    assert painted.shape == (3, 150, max(each.num_edges for each in batch))
    for image, hypergraph in zip(painted, batch, strict=True):
        assert are_isomorphic(images.to_hypergraph(image.astype(float)), hypergraph)


def test_a_blurred_image_keeps_its_brightness():
    assert images.to_hypergraph(np.array([[0.4, 0.1, 0.3], [0.45, 0.35, 0.3]])).hyperedges() == [[0, 1]]


@pytest.mark.parametrize("method", ["vae", "gan", "image_diffusion"])
def test_models_learn_that_more_nodes_mean_more_hyperedges(method):
    small, large = Hypergraph.from_hyperedges([range(2)]), Hypergraph.from_hyperedges([range(6)] * 5)
    samples = baselines.generate(method, [small, large], [2, 6] * 8, steps=200)
    assert np.median([each.num_edges for each in samples[::2]]) == 1
    assert np.median([each.num_incidences for each in samples[1::2]]) >= 29


def test_the_diffusion_sampler_recovers_independent_pixels():
    """Before training, the network adds nothing to the denoiser that is ideal for them."""
    model = models.ImageDiffusion(images.Canvas(64, 128, density=0.1))
    image = np.asarray(jax.jit(lambda key: model.sample(model.init(key), key, 64, 64))(jax.random.key(0)))
    assert image.mean() == pytest.approx(0.1, abs=0.01)
    assert np.mean(np.minimum(image, 1 - image)) < 1e-4


def test_too_large_an_image_is_refused():
    with pytest.raises(UserError, match="limit of 2,097,152 pixels"):
        baselines.generate("vae", [synthetic.tree(np.random.default_rng(0), 2000)], [10])
