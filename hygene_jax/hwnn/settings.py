"""Completes a config, and refuses settings that make no sense before any work is done."""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from ml_collections import ConfigDict

from hygene_jax.config import flatten, load_config
from hygene_jax.errors import UserError
from hygene_jax.hwnn.snapshots import KINDS

MAX_ORDER = 100

Rule = tuple[str, Callable[[Any], bool]]


def _one_of(*names: str) -> Rule:
    return f"one of {', '.join(names)}", names.__contains__


_COUNT: Rule = "at least 1 and below 2^31", lambda value: 1 <= value < 2**31
_POSITIVE: Rule = "above 0", lambda value: 0 < value < math.inf
_SHARE: Rule = "at least 0 and below 1", lambda value: 0 <= value < 1
_ORDERS: Rule = (
    f"two numbers from 0 to {MAX_ORDER}, one for each layer",
    lambda value: len(value) == 2 and all(0 <= order <= MAX_ORDER for order in value),
)
_OTHER_NUMBERS: Rule = "at least 0 and below 2^31", lambda value: 0 <= value < 2**31

_RULES: dict[str, Rule] = {
    "data.split": _one_of("given", "random"),
    "data.fractions": (
        "the shares of train and val, both above 0 and together at most 1",
        lambda value: len(value) == 2 and min(value) > 0 and sum(value) <= 1,
    ),
    "snapshots.kinds": (f"some of {', '.join(KINDS)}", set(KINDS).issuperset),
    "snapshots.hops": (f"from 1 to {MAX_ORDER}", lambda value: 1 <= value <= MAX_ORDER),
    "features.source": _one_of("given", "spectral"),
    "model.orders": _ORDERS,
    "model.inverse_orders": _ORDERS,
    "model.coefficients": _one_of("pagerank", "uniform", "power"),
    "model.share": _one_of("all", "weights", "nothing"),
    "model.fusion": _one_of("sum", "mlp"),
    **dict.fromkeys(
        ("snapshots.attributes", "snapshots.clusters", "features.dimensions", "model.width"), _COUNT
    ),
    **dict.fromkeys(("train.epochs", "train.check_every", "train.checkpoint_every"), _COUNT),
    **dict.fromkeys(("train.learning_rate", "train.temperature"), _POSITIVE),
    **dict.fromkeys(("train.node_dropout", "train.feature_dropout", "train.dropout"), _SHARE),
    **dict.fromkeys(("train.averaging", "model.restart"), _SHARE),
}


def checked(config: ConfigDict) -> ConfigDict:
    if "snapshots" not in config:
        raise UserError("this is not a config for classification; start from hwnn")
    config = load_config("hwnn", dict(flatten(config.to_dict())))
    for key, value in flatten(config.to_dict()):
        if key in _RULES or isinstance(value, int | float):
            wanted, holds = _RULES.get(key, _OTHER_NUMBERS)
            if not holds(value):
                raise UserError(f"{key} must be {wanted}, not {value!r}")
    if not config.snapshots.kinds and (propagates(config.model) or config.features.source == "spectral"):
        raise UserError("snapshots.kinds is empty; to use the features alone, take the preset hwnn:features")
    return config


def propagates(model: Any, *layers: int) -> bool:
    """Whether any of the layers looks beyond a node itself; by default, any of both."""
    return any(
        model.orders[n] or (model.inverse_orders[n] and not model.simplified) for n in layers or (0, 1)
    )


def with_defaults(settings: Mapping[str, Any]) -> ConfigDict:
    """A saved config, with the keys that were added since then at their defaults."""
    known = dict(flatten(load_config("hwnn").to_dict()))
    return load_config("hwnn", {key: value for key, value in flatten(settings) if key in known})


class Rates(NamedTuple):
    """The settings of a step. They are traced, so a sweep over them compiles once."""

    learning_rate: float
    filter_rate: float
    l2: float
    node_dropout: float
    feature_dropout: float
    dropout: float
    consistency: float
    temperature: float
    ramp_epochs: int
    averaging: float

    @classmethod
    def from_config(cls, settings: ConfigDict, num_labels: int, num_features: int) -> Rates:
        """The more labels there are, the less regularisation is needed, and the more it costs."""
        values = {name: settings[name] for name in cls._fields}
        values["l2"] += settings.l2_per_label / num_labels
        for name in ("node_dropout", "feature_dropout", "dropout", "consistency"):
            values[name] /= 1 + settings.fade * num_labels / num_features
        return cls(**values)
