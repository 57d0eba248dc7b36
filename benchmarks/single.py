"""Trains configs/custom.py on single real hypergraphs and sets five samples beside a null model.

python -m benchmarks.single FILE ... [--runs=DIR] [--steps=N] [--set=KEY=VALUE ...]
"""

import argparse
from pathlib import Path

import numpy as np

import hygene_jax
from benchmarks import runs
from hygene_jax.evaluation.comparison import compare

STRUCTURE = ["clustering", "overlap", "low_eigenvalues"]


def row(file: Path, options: argparse.Namespace) -> list:
    name = file.name.split(".")[0].removesuffix("-nverts")
    settings = {"data.path": file, "data.repeats": "collapse", "train.steps": options.steps}
    settings |= dict(each.split("=") for each in options.set)
    cost = runs.train("custom", options.runs / name, settings)
    real, output = hygene_jax.read(file)[0].merge_repeats()[0], options.runs / f"{name}-samples.hif.json"
    if not output.exists():
        hygene_jax.write(hygene_jax.load(options.runs / name).sample(5, like=real), output)
    columns = compare(hygene_jax.read(output), [real]).columns
    ours, null = columns["generated"], columns["null_model"]
    relative = ours["node_deg"] / np.mean(real.degrees), ours["edge_size"] / np.mean(real.sizes)
    return [
        name,
        ours["node_num"],
        *((ours[key], null[key]) for key in STRUCTURE),
        *(f"{x:.1%}" for x in relative),
        cost,
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--runs", type=Path, default=Path("runs/benchmarks"))
    parser.add_argument("--steps", type=int, default=12_000)
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="another setting")
    options = parser.parse_args()
    options.runs.mkdir(parents=True, exist_ok=True)
    rows = [row(file, options) for file in options.files]
    runs.print_table(
        ["hypergraph", "NodeNum", *STRUCTURE, "NodeDeg / mean", "EdgeSize / mean", "training"], rows
    )


if __name__ == "__main__":
    main()
