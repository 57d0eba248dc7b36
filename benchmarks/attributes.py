"""Trains the model of attributes alone, annotates structures whose attributes were stripped, and scores them.

python -m benchmarks.attributes DATA WORK [CASE ...] [--steps N] [--picture FILE.png] [--structure WORKDIR]

With --structure, it scores samples of that generator instead. If they have no attributes it annotates them,
which is just what `sample` does. With --whole, it trains that generator too.
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import trimesh
from scipy import spatial

import hygene_jax
from hygene_jax import formats
from hygene_jax.attributes import model
from hygene_jax.config.settings import Settings, TrainSettings
from hygene_jax.evaluation import attributes, drawing
from hygene_jax.hwnn import api
from hygene_jax.hwnn.network import Network
from hygene_jax.hypergraph import Hypergraph
from hygene_jax.runtime import cli
from hygene_jax.runtime.startup import configure_process
from hygene_jax.workdir import claim

SAMPLES = 5


class Case(NamedTuple):
    train: list[Hypergraph]
    reference: list[Hypergraph]
    structures: dict[str, list[Hypergraph]]


def stripped(hypergraph: Hypergraph, rng: np.random.Generator) -> Hypergraph:
    """The bare structure, with its nodes in a new order."""
    nodes = rng.permutation(hypergraph.num_nodes)[hypergraph.members]
    return Hypergraph.from_incidences(nodes, hypergraph.owners, hypergraph.num_nodes, hypergraph.num_edges)


def rewired(hypergraph: Hypergraph, rng: np.random.Generator) -> Hypergraph:
    """Incidences change nodes at random, within each class of the first categorical column of nodes."""
    classes = next((c.values for c in hypergraph.attributes.nodes.values() if c.categories), None)
    groups = 0 * hypergraph.members if classes is None else classes[hypergraph.members]
    nodes = np.empty_like(hypergraph.members)
    nodes[np.argsort(groups)] = hypergraph.members[np.lexsort((rng.random(len(groups)), groups))]
    return Hypergraph.from_incidences(nodes, hypergraph.owners, hypergraph.num_nodes, hypergraph.num_edges)


def single(real: Hypergraph, rng: np.random.Generator) -> Case:
    makers = {"same structure": stripped, "rewired": rewired}
    return Case(
        [real], [real], {name: [make(real, rng) for _ in range(SAMPLES)] for name, make in makers.items()}
    )


def from_file(name: str) -> Callable[[Path, np.random.Generator], Case]:
    return lambda data, rng: single(formats.read(data / name)[0], rng)


def contacts_weighted(data: Path, rng: np.random.Generator) -> Case:
    merged, copies = formats.read(data / "formats/benson/contact-high-school")[0].merge_repeats()
    return single(merged.with_attributes(edges={"weight": copies}), rng)


def mesh_of(points: np.ndarray, faces: np.ndarray) -> Hypergraph:
    mesh = Hypergraph.from_incidences(faces.ravel(), np.arange(faces.size) // 3, len(points), len(faces))
    return mesh.with_attributes(nodes={"position": points}, ranks=np.argsort(faces, axis=1).ravel())


def delaunay(rng: np.random.Generator, scale: int) -> Hypergraph:
    points = rng.random((64 * scale, 2))
    return mesh_of(points, spatial.Delaunay(points).simplices)


def pebble(rng: np.random.Generator, scale: int) -> Hypergraph:
    """A sphere with a few gentle waves."""
    points = rng.normal(size=(160 * scale, 3))
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    radii = np.exp(0.15 * np.sin(points @ rng.normal(0, 2, (3, 4)) + 7 * rng.random(4)).sum(axis=1))
    return mesh_of(points * radii[:, None], spatial.ConvexHull(points).simplices)


def clubs(rng: np.random.Generator, scale: int) -> Hypergraph:
    """Four clubs, with one meeting in twelve open to all."""
    labels = np.repeat(list("ABCD"), 20 * scale)
    pools = [np.flatnonzero((labels == label) | (rng.random() < 1 / 12)) for label in np.tile(labels, 2)]
    meetings = np.concatenate([rng.choice(pool, 3, replace=False) for pool in pools])
    structure = Hypergraph.from_incidences(meetings, np.arange(len(meetings)) // 3, len(labels), len(pools))
    return structure.with_attributes(nodes={"label": labels.tolist()})


def made_by(
    make: Callable[[np.random.Generator, int], Hypergraph],
) -> Callable[[Path, np.random.Generator], Case]:
    def case(data: Path, rng: np.random.Generator) -> Case:
        train, test, large = (
            [make(rng, scale) for _ in range(count)] for count, scale in [(128, 1), (40, 1), (3, 10)]
        )
        structures = {"held out": test, "ten times the nodes": large}
        return Case(
            train, test, {name: [stripped(h, rng) for h in each] for name, each in structures.items()}
        )

    return case


def shrec(data: Path, rng: np.random.Generator) -> Case:
    train, test = (formats.read(data / f"shrec11/{name}.jsonl.gz") for name in ("train", "test"))
    bare = [stripped(each, rng).with_attributes(class_name=each.attributes.class_name) for each in test]
    return Case(train, test, {"held out": bare})


def hwnn_accuracy(hypergraphs: list[Hypergraph], case: Case) -> dict[str, float]:
    networks = [Network(h.attributes.nodes["label"].values, hypergraphs={"given": h}) for h in hypergraphs]
    return {"HWNN's accuracy": np.mean([api.fit(each).metrics["test"]["accuracy"] for each in networks])}


def nearest_meshes(hypergraphs: list[Hypergraph], case: Case) -> dict[str, float]:
    """By the Chamfer distance between vertices, as the meshes lie."""
    trees = [spatial.KDTree(each.attributes.nodes["position"].values) for each in case.train]
    distances, agree, sound = [], [], []
    for each in hypergraphs:
        own = spatial.KDTree(each.attributes.nodes["position"].values)
        chamfers = [tree.query(own.data)[0].mean() + own.query(tree.data)[0].mean() for tree in trees]
        distances.append(min(chamfers))
        agree.append(case.train[np.argmin(chamfers)].attributes.class_name == each.attributes.class_name)
        mesh = trimesh.Trimesh(own.data, each.faces())
        sound.append(mesh.is_watertight and mesh.is_winding_consistent)
    figures = {"Chamfer to the nearest": distances, "nearest has its class": agree, "trimesh agrees": sound}
    return {name: np.mean(values) for name, values in figures.items()}


FURTHER = {"contact-high-school": hwnn_accuracy, "shrec11": nearest_meshes}
CASES = {
    "contact-high-school": from_file("labelled/contact-high-school/hyperedges-contact-high-school.txt"),
    "house-committees": from_file("labelled/house-committees/hyperedges-house-committees.txt"),
    "lesmis": from_file("formats/hif/lesmis.hif.json"),
    "contacts-weighted": contacts_weighted,
    "iJO1366": from_file("directed/iJO1366.hif.json"),
    "delaunay": made_by(delaunay),
    "pebbles": made_by(pebble),
    "clubs": made_by(clubs),
    "shrec11": shrec,
}


def annotated(case: Case, folder: Path, steps: int, rng: np.random.Generator) -> dict[str, list[Hypergraph]]:
    start = time.process_time()
    with claim(folder, "benchmark", {}, "", ()) as workdir:
        model.fit(case.train, Settings(train=TrainSettings(steps=steps)), workdir)
    trained, annotator = time.process_time(), model.load(workdir)
    sets = {title: annotator.annotate(each, rng) for title, each in case.structures.items()}
    print(f"{trained - start:.0f} CPU s to train, {time.process_time() - trained:.0f} to draw\n")
    return sets


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("cases", nargs="*", default=list(CASES))
    parser.add_argument("--steps", type=int, default=0)
    parser.add_argument("--picture", type=Path, help="draws the first two samples of each case")
    parser.add_argument("--structure", type=Path, help="a generator that was trained on the one case named")
    parser.add_argument(
        "--whole", action="store_true", help="trains a generator on each case, for five samples"
    )
    options = parser.parse_args()
    configure_process()
    firsts = []
    for name in options.cases:
        rng = np.random.default_rng(0)
        case, sets = CASES[name](options.data, rng), {}
        print(f"\n{name}\n")
        if options.structure:
            grown = hygene_jax.load(options.structure).sample(like=next(iter(case.structures.values())))
            if set(grown[0].attributes.columns()) & set(case.train[0].attributes.columns()):
                sets = {"generated": grown}
            case = case._replace(structures={"generated": grown})
        if options.whole:
            settings = {"train.steps": options.steps}
            generator = hygene_jax.fit(
                case.train, options.work / f"{name}-whole", "custom", settings, results=False
            )
            sets = {"generated": generator.sample(SAMPLES)}
        if not sets:
            sets = annotated(case, options.work / name, options.steps, rng)
        firsts += next(iter(sets.values()))[:2]
        sets["shuffled"] = [attributes.shuffled(each, rng) for each in (case.reference * SAMPLES)[:SAMPLES]]
        sets["real"] = case.reference[:: 1 + (len(case.reference) - 1) // 30]
        scores = [attributes.score(each, case.reference) for each in sets.values()]
        columns = [each.distances | each.properties for each in scores]
        if name in FURTHER:
            columns = [
                column | FURTHER[name](each, case)
                for column, each in zip(columns, sets.values(), strict=True)
            ]
        print(f"| figure | {' | '.join(sets)} |\n{'| --- ' * (1 + len(sets))}|")
        for figure in columns[0]:
            print(
                f"| {figure} | {' | '.join(f'{column.get(figure, np.nan):.3f}' for column in columns)} |",
                flush=True,
            )
    if options.picture:
        drawing.draw(firsts, options.picture, len(firsts))


if __name__ == "__main__":
    cli.run(main)
