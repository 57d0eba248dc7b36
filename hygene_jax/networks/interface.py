"""What the trainer and the sampler need of a noise process and its network."""

from typing import Any, Protocol

import numpy as np
from jax import Array

from hygene_jax.batching.batch import Batch
from hygene_jax.hierarchy.expansion import Decision, Splits
from hygene_jax.hierarchy.level import Level

Params = Any
# Beside the network's weights, `Params` may hold the two numbers of a format-1 calibration, under this key.
CALIBRATION = "calibration"
# For the first and last layers, by name: the features or heads along their outer side, and their widths.
Names = dict[str, dict[str, int]]


class Process(Protocol):
    names: Names

    def init(self, key: Array, batch: Batch) -> Params: ...

    def loss(self, params: Params, batch: Batch, key: Array) -> Array: ...

    def sample(self, params: Params, batch: Batch, key: Array) -> tuple[Decision, Array]:
        """A decision, and whether all of the network's outputs were finite."""

    def busy_rows(self, batch: Batch) -> np.ndarray:
        """On the host: the rows of a blank batch about which something may be left to decide."""

    def rebalanced(self, level: Level, splits: Splits, rng: np.random.Generator) -> tuple[Level, Splits]:
        """On the host: a sampled level, with any budgets moved to where they can be spent."""
