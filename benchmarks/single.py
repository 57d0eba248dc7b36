"""Trains configs/custom.py on single real hypergraphs, with repeats merged, and scores five samples.

python -m benchmarks.single FILE ... [--runs=DIR] [--also=unguided,cuts,epidemic,dial] [--rival=NAME=PROGRAM]

A rival is HyperLap+, THera or hyper-dK, with the path of your build of it and perhaps its settings.
"""

import argparse
import functools
import shlex
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy import sparse
from scipy.sparse import linalg

import hygene_jax
from benchmarks import rivals, runs
from hygene_jax import Hypergraph
from hygene_jax.evaluation import copies, cuts, stand_ins
from hygene_jax.evaluation.profile import Profile, profiles

SAMPLES, LARGER, KEPT = 5, 4, (0.03, 0.1, 0.3, 0.6, 0.9)
DISTANCES = [*stand_ins.TALLIES, *stand_ins.NODE_VALUES, *stand_ins.SCALARS]
# Infection rates, in units of the real hypergraph's threshold.
RATES, EPIDEMIC_STEPS, EPIDEMIC_RUNS, RECOVERY = (1.2, 1.5, 2.0), 600, 32, 0.1


class Case:
    def __init__(self, file: Path, folder: Path) -> None:
        self.name = file.name.split(".")[0].removesuffix("-nverts").removeprefix("hyperedges-")
        self.cost = runs.train(
            "custom",
            folder / self.name,
            {"data.path": file, "data.repeats": "collapse", "data.attributes": "none"},
        )
        self.real = Profile(hygene_jax.read(file)[0].merge_repeats()[0])
        self.generator, self._folder = hygene_jax.load(folder / self.name), folder

    @functools.cached_property
    def samples(self) -> list[Hypergraph]:
        if not (file := self._folder / f"{self.name}-samples.hif.json").exists():
            hygene_jax.write(self.generator.sample(SAMPLES, like=self.real.hypergraph), file)
        return hygene_jax.read(file)

    def scores(self, samples: list[Hypergraph]) -> dict[str, float]:
        found = copies.find(each := profiles(samples), [self.real])
        return stand_ins.distances(each, self.real) | {
            "in common": found.in_common.mean(),
            "near-copies": found.copied.mean(),
        }

    def rows(self, unguided: bool, programs: dict[str, str]) -> Iterator[dict]:
        real, rng = self.real.hypergraph, np.random.default_rng(0)
        yield self._row(f"ours: {self.generator.step:,} steps, {self.cost}", self.samples)
        if unguided:
            yield self._row("growth alone", self.generator.sample(like=real, steering=False, redraws=0))
        yield self._row("null model", [self.real.rewired(rng).hypergraph])
        for name, command in programs.items():
            start, sample = time.perf_counter(), rivals.sample(name, shlex.split(command), real)
            yield self._row(f"{name}: {time.perf_counter() - start:.1f} s", [sample])

    def _row(self, generator: str, samples: list[Hypergraph]) -> dict:
        return {"hypergraph": self.name, "generator": generator} | self.scores(samples)

    def cut_rows(self) -> Iterator[dict]:
        real = self.real.hypergraph
        larger = self.generator.sample(1, nodes=LARGER * real.num_nodes)
        for name, each in {"real": [real], "ours": self.samples, f"{LARGER} times the nodes": larger}.items():
            found = [cuts.cuts(h) | {"mean size": h.sizes.mean()} for h in each]
            yield {self.name: name} | {key: np.mean([one[key] for one in found]) for key in found[0]}

    def epidemic_rows(self) -> Iterator[dict]:
        threshold = 1 / linalg.eigsh(contacts(self.real.hypergraph), 1, return_eigenvectors=False)[0]
        for name, each in {"real": [self.real.hypergraph], "ours": self.samples}.items():
            found = {
                rate: np.mean([prevalence(contacts(h), rate * threshold) for h in each]) for rate in RATES
            }
            yield {self.name: name} | {f"{rate} times the threshold": value for rate, value in found.items()}

    def dial_rows(self) -> Iterator[dict]:
        for keep in KEPT:
            yield {"keep": keep} | self.scores(self.generator.sample(2, like=self.real.hypergraph, keep=keep))


def contacts(hypergraph: Hypergraph) -> sparse.csr_array:
    incidence = hypergraph.incidence_matrix()
    upper = sparse.triu(incidence @ incidence.T, 1).sign()
    return sparse.csr_array(upper + upper.T)


def prevalence(adjacency: sparse.csr_array, rate: float) -> float:
    """Of pairwise SIS in small steps, over the second half of runs that start with everyone infected."""
    rng, shares = np.random.default_rng(0), []
    infected = np.ones((adjacency.shape[0], EPIDEMIC_RUNS), bool)
    for _ in range(EPIDEMIC_STEPS):
        chance = np.where(infected, RECOVERY, -np.expm1(-RECOVERY * rate * (adjacency @ infected)))
        infected ^= rng.random(infected.shape) < chance
        shares.append(infected.mean())
    return float(np.mean(shares[EPIDEMIC_STEPS // 2 :]))


def chart(dial: list[dict], file: Path) -> None:
    """Closeness against copying, with a point for each share that is kept."""
    axes = Figure((5.5, 3.4), layout="constrained").subplots()
    common = [row["in common"] for row in dial]
    distances = [np.mean([row[name] for name in DISTANCES]) for row in dial]
    axes.plot(common, distances, "o-")
    for row, *point in zip(dial, common, distances, strict=True):
        axes.annotate(f"keep {row['keep']}", point, (4, 6), textcoords="offset points")
    axes.set(
        xlabel="share of hyperedges in common with the data",
        ylabel="mean of the nine distances",
        xlim=(0, 1),
        ylim=(0, 1.3 * max(distances)),
    )
    axes.figure.savefig(file, dpi=110)


def print_rows(rows: list[dict]) -> None:
    runs.print_table(list(rows[0]), (list(row.values()) for row in rows))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--runs", type=Path, default=Path("runs/benchmarks"))
    parser.add_argument("--also", default="")
    parser.add_argument("--rival", action="append", default=[])
    options = parser.parse_args()
    options.runs.mkdir(parents=True, exist_ok=True)
    cases, also = [Case(file, options.runs) for file in options.files], options.also.split(",")
    programs = dict(each.split("=", 1) for each in options.rival)
    print_rows([row for case in cases for row in case.rows("unguided" in also, programs)])
    for name, rows in {"cuts": Case.cut_rows, "epidemic": Case.epidemic_rows}.items():
        for case in cases if name in also else []:
            print_rows(list(rows(case)))
    for case in cases if "dial" in also else []:
        print_rows(dial := list(case.dial_rows()))
        chart(dial, options.runs / f"{case.name}-dial.png")


if __name__ == "__main__":
    main()
