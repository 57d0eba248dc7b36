"""The settings that all generator configs share, and their presets. docs/configuration.md explains each."""

import math
from typing import Any

from ml_collections import ConfigDict

from hygene_jax.config import flatten
from hygene_jax.errors import UserError

_DEFAULTS: dict[str, Any] = {
    "seed": 0,
    "data": {"path": "", "format": "", "synthetic": "", "mesh": "", "repeats": "keep"},
    "coarsening": {
        "min_reduction": 0.1,
        "max_reduction": 0.3,
        "skip_probability": 0.0,
        "cost_noise": 0.4,
        "link_bias": 1.0,
        "persistence": 0.5,
        "max_cluster": 3,
        "cost": "variation",
        "eigenpairs": 8,
        "merge_leaves": True,
        "balance": True,
        "perturbation": 0.0,
    },
    "batch": {"size": 4096, "max_size": 8192, "chunk": 64, "examples": 0, "repeat_coarse": True},
    "model": {
        "kind": "compact",
        "width": 64,
        "incidence_width": 32,
        "layers": 4,
        "eigenvectors": 2,
        "eigenvector_nodes": 200,
        "partners": 15,
        "dropout": 0.1,
        "dtype": "float32",
    },
    "diffusion": {
        "kind": "absorbing",
        "incidence_rounds": 12,
        "budget_rounds": 4,
        "split_rounds": 3,
        "probability_floor": 0.005,
        "steps": 256,
        "churn": 40.0,
        "self_conditioning": True,
        "fixed_growth": True,
    },
    "train": {
        "steps": 10_000,
        "optimizer": "muon",
        "learning_rate": 6e-3,
        "warmup": 50,
        "decay": 0.7,
        "weight_decay": 0.02,
        "clip_norm": 1.0,
        "average_decays": (0.995,),
        "checkpoint_every": 1000,
        "validate_every": 2500,
        "validation_samples": 32,
        "calibration_rounds": 0,
        "log_every": 100,
        "workers_per_device": 1,
    },
}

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

# What a resumed run may set anew. The data is compared by its content, wherever it now lies.
MAY_CHANGE = (
    "data.path",
    "data.format",
    *(f"train.{key}" for key in _DEFAULTS["train"] if key not in ("optimizer", "average_decays")),
)

_CHOICES = {
    "data.repeats": ("keep", "collapse"),
    "coarsening.cost": ("variation", "random"),
    "model.kind": ("compact", "local_ppgn"),
    "diffusion.kind": ("absorbing", "edm"),
    "model.dtype": ("float32", "bfloat16"),
    "train.optimizer": ("muon", "adam"),
}
# Numbers that are not listed must be positive.
_RANGES = {
    "seed": (0, 2**31 - 1),
    "coarsening.min_reduction": (0, 0.5),
    "coarsening.max_reduction": (0, 0.5),
    "coarsening.skip_probability": (0, 1),
    "coarsening.cost_noise": (0, 10),
    "coarsening.link_bias": (0, 10),
    "coarsening.persistence": (0, 1),
    "coarsening.max_cluster": (3, 256),
    "coarsening.eigenpairs": (2, 64),
    "model.eigenvectors": (0, 64),
    "diffusion.probability_floor": (0, 0.5),
    "train.warmup": (0, math.inf),
    "train.calibration_rounds": (0, 1000),
    "train.decay": (0, 1),
    "train.weight_decay": (0, 1),
    "coarsening.perturbation": (0, 1),
    "batch.examples": (0, math.inf),
    "model.partners": (0, 64),
    "model.dropout": (0, 0.9),
    "diffusion.churn": (0, math.inf),
    "diffusion.steps": (2, math.inf),
}


def check_config(config: ConfigDict) -> None:
    settings = dict(flatten(config.to_dict()))
    if missing := [key for key, _ in flatten(_DEFAULTS) if key not in settings]:
        raise UserError(f"this is not a generator's config: it has no {missing[0]!r}")
    for key, value in settings.items():
        if key in _CHOICES and value not in _CHOICES[key]:
            raise UserError(f"{key} is one of {', '.join(_CHOICES[key])}, not {value!r}")
        if key in _RANGES:
            if not _RANGES[key][0] <= value <= _RANGES[key][1]:
                raise UserError(f"{key} must be from {_RANGES[key][0]} to {_RANGES[key][1]}, not {value}")
        elif type(value) in (int, float) and not value > 0:
            raise UserError(f"{key} must be positive, not {value}")
    if not config.train.average_decays or not all(0 <= decay < 1 for decay in config.train.average_decays):
        raise UserError("train.average_decays takes one or more numbers from 0 to under 1")
    if config.diffusion.kind != "edm" and (config.model.kind != "compact" or config.coarsening.perturbation):
        raise UserError("model.kind=local_ppgn and coarsening.perturbation need diffusion.kind=edm")
    if config.diffusion.kind == "edm" and config.train.calibration_rounds:
        raise UserError("train.calibration_rounds needs diffusion.kind=absorbing")
    if config.coarsening.min_reduction > config.coarsening.max_reduction:
        raise UserError("coarsening.min_reduction must not exceed coarsening.max_reduction")


def generator_config(preset: str, own: dict[str, Any], paper: dict[str, Any] | None = None) -> ConfigDict:
    """The defaults, then a data set's `own` keys, the preset's, and under :paper the set's `paper` keys."""
    if preset not in _PRESETS:
        raise UserError(f"no preset {preset!r}; there are {', '.join(filter(None, _PRESETS))}")
    config = ConfigDict(_DEFAULTS)
    config.update_from_flattened_dict(own | _PRESETS[preset] | (paper or {} if preset == "paper" else {}))
    return config
