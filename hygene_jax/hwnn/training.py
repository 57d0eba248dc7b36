"""Full-batch training. It is given the labels of train and validation nodes, and no others."""

import functools
from collections.abc import Iterator
from typing import Any

import flax.struct
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float, Int
from ml_collections import ConfigDict

from hygene_jax.errors import UserError
from hygene_jax.hwnn.layers import Dropout, Inputs, WaveletNetwork

Params = dict[str, Any]
_ADAM = optax.scale_by_adam()


@flax.struct.dataclass
class Labelled:
    nodes: Int[np.ndarray, " k"]
    labels: Int[np.ndarray, " k"]


@flax.struct.dataclass
class Rates:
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
    def from_config(cls, settings: ConfigDict, num_labels: int, num_features: int) -> "Rates":
        """The more labels there are, the less regularisation is needed, and the more it costs."""
        values = {name: settings[name] for name in cls.__dataclass_fields__}
        values["l2"] += settings.l2_per_label / num_labels
        for name in ("node_dropout", "feature_dropout", "dropout", "consistency"):
            values[name] /= 1 + settings.fade * num_labels / num_features
        return cls(**values)


class State(flax.struct.PyTreeNode):
    epoch: Int[Array, ""]
    params: Params
    moments: optax.OptState
    average: Params
    scores: Float[Array, "nodes classes"]  # Of `average`, at the last check.
    best: Params
    best_epoch: Int[Array, ""]
    best_merit: Float[Array, ""]
    accuracy: Float[Array, ""]  # On validation nodes, at the last check.
    loss: Float[Array, ""]


@functools.partial(jax.jit, static_argnums=0)
def initial_state(model: WaveletNetwork, inputs: Inputs, seed: int) -> State:
    params = model.init(jax.random.key(seed), inputs)["params"]
    scores = jnp.zeros((inputs.features.matrix.shape[0], model.num_classes))
    epoch, zero = jnp.int32(0), jnp.float32(0)
    return State(epoch, params, _ADAM.init(params), params, scores, params, epoch, zero - jnp.inf, zero, zero)


def train(
    model: WaveletNetwork,
    state: State,
    inputs: Inputs,
    taught: Labelled,
    held_out: Labelled,
    settings: ConfigDict,
    seed: int,
) -> Iterator[State]:
    """Yields the state after each check, until the epochs or the patience run out."""
    rates = Rates.from_config(settings, len(taught.nodes), inputs.features.matrix.shape[1])
    patience = settings.patience or settings.epochs
    while (epoch := int(state.epoch)) < min(settings.epochs, int(state.best_epoch) + patience):
        epochs = min(settings.check_every, settings.epochs - epoch)
        state = advance(model, state, inputs, taught, held_out, rates, seed, epochs)
        if not np.isfinite(state.loss):
            raise UserError(f"training diverged by epoch {int(state.epoch)}; lower train.learning_rate")
        yield state


@functools.partial(jax.jit, static_argnums=0)
def advance(
    model: WaveletNetwork,
    state: State,
    inputs: Inputs,
    taught: Labelled,
    held_out: Labelled,
    rates: Rates,
    seed: int,
    epochs: int,
) -> State:
    """Some epochs and then a check on the validation nodes."""
    # Every node, under dropout, is pulled towards a sharpened copy of its last clean prediction.
    targets = jax.nn.softmax(state.scores / rates.temperature)

    def epoch(_: int, state: State) -> State:
        key = jax.random.fold_in(jax.random.key(seed), state.epoch)
        dropout = Dropout(key, rates.node_dropout, rates.feature_dropout, rates.dropout)
        pull = rates.consistency * jnp.minimum(state.epoch / jnp.maximum(rates.ramp_epochs, 1), 1)

        def objective(params: Params) -> Array:
            scores: Any = model.apply({"params": params}, inputs, dropout)
            drift = jnp.square(jax.nn.softmax(scores) - targets).sum(axis=1).mean()
            return regularised_loss(params, scores, taught, rates.l2) + pull * drift

        return _updated(state, jax.grad(objective)(state.params), rates)

    state = jax.lax.fori_loop(0, epochs, epoch, state)
    return _checked(state, model.apply({"params": state.average}, inputs), held_out)


def regularised_loss(params: Params, scores: Any, taught: Labelled, l2: float) -> Float[Array, ""]:
    """Cross-entropy, plus `l2` times the squared Frobenius norms of the weight matrices."""
    norms = sum(jnp.square(leaf).sum() for leaf in jax.tree.leaves(params) if leaf.ndim == 2)
    return _cross_entropy(scores, taught) + l2 * norms


def _cross_entropy(scores: Any, known: Labelled) -> Float[Array, ""]:
    return optax.softmax_cross_entropy_with_integer_labels(scores[known.nodes], known.labels).mean()


def _updated(state: State, gradients: Params, rates: Rates) -> State:
    steps, moments = _ADAM.update(gradients, state.moments)
    params = jax.tree.map_with_path(
        lambda path, value, step: (
            value - step * (rates.filter_rate if path[0].key.startswith("filter") else rates.learning_rate)
        ),
        state.params,
        steps,
    )
    share = jnp.maximum(1 - rates.averaging, 1 / (state.epoch + 1))
    average = optax.incremental_update(params, state.average, share)
    return state.replace(epoch=state.epoch + 1, params=params, moments=moments, average=average)


def _checked(state: State, scores: Any, held_out: Labelled) -> State:
    accuracy = (scores[held_out.nodes].argmax(axis=1) == held_out.labels).mean()
    loss = _cross_entropy(scores, held_out)
    merit = accuracy - jnp.tanh(loss) / len(held_out.nodes)  # The loss only breaks ties.
    best, best_epoch, best_merit = optax.tree.where(
        merit > state.best_merit,
        (state.average, state.epoch, merit),
        (state.best, state.best_epoch, state.best_merit),
    )
    return state.replace(
        scores=scores, best=best, best_epoch=best_epoch, best_merit=best_merit, accuracy=accuracy, loss=loss
    )
