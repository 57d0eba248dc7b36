"""What a generator's workdir holds beside its checkpoints, and how its weights are read."""

from typing import Any

import numpy as np

from hygene_jax import checkpoints
from hygene_jax.batching.packing import Shape
from hygene_jax.config.settings import Settings
from hygene_jax.datasets.census import Census
from hygene_jax.migrations import generator_1
from hygene_jax.networks.interface import CALIBRATION, Names, Params
from hygene_jax.networks.named_weights import rearranged
from hygene_jax.sampling.guidance import Guidance
from hygene_jax.workdir import Workdir

KIND = "generator"
CENSUS_FILE, GUIDANCE_FILE, CALIBRATION_FILE = "training-set.json", "guidance.json", "calibration.json"


def read_settings(workdir: Workdir) -> Settings:
    return Settings.of(generator_1.upgraded_config(workdir.config))


def write_census(workdir: Workdir, census: Census, shape: Shape) -> None:
    workdir.write_json(CENSUS_FILE, {"census": census.to_json(), "shape": shape._asdict()})


def read_census(workdir: Workdir) -> tuple[Census, Shape]:
    facts = generator_1.upgraded_census(workdir.read_json(CENSUS_FILE))
    return Census.from_json(facts["census"]), Shape(**facts["shape"])


def read_guidance(workdir: Workdir) -> Guidance:
    """There is none before training has ended, or in a workdir of format 1."""
    return (
        Guidance.from_json(workdir.read_json(GUIDANCE_FILE))
        if (workdir.path / GUIDANCE_FILE).exists()
        else Guidance()
    )


def fitted_to(names: Names, arrays: Any, notes: checkpoints.Notes, may_lose: bool = False) -> Any:
    """Saved weights, in the order of today's features and heads."""
    saved = (
        {layer: dict(pairs) for layer, pairs in notes["names"].items()} if notes else generator_1.names(names)
    )
    return rearranged(arrays, saved, names, may_lose)


def note_of(names: Names) -> checkpoints.Notes:
    return {"names": {layer: list(widths.items()) for layer, widths in names.items()}}


def read_weights(workdir: Workdir, names: Names, which: checkpoints.Which = "best") -> tuple[int, Params]:
    """A checkpoint's step and weights, with the calibration if it was made for that step."""
    step, arrays, notes = checkpoints.load_checkpoint(workdir, which=which)
    params = fitted_to(names, arrays, notes)
    if (workdir.path / CALIBRATION_FILE).exists() and (record := workdir.read_json(CALIBRATION_FILE))[
        "step"
    ] == step:
        return step, params | {CALIBRATION: np.array(record["setting"])}
    return step, params
