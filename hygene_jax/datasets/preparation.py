"""From the settings or the user's hypergraphs to connected components."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from hygene_jax import formats
from hygene_jax.attributes import schema
from hygene_jax.config.settings import Settings
from hygene_jax.datasets.holdout import REGION_PART, Components, Dataset, choose, hold_out
from hygene_jax.errors import UserError
from hygene_jax.hypergraph import Hypergraph
from hygene_jax.laws.lawbook import find_implied, find_laws


def load_dataset(settings: Settings, hypergraphs: Sequence[Hypergraph] | None = None) -> Dataset:
    """The given hypergraphs or, without any, those that the settings name."""
    from hygene_jax.datasets import meshes, synthetic  # Slow imports, which `describe` does not need.

    data = settings.data
    if hypergraphs is None:
        if data.mesh and not Path(data.path).is_file():
            hypergraphs = meshes.load_modelnet(data.path or None, data.mesh)
        elif data.path:
            hypergraphs = formats.read(
                data.path,
                data.format or None,
                node_column=data.node_column,
                edge_column=data.edge_column,
                weight_column=data.weight_column,
            )
        elif data.synthetic:
            train, validation, _ = synthetic.splits(data.synthetic, settings.seed)
            usable = _usable([*train, *validation], data.repeats)
            return Dataset(
                usable,
                held_out=list(range(len(train), len(usable))),
                regions={},
                is_generated=True,
                as_read=train,
            )
        else:
            raise UserError("this config has no data of its own; name yours with --config.data.path=FILE")
    usable = _usable(hypergraphs, data.repeats)
    if not any(part.num_nodes > 1 for components in usable for part in components):
        raise UserError(
            f"nothing to train on: {data.path or 'the data set'} has no hyperedge of two or more nodes"
        )
    return hold_out(usable, np.random.default_rng(settings.seed))._replace(as_read=hypergraphs)


def fingerprint(hypergraphs: Sequence[Components]) -> str:
    digest = hashlib.sha256()
    for components in hypergraphs:
        for part in components:
            for numbers in ([len(components), part.num_edges], part.offsets, part.members):
                digest.update(np.asarray(numbers, "<i8").tobytes())
    return digest.hexdigest()


def training_plan(hypergraphs: Sequence[Hypergraph]) -> list[str]:
    """What training would do with these hypergraphs, a sentence for each thing."""
    if not any((each.sizes > 1).any() for each in hypergraphs):
        return ["Nothing can be trained on this: no hyperedge has two or more nodes."]
    filled = [each.take_edges(np.flatnonzero(each.sizes)) for each in hypergraphs if each.num_incidences]
    isolated = sum(int((each.degrees == 0).sum()) for each in hypergraphs)
    parts = sum(int(each.component_labels().max(initial=-1)) + 1 for each in hypergraphs) - isolated
    empty = sum(int((each.sizes == 0).sum()) for each in hypergraphs)
    repeats = sum(each.num_edges - len(each.edge_classes()[0]) for each in filled)
    whole, in_part = map(
        len, choose(np.array([(each.degrees > 0).sum() for each in filled]), np.random.default_rng(0))
    )
    components = [part for each in filled for part in each.components() if part.num_edges]
    found = find_laws(components)[0]
    laws, implied = ", ".join(law.words for law in found), find_implied(components, found)
    sentences = {
        f"Keeps the ranges of sizes and degrees in every sample{laws and ', and these laws: '}{laws}.": True,
        f"Learns from the {implied and implied.by} alone, and adds the hyperedges that those imply.": implied,
        f"Trains on {len(filled) - whole:,} hypergraphs and validates on the other {whole}.": whole,
        f"Holds out one node in {REGION_PART} of {in_part} hypergraph(s), to validate on.": in_part,
        f"Treats each of the {parts:,} connected components as an example.": parts > len(filled),
        f"Leaves out isolated nodes ({isolated:,}).": isolated,
        f"Leaves out empty hyperedges ({empty:,}).": empty,
        f"Merges repeated hyperedges ({repeats:,}) and learns how many copies each has; "
        "--config.data.repeats=collapse forgets them.": repeats,
    }
    return [sentence for sentence, applies in sentences.items() if applies] + schema.describe(hypergraphs)


def _usable(hypergraphs: Sequence[Hypergraph], repeats: str) -> list[Components]:
    if repeats == "collapse":
        hypergraphs = [each.merge_repeats()[0] for each in hypergraphs]
    return [
        [part for part in each.components() if part.num_edges] for each in hypergraphs if each.num_incidences
    ]
