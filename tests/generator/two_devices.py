"""Run as a program, because the number of devices is fixed when JAX starts."""

import functools

import jax
import numpy as np
from jax.flatten_util import ravel_pytree

from hygene_jax.absorbing.process import AbsorbingDiffusion
from hygene_jax.batching.chunks import BatchMaker
from hygene_jax.batching.packing import batch_at, map_arrays
from hygene_jax.datasets import synthetic
from hygene_jax.datasets.census import Census
from hygene_jax.training.step import mean_gradient, on_all_devices
from tests.generator.cases import parts_of, settings_of
from tests.generator.runs import TINY

jax.config.update("jax_platforms", "cpu")
jax.config.update("jax_num_cpu_devices", 2)
config, rng = settings_of("tree:smoke", TINY), np.random.default_rng(0)
trees = synthetic.generate("tree", 8, rng)
maker = BatchMaker(parts_of(trees), config)
layout = maker.survey()._replace(chunk=4)
batches = maker.chunk(layout, rng)
process, key = AbsorbingDiffusion(config, Census.of([trees], layout.densities).limits), jax.random.key(0)
shapes = jax.eval_shape(process.init, key, batch_at(batches, 0))
params = jax.tree.map(lambda leaf: rng.normal(0, 0.2, leaf.shape).astype(np.float32), shapes)

single = jax.jit(jax.grad(process.loss))
parts = [ravel_pytree(single(params, batch_at(batches, i), jax.random.fold_in(key, i)))[0] for i in range(4)]
assert np.abs(parts[0] - parts[1]).max() > 1e-3

# Two devices that each take two batches, in turn or side by side.
pairs = map_arrays(lambda array: array.reshape(2, 2, *array.shape[1:]), batches)
for side_by_side in (False, True):
    spread = on_all_devices(functools.partial(mean_gradient, process, side_by_side=side_by_side))
    found = ravel_pytree(spread(params, pairs, key)[1])[0]
    np.testing.assert_allclose(found, np.mean(parts, axis=0), atol=1e-5)
