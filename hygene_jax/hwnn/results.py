"""What a classifier says about a network, and the files that hold it."""

import dataclasses
import io
from typing import Any

import numpy as np
from jaxtyping import Float, Int

from hygene_jax.formats.table import join_ids
from hygene_jax.hwnn.network import UNLABELLED, Network, Split
from hygene_jax.workdir import Workdir


@dataclasses.dataclass(frozen=True, eq=False)
class Prediction:
    network: Network
    classes: list[str]
    probabilities: Float[np.ndarray, "nodes classes"]
    embeddings: Float[np.ndarray, "nodes width"]

    @property
    def labels(self) -> list[str]:
        return [self.classes[best] for best in self.probabilities.argmax(axis=1)]

    def scores(self, split: Split) -> dict[str, dict[str, Any]]:
        """Accuracy and macro-F1 on each part that has labelled nodes."""
        index = {name: number for number, name in enumerate(self.network.class_names())}
        places = np.array([index.setdefault(name, len(index)) for name in self.classes])
        predicted, truth = places[self.probabilities.argmax(axis=1)], self.network.labels
        parts = {part: np.asarray(nodes, np.int64) for part, nodes in split.items()}
        parts = {part: nodes[truth[nodes] != UNLABELLED] for part, nodes in parts.items()}
        return {part: score(truth[nodes], predicted[nodes]) for part, nodes in parts.items() if len(nodes)}

    def write(self, workdir: Workdir, metrics: dict[str, Any]) -> None:
        columns = join_ids(self.network.node_names(), "\t"), join_ids(self.labels, "\t")
        rows = ["node\tlabel", *map("\t".join, zip(*columns, strict=True)), ""]
        workdir.write_bytes("predictions.tsv", "\n".join(rows).encode())
        for name, array in {"probabilities": self.probabilities, "embeddings": self.embeddings}.items():
            buffer = io.BytesIO()
            np.save(buffer, array)
            workdir.write_bytes(f"{name}.npy", buffer.getvalue())
        workdir.write_json("metrics.json", metrics | {"classes": self.classes})


def score(truth: Int[np.ndarray, " nodes"], predicted: Int[np.ndarray, " nodes"]) -> dict[str, Any]:
    """Macro-F1 is the mean over the classes that occur on either side. Micro-F1 is the accuracy."""
    mentions = np.bincount(np.r_[truth, predicted])
    hits = np.bincount(truth[truth == predicted], minlength=len(mentions))
    macro_f1 = np.mean(2 * hits[mentions > 0] / mentions[mentions > 0])
    return {"nodes": len(truth), "accuracy": float(hits.sum() / len(truth)), "macro_f1": float(macro_f1)}
