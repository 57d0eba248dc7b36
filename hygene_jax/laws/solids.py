"""The law of tetrahedral meshes. The far faces of a node's tetrahedra form a sphere, its *shell*.

At the boundary they form a disc, which a cone to `OUTSIDE` closes. A split must cut the shell along a ring.
"""

import heapq
import itertools
import random
from collections import Counter, defaultdict

import numpy as np

from hygene_jax.hierarchy.links import LinkGraph
from hygene_jax.hypergraph import Hypergraph
from hygene_jax.laws.editing import Edge, Edit, Editor, without_each
from hygene_jax.laws.flat import SurfaceLaw
from hygene_jax.laws.manifolds import ManifoldLaw
from hygene_jax.laws.rings import OUTSIDE, Split


class SolidLaw(ManifoldLaw):
    name, words, births = "solid", "a solid of tetrahedra", "solid"

    @classmethod
    def holds(cls, connected: Hypergraph) -> bool:
        if (connected.sizes != 4).any():
            return False
        count, corners = connected.num_nodes, connected.members.reshape(-1, 4)
        far = np.stack([np.delete(corners, corner, axis=1) for corner in range(4)], axis=1)
        pairs, members = np.unique(corners[..., None] * count + far, return_inverse=True)
        shells = Hypergraph(len(pairs), np.arange(0, far.size + 1, 3), members.ravel())
        if not SurfaceLaw.holds(shells) or shells.component_labels().max() >= count:
            return False
        # No other connected surface has the Euler characteristic of a sphere, or with a rim that of a disc.
        links = LinkGraph.of(shells)
        discs = len(np.unique(pairs[links.ends[0, links.shared == 1]] // count))
        return shells.num_nodes - links.ends.shape[1] + shells.num_edges == 2 * count - discs

    def lawful(self, split: Split, rng: np.random.Generator) -> set[Edge]:
        a, b, star, drawn = split
        leaning = {face: (face | {a} in drawn) - (face | {b} in drawn) for face in map(Edge, star)}
        for side, (face, *other) in _faces_on_sides(list(leaning)).items():
            if not other:
                leaning[side | {OUTSIDE}] = -leaning[face] if side | {a, b} in drawn else leaning[face]
        faces_on = _faces_on_sides(list(leaning))
        disc = _best_disc(leaning, faces_on, rng)
        cut = [face | {a if face in disc else b} for face in leaning]
        cut += [side | {a, b} for side, (one, other) in faces_on.items() if (one in disc) != (other in disc)]
        return {each for each in cut if OUTSIDE not in each}

    def editor(self, hypergraph: Hypergraph, largest: int) -> Editor:
        return _Bistellar(hypergraph)


def _faces_on_sides(faces: list[Edge]) -> dict[Edge, list[Edge]]:
    faces_on = defaultdict(list)
    for face in faces:
        for side in without_each(face):
            faces_on[side].append(face)
    return faces_on


def _best_disc(
    leaning: dict[Edge, int], faces_on: dict[Edge, list[Edge]], rng: np.random.Generator
) -> set[Edge]:
    """Grows a disc over the shell, the most willing face first, and takes it at its best.

    If the willing faces form a disc, that is the one: a part of a disc can always be extended within it.
    """
    beside = {
        face: [other for side in without_each(face) for other in faces_on[side] if other != face]
        for face in leaning
    }
    lots = dict(zip(leaning, rng.random(len(leaning)).tolist(), strict=True))
    seed = max(
        leaning, key=lambda face: (leaning[face], sum(map(leaning.__getitem__, beside[face])), lots[face])
    )
    waiting, disc, corners = [(0, 0.0, seed)], dict[Edge, int](), set[int]()
    while len(disc) < len(leaning) - 1:
        *_, face = heapq.heappop(waiting)
        # A face that touches the disc at one side and again at its far corner would close a ring.
        if face not in disc and not (face <= corners and sum(each in disc for each in beside[face]) == 1):
            disc[face] = leaning[face]
            corners |= face
            for other in beside[face]:
                heapq.heappush(waiting, (-leaning[other], lots[other], other))
    return set(itertools.islice(disc, int(np.cumsum(list(disc.values())).argmax()) + 1))


class _Bistellar(Editor):
    def propose(self, node: int, rng: random.Random) -> Edit | None:
        """Two tetrahedra on a face become three round a link, or the other way round."""
        cell = rng.choice(self._holding(Edge([node])))
        shared = Edge(rng.sample(sorted(cell), rng.choice([2, 3])))
        old = self._holding(shared)
        rest = Edge().union(*old) - shared
        if len(old) != len(rest) or len(shared | rest) != 5 or self._holding(rest):
            return None
        new = [rest | each for each in without_each(shared)]
        return [each for each in old if OUTSIDE not in each], [each for each in new if OUTSIDE not in each]

    def _holding(self, nodes: Edge) -> list[Edge]:
        """Those that close the boundary too."""
        inner = nodes - {OUTSIDE}
        cells = [each for each in self.stars[min(inner)] if inner <= each]
        faces = Counter(each - {corner} for each in cells for corner in each - inner)
        outer = [face | {OUTSIDE} for face, uses in faces.items() if uses == 1]
        return outer if OUTSIDE in nodes else cells + outer
