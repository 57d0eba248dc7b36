"""Trains the shipped configs on the paper's seven data sets and scores them.

python -m benchmarks.quality FOLDER [--runs=DIR] [--sets=tree,sbm]

FOLDER holds the authors' plant.jsonl, piano.jsonl and bookshelf.jsonl. Finished runs in DIR are reused.
"""

import argparse
import functools
from collections.abc import Sequence
from pathlib import Path

import numpy as np

import hygene_jax
from benchmarks import runs
from hygene_jax import Hypergraph
from hygene_jax.datasets import synthetic
from hygene_jax.evaluation import metrics, two_sample, validity
from hygene_jax.evaluation.profile import profiles

METRICS = ["valid", "node_num", "node_deg", "edge_size", "spectral", "unique", *metrics.CENTRALITIES]
# Gailhard et al. 2025, tables 4 to 7.
PAPER = {
    "tree": [0.775, 0, 0.059, 0.108, 0.012, 1, 0.041, 0.016, 1.099],
    "sbm": [0.65, 0.525, 0.321, 0.002, 0.010, 1, 0.016, 4.4e-4, 2.990],
    "ego": [0.9, 12.55, 0.063, 0.220, 0.004, 1, 0.025, 8.95e-5, 5.790],
    "erdos_renyi": [None, 0.775, 0.475, 0.012, 0.006, 1, 0.009, 2.6e-4, 2.127],
    "plant": [None, 68.38, 2.428, 0.027, 0.034, 1, 0.263, 0.009, 197.1],
    "piano": [None, 42.52, 6.290, 0.027, 0.117, 1, 0.285, 0.002, 155.0],
    "bookshelf": [None, 69.73, 1.050, 0.034, 0.068, 1, 0.204, 0.004, 27.40],
}
SPECTRAL_COUNT, NOVEL_COUNT, SEEDS = 256, 64, 3


def fresh(name: str, count: int, stream: int) -> list[Hypergraph]:
    return synthetic.generate(name, count, np.random.default_rng([2027, stream]))


def draw(
    generator, reference: Sequence[Hypergraph], count: int, seed: int = 0, laws: bool | None = None
) -> list[Hypergraph]:
    """Samples that are told the node counts of `reference`, and nothing else."""
    return generator.sample(
        count,
        like=[Hypergraph.from_hyperedges([range(h.num_nodes)]) for h in reference],
        seed=seed,
        laws=laws,
    )


def accuracy(judgement: two_sample.Judgement) -> str:
    return f"{judgement.accuracy:.2f} ± {judgement.noise:.2f}"


def distances(generated, reference) -> dict[str, float]:
    generated, reference = profiles(generated), profiles(reference)
    spectral = metrics.core_metrics(generated[:SPECTRAL_COUNT], reference[:SPECTRAL_COUNT])["spectral"]
    return metrics.core_metrics(generated, reference) | {"spectral": spectral}


class Run:
    def __init__(self, name: str, options: argparse.Namespace) -> None:
        self.name, self.test_name, settings = name, name if name in validity.TESTS else None, {}
        if name in synthetic.GENERATORS:
            self.train, _, self.test = synthetic.splits(name)
            self.reference, self.real, self.count = fresh(name, 1024, 0), fresh(name, 1024, 1), 1024
        else:
            meshes = hygene_jax.read(options.folder / f"{name}.jsonl")
            self.train, self.test, self.count = meshes[:96], meshes[96:], 128
            self.reference, self.real = self.test, self.train
            settings["data.path"] = options.runs / f"{name}.jsonl"
            hygene_jax.write(self.train, settings["data.path"])
        self.cost = runs.train(name, options.runs / name, settings)
        self.generator = hygene_jax.load(options.runs / name)

    @functools.cached_property
    def samples(self):
        return profiles(draw(self.generator, self.reference, self.count))

    def main_row(self) -> list:
        ours, real = (
            distances(each, self.reference) | metrics.shares(each, valid=self.test_name)
            for each in (self.samples, self.real)
        )
        novel = metrics.shares(self.samples[:NOVEL_COUNT], self.train)["novel"]
        paper = dict(zip(METRICS, PAPER[self.name], strict=True))
        cells = [
            (ours[key], paper[key], real[key]) if key in ours else None for key in ("valid", *METRICS[2:5])
        ]
        return [self.name, *cells, ours["node_num"], (ours["unique"], novel), self.cost]

    def checks_row(self) -> list:
        sets = self.samples, profiles(self.reference)
        near = tuple(metrics.near_copy_distance(each, self.train) for each in sets)
        manifold = None if self.name in synthetic.GENERATORS else tuple(map(metrics.manifold_share, sets))
        nodes = int(np.median([h.num_nodes for h in self.train]))
        wishes = np.percentile([h.num_edges / h.num_nodes * nodes for h in self.train], [10, 50, 90]).round()
        errors = [
            max(
                abs(h.num_edges / wish - 1)
                for h in self.generator.sample(8, nodes=nodes, hyperedges=int(wish))
            )
            for wish in wishes
        ]
        judged = [
            two_sample.judge(each[:SPECTRAL_COUNT], sets[1][:SPECTRAL_COUNT])
            for each in (self.samples, self.real)
        ]
        lawless = (
            self.test_name
            and metrics.shares(
                draw(self.generator, self.reference, SPECTRAL_COUNT, laws=False), valid=self.test_name
            )["valid"]
        )
        return [
            self.name,
            lawless,
            tuple(map(accuracy, judged)),
            near,
            manifold,
            tuple(map(int, wishes)),
            tuple(f"{error:.1%}" for error in errors),
        ]

    def paper_rows(self) -> list[list]:
        count, test = len(self.test), profiles(self.test)
        real = fresh(self.name, SEEDS * count, 2) if self.name in synthetic.GENERATORS else self.train
        groups = {
            "ours": [draw(self.generator, self.test, count, seed) for seed in range(1, SEEDS + 1)],
            "real": [real[start : start + count] for start in range(0, len(real), count)],
        }
        rows = []
        for label, sets in groups.items():
            scores = [metrics.evaluate(each, test, None, self.test_name, repeats="keep") for each in sets]
            # Real hypergraphs are not told a size.
            hidden = {"node_num"} if label == "real" else set()
            cells = [
                spread([s[key] for s in scores]) if key in scores[0].keys() - hidden else None
                for key in METRICS
            ]
            rows.append([self.name, label, *cells])
        return [rows[0], [self.name, "paper", *PAPER[self.name]], rows[1]]


def spread(values: Sequence[float]) -> str:
    return f"{np.mean(values):.3g}" + (
        f" ± {float(f'{np.std(values, ddof=1):.1g}'):g}" if np.ptp(values) else ""
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--runs", type=Path, default=Path("runs/benchmarks"))
    parser.add_argument("--sets", default=",".join(PAPER))
    options = parser.parse_args()
    options.runs.mkdir(parents=True, exist_ok=True)
    finished = [Run(name, options) for name in options.sets.split(",")]
    header = [
        "set",
        "valid",
        "NodeDeg",
        "EdgeSize",
        "Spectral",
        "NodeNum",
        "unique / novel",
        f"training, {runs.hardware()}",
    ]
    runs.print_table(header, map(Run.main_row, finished))
    header = [
        "set",
        "valid, laws off",
        "classifier",
        "distance to nearest training hypergraph",
        "edges in two triangles",
        "hyperedges asked for",
        "error",
    ]
    runs.print_table(header, map(Run.checks_row, finished))
    runs.print_table(["set", "", *METRICS], (row for run in finished for row in run.paper_rows()))


if __name__ == "__main__":
    main()
