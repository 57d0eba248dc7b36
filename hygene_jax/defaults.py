"""The settings that all generator configs share, and their presets. docs/configuration.md explains each."""

from typing import Any

from ml_collections import ConfigDict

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
        "workers": 0,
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


def generator_config(preset: str, own: dict[str, Any]) -> ConfigDict:
    """The defaults, then a data set's `own` dotted keys, then the preset's."""
    if preset not in _PRESETS:
        raise UserError(f"no preset {preset!r}; there are {', '.join(filter(None, _PRESETS))}")
    config = ConfigDict(_DEFAULTS)
    config.update_from_flattened_dict(own | _PRESETS[preset])
    return config
