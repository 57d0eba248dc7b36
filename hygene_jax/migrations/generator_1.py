"""What a generator's format-1 workdir kept by position, or left unsaid."""

import dataclasses
from typing import Any

import numpy as np

from hygene_jax.config.settings import Settings
from hygene_jax.datasets.holdout import Dataset
from hygene_jax.datasets.preparation import fingerprint

_LIMITS = """min_size max_size min_degree max_degree max_copies max_nodes max_edges inner_density
    outer_density mean_of_many"""
_SHAPE = "rows incidences graphs partners"
_RETIRED = {"may_touch_every_edge": 1}  # With their widths.
_LAYERS = {
    "row_input": """growth_to_come final_density density mean_copies eigenvalues node_deciding_side
        node_deciding_edge_budget node_deciding_node_split node_deciding_edge_split edge_deciding_side
        edge_deciding_edge_budget edge_deciding_node_split edge_deciding_edge_split is_finest uncut is_open
        budget_is_unknown siblings budget kept undecided shared splitting_nodes children reach_beyond_degree
        free_places spare_capacity fullness budget_is_forced nodes_beyond_edges room unplaced below_max_degree
        above_min_degree part_of_parent first_childs_part first_child_is_single reach_for_budget parent_degree
        part_of_parent_degree part_of_greatest_reach may_touch_every_edge dropped_nothing unclaimed
        eigenvectors""",
    "incidence_input": """undecided paired twin_is_kept pair_is_connected allowed_sides capacity_left
        kept_in_siblings undecided_in_siblings edges_beyond_nodes twin_kept_in_siblings eigenvectors
        overlaps""",
    "row_head": "division_odds division_means division_scales pull node_splits children copies",
    "incidence_head": "alone both",
}


def upgraded_config(config: dict[str, Any]) -> dict[str, Any]:
    train = {key: value for key, value in config["train"].items() if key != "calibration_rounds"}
    return {"laws": config["diffusion"]["kind"] == "absorbing"} | config | {"train": train}


def coarsening_as_then(settings: Settings) -> Settings:
    return dataclasses.replace(
        settings, coarsening=dataclasses.replace(settings.coarsening, large_bias_factor=1.0)
    )


def upgraded_census(facts: dict[str, Any]) -> dict[str, Any]:
    if "profile" not in facts:
        return facts
    profile = facts["profile"]
    _, distinct, edges = map(list, zip(*profile["counts"], strict=True))
    census = {key: profile[key] for key in ("component_sizes", "many_copies")}
    census |= {
        "limits": dict(zip(_LIMITS.split(), profile["limits"], strict=True)),
        "distinct_edges": distinct,
        "all_edges": edges,
    }
    return {"census": census, "shape": dict(zip(_SHAPE.split(), facts["shape"], strict=True))}


def names(today: dict[str, dict[str, int]]) -> dict[str, dict[str, int]]:
    """The features and heads of its weights, in their order. Each is as wide as it is today."""
    return {
        layer: {name: widths.get(name, _RETIRED.get(name, 0)) for name in _LAYERS[layer].split()}
        for layer, widths in today.items()
    }


def split_as_then(dataset: Dataset, seed: int) -> Dataset:
    """A resumed run must not validate on what it was trained on: one in twelve, from 16 hypergraphs on."""
    count = len(dataset.hypergraphs)
    held_out = np.random.default_rng(seed).permutation(count)[: min(count // 12, 32) if count >= 16 else 0]
    return (
        dataset if dataset.is_generated else dataset._replace(held_out=sorted(held_out.tolist()), regions={})
    )


def fingerprint_as_then(dataset: Dataset, seed: int) -> str:
    then = split_as_then(dataset, seed)
    return fingerprint([then.hypergraphs[index] for index in then.seen + then.validated])
