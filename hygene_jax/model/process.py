"""What the trainer and the generator need of a model, and the choice between the two kinds."""

from typing import Any, NamedTuple, Protocol

from jax import Array
from ml_collections import ConfigDict

from hygene_jax.batching.batch import Batch
from hygene_jax.datasets.profile import Limits

Params = Any
# Beside the network's weights, `Params` may hold the two numbers that calibration fits, under this key.
CALIBRATION = "calibration"


class Outcome(NamedTuple):
    """Sampled values for the batch's targets."""

    kept: Array  # [incidences]
    budget: Array  # [rows]
    split: Array  # [rows]
    share: Array  # [rows]
    finite: Array  # Whether the network's outputs all were.


class Process(Protocol):
    def init(self, key: Array, batch: Batch) -> Params: ...

    def loss(self, params: Params, batch: Batch, key: Array) -> Array: ...

    def sample(self, params: Params, batch: Batch, key: Array) -> Outcome: ...


def make_process(config: ConfigDict, limits: Limits) -> Process:
    from hygene_jax.model.absorbing import AbsorbingDiffusion
    from hygene_jax.model.edm import EDM

    return (EDM if config.diffusion.kind == "edm" else AbsorbingDiffusion)(config, limits)
