"""One training loop for the three image models."""

import functools
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
from flax.training.train_state import TrainState

from hygene_jax.baselines import images, models
from hygene_jax.errors import UserError
from hygene_jax.hypergraph import Hypergraph
from hygene_jax.runtime.progress import Bar

MODELS = {"vae": models.VAE, "gan": models.GAN, "image_diffusion": models.ImageDiffusion}
BATCH_SIZE = 16
ROW_BUCKET = 64


def generate(
    method: str, train: Sequence[Hypergraph], node_counts: Sequence[int], steps: int, rng: np.random.Generator
) -> list[Hypergraph]:
    canvas = images.Canvas.fitting(train, node_counts)
    model: Any = MODELS[method](canvas)
    params = fit(model, train, steps, rng)
    sample = jax.jit(model.sample, static_argnums=3)
    samples = []
    for count in Bar(node_counts, "sampling", disable=None, leave=False):
        rows = min(-(-count // ROW_BUCKET) * ROW_BUCKET, canvas.rows)
        samples.append(images.to_hypergraph(np.asarray(sample(params, _key(rng), count, rows))[:count]))
    return samples


def fit(
    model: models.ImageModel, train: Sequence[Hypergraph], steps: int, rng: np.random.Generator
) -> models.Params:
    @functools.partial(jax.jit, donate_argnums=0)
    def update(state: TrainState, *batch: jax.Array) -> tuple[TrainState, jax.Array]:
        loss, gradients = jax.value_and_grad(model.loss)(state.params, *batch)
        return state.apply_gradients(grads=gradients), loss

    start = jax.jit(lambda key: TrainState.create(apply_fn=None, params=model.init(key), tx=model.optimizer))
    state = start(_key(rng))
    for step in Bar(range(steps), "training", disable=None, leave=False):
        batch = [train[index] for index in rng.integers(len(train), size=BATCH_SIZE)]
        counts = np.array([hypergraph.num_nodes for hypergraph in batch])
        state, loss = update(state, _key(rng), model.canvas.paint(batch, rng), counts)
        if not np.isfinite(loss):
            raise UserError(f"the loss is not finite at step {step + 1}; try another seed or fewer steps")
    return state.params


def _key(rng: np.random.Generator) -> jax.Array:
    return jax.random.key(rng.integers(2**31))
