"""Node classification with HWNN. docs/hwnn.md explains the keys and gives the accuracy of each preset.

python -m hygene_jax.classify --config=configs/hwnn.py --config.data.path=DIR --workdir=DIR
"""

from ml_collections import ConfigDict

from hygene_jax.errors import UserError

DEFAULT = {
    "seed": 0,
    "data": {
        "path": "",
        "hypergraphs": (),
        "format": "",
        "node_type": "",
        "split": "given",
        "fractions": (0.5, 0.25),
    },
    "snapshots": {
        "kinds": ("neighbour", "meta_path", "given"),
        "hops": 1,
        "meta_paths": (),
        "count_routes": True,
        "type_attribute": "type",
        "attributes": 1000,
        "clusters": 100,
        "seed": 0,
    },
    "features": {"source": "given", "rescale": True, "dimensions": 64},
    "model": {
        "width": 64,
        "orders": (0, 5),
        "inverse_orders": (0, 0),
        "simplified": False,
        "coefficients": "pagerank",
        "restart": 0.22,
        "share": "weights",
        "fusion": "sum",
    },
    "train": {
        "epochs": 300,
        "check_every": 5,
        "checkpoint_every": 200,
        "patience": 100,
        "learning_rate": 0.04,
        "filter_rate": 0.0005,
        "l2": 0.0,
        "l2_per_label": 0.1,
        "node_dropout": 0.4,
        "feature_dropout": 0.5,
        "dropout": 0.5,
        "consistency": 1.0,
        "temperature": 0.3,
        "ramp_epochs": 100,
        "averaging": 0.95,
        "fade": 0.25,
    },
}


# Adam on the regularised loss, with none of the default's additions.
PLAIN_TRAINING = {
    "train.l2_per_label": 0.0,
    "train.node_dropout": 0.0,
    "train.feature_dropout": 0.0,
    "train.consistency": 0.0,
    "train.averaging": 0.0,
    "train.fade": 0.0,
}
NO_PROPAGATION = {"model.orders": (0, 0), "train.consistency": 0.0, "train.node_dropout": 0.0}

PRESETS = {
    "default": {},
    "smoke": {"model.width": 16, "train.epochs": 40},
    "paper": PLAIN_TRAINING
    | {
        "snapshots.kinds": ("neighbour", "meta_path", "attribute", "cluster", "community", "given"),
        "snapshots.hops": 3,
        "snapshots.count_routes": False,
        "features.rescale": False,
        "model.orders": (2, 2),
        "model.inverse_orders": (2, 2),
        "model.coefficients": "uniform",
        "model.share": "nothing",
        "model.fusion": "mlp",
        "train.epochs": 400,
        "train.check_every": 10,
        "train.patience": 0,
        "train.learning_rate": 0.001,
        "train.filter_rate": 0.001,
        "train.l2": 0.0001,
    },
    # The controls change the model, and train it as the default does.
    "hgnn": {"model.orders": (1, 1), "model.simplified": True, "model.coefficients": "power"},
    "gwnn": {"snapshots.kinds": ("links",), "model.orders": (2, 2), "model.inverse_orders": (2, 2)},
    "spectral": NO_PROPAGATION | {"features.source": "spectral"},
    "features": NO_PROPAGATION | {"snapshots.kinds": ()},
}


def get_config(preset: str = "") -> ConfigDict:
    if (preset or "default") not in PRESETS:
        raise UserError(f"hwnn has no preset {preset!r}; it has {', '.join(PRESETS)}")
    config = ConfigDict(DEFAULT)
    config.update_from_flattened_dict(PRESETS[preset or "default"])
    return config
