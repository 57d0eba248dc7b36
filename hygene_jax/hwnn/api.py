"""Training, saving, loading and applying a classifier."""

from __future__ import annotations

import dataclasses
import functools
import json
import logging
from collections.abc import Iterable, Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from etils import epath
from ml_collections import ConfigDict

from hygene_jax.checkpoints import Checkpoints, load_weights
from hygene_jax.config import load_config
from hygene_jax.errors import UserError
from hygene_jax.hwnn import training
from hygene_jax.hwnn.features import column_statistics, input_features
from hygene_jax.hwnn.layers import Inputs, WaveletNetwork
from hygene_jax.hwnn.network import Network, Split, choose_split, digest
from hygene_jax.hwnn.operators import Features, SparseMatrix
from hygene_jax.hwnn.results import Prediction
from hygene_jax.hwnn.settings import check_settings, propagates
from hygene_jax.hwnn.snapshots import build_snapshots
from hygene_jax.workdir import claim, open_workdir

logger = logging.getLogger(__name__)

KIND = "classifier"
_SCHEMA = "classifier.json"
_MAY_CHANGE = ("data.path", "data.hypergraphs", "train.epochs", "train.patience", "train.checkpoint_every")
_LOG_EVERY = 50


@dataclasses.dataclass(frozen=True)
class Schema:
    """What a classifier was trained on, as far as applying it depends on that."""

    fingerprint: str
    snapshots: list[str]
    num_features: int | None
    statistics: list[list[float]] | None


@dataclasses.dataclass(frozen=True, eq=False)
class Classifier:
    config: ConfigDict
    schema: Schema
    classes: list[str]
    params: training.Params

    def predict(self, network: Network) -> Prediction:
        """On the network it was trained on or, if it has no parameters for single nodes, on another."""
        trained = self.schema
        if network.fingerprint() != trained.fingerprint:
            self._check_transferable(network)
        inputs, schema = prepare(network, self.config, trained)
        if schema.snapshots != trained.snapshots:
            raise UserError(f"the classifier needs the snapshots {trained.snapshots}, not {schema.snapshots}")
        return self._predict(network, inputs)

    def _predict(self, network: Network, inputs: Inputs) -> Prediction:
        outputs = _outputs(build_model(self.config, len(self.classes)), self.params, inputs)
        return Prediction(network, self.classes, *jax.device_get(outputs))

    def _check_transferable(self, network: Network) -> None:
        has_filter = propagates(self.config.model) and not self.config.model.simplified
        if has_filter or self.schema.num_features is None or self.config.features.source != "given":
            raise UserError(
                "this classifier is tied to the network it was trained on; one for other networks is "
                "trained on given features with model.simplified=true"
            )
        found = 0 if network.features is None else network.features.shape[1]
        if found != self.schema.num_features:
            raise UserError(f"the classifier takes {self.schema.num_features} features a node, not {found}")


@dataclasses.dataclass(frozen=True, eq=False)
class Run:
    classifier: Classifier
    prediction: Prediction
    split: Split
    metrics: dict[str, Any]


def fit(network: Network, config: ConfigDict | str = "hwnn", workdir: epath.PathLike | None = None) -> Run:
    """Trains and predicts. A `workdir` gets the checkpoints and results, and is resumed if it has some."""
    config = _checked(config)
    task = _Task.pose(network, config, config.seed)
    inputs, schema = prepare(network, config)
    if workdir is None:
        return task.solve(inputs, schema)
    with claim(
        workdir, KIND, config.to_dict(), schema.fingerprint + task.fingerprint(), _MAY_CHANGE
    ) as folder:
        folder.write_json(_SCHEMA, {"classes": task.classes, "schema": dataclasses.asdict(schema)})
        with Checkpoints(folder) as checkpoints:
            run = task.solve(inputs, schema, checkpoints)
        run.prediction.write(folder, run.metrics)
    return run


def fit_seeds(network: Network, config: ConfigDict | str, seeds: Iterable[int]) -> Iterator[Run]:
    """A run for each seed, which also draws the split if that is random. Snapshots are built once."""
    config = _checked(config)
    inputs, schema = prepare(network, config)
    for seed in seeds:
        yield _Task.pose(network, config, seed).solve(inputs, schema)


def load(workdir: epath.PathLike) -> Classifier:
    """The classifier of the epoch that did best on the validation nodes."""
    folder = open_workdir(workdir, KIND)
    _, params = load_weights(folder, which="latest")
    config, saved = ConfigDict(_with_tuples(folder.config)), folder.read_json(_SCHEMA)
    return Classifier(config, Schema(**saved["schema"]), saved["classes"], params)


def prepare(network: Network, config: ConfigDict, trained: Schema | None = None) -> tuple[Inputs, Schema]:
    """Builds the snapshots and features, and puts them on the device."""
    snapshots = build_snapshots(network, config.snapshots)
    for snapshot in snapshots:
        size = snapshot.incidence.shape[1], snapshot.incidence.nnz
        logger.info("Snapshot %s: %d hyperedges, %d incidences", snapshot.name, *size)
    if network.features is None and not snapshots:
        raise UserError("the data has no features, and these settings use nothing else")
    statistics = trained.statistics if trained else column_statistics(network)
    features = Features.from_scipy(input_features(network, snapshots, config.features, statistics))
    factors = [SparseMatrix.from_scipy(each.factor()) for each in snapshots if propagates(config.model)]
    num_features = None if network.features is None else network.features.shape[1]
    names = [snapshot.name for snapshot in snapshots]
    return Inputs(features, factors), Schema(network.fingerprint(), names, num_features, statistics)


def build_model(config: ConfigDict, num_classes: int) -> WaveletNetwork:
    return WaveletNetwork(num_classes, **config.model)


@dataclasses.dataclass(frozen=True)
class _Task:
    network: Network
    config: ConfigDict
    seed: int
    split: Split
    classes: list[str]
    taught: training.Labelled
    held_out: training.Labelled

    @classmethod
    def pose(cls, network: Network, config: ConfigDict, seed: int) -> _Task:
        split = choose_split(network, config.data.split, config.data.fractions, seed)
        parts = split["train"], split["val"]
        # Even the list of classes owes nothing to the test nodes.
        seen, names = np.unique(network.labels[np.concatenate(parts)]), network.class_names()
        known = [training.Labelled(nodes, np.searchsorted(seen, network.labels[nodes])) for nodes in parts]
        return cls(network, config, seed, split, [names[label] for label in seen], *known)

    def fingerprint(self) -> str:
        names = np.frombuffer(json.dumps(self.classes).encode(), np.uint8)
        return digest(names, *jax.tree.leaves((self.taught, self.held_out)))

    def solve(self, inputs: Inputs, schema: Schema, checkpoints: Checkpoints | None = None) -> Run:
        state = self._train(inputs, checkpoints)
        classifier = Classifier(self.config, schema, self.classes, jax.device_get(state.best))
        prediction = classifier._predict(self.network, inputs)
        epochs = {"best_epoch": int(state.best_epoch), "epochs": int(state.epoch)}
        return Run(classifier, prediction, self.split, prediction.scores(self.split) | epochs)

    def _train(self, inputs: Inputs, checkpoints: Checkpoints | None) -> training.State:
        model, settings = build_model(self.config, len(self.classes)), self.config.train
        first = training.initial_state(model, inputs, self.seed)
        if checkpoints and (found := checkpoints.restore_latest(_items(first))):
            logger.info("Resuming from epoch %d", found[0])
            first = found[1]["training"].replace(best=found[1]["averaged"])
        state, saved = first, int(first.epoch)
        for state in training.train(model, first, inputs, self.taught, self.held_out, settings, self.seed):
            epoch = int(state.epoch)
            if epoch % _LOG_EVERY < settings.check_every:
                logger.info(
                    "Epoch %d: validation accuracy %.3f, loss %.3f", epoch, state.accuracy, state.loss
                )
            if checkpoints and epoch - saved >= settings.checkpoint_every:
                checkpoints.save(saved := epoch, _items(state))
        if checkpoints and int(state.epoch) > saved:
            checkpoints.save(int(state.epoch), _items(state))
        return state


def _items(state: training.State) -> dict[str, Any]:
    return {"training": state.replace(best={}), "averaged": state.best}


@functools.partial(jax.jit, static_argnums=0)
def _outputs(model: WaveletNetwork, params: training.Params, inputs: Inputs) -> tuple[jax.Array, jax.Array]:
    scores, recorded = model.apply({"params": params}, inputs, mutable="intermediates")
    return jax.nn.softmax(scores), jnp.concatenate(recorded["intermediates"]["embeddings"], axis=1)


def _checked(config: ConfigDict | str) -> ConfigDict:
    config = load_config(config) if isinstance(config, str) else config
    check_settings(config)
    return config


def _with_tuples(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_tuples(item) for key, item in value.items()}
    return tuple(value) if isinstance(value, list) else value
