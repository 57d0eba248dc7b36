"""Our side of `benchmarks.peer`: one preset on one set, in a process of its own."""

import functools
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple
from unittest import mock

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend import core
from ml_collections import ConfigDict
from threadpoolctl import threadpool_limits

from benchmarks.peer_worker import Figures, Job, matmul_rate, peak_memory, seconds, serve
from hygene_jax.batching.batch import Batch, Rows, to_batch
from hygene_jax.batching.chunks import BatchMaker
from hygene_jax.batching.packing import batch_at, map_arrays
from hygene_jax.batching.stream import stream_batches
from hygene_jax.config import load_config
from hygene_jax.config.settings import Settings
from hygene_jax.datasets.holdout import Dataset
from hygene_jax.evaluation import metrics, validity
from hygene_jax.hierarchy.coarsening import Original
from hygene_jax.hierarchy.expansion import examples
from hygene_jax.hypergraph import Hypergraph
from hygene_jax.networks.interface import Params
from hygene_jax.runtime.startup import configure_process
from hygene_jax.sampling.generator import Generator
from hygene_jax.sampling.growth import Grower
from hygene_jax.training.census import take_census
from hygene_jax.training.step import Moment, compiled, initial_state, make_step

_SAMPLES = 40  # At least; as many as the paper's test sets hold.
_TIMED_CHUNKS = 2
_WARM_UP = 2  # The second step is traced anew, as its state is on the device.


def dot_flops(jaxpr: Any) -> float:
    """Of all matrix products, padding included. A conditional counts as the mean of its branches."""
    total = 0.0
    for equation in jaxpr.eqns:
        inner, name = list(map(dot_flops, core.jaxprs_in_params(equation.params))), equation.primitive.name
        if name == "dot_general":
            (contracted, _), _ = equation.params["dimension_numbers"]
            depth = math.prod(equation.invars[0].aval.shape[axis] for axis in contracted)
            total += 2 * depth * equation.outvars[0].aval.size
        elif name == "while" and any(inner):
            raise ValueError("matrix products in a loop of unknown length cannot be counted")
        else:
            total += sum(inner) * equation.params.get("length", 1) / (len(inner) if name == "cond" else 1)
    return total


class Trial:
    """What the training loop sets up, without a workdir."""

    def __init__(self, config: ConfigDict, hypergraphs: Sequence[Hypergraph]) -> None:
        dataset, settings = Dataset([[each] for each in hypergraphs], [], {}), Settings.of(config)
        census, self.layout = take_census(dataset, settings)
        grower = Grower(settings, census, self.layout.shape)
        self.config, self.hypergraphs, self.parts = grower.settings, hypergraphs, dataset.training_parts()
        maker = BatchMaker(self.parts, self.config)
        length = max(self.layout.chunk, self.layout.per_step)
        self.chunk = maker.chunk(self.layout._replace(chunk=length), np.random.default_rng(0))
        self.process: Any = grower.process
        create = jax.jit(functools.partial(initial_state, self.process, self.config))
        self.state = jax.device_get(create(batch_at(self.chunk, 0)))

    def train(self, step: Any, batches: Iterator[Any]) -> int:
        """Looks one step back, as the training loop does, and returns the number of examples."""
        count, previous = 0, 0.0
        for number, batch in enumerate(batches):
            self.state, loss = step(self.state, batch, Moment(np.int32(number), np.float32(1e-6)))
            float(previous)
            count, previous = count + int(batch.graphs.real.sum()), loss
        if not np.isfinite(jax.block_until_ready((previous, self.state))[0]):
            raise FloatingPointError("the loss is not finite")
        return count

    def flops(self, step: Any, batch: Any) -> float:
        return dot_flops(jax.make_jaxpr(step)(self.state, batch, Moment(np.int32(0), np.float32(0))).jaxpr)


def default_training(trial: Trial) -> Figures:
    traced, length, counts = make_step(trial.process, trial.config), trial.layout.chunk, []
    with stream_batches(trial.parts, trial.config, trial.layout, [0], 0) as stream:
        held = list(itertools.islice(stream, length))
        step = compiled(traced, trial.state, held[0])
        trial.train(step, iter(held[:_WARM_UP]))
        # This uses up the lead that the worker gained during compilation.
        trial.train(step, itertools.islice(stream, length))
        timed = itertools.islice(stream, _TIMED_CHUNKS * length)
        taken = seconds(lambda: counts.append(trial.train(step, timed)))
    alone = seconds(trial.train, step, iter(held)) / length
    return {"example": taken / counts[0], "step_flops": trial.flops(traced, held[0]) / alone}


def sequence_seconds(trial: Trial) -> float:
    """With as many hypergraphs at once as a data worker takes."""
    config, layout, rng = trial.config, trial.layout, np.random.default_rng(0)
    sources = [Original.of(each, config.coarsening) for each in trial.hypergraphs]
    entries = sum(h.num_nodes + h.num_edges + h.num_incidences for h, *_ in sources)
    sources *= max(1, round(layout.chunk * sum(layout.shape[:2]) / layout.growth / entries))

    def coarsen() -> None:
        for example in examples(sources, config.coarsening, rng):
            to_batch(example.expansion, example.truth, config)

    return seconds(coarsen) / len(sources)


def sampling(workdir: str, trial: Trial) -> Figures:
    generator, like = Generator(workdir), trial.hypergraphs
    count = len(like) * math.ceil(_SAMPLES / len(like))
    sample = functools.partial(generator.sample, count, like=like)
    sample()
    default = load_config("custom")
    same = all(generator.config[key].to_dict() == default[key].to_dict() for key in ("model", "diffusion"))
    return {"sample": seconds(sample) / count, "samples": count, "is_default": same}


class Tossed(NamedTuple):
    """A batch that says whether it gets the self-conditioning call."""

    rows: Rows
    graphs: Any
    batch: Batch
    heads: Any


class FixedCoin(NamedTuple):
    """The paper's loss, with its one conditional decided by the batch rather than by luck."""

    process: Any

    def loss(self, params: Params, tossed: Tossed, key: jax.Array) -> jax.Array:
        cond = jax.lax.cond
        with mock.patch("jax.lax.cond", side_effect=lambda _, *rest: cond(tossed.heads, *rest)) as fixed:
            loss = self.process.loss(params, tossed.batch, key)
        fixed.assert_called_once()
        return loss


def paper(trial: Trial, rounds: int) -> Figures:
    chunk, process, count = trial.chunk, trial.process, trial.layout.per_step
    batch = map_arrays(lambda array: array[None, :count], chunk)
    step = make_step(FixedCoin(process), trial.config)  # type: ignore[arg-type]
    tosses = [Tossed(batch.rows, batch.graphs, batch, np.full((1, count), heads)) for heads in (False, True)]
    trial.train(step, iter([tosses[0]] * _WARM_UP))
    taken = np.mean([min(seconds(trial.train, step, iter([each])) for _ in range(rounds)) for each in tosses])

    params, key, denoise = jax.device_get(trial.state["params"]), jax.random.key(0), jax.jit(process.denoise)
    params, encode, rng, inputs = (
        jax.device_put(params),
        jax.jit(process.encode),
        np.random.default_rng(0),
        [],
    )
    for each in (jax.device_put(batch_at(chunk, index)) for index in range(count)):
        x = jnp.asarray(rng.standard_normal(sum(trial.layout.shape[:2]), np.float32))
        sigma = jnp.ones(trial.layout.shape.graphs)
        inputs.append((params, each, encode(params, each, key), 0.2 * sigma, x, sigma, x))

    def call() -> None:
        for arguments in inputs:
            denoise(*arguments).block_until_ready()

    denoise(*inputs[0]).block_until_ready()
    call_taken = min(seconds(call) for _ in range(rounds))
    entries, shape = _entries(batch), trial.layout.shape
    return {
        "parameters": sum(leaf.size for leaf in jax.tree.leaves(params)),
        "batch_size": count * chunk.graphs.real.sum() / len(chunk.graphs.real),
        "fill": entries / (count * (shape.rows + 2 * shape.incidences)),
        "step": taken / entries,
        "call": call_taken / entries,
        "memory": peak_memory(),
        "step_flops": trial.flops(step, tosses[0]) / taken,
        "call_flops": count * dot_flops(denoise.trace(*inputs[0]).jaxpr.jaxpr) / call_taken,
    }


def _entries(batch: Batch) -> int:
    return int(batch.rows.real.sum() + 2 * batch.incidences.real.sum())


def _hypergraphs(hyperedges: Sequence[Sequence[Sequence[int]]]) -> list[Hypergraph]:
    return [Hypergraph.from_hyperedges(each) for each in hyperedges]


def measure(job: Job) -> Figures:
    name, hypergraphs = job["name"], _hypergraphs(job["hypergraphs"])
    configure_process()
    with threadpool_limits(1):
        if job["preset"] == "paper":
            trial = Trial(load_config(f"{name}:paper"), hypergraphs)
            figures = paper(trial, job["rounds"])
        else:
            trial = Trial(load_config(name), hypergraphs)
            figures = default_training(trial) | {"sequence": sequence_seconds(trial)}
            figures |= sampling(job["workdir"], trial) if job["workdir"] else {}
            sets, family = map(_hypergraphs, job["scored"]), name if name in validity.TESTS else None
            figures["evaluation"] = seconds(metrics.evaluate, *sets, family)
    figures["example_entries"] = _entries(trial.chunk) / trial.chunk.graphs.real.sum()
    multiply = jax.jit(jnp.matmul)
    return figures | {"matmul": matmul_rate(jnp.asarray, lambda a, b: multiply(a, b).block_until_ready())}


if __name__ == "__main__":
    serve(measure)
