"""From a config or the user's hypergraphs to connected components for training and validation."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from hygene_jax import formats
from hygene_jax.errors import UserError
from hygene_jax.hypergraph import Hypergraph

if TYPE_CHECKING:
    from ml_collections import ConfigDict

# A collection needs this many hypergraphs before any are held out.
_SMALLEST_SPLIT = 16
_MOST_HELD_OUT = 32

Components = list[Hypergraph]


class Dataset(NamedTuple):
    train: list[Components]
    validation: list[Components]  # The training set itself, if that is too small to split.

    def fingerprint(self) -> str:
        digest = hashlib.sha256()
        for components in self.train + self.validation:
            for part in components:
                for numbers in ([len(components), part.num_edges], part.offsets, part.members):
                    digest.update(np.asarray(numbers, "<i8").tobytes())
        return digest.hexdigest()


def load_dataset(config: "ConfigDict", hypergraphs: Sequence[Hypergraph] | None = None) -> Dataset:
    """The given hypergraphs or, without any, those that the config names."""
    from hygene_jax.datasets import meshes, synthetic  # Slow imports, which `describe` does not need.

    data = config.data
    if hypergraphs is None:
        if data.mesh and not Path(data.path).is_file():
            hypergraphs = meshes.load_modelnet(data.path or None, data.mesh)
        elif data.path:
            hypergraphs = formats.read(data.path, data.format or None)
        elif data.synthetic:
            splits = synthetic.splits(data.synthetic, config.seed)
            return Dataset(*(_usable(each, data.repeats) for each in (splits.train, splits.validation)))
        else:
            raise UserError("this config has no data of its own; name yours with --config.data.path=FILE")
    usable = _usable(hypergraphs, data.repeats)
    if not any(part.num_nodes > 1 for components in usable for part in components):
        raise UserError(
            f"nothing to train on: {data.path or 'the data set'} has no hyperedge of two or more nodes"
        )
    order, held_out = np.random.default_rng(config.seed).permutation(len(usable)), _held_out(len(usable))
    train, validation = ([usable[i] for i in np.sort(part)] for part in (order[held_out:], order[:held_out]))
    return Dataset(train, validation or train)


def training_plan(hypergraphs: Sequence[Hypergraph]) -> list[str]:
    """What training would do with these hypergraphs, a sentence for each thing."""
    if not any((each.sizes > 1).any() for each in hypergraphs):
        return ["Nothing can be trained on this: no hyperedge has two or more nodes."]
    filled = [each.take_edges(np.flatnonzero(each.sizes)) for each in hypergraphs if each.num_incidences]
    isolated = sum(int((each.degrees == 0).sum()) for each in hypergraphs)
    parts = sum(int(each.component_labels().max(initial=-1)) + 1 for each in hypergraphs) - isolated
    empty = sum(int((each.sizes == 0).sum()) for each in hypergraphs)
    repeats = sum(each.num_edges - len(each.edge_classes()[0]) for each in filled)
    held_out = _held_out(len(filled))
    sentences = {
        f"Trains on {len(filled) - held_out:,} hypergraphs and validates on the other {held_out}.": held_out,
        f"Trains and validates on all of it; a split needs {_SMALLEST_SPLIT} hypergraphs.": not held_out,
        f"Treats each of the {parts:,} connected components as an example.": parts > len(filled),
        f"Leaves out isolated nodes ({isolated:,}).": isolated,
        f"Leaves out empty hyperedges ({empty:,}).": empty,
        f"Merges repeated hyperedges ({repeats:,}) and learns how many copies each has; "
        "--config.data.repeats=collapse forgets them.": repeats,
    }
    return [sentence for sentence, applies in sentences.items() if applies]


def _usable(hypergraphs: Sequence[Hypergraph], repeats: str) -> list[Components]:
    if repeats == "collapse":
        hypergraphs = [each.merge_repeats()[0] for each in hypergraphs]
    return [
        [part for part in each.components() if part.num_edges] for each in hypergraphs if each.num_incidences
    ]


def _held_out(count: int) -> int:
    return min(count // 12, _MOST_HELD_OUT) if count >= _SMALLEST_SPLIT else 0
