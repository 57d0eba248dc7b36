"""Runs other generators' built programs in a scratch folder, laid out as each expects."""

import os
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from hygene_jax import Hypergraph

Lists = list[list[int]]


def hyperlap(program: str, settings: Sequence[str], real: Lists, folder: Path) -> Lists:
    _write(folder / "dataset/given_graph.txt", real)
    _run([program, "given", *settings], folder / "generator")
    return _read(folder / "dataset/given_gen.txt")


def thera(program: str, settings: Sequence[str], real: Lists, folder: Path) -> Lists:
    """`program` is a class path with Commons Math 3. The settings are C, p and alpha."""
    _write(folder / "given.txt", real)
    _run(["java", "-cp", program, "Generation.THera", "given", *(settings or ("10", "0.6", "3.0"))], folder)
    return _read(next(folder.glob("given*THera.txt")))


def hyper_dk(program: str, settings: Sequence[str], real: Lists, folder: Path) -> Lists:
    """The settings are d_v and d_e; by default the highest."""
    _write(folder / "data/given_nverts.txt", [[len(each)] for each in real])
    _write(folder / "data/given_hyperedges.txt", [[node] for each in real for node in each])
    (outputs := folder / "outputs").mkdir()
    _run([program, "given", *(settings or ("2.5", "1")), "1"], folder / "cpp/bin")
    sizes, members = (
        np.loadtxt(next(outputs.glob(f"*_{name}.txt")), int) for name in ("nverts", "hyperedges")
    )
    return [each.tolist() for each in np.split(members, sizes.cumsum()[:-1])]


RIVALS: dict[str, Callable[[str, Sequence[str], Lists, Path], Lists]] = {
    "HyperLap+": hyperlap,
    "THera": thera,
    "hyper-dK": hyper_dk,
}


def sample(name: str, words: Sequence[str], real: Hypergraph) -> Hypergraph:
    """`words` are the path of the program and its settings."""
    program = os.pathsep.join(map(os.path.abspath, words[0].split(os.pathsep)))
    with tempfile.TemporaryDirectory() as scratch:
        return Hypergraph.from_hyperedges(RIVALS[name](program, words[1:], real.hyperedges(), Path(scratch)))


def _write(file: Path, lists: Lists) -> None:
    file.parent.mkdir(exist_ok=True)
    file.write_text("".join(",".join(map(str, each)) + "\n" for each in lists))


def _read(file: Path) -> Lists:
    return [list(map(int, line.split(","))) for line in file.read_text().splitlines()]


def _run(words: Sequence[object], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    subprocess.run(list(map(str, words)), cwd=folder, check=True, stdout=subprocess.DEVNULL)
