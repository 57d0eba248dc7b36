"""Times coarsening, training and sampling on trees, from 32 nodes to a million.

python -m benchmarks.speed [--runs=DIR]
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import hygene_jax
from benchmarks import runs
from hygene_jax import Hypergraph
from hygene_jax.batching.chunks import BatchMaker
from hygene_jax.config.settings import Settings
from hygene_jax.datasets import synthetic
from hygene_jax.datasets.holdout import Part
from hygene_jax.evaluation import metrics
from hygene_jax.hierarchy.coarsening import Original
from hygene_jax.hierarchy.expansion import examples

CONFIG = Settings()


def coarsening_seconds(hypergraphs: list[Hypergraph]) -> float:
    """Eigenvectors, a sequence and its examples for each."""
    start = time.perf_counter()
    sources = [Original.of(each, CONFIG.coarsening) for each in hypergraphs]
    for _ in examples(sources, CONFIG.coarsening, np.random.default_rng(0)):
        pass
    return time.perf_counter() - start


def tree_with_huge_hyperedge() -> Hypergraph:
    """Of 100,000 nodes, 10,000 of them in one more hyperedge."""
    rng = np.random.default_rng(0)
    hyperedges = synthetic.tree(rng, 100_000).hyperedges()
    return Hypergraph.from_hyperedges([*hyperedges, rng.choice(100_000, 10_000, replace=False).tolist()])


def huge_hyperedge_costs(folder: Path) -> dict[str, runs.Cost]:
    """A model that is trained on that hypergraph alone, and so may make such a hyperedge itself."""
    data, workdir, output = folder / "huge.hgr", folder / "huge", folder / "huge-sample.jsonl"
    if not data.exists():
        hygene_jax.write([tree_with_huge_hyperedge()], data)
    settings = {"data.path": data, "train.steps": 3000}
    costs = {"train on the tree with a hyperedge of 10,000 nodes": runs.train("custom", workdir, settings)}
    for nodes in (10_000, 100_000):
        cost = runs.run(
            "sample", f"--workdir={workdir}", f"--output={output}", "--count=1", f"--nodes={nodes}"
        )
        largest = hygene_jax.read(output)[0].sizes.max()
        costs[f"sample {nodes:,} nodes from that; the largest hyperedge has {largest:,}"] = cost
    return costs


@threadpool_limits.wrap(limits=1)
def host_rows() -> list[list]:
    rng, trees = np.random.default_rng(0), synthetic.splits("tree").train
    inputs = {
        "128 trees of 32 nodes": trees,
        "a tree of 10,000 nodes": [synthetic.tree(rng, 10_000)],
        "a tree of 100,000 nodes": [synthetic.tree(rng, 100_000)],
        "one with a hyperedge of 10,000 nodes": [tree_with_huge_hyperedge()],
    }
    rows = [[f"coarsen {name}", coarsening_seconds(each), None] for name, each in inputs.items()]
    maker = BatchMaker(list(map(Part, trees)), CONFIG)
    layout, start = maker.survey(), time.perf_counter()
    maker.chunk(layout, rng)
    return [*rows, [f"make {layout.chunk} batches of trees on one core", time.perf_counter() - start, None]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=Path, default=Path("runs/benchmarks"))
    folder = parser.parse_args().runs
    folder.mkdir(parents=True, exist_ok=True)
    workdir, output = folder / "tree", folder / "speed.jsonl"
    costs = {"train --config=tree": runs.train("tree", workdir)}
    for flags in ("--count=1", "--count=256", *(f"--count=1 --nodes={10**power}" for power in (4, 6, 5))):
        costs[f"sample {flags}"] = runs.run(
            "sample", f"--workdir={workdir}", f"--output={output}", *flags.split()
        )
    costs["describe the 100,000-node sample"] = runs.run("describe", output)
    costs["describe the run's 32 samples"] = runs.run("describe", workdir / "samples.jsonl")
    costs |= huge_hyperedge_costs(folder)
    print(runs.hardware())
    rows = [[name, cost.seconds, round(cost.megabytes)] for name, cost in costs.items()]
    runs.print_table(["job", "seconds", "peak MB"], rows + host_rows())

    lines = [json.loads(line) for line in (workdir / "metrics.jsonl").read_text().splitlines()]
    rate = np.median([line["examples_per_second"] for line in lines if "loss" in line])
    real = [synthetic.tree(np.random.default_rng([1, index]), 320) for index in range(32)]
    scores = metrics.evaluate(hygene_jax.load(workdir).sample(32, nodes=320), real, valid="tree")
    print(f"\nTraining: {rate:,.0f} examples a second.")
    print(
        "32 samples of 320 nodes:",
        ", ".join(f"{k} {scores[k]:.3f}" for k in ("node_deg", "edge_size", "valid")),
    )


if __name__ == "__main__":
    main()
