"""Trains configs/custom.py, untouched, on further families, each with a local law of its own.

python -m benchmarks.families [--runs=DIR] [--families=A,B]
"""

import argparse
import itertools
from collections.abc import Iterable
from pathlib import Path

import networkx
import numpy as np
from scipy import spatial

import hygene_jax
from benchmarks import quality, runs
from hygene_jax import Hypergraph
from hygene_jax.evaluation import two_sample, validity
from hygene_jax.laws.lawbook import find_laws


def polygon(rng: np.random.Generator) -> Hypergraph:
    """A triangulated 36-gon: each new node caps a side of the boundary."""
    sides, triangles = [(0, 1), (1, 2), (2, 0)], [[0, 1, 2]]
    for node in range(3, 36):
        one, other = sides.pop(rng.integers(len(sides)))
        sides += [(one, node), (node, other)]
        triangles.append([one, other, node])
    return Hypergraph.from_hyperedges(triangles)


def necklace(rng: np.random.Generator) -> Hypergraph:
    """A ring of 12 to 16 hyperedges of three or five nodes, each sharing one node with the next."""
    steps = rng.choice([2, 4], rng.integers(12, 17))
    starts = steps.cumsum() - steps
    return Hypergraph.from_hyperedges(
        (np.arange(start, start + step + 1) % steps.sum()).tolist()
        for start, step in zip(starts, steps, strict=True)
    )


def teams(rng: np.random.Generator) -> Hypergraph:
    """20 to 120 people in teams of two to eight; each team has newcomers and favours the well connected."""
    wanted, memberships, found = rng.integers(20, 121), [0], []
    while (people := max(memberships) + 1) < wanted:
        size = min(1 + rng.geometric(0.45), 8)
        new = 1 + rng.binomial(size - 2, 0.4)
        found.append([*set(rng.choice(memberships, size - new).tolist()), *range(people, people + new)])
        memberships += found[-1]
    return Hypergraph.from_hyperedges(found)


def annulus(rng: np.random.Generator) -> Hypergraph:
    """Delaunay triangles of 36 points in a ring, without those that span its hole, which may cut it open."""
    while True:
        points = rng.uniform(0.6, 1, 36) * np.exp(2j * np.pi * rng.random(36))
        faces = spatial.Delaunay(np.append(points, 0).view(float).reshape(-1, 2)).simplices
        ring = Hypergraph.from_hyperedges(faces[faces.max(axis=1) < 36].tolist())
        if ring.num_nodes == 36 and validity.is_surface(ring):
            return ring


def crossword(rng: np.random.Generator) -> Hypergraph:
    """The words of an 8 by 8 grid with three squares in ten black: the largest connected part."""
    grid = np.arange(1, 65).reshape(8, 8) * (rng.random((8, 8)) > 0.3)
    runs_of = (itertools.groupby(line, bool) for line in (*grid.tolist(), *grid.T.tolist()))
    words = (list(run) for line in runs_of for is_white, run in line if is_white)
    return largest_part(word for word in words if len(word) > 1)


def three_tree(rng: np.random.Generator) -> Hypergraph:
    """Each of 30 nodes forms a hyperedge with three nodes of an earlier one."""
    cells = [[0, 1, 2, 3]]
    for node in range(4, 30):
        cells.append([*rng.choice(cells[rng.integers(len(cells))], 3, replace=False).tolist(), node])
    return Hypergraph.from_hyperedges(cells)


def closure(rng: np.random.Generator) -> Hypergraph:
    """30 sets of up to four nodes that lie near each other on a line, with their subsets."""
    nodes = rng.integers(30, 41)
    facets = (
        np.clip(at + rng.integers(-5, 6, rng.integers(2, 5)), 0, nodes) for at in rng.integers(nodes, size=30)
    )
    sets = (sorted(set(each.tolist())) for each in facets)
    return largest_part(
        part for each in sets for size in (2, 3, 4) for part in itertools.combinations(each, size)
    )


def cliques(rng: np.random.Generator) -> Hypergraph:
    """The pairs and triples of 36 points in a square that lie within 0.21 of each other."""
    while True:
        graph = networkx.random_geometric_graph(36, 0.21, seed=int(rng.integers(2**31)))
        found = largest_part(each for each in networkx.enumerate_all_cliques(graph) if len(each) in (2, 3))
        if found.num_nodes >= 20:
            return found


def tetrahedra(rng: np.random.Generator) -> Hypergraph:
    """The Delaunay tetrahedra of 18 to 25 points in a cube."""
    return Hypergraph.from_hyperedges(
        spatial.Delaunay(rng.random((rng.integers(18, 26), 3))).simplices.tolist()
    )


def bipartite(rng: np.random.Generator) -> Hypergraph:
    """80 to 109 links from 45 readers to 14 books, of which a few are far more popular."""
    links = rng.integers(80, 110)
    return largest_part(zip(rng.integers(45, size=links), 45 + zipf(rng, 14, links, 0.8), strict=True))


def tagging(rng: np.random.Generator) -> Hypergraph:
    """50 to 69 rows of a user, an item, and a tag that tends to suit the item."""
    rows = rng.integers(50, 70)
    users, items = zipf(rng, 8, rows, 0.7), zipf(rng, 22, rows, 0.5)
    tags = (items // 2 + zipf(rng, 6, rows, 1.2)) % 14
    return largest_part(zip(users, 8 + items, 30 + tags, strict=True))


def latin(rng: np.random.Generator) -> Hypergraph:
    """50 cells of a partial Latin square of order 12: no two share more than a row, a column or a symbol."""
    cells: list[set[int]] = []
    while len(cells) < 50:
        cell = set((rng.integers(12, size=3) + np.array([0, 12, 24])).tolist())
        cells += [cell] * all(len(cell & other) < 2 for other in cells)
    return largest_part(cells)


def routes(rng: np.random.Generator) -> Hypergraph:
    """45 paths of two to five nodes along a random tree of 40."""
    tree = networkx.random_labeled_tree(40, seed=int(rng.integers(2**31)))
    paths = [each for node in tree for each in networkx.single_source_shortest_path(tree, node, 4).values()]
    longer = [each for each in paths if len(each) > 1]
    return largest_part(longer[index] for index in rng.integers(len(longer), size=45))


def hull(rng: np.random.Generator) -> Hypergraph:
    """The convex hull of 150 to 299 points in a ball: a sphere of triangles."""
    points = rng.normal(size=(rng.integers(150, 300), 3))
    points *= (rng.random(len(points)) ** (1 / 3) / np.linalg.norm(points, axis=1))[:, None]
    return largest_part(spatial.ConvexHull(points).simplices.tolist())


def zipf(rng: np.random.Generator, values: int, count: int, power: float) -> np.ndarray:
    weights = np.arange(1, values + 1) ** -power
    return rng.choice(values, count, p=weights / weights.sum())


def largest_part(hyperedges: Iterable[Iterable[int]]) -> Hypergraph:
    parts = Hypergraph.from_hyperedges(hyperedges).merge_repeats()[0].components()
    return max(parts, key=lambda part: part.num_nodes)


UNTOUCHED = latin, routes, hull
LOOKED_AT = (
    annulus,
    crossword,
    three_tree,
    polygon,
    necklace,
    teams,
    closure,
    cliques,
    tetrahedra,
    bipartite,
    tagging,
)
FAMILIES = {family.__name__: family for family in (*UNTOUCHED, *LOOKED_AT)}


def row(name: str, folder: Path) -> list:
    rng = np.random.default_rng(0)
    train, reference, real = ([FAMILIES[name](rng) for _ in range(count)] for count in (128, 256, 256))
    hygene_jax.write(train, folder / f"{name}.jsonl")
    cost = runs.train("custom", folder / name, {"data.path": folder / f"{name}.jsonl"})
    generator, laws = hygene_jax.load(folder / name), find_laws(train)[0]
    samples, lawless = (
        quality.draw(generator, reference, count, laws=on) for count, on in ((256, True), (64, False))
    )
    kept = tuple(
        np.mean([all(law.holds(each) for law in laws) for each in drawn]) for drawn in (samples, lawless)
    )
    ours, theirs = (quality.distances(each, reference) for each in (samples, real))
    cells = [(ours[key], theirs[key]) for key in ("node_deg", "edge_size", "spectral")]
    judged = tuple(quality.accuracy(two_sample.judge(each, reference)) for each in (samples, real))
    return [name, ", ".join(law.name for law in laws), kept if laws else None, *cells, judged, cost]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=Path, default=Path("runs/benchmarks"))
    parser.add_argument("--families", default=",".join(FAMILIES))
    options = parser.parse_args()
    options.runs.mkdir(parents=True, exist_ok=True)
    rows = (row(name, options.runs) for name in options.families.split(","))
    runs.print_table(
        [
            "family",
            "laws found",
            "kept, on / off",
            "NodeDeg",
            "EdgeSize",
            "Spectral",
            "classifier",
            "training",
        ],
        rows,
    )


if __name__ == "__main__":
    main()
