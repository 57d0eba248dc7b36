"""The authors' side of `benchmarks.peer`. It runs in their interpreter, and only calls their checkout.

A job comes as JSON on standard input. The measuring tools at the top serve our side too.
"""

import contextlib
import json
import re
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
from threadpoolctl import threadpool_limits

Job = dict[str, Any]
Figures = dict[str, Any]

EXPERIMENTS = {"tree": "hypergraphTree", "ego": "hypergraphEgo", "bookshelf": "meshBookshelf"}
# Imported by the checkout, but called only by its SBM test, its logging and metrics that it does not use.
_UNUSED = ("graph_tool", "graph_tool.all", "pygsp", "pyemd", "wandb")


def seconds(work: Callable[..., object], *arguments: Any) -> float:
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def matmul_rate(to_device: Callable[[np.ndarray], Any], multiply: Callable[[Any, Any], object]) -> float:
    """The best float32 FLOP/s on a square product, and on one shaped like the paper's layers."""
    rng, rates = np.random.default_rng(0), []
    for m, k, n in [(1536, 1536, 1536), (4096, 256, 256)]:
        a, b = (to_device(rng.random(shape, np.float32)) for shape in [(m, k), (k, n)])
        rates += [2 * m * k * n / seconds(multiply, a, b) for _ in range(10)]
    return max(rates)


def peak_memory() -> int:
    """In bytes. `getrusage` would start from the peak of the parent process."""
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def quantile_picks(sizes: Sequence[float], count: int, weights: Sequence[float] | None = None) -> np.ndarray:
    """The indices at `count` evenly spaced quantiles of size: a typical draw, with no luck in it."""
    order = np.argsort(sizes, kind="stable")
    below = np.cumsum(np.ones(len(order)) if weights is None else np.take(weights, order))
    return order[np.searchsorted(below, (np.arange(count) + 0.5) / count * below[-1])]


def serve(measure: Callable[[Job], Figures]) -> None:
    with contextlib.redirect_stdout(sys.stderr):
        figures = measure(json.load(sys.stdin))
    print(json.dumps(figures))


class Peer:
    """The authors' trainer for one of their experiments, put together by their own `main`."""

    def __init__(self, checkout: str, name: str, hyperedges: list[list[list[int]]]) -> None:
        sys.path.insert(0, checkout)
        sys.modules.update({unused: mock.Mock() for unused in _UNUSED})
        import graph_generation
        import hydra
        import hypernetx
        import main
        import torch

        torch.manual_seed(0)
        torch.set_float32_matmul_precision("high")
        with hydra.initialize_config_dir(str(Path(checkout, "config")), version_base="1.3"):
            self.config = hydra.compose("config", [f"+experiment={EXPERIMENTS[name]}"])
        hypergraphs = [hypernetx.Hypergraph(dict(enumerate(each))) for each in hyperedges]
        parts = main.get_expansion_items(self.config, hypergraphs)
        self.loader = parts["train_dataloader"]
        # The loader is never started: it first coarsens everything, then deals the tiniest levels first.
        with mock.patch.object(graph_generation.training, "HydraConfig") as hydra_config:
            hydra_config.get().runtime.output_dir = "unused"
            self.trainer = graph_generation.training.Trainer(
                **parts | {"train_dataloader": []},
                train_hypergraphs=hypergraphs,
                validation_hypergraphs=[],
                test_hypergraphs=[],
                metrics=[],
                cfg=self.config,
            )

    def coarsen(self) -> tuple[list[list[Any]], float]:
        """The examples of one sequence for each hypergraph, and the seconds without its reusable set-up."""
        dataset, rng = self.loader.dataset, np.random.default_rng(0)
        sequences: list[list[Any]] = []
        finest = [dataset.red_factory(each) for each in dataset.hypergraphs]
        with threadpool_limits(1):
            taken = seconds(sequences.extend, (dataset.get_random_reduction_sequence(f, rng) for f in finest))
        return sequences, taken

    def entries(self, example: Any) -> int:
        candidates = self.trainer.method.get_augmented_hypergraph(
            example.adj_reduced, example.expansion_matrix
        )
        return len(example.node_type) + candidates.nnz()

    def step_seconds(self, examples: Sequence[Any], self_conditioning: bool) -> float:
        self.trainer.step += 1
        self.trainer.model.train()
        with _coin(self_conditioning):
            return seconds(self.trainer.run_step, self.loader.collate_fn(examples))

    def call_seconds(self, examples: Sequence[Any]) -> float:
        """The network alone, as the sampler calls it. Only the loss lays out its inputs for real levels."""
        import torch

        model, taken = self.trainer.model.eval(), 0.0

        def network(**inputs: Any) -> Any:
            nonlocal taken
            start, outputs = time.perf_counter(), model(**inputs)
            taken = time.perf_counter() - start
            return outputs

        with torch.no_grad(), _coin(False):
            stand_in = mock.Mock(side_effect=network, training=True)
            self.trainer.method.get_loss(self.loader.collate_fn(examples), stand_in, self.trainer.sign_net)
        return taken

    def sampled_entries(self, sequence: Sequence[Any], entries: Sequence[int]) -> float:
        """Over a sample's levels. Coarsening can stall, and the sampler cannot: it may need fewer."""
        settings, nodes = self.config.reduction, [int(each.node_type.sum()) for each in sequence]
        usual, levels = (settings.min_red_frac + settings.max_red_frac) / 2, [1]
        while levels[-1] < nodes[0]:
            fastest = np.ceil(levels[-1] / (1 - settings.max_red_frac))
            levels.append(fastest if fastest <= settings.red_threshold else np.ceil(levels[-1] / (1 - usual)))
        return float(min(sum(entries), np.interp(levels, nodes[::-1], entries[::-1]).sum()))


def _coin(self_conditioning: bool) -> Any:
    return mock.patch("numpy.random.rand", return_value=0.0 if self_conditioning else 1.0)


def measure(job: Job) -> Figures:
    import torch

    peer = Peer(job["checkout"], job["name"], job["hypergraphs"])
    sequences, coarsening_seconds = peer.coarsen()
    entries = [[peer.entries(example) for example in sequence] for sequence in sequences]
    pool, sizes = [example for sequence in sequences for example in sequence], np.concatenate(entries)
    # The loader draws a hypergraph, then one of its levels.
    weights = [1 / len(sequence) for sequence in sequences for _ in sequence]
    batch_size, rounds = peer.config.training.batch_size, job["rounds"]
    picks = quantile_picks(sizes.tolist(), batch_size, weights)
    batch, batch_entries = [pool[index] for index in picks], int(sizes[picks].sum())

    peer.step_seconds(batch[:2], True)
    step = np.mean([min(peer.step_seconds(batch, heads) for _ in range(rounds)) for heads in (False, True)])

    def call(size: int) -> float:
        """Seconds an entry, on the same examples in batches of about that size."""
        count = -(-batch_size // size)
        totals = (sum(peer.call_seconds(batch[part::count]) for part in range(count)) for _ in range(rounds))
        return min(totals) / batch_entries

    calls = {size: call(size) for size in {1, 4, peer.config.validation.batch_size, batch_size}}
    sampled = np.mean(list(map(peer.sampled_entries, sequences, entries)))
    networks = peer.trainer.model, peer.trainer.sign_net
    return {
        "matmul": matmul_rate(torch.from_numpy, torch.matmul),
        "threads": torch.get_num_threads(),
        "parameters": sum(each.numel() for network in networks for each in network.parameters()),
        "batch_size": batch_size,
        "example_entries": np.average(sizes, weights=weights),
        "step": step / batch_entries,
        "call": calls[batch_size],
        "best_call": min(calls.values()),
        "sample": min(calls.values()) * sampled * (2 * peer.config.diffusion.num_steps - 1),
        "sequence": coarsening_seconds / len(sequences),
        "memory": peak_memory(),
    }


if __name__ == "__main__":
    serve(measure)
