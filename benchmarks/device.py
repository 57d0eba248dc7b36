"""A training step on whatever device JAX finds: float32 against bfloat16, and the cost of padding's scatters.

python -m benchmarks.device [--configs=tree,tree:paper]
"""

import argparse
import itertools
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import jax
import numpy as np

from benchmarks import runs
from benchmarks.peer_ours import Trial
from benchmarks.peer_worker import seconds
from hygene_jax.batching.batch import Batch, to_batch
from hygene_jax.batching.packing import map_arrays, pack
from hygene_jax.config import load_config
from hygene_jax.datasets import synthetic
from hygene_jax.hierarchy.coarsening import Original
from hygene_jax.hierarchy.expansion import examples
from hygene_jax.runtime.startup import configure_process
from hygene_jax.training.step import Moment, make_step

_STEPS = 50


def nearly_empty(trial: Trial) -> Batch:
    """A step's batches, each with one root and otherwise padding."""
    config, layout = trial.config, trial.layout
    source = Original.of(trial.hypergraphs[0], config.coarsening)
    *_, roots = examples([source] * layout.per_step, config.coarsening, np.random.default_rng(0))
    table = to_batch(roots.expansion, roots.truth, config)
    return map_arrays(
        lambda array: array[None], pack(table, np.arange(layout.per_step), layout.shape).batches
    )


def colliding(batch: Batch) -> Batch:
    """For comparison: all padded incidences point at the last row, as is usual in graph libraries."""
    old, last = batch.incidences, batch.rows.real.shape[-1] - 1
    ends = {name: np.where(old.real, getattr(old, name), last) for name in ("node", "edge")}
    return batch._replace(incidences=old._replace(**ends))


def compiled(name: str, dtype: str) -> tuple[Trial, Any, Batch]:
    config = load_config(name, {"model.dtype": dtype})
    trial = Trial(config, synthetic.splits(config.data.synthetic).train)
    step = make_step(trial.process, trial.config)
    batch = map_arrays(lambda array: array[None, : trial.layout.per_step], trial.chunk)
    trial.train(step, itertools.repeat(batch, 2))
    return trial, step, batch


def measure(trial: Trial, step: Any, batch: Batch) -> list:
    trial.state, loss = step(trial.state, batch, Moment(np.int32(2), np.float32(1e-6)))
    empty = nearly_empty(trial)
    times = [
        seconds(trial.train, step, itertools.repeat(each, _STEPS)) / _STEPS * 1e3
        for each in (batch, empty, colliding(empty))
    ]
    return [float(loss), *times]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--configs", default="tree,tree:paper")
    options = parser.parse_args()
    configure_process()
    cases = list(itertools.product(options.configs.split(","), ("float32", "bfloat16")))
    with ThreadPoolExecutor() as pool:
        ready = list(pool.map(lambda case: compiled(*case), cases))
    print(f"{jax.devices()[0].device_kind}, JAX {jax.__version__}")
    runs.print_table(
        [
            "config",
            "dtype",
            "third step's loss",
            "ms a step",
            "nearly all padding",
            "were it to collide",
        ],
        ([*case, *measure(*each)] for case, each in zip(cases, ready, strict=True)),
    )


if __name__ == "__main__":
    main()
