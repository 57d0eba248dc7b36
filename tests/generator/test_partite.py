"""Data in which every hyperedge has one node of each colour."""

import itertools

import networkx
import numpy as np
import pytest

from hygene_jax.attributes import schema
from hygene_jax.attributes.coding import HIDDEN
from hygene_jax.datasets.census import Census
from hygene_jax.hypergraph import Hypergraph
from hygene_jax.laws.colouring import find_colours, in_colour_order
from hygene_jax.laws.grown import Grown
from hygene_jax.laws.lawbook import Lawbook, find_laws
from hygene_jax.laws.partite import PartiteLaw
from hygene_jax.laws.sparse import HubLaw
from hygene_jax.redrawing import chain, members
from hygene_jax.redrawing.chain import Draft
from hygene_jax.sampling.finishing import finish
from tests.generator.cases import random_connected
from tests.generator.redrawing_cases import redrawn
from tests.generator.test_laws import census_of, check_ranges, filled_by


def largest(hyperedges):
    parts = Hypergraph.from_hyperedges(hyperedges).merge_repeats()[0].components()
    return max(parts, key=lambda each: each.num_nodes)


def shuffled(hypergraph, rng):
    names = rng.permutation(hypergraph.num_nodes)
    return Hypergraph.from_hyperedges(names[each].tolist() for each in hypergraph.hyperedges())


def table(rng, columns, rows):
    """Random rows, whose columns have so many values each."""
    return shuffled(
        largest((rng.integers(columns, size=(rows, len(columns))) + np.cumsum([0, *columns[:-1]])).tolist()),
        rng,
    )


def uniform(rng, nodes, edges, size):
    return largest(rng.choice(nodes, size, replace=False).tolist() for _ in range(edges))


def column_sizes(hypergraph):
    """None unless no node stands in two columns of the hyperedges as they are listed."""
    sizes = [len(set(column)) for column in zip(*hypergraph.hyperedges(), strict=True)]
    return sizes if sum(sizes) == hypergraph.num_nodes else None


def test_a_graph_is_coloured_exactly_if_it_is_bipartite():
    rng = np.random.default_rng(0)
    graphs = [uniform(rng, 30, edges, 2) for edges in range(20, 40) for _ in range(4)]
    ring = [shuffled(largest((node, (node + 1) % n) for node in range(n)), rng) for n in (2000, 2001)]
    verdicts = {
        (find_colours(each) is not None, networkx.is_bipartite(networkx.Graph(each.hyperedges())))
        for each in graphs + ring
    }
    assert verdicts == {(True, True), (False, False)}


def test_small_triples_are_coloured_exactly_if_some_colouring_works():
    rng, verdicts = np.random.default_rng(0), set()
    for _ in range(24):
        each = uniform(rng, 8, 6, 3)
        tried = np.array(list(itertools.product(range(3), repeat=each.num_nodes)))
        works = (np.sort(tried[:, each.of_size(3)]) == range(3)).all(axis=(1, 2)).any()
        verdicts.add((find_colours(each) is not None, bool(works)))
    assert verdicts == {(True, True), (False, False)}


@pytest.mark.parametrize(
    ("columns", "rows"), [((8, 30, 14), 200), ((800, 3000, 1400), 30_000), ((2, 3, 4, 5, 6), 60)]
)
def test_a_tables_columns_are_found_however_its_nodes_are_numbered(columns, rows):
    found = column_sizes(in_colour_order(table(np.random.default_rng(0), columns, rows)))
    assert found == pytest.approx(sorted(columns), rel=0.01)


def test_the_law_needs_more_than_chance_and_yields_to_any_other():
    rng = np.random.default_rng(0)
    assert find_laws([table(rng, (8, 30), 90) for _ in range(8)]) == ([PartiteLaw], "off")
    loose = [each for _ in range(16) if PartiteLaw.holds(each := uniform(rng, 80, 20, 4))]
    assert len(loose) > 12 and find_laws(loose * 4) == ([], "off")
    assert find_laws([table(rng, (1, 12, 12), 80) for _ in range(8)]) == ([HubLaw], "off")
    assert find_laws([table(rng, columns, 90) for columns in [(8, 30), (8, 8, 30)] * 4]) == ([], "off")


@pytest.mark.parametrize("scale", [1, 10])
@pytest.mark.parametrize("columns", [(12, 30), (8, 12, 20)])
def test_whatever_grew_ends_lawful_with_the_datas_shares_and_the_wanted_hyperedges(columns, scale):
    rng = np.random.default_rng(0)
    census = census_of([table(rng, columns, 120) for _ in range(8)])
    book, nodes, edges = Lawbook.of(census), scale * sum(columns), scale * 100
    start = random_connected(rng, nodes, edges - nodes, 4).merge_repeats()[0]
    coloured = filled_by(book.laws[0], start, edges)
    [drawn] = redrawn([coloured], 8, book=book, move=chain.move_for(census))
    assert column_sizes(drawn) == column_sizes(coloured) and drawn.hyperedges() != coloured.hyperedges()
    for wanted in (None, edges, round(0.8 * edges)):
        sample = finish(
            Draft(drawn, np.ones(drawn.num_edges, int)), wanted or edges, wanted, census, book, rng
        )
        check_ranges(sample, census.limits)
        assert column_sizes(sample) == pytest.approx(scale * np.array(columns), rel=0.15)
        assert wanted is None or abs(sample.num_edges - wanted) <= 0.02 * wanted
    assert chain.move_for(census, keeps_laws=False) is members.MOVE


@pytest.mark.parametrize("nodes", range(3, 9))
def test_the_smallest_components_are_lawful_too(nodes):
    rng = np.random.default_rng(nodes)
    [law] = Lawbook.of(census_of([table(rng, (8, 12, 20), 120) for _ in range(2)])).laws
    for seed in range(8):
        coloured = filled_by(law, random_connected(rng, nodes, 2).merge_repeats()[0], nodes, seed=seed)
        assert len(column_sizes(coloured)) == 3 and not coloured.component_labels().any()


def test_what_grew_lawful_stays_as_it_is_with_its_copies():
    rng = np.random.default_rng(0)
    real = table(rng, (40, 100), 600)
    [law], copies = Lawbook.of(census_of([real])).laws, rng.integers(1, 4, real.num_edges)
    after = law.filled(Grown(real, copies, real.num_edges), rng)
    assert (
        after.hypergraph.hyperedges() == in_colour_order(real).hyperedges() and (after.copies == copies).all()
    )


def test_a_latin_squares_degrees_and_bound_on_sharing_are_kept_too():
    rng = np.random.default_rng(0)
    real = largest(
        (row, 20 + (row + step) % 20, 40 + (row + 3 * step) % 20) for row in range(20) for step in range(4)
    )
    census = census_of([real] * 3)
    book = Lawbook.of(census)
    assert census.laws == ["partite"] and census.limits.max_shared == 1
    coloured = filled_by(book.laws[0], uniform(rng, 60, 90, 3), 80)
    sample = finish(Draft(coloured, np.ones(coloured.num_edges, int)), 80, None, census, book, rng)
    check_ranges(sample, census.limits)
    assert column_sizes(sample) == [20, 20, 20] and Census.of([[sample]], {}).limits.max_degree == 4


@pytest.mark.parametrize("scale", [1, 10])
def test_a_label_that_names_the_columns_does_so_in_a_sample(scale):
    rng, names = np.random.default_rng(0), ["tag", "user", "item"]
    real = in_colour_order(table(rng, (8, 12, 20), 150))
    labels = {"label": np.repeat(names, column_sizes(real)).tolist(), "side": ["left", "right"] * 20}
    label, side = schema.plan([real.with_attributes(nodes=labels)])[0].codes
    bare = table(rng, (8 * scale, 12 * scale, 20 * scale), 200 * scale)
    drawn = np.array(label.decode(label.known(bare), rng))
    assert all(sorted(drawn[each]) == sorted(names) for each in bare.hyperedges())
    assert [np.sum(drawn == name) for name in names] == [8 * scale, 12 * scale, 20 * scale]
    assert (side.known(bare) == HIDDEN).all() and (label.known(uniform(rng, 20, 90, 3)) == HIDDEN).all()
