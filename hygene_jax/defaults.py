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
        "skip_probability": 0.3,
        "max_cluster": 3,
        "cost": "variation",
        "eigenpairs": 8,
        "merge_leaves": True,
    },
    "batch": {"size": 4096, "max_size": 8192, "chunk": 64},
    "model": {
        "width": 64,
        "incidence_width": 32,
        "layers": 4,
        "eigenvectors": 2,
        "partners": 6,
        "dtype": "float32",
    },
    "diffusion": {"incidence_rounds": 12, "budget_rounds": 4, "split_rounds": 3, "probability_floor": 0.002},
    "train": {
        "steps": 10_000,
        "optimizer": "muon",
        "learning_rate": 6e-3,
        "warmup": 50,
        "decay": 0.7,
        "weight_decay": 0.02,
        "clip_norm": 1.0,
        "average_decay": 0.995,
        "checkpoint_every": 1000,
        "validate_every": 2500,
        "log_every": 100,
        "workers_per_device": 1,
    },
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
}

# What a resumed run may set anew. The data is compared by its content, wherever it now lies.
MAY_CHANGE = (
    "data.path",
    "data.format",
    *(f"train.{key}" for key in _DEFAULTS["train"] if key != "optimizer"),
)

_CHOICES = {
    "data.repeats": ("keep", "collapse"),
    "coarsening.cost": ("variation", "random"),
    "model.dtype": ("float32", "bfloat16"),
    "train.optimizer": ("muon", "adam"),
}
# Numbers that are not listed must be positive.
_RANGES = {
    "seed": (0, 2**31 - 1),
    "coarsening.min_reduction": (0, 0.5),
    "coarsening.max_reduction": (0, 0.5),
    "coarsening.skip_probability": (0, 1),
    "coarsening.max_cluster": (3, 256),
    "coarsening.eigenpairs": (2, 64),
    "model.eigenvectors": (0, 64),
    "diffusion.probability_floor": (0, 0.5),
    "train.warmup": (0, math.inf),
    "train.decay": (0, 1),
    "train.weight_decay": (0, 1),
    "train.average_decay": (0, 1),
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
    if config.coarsening.min_reduction > config.coarsening.max_reduction:
        raise UserError("coarsening.min_reduction must not exceed coarsening.max_reduction")


def generator_config(preset: str, own: dict[str, Any]) -> ConfigDict:
    """The defaults, then a data set's `own` dotted keys, then the preset's."""
    if preset not in _PRESETS:
        raise UserError(f"no preset {preset!r}; there are {', '.join(filter(None, _PRESETS))}")
    config = ConfigDict(_DEFAULTS)
    config.update_from_flattened_dict(own | _PRESETS[preset])
    return config
