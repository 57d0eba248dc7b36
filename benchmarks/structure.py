"""Trains on surfaces and on the SPECTRE graphs, and scores samples with the laws on and off.

python -m benchmarks.structure [--shrec=FOLDER] [--spectre=FOLDER] [--runs=DIR] [--sets=A,B] [--steps=N]

The folders hold SHREC'11's train.jsonl.gz and test.jsonl.gz, and {planar,tree,sbm}_{train,test}.jsonl.
"""

import argparse
from pathlib import Path

import numpy as np

import hygene_jax
from benchmarks import quality, runs
from hygene_jax import Hypergraph
from hygene_jax.datasets import synthetic
from hygene_jax.evaluation import graphs, metrics, two_sample, validity
from hygene_jax.evaluation.comparison import compare
from hygene_jax.evaluation.profile import profiles

TESTS = {"delaunay": "disc", "torus": "torus", "shrec": "closed_surface"} | {
    f"{name}_graph": f"{name}_graph" for name in ("planar", "tree", "sbm")
}
COUNT, LAWLESS_COUNT, LARGER, GRAPH_SEEDS, FRESH_SETS = 256, 64, 10, 5, 20


def data(name: str, options: argparse.Namespace) -> tuple[dict, list[Hypergraph], list[Hypergraph]]:
    """The settings that name the training set, real hypergraphs like it, and the reference."""
    if name == "shrec":
        train, test = (options.shrec / f"{part}.jsonl.gz" for part in ("train", "test"))
    elif name.endswith("_graph"):
        train, test = (
            options.spectre / f"{name.removesuffix('_graph')}_{part}.jsonl" for part in ("train", "test")
        )
    else:
        return {"data.synthetic": name}, quality.fresh(name, COUNT, 1), quality.fresh(name, COUNT, 0)
    return {"data.path": train}, hygene_jax.read(train), hygene_jax.read(test)


def ratio_of_fresh_draws(name: str, train: list[Hypergraph], test: list[Hypergraph]) -> str:
    """What the process that made the data would score."""

    def described(hypergraphs: list[Hypergraph]) -> list[graphs.Descriptors]:
        return list(map(graphs.describe, profiles(hypergraphs)))

    reference = described(test)
    of_training_set = graphs.mmds(described(train), reference)
    sets = (described(quality.fresh(name, len(test), stream)) for stream in range(FRESH_SETS))
    return quality.spread([graphs.ratio(graphs.mmds(each, reference), of_training_set) for each in sets])


def row(name: str, options: argparse.Namespace) -> list:
    settings, real, reference = data(name, options)
    cost = runs.train(
        "custom", options.runs / name, settings | {"data.attributes": "none", "train.steps": options.steps}
    )
    generator, test = hygene_jax.load(options.runs / name), TESTS[name]
    # One of 40 graphs is 2.5 points, so their figures are means over several seeds.
    seeds = range(GRAPH_SEEDS if name.endswith("_graph") else 1)
    lawful = [quality.draw(generator, reference, len(reference), seed) for seed in seeds]
    lawless = [
        quality.draw(generator, reference, min(len(reference), LAWLESS_COUNT), seed, laws=False)
        for seed in seeds
    ]
    larger = [generator.sample(4, nodes=LARGER * reference[0].num_nodes)] if name != "sbm_graph" else []
    valid = [
        np.mean([metrics.shares(each, valid=test)["valid"] for each in sets]) if sets else None
        for sets in (lawful, lawless, larger)
    ]
    grown = generator.sample(like=reference, steering=False, redraws=0) if options.unguided else None
    judged = tuple(
        quality.accuracy(two_sample.judge(each, reference))
        for each in (lawful[0], real[:: len(real) // len(reference)])
    )
    scores = {}
    if name.endswith("_graph"):
        columns = [compare(each, reference, real, test, quick=True).columns["generated"] for each in lawful]
        scores = {key: quality.spread([each[key] for each in columns]) for key in ("vun", "mmd_ratio")}
        scores["mmd_ratio"] += f" / {ratio_of_fresh_draws(name, real, reference)}"
    return [
        name,
        *valid,
        judged,
        grown and quality.accuracy(two_sample.judge(grown, reference)),
        scores.get("vun"),
        scores.get("mmd_ratio"),
        generator.step,
        cost,
    ]


def larger_trees(workdir: Path) -> list[list]:
    generator, rows = hygene_jax.load(workdir), []
    for nodes, count in ((320, 32), (10_000, 2)):
        rngs = np.random.default_rng(0).spawn(count)
        real, samples = [synthetic.tree(rng, nodes) for rng in rngs], generator.sample(count, nodes=nodes)
        scores = metrics.core_metrics(samples, real)
        lawless = generator.sample(count, nodes=nodes, laws=False)
        shares = [sum(map(validity.is_tree, each)) / count for each in (samples, lawless)]
        rows.append([nodes, count, *shares, scores["node_deg"], scores["edge_size"]])
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shrec", type=Path)
    parser.add_argument("--spectre", type=Path)
    parser.add_argument("--runs", type=Path, default=Path("runs/benchmarks"))
    parser.add_argument("--steps", type=int, default=0, help="default: as training picks")
    parser.add_argument(
        "--unguided", action="store_true", help="also judge samples without steering or redrawing"
    )
    parser.add_argument("--sets", default=",".join([*TESTS, "tree"]))
    options = parser.parse_args()
    options.runs.mkdir(parents=True, exist_ok=True)
    names = options.sets.split(",")
    header = [
        "set",
        "valid",
        "laws off",
        "ten times the nodes",
        "classifier",
        "growth alone",
        "V.U.N.",
        "ratio",
        "steps",
        "training",
    ]
    runs.print_table(header, (row(name, options) for name in names if name != "tree"))
    if "tree" in names:
        runs.train("tree", options.runs / "tree")
        runs.print_table(
            ["nodes", "samples", "trees", "laws off", "NodeDeg", "EdgeSize"],
            larger_trees(options.runs / "tree"),
        )


if __name__ == "__main__":
    main()
