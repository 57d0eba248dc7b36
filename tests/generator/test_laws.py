"""Finding laws, and keeping them whatever the network says."""

import collections
import dataclasses
import itertools

import numpy as np
import pytest

from hygene_jax.config.settings import Settings
from hygene_jax.datasets import synthetic
from hygene_jax.datasets.census import Census, Limits
from hygene_jax.datasets.holdout import Dataset
from hygene_jax.errors import UserError
from hygene_jax.evaluation import validity
from hygene_jax.hierarchy.births import splitting_apart
from hygene_jax.hierarchy.expansion import Decision, Splits, expand, refine
from hygene_jax.hierarchy.flaws import count_flaws
from hygene_jax.hierarchy.level import Level
from hygene_jax.hierarchy.links import LinkGraph
from hygene_jax.hypergraph import Hypergraph
from hygene_jax.laws.copies import mended_copies
from hygene_jax.laws.flat import PlanarLaw, SurfaceLaw, topology
from hygene_jax.laws.grown import Grown, carried_over
from hygene_jax.laws.lawbook import Lawbook, find_laws
from hygene_jax.laws.mending import mended
from hygene_jax.laws.meshes import MeshLaw
from hygene_jax.laws.rings import Split, fans, recut
from hygene_jax.laws.sparse import HubLaw
from hygene_jax.redrawing.chain import Draft
from hygene_jax.sampling.finishing import finish
from hygene_jax.sampling.planning import Planner, Wish
from hygene_jax.training.census import take_census
from tests.generator.cases import examples_of, random_connected, solid

FAMILIES = {
    "tree": (["acyclic"], "off", validity.is_tree),
    "ego": (["hub"], "off", validity.is_ego),
    "delaunay": (["surface"], "surface", validity.is_disc),
    "torus": (["surface"], "surface", validity.is_torus),
    "planar_graph": (["planar"], "pairs", validity.is_planar),
    "tree_graph": (["acyclic"], "off", validity.is_tree),
    "solid": (["solid"], "solid", validity.is_solid),
    "sbm": ([], "off", validity.is_connected),
}


def family(name, count=8):
    rng = np.random.default_rng(0)
    return [solid(rng, 20) for _ in range(count)] if name == "solid" else synthetic.generate(name, count, rng)


def census_of(hypergraphs):
    return take_census(Dataset([[each] for each in hypergraphs], [], {}), Settings())[0]


def filled_by(law, hypergraph, edges, flaws=None, seed=0):
    grown = Grown(hypergraph, np.ones(hypergraph.num_edges, int), edges, flaws)
    return law.filled(grown, np.random.default_rng(seed)).hypergraph


def check_ranges(hypergraph, limits):
    distinct = hypergraph.merge_repeats()[0]
    assert validity.is_connected(hypergraph)
    assert limits.min_size <= hypergraph.sizes.min() and hypergraph.sizes.max() <= limits.max_size
    assert limits.min_degree <= distinct.degrees.min() and distinct.degrees.max() <= limits.max_degree
    assert limits.min_degree_with_copies <= hypergraph.degrees.min()
    assert hypergraph.degrees.max() <= limits.max_degree_with_copies
    matrix = distinct.incidence_matrix().toarray()
    assert np.triu(matrix @ matrix.T, 1).max() <= limits.max_shared


@pytest.mark.parametrize("name", FAMILIES)
def test_each_family_shows_its_laws_and_no_others(name):
    laws, births = find_laws(family(name))
    assert ([law.name for law in laws], births) == FAMILIES[name][:2]


def test_one_exception_or_too_little_data_makes_no_law():
    discs, fin = family("delaunay"), Hypergraph.from_hyperedges([[0, 1, 2], [0, 1, 3], [0, 1, 4]])
    assert find_laws([*discs, fin]) == ([MeshLaw], "triangles")
    assert find_laws([*discs, Hypergraph.from_hyperedges([[0, 1, 2], [2, 3]])]) == ([], "off")
    assert (
        find_laws(family("tree", 2))
        == find_laws([Hypergraph.from_hyperedges([[0, 1, 2]])] * 500)
        == ([], "off")
    )


def test_the_surface_law_agrees_with_the_independent_test():
    rng, verdicts = np.random.default_rng(0), collections.Counter()
    for disc in family("delaunay", 60):
        holed = disc.take_edges(np.flatnonzero(rng.random(disc.num_edges) > 0.03))
        if validity.is_connected(holed):
            verdicts[SurfaceLaw.holds(holed), validity.is_surface(holed)] += 1
    assert verdicts.keys() == {(True, True), (False, False)}
    assert topology(family("delaunay", 1)[0]) == (1, 1) and topology(family("torus", 1)[0]) == (0, 0)


@pytest.mark.parametrize("name", [name for name, (laws, *_) in FAMILIES.items() if laws])
def test_a_lawful_step_is_never_taken_back(name):
    laws, births = find_laws(hypergraphs := family(name))
    for example in examples_of(hypergraphs, 0, Settings().with_births(births)):
        level, splits = refine(example.expansion, example.truth)
        for law in laws:
            after, _ = law().take_back(example.expansion, level, splits, np.random.default_rng(0))
            assert sorted(after.union.hyperedges()) == sorted(level.union.hyperedges())


def grown_by_coin_tosses(census, book, nodes, hyperedges, rng):
    """What the sampler does, with no network and no constraints."""
    planner, settings = Planner(census, book), Settings().with_births(census.births).coarsening
    planner.check([nodes], hyperedges)
    plan = planner.plan([Wish([nodes])], hyperedges, rng)
    level = planner.roots(plan, np.arange(1), rng)
    while level.union.num_nodes < nodes:
        splitting = splitting_apart(
            level, (level.node_budgets > 1) & (rng.random(len(level.node_budgets)) < 0.3), rng
        )
        is_touched = np.bincount(level.union.owners, splitting[level.union.members]) > 0
        more = is_touched & (rng.random(len(is_touched)) < 0.3) & (not settings.keeps_topology)
        more &= level.union.num_edges * nodes < plan.distinct[0] * level.union.num_nodes
        expansion = expand(level, Splits(1 + splitting, level.node_budgets // 2, 1 + more), settings, rng)
        union, parents = expansion.candidates.union, expansion.node_parents
        second = 1 + np.flatnonzero((np.diff(parents[union.members]) == 0) & (np.diff(union.owners) == 0))
        second, kept = second[expansion.origins[second] >= 0], np.ones(union.num_incidences, bool)
        stays = np.zeros(len(second), bool)
        if (
            not settings.has_births
        ):  # Each pair stays connected in its smallest hyperedge, and perhaps others.
            second, stays = (
                second[np.argsort(union.sizes[union.owners[second]])],
                rng.random(len(second)) < 0.1,
            )
            stays[np.unique(union.members[second], return_index=True)[1]] = True
        kept[(second - rng.integers(2, size=len(second)))[~stays]] = False
        if settings.has_births and level.union.num_nodes == 1:
            kept[:] = True
        kept[
            (expansion.is_newborn & (union.sizes > 2) & (rng.random(union.num_edges) < 0.7))[union.owners]
        ] = False
        level, splits = refine(expansion, Decision.blank(expansion)._replace(kept=kept))
        for law in book.laws:
            level, splits = law.take_back(expansion, level, splits, rng)
    return finish(
        Draft(level.union, np.ones_like(level.edge_budgets)),
        int(plan.distinct[0]),
        hyperedges,
        census,
        book,
        rng,
    )


@pytest.mark.parametrize("scale", [1, 10])
@pytest.mark.parametrize("name", FAMILIES)
def test_samples_keep_the_laws_even_if_every_decision_is_a_coin_toss(name, scale):
    census, rng = census_of(real := family(name)), np.random.default_rng(0)
    book, nodes, edges = Lawbook.of(census), real[0].num_nodes, real[0].num_edges
    scale = min(scale, 3) if name in ("sbm", "solid") else scale  # Coin tosses leave far too much to mend.
    if (name, scale) == ("ego", 10):
        with pytest.raises(UserError, match=r"no connected hypergraph of .* a node in every hyperedge"):
            Planner(census, book).check([scale * nodes], None)
        return
    for wanted in (None, edges) if scale == 1 else (None,):
        sample = grown_by_coin_tosses(census, book, scale * nodes, wanted, rng)
        check_ranges(sample, census.limits)
        assert sample.num_nodes == scale * nodes and FAMILIES[name][2](sample)
        assert wanted is None or abs(sample.num_edges - wanted) <= 0.02 * wanted


def flawed_meshes(count, flaws):
    """Tori that have lost some triangles and gained others."""
    rng, meshes = np.random.default_rng(0), []
    for torus in family("torus", count):
        kept = rng.permutation(torus.hyperedges())[flaws:].tolist()
        fins = [[u, v, rng.choice(np.setdiff1d(range(20), [u, v]))] for u, v, _ in kept[:flaws]]
        meshes.append(Hypergraph.from_hyperedges(kept + fins).merge_repeats()[0])
    return meshes


def rims_and_seams(hyperedges):
    counts = collections.Counter(
        pair for each in hyperedges for pair in itertools.combinations(sorted(each), 2)
    )
    return np.array([sum(each == 1 for each in counts.values()), sum(each > 2 for each in counts.values())])


def test_a_tip_hangs_on_rims_and_seams_alone():
    """A tetrahedron glued on a face has three seams and a tip; one set into the face has none."""
    (u, v, w), *rest = (torus := family("torus", 1)[0]).hyperedges()
    new = torus.num_nodes
    cap = [[u, v, new], [v, w, new], [u, w, new]]
    meshes = [[*rest, *cap], [*rest, *cap, [u, v, w]], [*rest, [u, v, w], [u, v, new]]]
    level = Level.finest(list(map(Hypergraph.from_hyperedges, meshes)))
    assert count_flaws(level).tolist() == [[0, 0, 0], [0, 3, 1], [2, 1, 1]]


def test_any_fan_is_cut_without_a_new_flaw_whatever_was_drawn():
    rng, tried = np.random.default_rng(0), collections.Counter()
    for mesh in flawed_meshes(4, 12):
        triangles, b = list(map(frozenset, mesh.hyperedges())), mesh.num_nodes
        for a in range(b):
            star = [sorted(each - {a}) for each in triangles if a in each]
            drawn = {frozenset([rng.choice([a, b]), *side]) for side in star}
            for fan in fans(star):
                new = recut(Split(a, b, star, drawn), fan, False, rng)
                after = [*new, *(each for each in triangles if a not in each)]
                assert len(after) == len(triangles) + 2 and set().union(*after) == set(range(b + 1))
                assert (rims_and_seams(after) == rims_and_seams(triangles)).all()
                tried[len(list(fans(star))) > 1] += 1
    assert tried[True] > 100 and tried[False] > 10


@pytest.mark.parametrize("more", [(0, 0), (4, 0), (0, 4), (10, 10)])
def test_missing_rims_and_seams_are_made_up_exactly(more):
    for mesh in flawed_meshes(4, 6):
        planned = rims_and_seams(mesh.hyperedges()) + more
        filled = filled_by(MeshLaw(), mesh, mesh.num_edges, planned)
        assert (rims_and_seams(filled.hyperedges()) == planned).all()
        assert MeshLaw.holds(filled) and validity.is_connected(filled) and filled.num_nodes == mesh.num_nodes
        assert filled.merge_repeats()[0].num_edges == filled.num_edges


def test_a_seam_is_led_through_a_tip_first():
    (u, v, w), *rest = (torus := family("torus", 1)[0]).hyperedges()
    tips = [torus.num_nodes, torus.num_nodes + 1]
    capped = Hypergraph.from_hyperedges(
        [*rest, *([*side, tip] for side in ([u, v], [v, w], [u, w]) for tip in tips)]
    )
    filled = filled_by(MeshLaw(), capped, 0, np.array([0, 4]))
    assert sorted(filled.degrees[tips]) == [4, 6]


def test_a_changed_hyperedge_has_the_copies_of_those_round_it():
    grown = Hypergraph.from_hyperedges([[0, 1], [1, 2], [3, 4], [4, 5], [2, 3]])
    changed = Hypergraph.from_hyperedges([[0, 1], [2, 3], [4, 5], [0, 2], [4, 1]])
    assert carried_over(np.array([2, 2, 1, 1, 3]), grown, changed).tolist() == [2, 3, 1, 2, 2]


@pytest.mark.parametrize("scale", [1, 10])
def test_a_mesh_gets_few_more_flaws_than_its_models_even_from_coin_tosses(scale):
    census = census_of(real := flawed_meshes(8, 3))
    assert [each[:2] for each in census.flaws] == [
        rims_and_seams(each.hyperedges()).tolist() for each in real
    ]
    most = max(rims_and_seams(each.hyperedges()).sum() / each.num_nodes for each in real)
    lawful, lawless = (
        rims_and_seams(
            grown_by_coin_tosses(census, book, 40 * scale, None, np.random.default_rng(0)).hyperedges()
        )
        for book in (Lawbook(laws=Lawbook.of(census).laws), Lawbook())
    )
    assert lawful.sum() <= 1.2 * most * 40 * scale < lawless.sum() / 2


@pytest.mark.parametrize("seed", range(40))
def test_any_hypergraph_is_mended_into_any_ranges_that_leave_room(seed):
    rng = np.random.default_rng(seed)
    (min_size, max_size), (min_degree, max_degree) = np.sort(
        rng.integers([[2], [2]], 6, size=(2, 2))
    ).tolist()
    book = Lawbook(Limits(min_size, max_size, min_degree, max_degree))
    nodes = next(count for count in range(30 + seed, 200) if book.edge_counts(count))
    wanted, start = (
        int(rng.choice(book.edge_counts(nodes))),
        random_connected(rng, nodes, seed, 9).merge_repeats()[0],
    )
    result = mended(start.take_edges(np.arange(2, start.num_edges)), book, range(wanted, wanted + 1), rng)
    check_ranges(result, book.limits)
    assert result.num_nodes == nodes and result.num_edges == result.merge_repeats()[0].num_edges == wanted


@pytest.mark.parametrize("seed", range(4))
def test_flips_turn_any_disc_into_a_strip_if_the_degrees_allow_no_other(seed):
    census = census_of(
        [Hypergraph.from_hyperedges([i, i + 1, i + 2] for i in range(n)) for n in range(8, 28)]
    )
    sample = grown_by_coin_tosses(census, Lawbook.of(census), 16, None, np.random.default_rng(seed))
    assert validity.is_disc(sample) and sample.degrees.max() == 3


def test_the_ranges_win_where_flips_cannot_reach_them(caplog):
    grid = np.arange(64).reshape(8, 8)
    corners = [np.roll(grid, shift, (0, 1)).ravel() for shift in [(0, 0), (0, 1), (1, 1), (1, 0)]]
    regular = Hypergraph.from_hyperedges(
        np.vstack([np.transpose(corners[:3]), np.transpose([corners[0], *corners[2:]])]).tolist()
    )
    census = census_of([regular])
    sample = grown_by_coin_tosses(census, Lawbook.of(census), 200, None, np.random.default_rng(0))
    check_ranges(sample, census.limits)
    assert validity.is_torus(sample) != ("is not a surface" in caplog.text)


def test_a_hyperedge_sheds_nodes_that_need_it_even_if_all_others_are_full():
    """Each of the eight has room only once it drops a node that the next one holds too."""
    full = [[0, *range(start, start + 4)] for start in range(1, 25, 3)]
    start, book = (
        Hypergraph.from_hyperedges([*full, [0, *range(26, 37)]]),
        Lawbook(Limits(2, 5), (HubLaw(),)),
    )
    result = mended(start, book, range(9, 10), np.random.default_rng(0))
    assert validity.is_ego(result) and result.sizes.tolist() == [5] * 9


def test_mending_moves_only_what_it_must():
    ring = [[node, (node + 1) % 1000] for node in range(1000)]
    start, book = Hypergraph.from_hyperedges([*ring, [0, 500], [0, 250]]), Lawbook(Limits(2, 2, 1, 3))
    result = mended(start, book, book.edge_counts(1000), np.random.default_rng(0))
    assert len(set(map(tuple, result.hyperedges())) - set(map(tuple, start.hyperedges()))) == 1
    assert mended(result, book, book.edge_counts(1000), np.random.default_rng(0)) is result


@pytest.mark.parametrize("seed", range(5))
def test_copies_are_brought_within_the_degrees_and_to_the_total(seed):
    rng = np.random.default_rng(seed)
    distinct = random_connected(rng, 40, 80).merge_repeats()[0]
    real = distinct.take_edges(
        np.repeat(np.arange(distinct.num_edges), copies := rng.zipf(1.7, distinct.num_edges) % 60 + 1)
    )
    limits, total = Census.of([[real]], {}).limits, range(real.num_edges, real.num_edges + 1)
    found = mended_copies(distinct, rng.permutation(copies), limits, copies.max(), total, rng)
    check_ranges(distinct.take_edges(np.repeat(np.arange(len(found)), found)), limits)
    assert found.sum() == real.num_edges and 1 <= found.min() <= found.max() <= copies.max()


def test_a_size_that_no_lawful_hypergraph_has_is_refused_with_one_that_works():
    chains = [Hypergraph.from_hyperedges([node, node + 1, node + 2] for node in range(0, 40, 2))] * 8
    census = census_of(chains)
    with pytest.raises(UserError, match=r"of 40 nodes .*; (39|41) nodes would do"):
        Planner(census, Lawbook.of(census)).check([40], None)


@pytest.mark.parametrize("nodes", [60, 600])
@pytest.mark.parametrize("degrees", [(1, 12), (4, 4)])
def test_two_nodes_come_to_share_no_more_than_in_the_data(nodes, degrees):
    """A band of overlapping triples, in which neighbours share up to three."""
    band = [
        [node % nodes, (node + 1) % nodes, (node + step) % nodes]
        for step in (2, 5)
        for node in range(0, nodes, 1 + 2 * (step == 5))
    ]
    start, book = Hypergraph.from_hyperedges(band), Lawbook(Limits(3, 3, *degrees, max_shared=1))
    result = mended(start, book, range(len(band), len(band) + 1), np.random.default_rng(0))
    check_ranges(result, book.limits)
    assert result.num_edges == len(band) and Census.of([[start]], {}).limits.max_shared == 3
    tail = Hypergraph.from_hyperedges([*band, *([0, 1, node] for node in range(10, 14))])
    assert Census.of([[tail]], {}).limits.max_shared == Limits().max_shared


@pytest.mark.parametrize("node", range(4))
def test_a_split_that_leaves_hyperedges_of_three_is_made_a_planar_graph_again(node):
    rng, level = (
        np.random.default_rng(0),
        Level.finest([synthetic.planar_graph(np.random.default_rng(0), 12)]),
    )
    children = 1 + (np.arange(12) == node)
    splits = Splits(children, np.ones(12, int), np.ones(level.union.num_edges, int))
    level = dataclasses.replace(level, node_budgets=children)
    expansion = expand(level, splits, Settings().with_births("pairs").coarsening, rng)
    kept = ~expansion.is_newborn[expansion.candidates.union.owners]
    grown, splits = refine(expansion, Decision.blank(expansion)._replace(kept=kept))
    assert grown.union.sizes.max() == 3
    lawful = PlanarLaw().take_back(expansion, grown, splits, rng)[0].union
    assert PlanarLaw.holds(lawful) and validity.is_connected(lawful)


def test_the_holes_of_a_planar_graph_are_filled_before_its_outside():
    real, rng = family("planar_graph", 1)[0], np.random.default_rng(0)
    inner = np.flatnonzero(LinkGraph.of(real).common == 2)
    holed = real.take_edges(np.setdiff1d(np.arange(real.num_edges), rng.choice(inner, 5, replace=False)))
    filled = filled_by(PlanarLaw(), holed, real.num_edges)
    assert validity.is_planar(filled) and filled.hyperedges()[:-5] == holed.hyperedges()
    assert (LinkGraph.of(filled).common == 1).sum() == (LinkGraph.of(real).common == 1).sum()


def test_among_discs_and_tori_a_root_gets_the_triangles_of_its_own_kind():
    discs, tori = family("delaunay", 16), family("torus", 16)
    census, rng = census_of(discs + tori), np.random.default_rng(0)
    planner = Planner(census, Lawbook.of(census))
    roots = planner.roots(planner.plan([Wish([40])] * 36, None, rng), np.arange(36), rng)
    is_disc = np.array([validity.is_disc(roots.hypergraph(graph)) for graph in range(36)])
    rims = 2 * 40 - 2 - roots.final_edges[is_disc]
    assert 8 <= is_disc.sum() <= 28 and (roots.final_edges[~is_disc] == 80).all()
    assert rims.min() >= min(2 * each.num_nodes - 2 - each.num_edges for each in discs) - 2


def test_larger_samples_are_planned_with_the_spread_of_density_that_larger_trees_have():
    rng, census = np.random.default_rng(0), census_of(family("tree", 64))
    for nodes in (32, 320):
        planned = Planner(census, Lawbook.of(census)).plan([Wish([nodes])] * 128, None, rng).distinct
        real = np.array([synthetic.tree(rng, nodes).num_edges for _ in range(128)])
        assert planned.mean() == pytest.approx(np.mean(census.distinct_edges) * (nodes - 1) / 31, rel=0.01)
        assert planned.std() == pytest.approx(real.std(), rel=0.3)


def test_ranges_that_leave_no_room_are_refused_in_words():
    two_stars = Hypergraph.from_hyperedges([range(6), [0, *range(6, 11)]])
    with pytest.raises(UserError, match="cannot be brought within"):
        mended(two_stars, Lawbook(Limits(2, 4)), range(9), np.random.default_rng(0))
