"""What config files start from: the default settings as a ConfigDict, under a preset."""

import dataclasses
from typing import Any

from ml_collections import ConfigDict

from hygene_jax.config.settings import Settings
from hygene_jax.errors import UserError

PAPER_COARSENING = {
    "coarsening.skip_probability": 0.3,
    "coarsening.cost_noise": 0.0,
    "coarsening.link_bias": 0.0,
    "coarsening.persistence": 1.0,
    "coarsening.merge_leaves": False,
    "coarsening.balance": False,
}

_PRESETS: dict[str, dict[str, Any]] = {
    "": {},
    "smoke": {
        "redraws": 8,
        "batch.size": 2048,
        "batch.max_size": 2048,
        "batch.chunk": 16,
        "model.width": 32,
        "model.incidence_width": 16,
        "model.layers": 2,
        "train.steps": 200,
        "train.log_every": 50,
    },
    "paper": {
        **PAPER_COARSENING,
        "laws": False,
        "steering": False,
        "redraws": 0,
        "coarsening.perturbation": 0.5,
        "batch.size": 1024,
        "batch.max_size": 65_536,
        "batch.examples": 32,
        "batch.repeat_coarse": False,
        "model.kind": "local_ppgn",
        "model.width": 256,
        "model.layers": 10,
        "model.eigenvector_nodes": 10**9,
        "model.partners": 0,
        "diffusion.kind": "edm",
        "train.steps": 100_000,
        "train.optimizer": "adam",
        "train.learning_rate": 1e-4,
        "train.warmup": 0,
        "train.decay": 0.0,
        "train.clip_norm": 1e9,
        "train.average_decays": (0.999, 0.9999, 0.99, 0.0),
        "train.validate_every": 100_000,
    },
}


def generator_config(preset: str, own: dict[str, Any], paper: dict[str, Any] | None = None) -> ConfigDict:
    """The defaults, then a data set's `own` keys, the preset's, and under :paper the set's `paper` keys."""
    if preset not in _PRESETS:
        raise UserError(f"no preset {preset!r}; there are {', '.join(filter(None, _PRESETS))}")
    config = ConfigDict(dataclasses.asdict(Settings()))
    config.update_from_flattened_dict(own | _PRESETS[preset] | (paper or {} if preset == "paper" else {}))
    return config
