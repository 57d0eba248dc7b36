"""Times whole commands on made-up inputs, with the compiled programs cached, and prints a Markdown table.

python -m benchmarks.commands WORKDIR [--only=NAME,...]

WORKDIR holds a default model of the ego family, and is trained if it is missing.
"""

import argparse
import contextlib
import tempfile
from pathlib import Path

import numpy as np

from benchmarks import runs
from hygene_jax import formats
from hygene_jax.datasets import synthetic
from hygene_jax.hypergraph import Hypergraph, run_starts

FEW, MANY, LARGE = 20, 1000, 100_000
_MEAN_SIZE, _REACH = 4, 30
_SCORING = "evaluate --generated={0}-other.jsonl --reference={0}.jsonl"
# Each takes the name of an input. The model is too unlike the large one to be asked for it.
ON_ANY = {
    "describe": "describe {0}.jsonl",
    "convert to HIF": "convert {0}.jsonl {0}-hif/ --to=hif",
    "evaluate --quick": f"{_SCORING} --quick",
    "evaluate --train": _SCORING + " --train={0}.jsonl",
    "evaluate --report": _SCORING + " --report=report.html",
    "train, smoke": "train --config=custom:smoke --config.data.path={0}.jsonl --workdir={0}",
    "baseline, HyperPA": "baseline --method=hyperpa --train={0}.jsonl --like={0}.jsonl --output=new.jsonl",
}
_SAMPLING = "sample --workdir={1} --output=new.jsonl"
ON_FAMILIES = {
    "sample --like": _SAMPLING + " --like={0}.jsonl",
    "sample --from": _SAMPLING + " --from={0}.jsonl --keep=0.3",
    "sample --around": _SAMPLING + " --like={0}.jsonl --around=part.jsonl --laws=off",
}


def network(rng: np.random.Generator, nodes: int = LARGE) -> Hypergraph:
    """Hyperedges of nodes that mostly lie near each other on a ring."""
    owners = np.repeat(np.arange(nodes), 2 + rng.poisson(_MEAN_SIZE - 2, nodes))
    members = (owners + _REACH * rng.standard_cauchy(len(owners))).astype(np.int64) % nodes
    members[run_starts(owners)] = np.arange(nodes)
    return Hypergraph.from_incidences(members, owners, nodes, nodes)


def write_inputs(rng: np.random.Generator) -> None:
    for ending in (".jsonl", "-other.jsonl"):
        formats.write(synthetic.generate("ego", FEW, rng), f"few{ending}")
        formats.write(synthetic.generate("ego", MANY, rng), f"many{ending}")
        formats.write([network(rng)], f"large{ending}")
    formats.write([Hypergraph.from_hyperedges([[0, 1, 2], [0, 3, 4]])], "part.jsonl")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workdir", type=lambda path: Path(path).resolve())
    parser.add_argument("--only", type=lambda names: names.split(","), default=[*ON_ANY, *ON_FAMILIES])
    options = parser.parse_args()
    runs.train("ego", options.workdir)

    def seconds(name: str, data: str) -> float:
        return runs.run(
            *(word.format(data, options.workdir) for word in (ON_ANY | ON_FAMILIES)[name].split())
        ).seconds

    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        write_inputs(np.random.default_rng(0))
        seconds("sample --like", "few")  # It fills the cache.
        runs.print_table(
            ["seconds", f"{FEW} egos", f"{MANY:,} egos", f"{LARGE:,} nodes"],
            (
                [
                    name,
                    seconds(name, "few"),
                    seconds(name, "many"),
                    seconds(name, "large") if name in ON_ANY else None,
                ]
                for name in options.only
            ),
        )


if __name__ == "__main__":
    main()
