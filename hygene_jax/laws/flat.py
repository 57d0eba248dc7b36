"""The laws of surfaces and planar graphs, whose splits are fitted to `rings`."""

import random
from collections.abc import Sequence

import numpy as np
import rustworkx
from scipy import sparse
from scipy.sparse import csgraph

from hygene_jax.datasets.census import Limits
from hygene_jax.hierarchy.expansion import Expansion, Splits
from hygene_jax.hierarchy.level import Level
from hygene_jax.hierarchy.links import LinkGraph
from hygene_jax.hypergraph import Hypergraph, offsets_of
from hygene_jax.laws.editing import Edge, Edit, Editor
from hygene_jax.laws.grown import Grown
from hygene_jax.laws.law import Law, with_new_stars
from hygene_jax.laws.manifolds import ManifoldLaw
from hygene_jax.laws.rings import Split, best_cuts, fans, recut, splits_in


class SurfaceLaw(ManifoldLaw):
    name, words, births = "surface", "a surface", "surface"

    def __init__(self, roots: Sequence[Hypergraph] = ()) -> None:
        super().__init__(roots)
        kinds = sorted(set(map(topology, roots)))
        names = [
            f"Euler characteristic {euler} and {holes or 'no'} boundary loop(s)" for euler, holes in kinds
        ]
        self.details = f" with {', or '.join(names)}"

    @classmethod
    def holds(cls, connected: Hypergraph) -> bool:
        if (connected.sizes != 3).any() or (links := LinkGraph.of(connected)).shared.max() > 2:
            return False
        # The corners of two triangles on a link are joined at each of its ends. Those at a node must all be.
        order = np.argsort(links.span_links, kind="stable")
        joined = np.flatnonzero(np.diff(links.span_links[order]) == 0)
        ends = links.spans[:, order[joined]].ravel(), links.spans[:, order[joined + 1]].ravel()
        corners = sparse.coo_array((np.ones(2 * len(joined)), ends), (connected.num_incidences,) * 2)
        return csgraph.connected_components(corners, directed=False)[0] == connected.num_nodes

    def lawful(self, split: Split, rng: np.random.Generator) -> set[Edge]:
        [ring] = fans(split.star)
        return recut(split, ring, True, rng)

    def editor(self, hypergraph: Hypergraph, largest: int) -> Editor:
        return _Flips(hypergraph)


def topology(surface: Hypergraph) -> tuple[int, int]:
    """The Euler characteristic, and the number of boundary loops."""
    links = LinkGraph.of(surface)
    rim = links.ends[:, links.shared == 1]
    loops = Hypergraph.from_hyperedges(rim.T.tolist()).component_labels().max() + 1 if rim.size else 0
    return surface.num_nodes - links.ends.shape[1] + surface.num_edges, int(loops)


class _Flips(Editor):
    def propose(self, node: int, rng: random.Random) -> Edit | None:
        """Turns the link between two triangles, or adds or removes a triangle at the boundary."""
        triangle = rng.choice(list(self.stars[node]))
        u, v, w = rng.sample(sorted(triangle), 3)
        if across := [each for each in self.stars[u] if v in each and w not in each]:
            [x] = across[0] - triangle
            return (
                None if x in self.neighbours(w) else ([triangle, *across], [Edge([u, w, x]), Edge([v, w, x])])
            )
        if rng.random() < 0.5:
            return None if self._rim(w) else ([triangle], [])
        [x] = set(self._rim(u)) - {v}
        return None if x in self.neighbours(v) else ([], [Edge([u, v, x])])

    def _rim(self, node: int) -> list[int]:
        return [
            other for other in self.neighbours(node) if sum(other in each for each in self.stars[node]) == 1
        ]


class PlanarLaw(Law):
    """Of graphs. A forest keeps it by having no cycle."""

    name, words, births, needs_checking = "planar", "a planar graph", "pairs", True

    @classmethod
    def holds(cls, connected: Hypergraph) -> bool:
        return bool((connected.sizes == 2).all()) and rustworkx.is_planar(_graph(connected))

    def take_back(
        self, expansion: Expansion, level: Level, splits: Splits, rng: np.random.Generator
    ) -> tuple[Level, Splits]:
        """Where a level is no planar graph, its splits are fitted to one drawing of the level before."""
        # A pair that no birth joins is kept connected by a hyperedge of three.
        has_triples = np.bincount(level.edge_graph, level.union.sizes > 2, level.num_graphs) > 0
        broken = [
            graph
            for graph in range(level.num_graphs)
            if has_triples[graph] or not rustworkx.is_planar(_graph(level.hypergraph(graph)))
        ]
        if not broken:
            return level, splits
        import networkx  # It is slow to import, but gives the drawing too.

        coarse, nodes, edges = expansion.coarse, [], []
        links = LinkGraph.of(coarse.union).ends
        first = offsets_of(np.bincount(expansion.node_parents))
        drawing = networkx.check_planarity(
            networkx.Graph(first[links[:, np.isin(coarse.node_graph[links[0]], broken)]].T.tolist())
        )[1]
        for a, b, _, drawn in splits_in(expansion, level):
            if a in drawing:
                ring = list(drawing.neighbors_cw_order(a))
                at_a, at_b = (
                    np.array([Edge([child, node]) in drawn for node in ring], float) for child in (a, b)
                )
                leaning, cutting = np.zeros((len(ring), 2)), np.zeros((len(ring), 2))
                leaning[:, 0], cutting[:, 0] = at_a - at_b, at_a + at_b - 1 + at_a * at_b - 0.5
                holders = best_cuts(leaning.ravel(), cutting.ravel(), a, b, rng)[::2]
                nodes += [a, b]
                edges += [
                    Edge([a, b]),
                    *(
                        Edge([child, node])
                        for node, each in zip(ring, holders, strict=True)
                        for child in each
                    ),
                ]
        return with_new_stars(level, splits, nodes, edges)

    def filled(self, grown: Grown, rng: np.random.Generator) -> Grown:
        """A split that is fitted to the drawing leaves a hole. The smallest faces get chords again."""
        graph, planned = grown.hypergraph, grown.planned_edges
        if graph.num_edges >= planned or not self.holds(graph):
            return grown
        import networkx

        edges, degrees = dict.fromkeys(map(Edge, graph.hyperedges())), graph.degrees.copy()
        drawing, passed = (
            networkx.check_planarity(networkx.Graph(graph.hyperedges()))[1],
            set[tuple[int, int]](),
        )
        faces = sorted(
            (drawing.traverse_face(*side, passed) for side in drawing.edges if side not in passed), key=len
        )
        for face in faces:
            while len(face) > 3 and len(edges) < planned:
                chords = {at: Edge([face[at - 2], face[at]]) for at in range(len(face))}
                if not (
                    free := [at for at, chord in chords.items() if len(chord) == 2 and chord not in edges]
                ):
                    break
                at = min(free, key=lambda at: degrees[list(chords[at])].sum())
                edges[chords[at]], degrees[list(chords[at])] = None, degrees[list(chords[at])] + 1
                del face[at - 1]
        return grown.changed_to(Hypergraph.from_hyperedges(edges))

    def edge_counts(self, nodes: int, limits: Limits) -> range:
        return range(max(3 * nodes - 6, nodes - 1) + 1)

    def editor(self, hypergraph: Hypergraph, largest: int) -> Editor:
        return _Chords(hypergraph)


class _Chords(Editor):
    def __init__(self, hypergraph: Hypergraph) -> None:
        super().__init__(hypergraph)
        self._graph = _graph(hypergraph)

    def propose(self, node: int, rng: random.Random) -> Edit | None:
        """Removes an edge, joins two nodes that have a neighbour in common, or does both."""
        other = rng.choice(self.neighbours(node))
        new = Edge(
            [rng.choice([node, rng.choice(self.neighbours(node))]), rng.choice(self.neighbours(other))]
        )
        removed, added = [Edge([node, other])], [new] * (len(new) == 2 and new not in self.edges)
        return rng.choice([(removed, []), ([], added), (removed, added)])

    def is_lawful(self, edit: Edit) -> bool:
        graph, (removed, added) = self._graph.copy(), edit
        graph.remove_edges_from(list(map(tuple, removed)))  # type: ignore[arg-type]
        graph.add_edges_from_no_data(list(map(tuple, added)))  # type: ignore[arg-type]
        if is_lawful := rustworkx.is_connected(graph) and rustworkx.is_planar(graph):
            self._graph = graph
        return is_lawful


def _graph(hypergraph: Hypergraph) -> rustworkx.PyGraph:
    graph = rustworkx.PyGraph()
    graph.add_nodes_from(range(hypergraph.num_nodes))
    graph.add_edges_from_no_data([(each[0], each[1]) for each in hypergraph.hyperedges() if len(each) == 2])
    return graph
