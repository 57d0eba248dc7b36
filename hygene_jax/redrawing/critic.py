"""The small network that scores the options of a piece. It is plain arithmetic, for NumPy and JAX alike."""

from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float

from hygene_jax.redrawing.offers import Offers

# An input beside the features: how much of the hypergraph round the piece is taken to be wrong, from 0 to 1.
NOISE = "noise"


def forward(layers: list[Any], inputs: Any) -> Any:
    """[..., features] to [...]. The last row of a layer is its bias."""
    *hidden, last = layers
    values = inputs.reshape(-1, inputs.shape[-1])
    for layer in hidden:
        values = (values @ layer[:-1] + layer[-1]).clip(0)
    return (values @ last).reshape(inputs.shape[:-1])


def inputs_of(offers: Offers, noise: float, names: list[str]) -> Float[np.ndarray, "pieces options features"]:
    table, features = (
        np.empty((len(names), *offers.log_prior.shape), np.float32),
        offers.features | {NOISE: noise},
    )
    for row, name in zip(table, names, strict=True):
        row[...] = features[name]
    return np.moveaxis(table, 0, -1)


class Critic(NamedTuple):
    names: list[str]  # Of its inputs. A feature that came later is not among them, and is left unread.
    layers: list[np.ndarray]
    scales: list[int]  # Those at which the training set has regions.
    is_steady: bool = True  # Whether it leaves the degrees of real components as they are, with no portrait.

    def scores(self, offers: Offers, noise: float) -> Float[np.ndarray, "pieces options"]:
        return forward(self.layers, inputs_of(offers, noise, self.names))

    def to_json(self) -> dict[str, Any]:
        return self._asdict() | {"layers": [each.astype(float).round(6).tolist() for each in self.layers]}

    @classmethod
    def from_json(cls, value: dict[str, Any]) -> Critic:
        return cls(
            value["names"],
            [np.array(each, np.float32) for each in value["layers"]],
            value["scales"],
            value.get("is_steady", True),
        )
