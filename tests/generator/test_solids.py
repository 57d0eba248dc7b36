"""Meshes of tetrahedra: the law, the merges that keep it, and Pachner's move."""

import collections
import itertools

import numpy as np
import pytest
from scipy import spatial

import hygene_jax
from hygene_jax.config.settings import Settings
from hygene_jax.datasets import synthetic
from hygene_jax.evaluation import validity
from hygene_jax.hierarchy.links import LinkGraph
from hygene_jax.hierarchy.solids import keeps_solid
from hygene_jax.hypergraph import Hypergraph
from hygene_jax.laws.solids import SolidLaw
from hygene_jax.redrawing import bipyramids
from hygene_jax.redrawing.critic import inputs_of
from hygene_jax.training import critic
from tests.generator.cases import examples_of, solid
from tests.generator.redrawing_cases import offers_of, redrawn


def simplices(cells):
    return {
        frozenset(each)
        for cell in cells
        for size in (1, 2, 3, 4)
        for each in itertools.combinations(cell, size)
    }


def outer_faces(cells):
    uses = collections.Counter(face for cell in cells for face in itertools.combinations(cell, 3))
    return [face for face, count in uses.items() if count == 1]


def euler_characteristic(mesh):
    return sum((-1) ** (len(each) - 1) for each in simplices(mesh.hyperedges()))


def ring(rng):
    """A solid torus: a cycle of tetrahedra, each on a face of the last, stirred up."""
    cycle = Hypergraph.from_hyperedges([(start + step) % 20 for step in range(4)] for start in range(20))
    return redrawn([cycle], int(rng.integers(3, 6)), move=bipyramids.MOVE)[0]


def test_the_law_agrees_with_the_independent_test():
    rng, verdicts = np.random.default_rng(0), collections.Counter()
    for mesh in (solid(rng, 14) for _ in range(80)):
        holed = mesh.take_edges(np.flatnonzero(rng.random(mesh.num_edges) > 0.04))
        if validity.is_connected(holed):
            verdicts[SolidLaw.holds(holed), validity.is_solid(holed)] += 1
    assert verdicts.keys() == {(True, True), (False, False)}
    torus = synthetic.torus(rng, 20)
    cone = Hypergraph.from_hyperedges([*face, 20] for face in torus.hyperedges())
    assert not SolidLaw.holds(cone) and not validity.is_solid(cone)


@pytest.mark.parametrize("seed", range(3))
def test_merges_are_allowed_just_where_the_link_condition_holds(seed):
    rng = np.random.default_rng(seed)
    for mesh in (solid(rng, 15), ring(rng)):
        cells, links = mesh.hyperedges(), LinkGraph.of(mesh)
        closed = simplices([*cells, *((*face, -1) for face in outer_faces(cells))])

        def link(*nodes, closed=closed):
            return {each - set(nodes) for each in closed if each > set(nodes)}

        expected = [link(u) & link(v) == link(u, v) for u, v in links.ends.T.tolist()]
        assert keeps_solid(mesh, links).tolist() == expected and len(set(expected)) == 2


def test_coarsening_and_redrawing_keep_the_topology():
    rng = np.random.default_rng(0)
    sphere = Hypergraph.from_hyperedges(spatial.ConvexHull(rng.normal(size=(30, 4))).simplices.tolist())
    meshes = [solid(rng, 20), solid(rng, 200), ring(rng), sphere]
    roots = examples_of(meshes, 0, Settings().with_births("solid"))[-1].expansion.coarse
    for graph, (old, new) in enumerate(zip(meshes, redrawn(meshes, 3, move=bipyramids.MOVE), strict=True)):
        assert roots.node_counts[graph] < 16 and sorted(new.hyperedges()) != sorted(old.hyperedges())
        for each in (roots.hypergraph(graph), new):
            assert validity.is_solid(each) and euler_characteristic(each) == [1, 1, 0, 0][graph]
            assert bool(outer_faces(each.hyperedges())) == (old is not sphere)


def test_a_bipyramid_shows_the_same_two_options_before_and_after():
    mesh, changes = solid(np.random.default_rng(0), 12), set()
    for seed in range(25):
        before = offers_of(bipyramids.MOVE, mesh, seed)
        turned = before.take(1 * (np.arange(len(before.edge)) == 0))
        inside = np.bincount(turned.owners, np.isin(turned.members, before.nodes[0])) == 4
        tries = (offers_of(bipyramids.MOVE, turned, again, inside) for again in range(500))
        after, piece = next(
            (each, piece)
            for each in tries
            for piece, taken in enumerate(np.eye(len(each.edge), dtype=int))
            if sorted(each.take(taken).hyperedges()) == sorted(mesh.hyperedges())
        )
        old, new = (inputs_of(each, 0, list(before.features)) for each in (before, after))
        np.testing.assert_allclose(new[piece, ::-1], old[0], atol=1e-6)
        changes.add(
            (
                turned.num_edges - mesh.num_edges,
                len(outer_faces(turned.hyperedges())) - len(outer_faces(mesh.hyperedges())),
            )
        )
    assert {(1, 0), (-1, 0), (1, -2), (-1, 2)} <= changes


def test_the_critic_restores_the_even_neighbourhoods_of_delaunay_tetrahedra():
    rng = np.random.default_rng(0)
    real = [solid(rng, 24) for _ in range(24)]
    stirred = redrawn(real[:8], 12, move=bipyramids.MOVE)
    restored = redrawn(
        stirred, 24, critic=critic.fit(real, bipyramids.MOVE, [], 300, rng), move=bipyramids.MOVE
    )
    usual, worn, mended = (
        np.mean([np.bincount(LinkGraph.of(mesh).ends.ravel()).std() for mesh in each])
        for each in (real, stirred, restored)
    )
    assert worn > 1.4 * usual and mended < 1.15 * usual


@pytest.mark.long
def test_a_model_of_solids_gives_solids_however_it_is_asked(tmp_path):
    rng = np.random.default_rng(0)
    real = [solid(rng, 20) for _ in range(12)]
    generator = hygene_jax.fit(
        real, tmp_path, "custom:smoke", {"train.steps": 40, "redraws": 4}, results=False
    )
    for wishes in ({"nodes": 60}, {"like": real, "keep": 0.5}, {"nodes": 20, "hyperedges": 58}):
        samples = generator.sample(3, **wishes)
        assert all(map(validity.is_solid, samples))
    assert all(abs(each.num_edges - 58) <= 1 for each in samples)
    [sample] = generator.sample(1, nodes=20, around=[[0, 1, 2, 3]], laws=False)
    assert sample.hyperedges()[0] == [0, 1, 2, 3]
