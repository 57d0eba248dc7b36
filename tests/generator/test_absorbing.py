"""The default process: its rules, its distributions and its sampler."""

import collections
import dataclasses
import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

from hygene_jax.absorbing import division
from hygene_jax.absorbing.capacity import ClusterTerms
from hygene_jax.absorbing.choice import Choice
from hygene_jax.absorbing.constraints import CONSTRAINTS, Constraint, allowed_classes, siblings_differ
from hygene_jax.absorbing.division import Bounds, Division
from hygene_jax.absorbing.process import AbsorbingDiffusion
from hygene_jax.absorbing.revealing import reveal_some
from hygene_jax.absorbing.situation import ALONE, Outcomes
from hygene_jax.absorbing.variables import NodeSplit, Side
from hygene_jax.batching.batch import to_batch
from hygene_jax.config.settings import Settings
from hygene_jax.datasets.census import Census, Limits
from hygene_jax.errors import UserError
from hygene_jax.hierarchy.expansion import Decision, Splits, expand
from hygene_jax.hierarchy.level import Level
from hygene_jax.hypergraph import Hypergraph
from tests.generator.cases import (
    SMOKE,
    assorted,
    examples_of,
    flat_cases,
    in_one_batch,
    settings_of,
    snug,
    table_of,
)

CASES = {"tree": slice(0, 1), "sbm": slice(1, 2), "others": slice(2, None)}


@functools.cache
def hidden_states(case):
    """A process, a batch, and for 30 states that training could show: what is open, barred and true."""
    if case in CASES:
        hypergraphs, settings = [each for seed in range(2) for each in assorted(seed)[CASES[case]]], SMOKE
    else:
        hypergraphs, settings = flat_cases(0)[case], SMOKE.with_births(case)
    found = [e.expansion.coarse.greatest_densities() for e in examples_of(hypergraphs, 0, settings)]
    limits = Census.of([hypergraphs], {key: max(each[key] for each in found) for key in found[0]}).limits
    if case == "sbm":  # So that copies are a variable, with a class to bar.
        limits = limits._replace(max_copies=2)
    table, process = table_of(hypergraphs, 0, settings), AbsorbingDiffusion(settings, limits)
    batch, used = in_one_batch(table, snug(table, 5)), [each.name for each in process.variables]

    @jax.jit
    def look(batch, seed):
        s = process.situation(batch, process.hide(batch, jax.random.key(seed)))
        bars = {each.name: each.bars(s) for each in CONSTRAINTS if each.needs in used}
        return (
            s.state,
            s.open,
            bars,
            {each.name: each.truth(s, batch.decision) for each in process.variables},
            s.bounds,
        )

    return process, batch, [jax.device_get(look(batch, seed)) for seed in range(30)]


@pytest.mark.parametrize("constraint", CONSTRAINTS, ids=lambda each: each.name)
def test_a_constraint_bars_something_and_never_the_truth(constraint):
    barred = 0
    for case in [*CASES, "surface", "pairs"]:
        for _, is_open, bars, truths, _ in hidden_states(case)[2]:
            if constraint.name in bars:
                where = np.flatnonzero(is_open[constraint.variable])
                assert not bars[constraint.name][
                    where,
                    truths[constraint.variable][where].astype(
                        bool if constraint.variable == "node_split" else int
                    )
                    * 1,
                ].any()
                barred += bars[constraint.name][where].sum()
    assert barred


@pytest.mark.parametrize("case", [*CASES, "surface", "pairs"])
def test_hiding_shows_nothing_of_what_is_open_and_only_the_truth_of_the_rest(case):
    (process, batch, looks), seen = hidden_states(case), collections.Counter()
    for state, is_open, _, truths, bounds in looks:
        known, truth = state.known, batch.decision
        assert known.kept[is_open["side"]].all() and known.kept[truth.kept].all()
        assert (
            known.children[is_open["node_split"] | is_open["edge_split"] | state.phase["side"]] == 1
        ).all()
        assert ((known.children == 1) | (known.children == truth.children))[batch.rows.real].all()
        assert ((known.budget == 0) | (known.budget == truth.budget))[batch.rows.real].all()
        for name in {"edge_budget", "node_split"} & is_open.keys():
            divides = is_open[name] & (truths[name] > 0)
            assert ((bounds.low <= truths[name]) & (truths[name] <= bounds.high))[divides].all()
        assert (known.budget[is_open.get("edge_budget", [])] == 0).all()
        seen.update({name: int(mask.sum()) for name, mask in is_open.items()})
    assert all(
        seen[each.name] for each in process.variables if (each.name, case) != ("edge_split", "surface")
    )


def test_a_constraint_yields_to_one_of_higher_priority_however_many_others_agree():
    def barring(priority, *classes):
        return Constraint(
            "", "side", priority, lambda _: jnp.isin(jnp.arange(3), jnp.array(classes))[None], "side"
        )

    constraints = [*[barring(1, 1, 2)] * 20, barring(3, 0), barring(2, 1), barring(4, 0, 1, 2)]
    assert allowed_classes(None, constraints, (1, 3)).tolist() == [[False, False, True]]


def test_features_and_constraints_are_switched_off_by_name():
    process = AbsorbingDiffusion(settings_of("tree", {"model.without": "room,siblings_differ"}), Limits())
    assert "room" not in process.names["row_input"] and "unplaced" in process.names["row_input"]
    with pytest.raises(UserError, match="no feature or constraint: rooms"):
        AbsorbingDiffusion(settings_of("tree", {"model.without": "rooms"}), Limits())


@pytest.mark.parametrize(("low", "high"), [(3, 3), (2, 4), (1, 2), (1, 12)])
def test_capacity_counts_the_possible_hyperedges(low, high):
    for budgets in [(1,), (5,), (1, 1), (2, 3), (4, 1, 2), (3, 3, 3)]:
        cluster_of = np.repeat(np.arange(len(budgets)), budgets)
        subsets = [cluster_of[mask >> np.arange(sum(budgets)) & 1 == 1] for mask in range(2 ** sum(budgets))]
        exact = sum(low <= len(subset) <= high and len(set(subset)) == len(budgets) for subset in subsets)
        terms = ClusterTerms(*map(jnp.sum, ClusterTerms.of(jnp.array(budgets, float))))
        bound = terms.capacity(Limits(min_size=low, max_size=high))
        assert bound == exact if high - len(budgets) < 3 or high == 12 else bound >= exact


@pytest.mark.parametrize("bounds", [(2, 1, 1, 1, 1), (12, 2, 9, 4, 6), (3000, 1, 2999, 700, 2500)])
def test_a_division_sums_to_one_and_its_draws_follow_it(bounds):
    rng, parts, draws = np.random.default_rng(0), np.arange(bounds[1], bounds[2] + 1.0), 20_000
    heads = [rng.normal(size=width) for width in division.HEADS.values()]

    def repeated(count):
        return Division(
            *(jnp.tile(each, (count, 1)) for each in heads),
            Bounds(*(jnp.full(count, float(b)) for b in bounds)),
        )

    probabilities = np.exp(jax.jit(Division.log_probability)(repeated(len(parts)), parts))
    assert probabilities.sum() == pytest.approx(1, abs=1e-3)
    drawn = np.sort(jax.jit(Division.draw)(repeated(draws), jax.random.key(0), 0.0)[0])
    assert np.abs(np.searchsorted(drawn, parts, "right") / draws - probabilities.cumsum()).max() < 0.015


def test_the_sampler_recovers_a_known_distribution_from_its_ideal_denoiser():
    """The middle node of a path splits; its two hyperedges' outcomes have a strongly dependent joint law."""
    joint = np.array([[0, 0, 0.3], [0, 0, 0.1], [0.05, 0.35, 0.2]])
    copies = 3000
    path = Hypergraph.from_hyperedges([[3 * c + 1, 3 * c + end] for c in range(copies) for end in (0, 2)])
    node_graph, edge_graph = np.repeat(np.arange(copies), 3), np.repeat(np.arange(copies), 2)
    budgets = np.tile([1, 2, 1], copies)
    twos = np.full(copies, 2)
    level = Level(
        path,
        node_graph,
        edge_graph,
        budgets,
        np.ones(2 * copies, int),
        2 * twos,
        twos,
        np.ones(copies),
        0 * twos,
    )
    splits = Splits(budgets, np.ones_like(budgets), np.ones(2 * copies, int))
    expansion = expand(level, splits, SMOKE.coarsening, np.random.default_rng(0))
    table = to_batch(expansion, Decision.blank(expansion), SMOKE)
    batch = jax.tree.map(jnp.asarray, in_one_batch(table, snug(table, partners=0)))
    process = AbsorbingDiffusion(SMOKE, Limits(min_size=2, max_size=3, max_degree=2, max_copies=1))
    leads = np.flatnonzero(batch.incidences.twin > np.arange(6 * copies)).reshape(copies, 2)

    @jax.jit
    def step(state, odds, calls):
        belief = Choice(jnp.log(odds), odds > 0)
        return reveal_some(
            process.variables[0], process.situation(batch, state), belief, calls, jax.random.key(calls)
        )

    def outcomes(state):
        alive = np.asarray(state.known.kept)
        return np.where(alive[leads] & alive[leads + 1], 2, ~alive[leads])

    state, calls = process.all_hidden(batch), 0
    while (is_open := np.asarray(state.hidden["side"])[leads]).any():
        known, odds = outcomes(state), np.ones((6 * copies, 3))
        for own, table in enumerate([joint, joint.T]):
            odds[leads[:, own]] = np.where(
                is_open[:, [1 - own]], table.sum(axis=1), table[:, known[:, 1 - own]].T
            )
        state, calls = step(state, odds, calls), calls + 1
    counts = np.bincount(outcomes(state) @ [3, 1], minlength=9).reshape(3, 3)
    assert calls == 2 and not counts[joint == 0].any()
    assert stats.chisquare(counts[joint > 0], copies * joint[joint > 0]).pvalue > 0.01


def test_what_follows_from_a_neighbour_is_drawn_before_what_follows_from_afar():
    """A hub's six hyperedges all go to one of its children, but each can see only the two beside it."""
    copies, spokes = 50, 6
    star = Hypergraph.from_hyperedges([0, 1 + leaf] for leaf in range(spokes))
    level, budgets = Level.finest([star] * copies), np.tile([2] + [1] * spokes, copies)
    splits = Splits(budgets, np.ones_like(budgets), np.ones(spokes * copies, int))
    level = dataclasses.replace(level, node_budgets=budgets)
    expansion = expand(level, splits, SMOKE.coarsening, np.random.default_rng(0))
    table = to_batch(expansion, Decision.blank(expansion), SMOKE)
    process = AbsorbingDiffusion(SMOKE.with_births("pairs"), Limits())
    batch = jax.tree.map(jnp.asarray, in_one_batch(table, snug(table, partners=0)))
    leads = np.flatnonzero(batch.incidences.twin > np.arange(3 * spokes * copies)).reshape(copies, spokes)

    @jax.jit
    def step(state, calls):
        known = jnp.where(state.hidden["side"][leads], 0, 2 * state.known.kept[leads] - 1)
        beside = jnp.pad(known, [(0, 0), (1, 1)])
        lean = jnp.zeros(len(state.known.kept)).at[leads].set(9 * (beside[:, 2:] + beside[:, :-2]))
        logits = Outcomes(alone=lean, twin_alone=-lean, both=0 * lean - 99).stacked()
        belief, s = Choice(logits, jnp.ones(logits.shape, bool)), process.situation(batch, state)
        return reveal_some(Side(SMOKE), s, belief, calls, jax.random.key(calls))

    state = process.all_hidden(batch)
    state.phase["side"] = batch.rows.real
    for calls in range(spokes):
        state = step(state, calls)
    assert not state.hidden["side"][leads].any()
    assert set(np.asarray(state.known.kept)[leads].sum(axis=1)) == {0, spokes}


def test_only_a_hypergraph_in_haste_is_decided_in_a_third_of_the_rounds():
    star = Hypergraph.from_hyperedges([0, 1 + leaf] for leaf in range(60))
    budgets = np.tile([2] + [1] * 60, 2)
    level = dataclasses.replace(Level.finest([star] * 2), node_budgets=budgets)
    splits = Splits(budgets, np.ones_like(budgets), np.ones(120, int))
    expansion = expand(level, splits, SMOKE.coarsening, np.random.default_rng(0))
    table = to_batch(expansion, Decision.blank(expansion), SMOKE)
    table = table._replace(graphs=table.graphs._replace(in_haste=np.array([True, False])))
    batch = jax.tree.map(jnp.asarray, in_one_batch(table, snug(table, partners=0)))
    process, side = AbsorbingDiffusion(SMOKE, Limits()), Side(Settings())
    evenly = Choice(
        jnp.zeros((len(batch.incidences.real), 3)), jnp.ones((len(batch.incidences.real), 3), bool)
    )

    @jax.jit
    def step(state, calls):
        s = process.situation(batch, state)
        graphs = jnp.where(s.open["side"], s.of_node(batch.rows.graph), 2)
        return reveal_some(side, s, evenly, calls, jax.random.key(calls)), jnp.bincount(graphs, length=2) > 0

    state, rounds = process.all_hidden(batch), 0
    for calls in range(20):
        state, is_open = step(state, calls)
        rounds += is_open
    assert rounds[0] == 4 and 10 < rounds[1] <= 12


def splitting_on_a_ring(budgets, log_odds):
    """Which nodes split, if each does with these odds."""
    count, settings = len(budgets), SMOKE.with_births("pairs")
    ring = Hypergraph.from_hyperedges([node, (node + 1) % count] for node in range(count))
    level = dataclasses.replace(
        Level.finest([ring]), node_budgets=budgets, final_nodes=budgets.sum(keepdims=True)
    )
    expansion = expand(level, Splits.none(level), settings.coarsening, np.random.default_rng(0))
    table = to_batch(expansion, Decision.blank(expansion), settings)
    batch = jax.tree.map(jnp.asarray, in_one_batch(table, snug(table, partners=0)))
    process, variable = AbsorbingDiffusion(settings, Limits()), NodeSplit(settings)
    outputs = {head: jnp.zeros((len(batch.rows.real), width)) for head, width in variable.heads.items()}
    outputs["node_splits"] += log_odds

    @jax.jit
    def step(state, calls):
        s = process.situation(batch, state)
        return reveal_some(variable, s, variable.belief(s, outputs), calls, jax.random.key(calls))

    state = process.all_hidden(batch)
    state.phase["node_split"] = batch.rows.real
    for calls in range(8):
        state = step(state, calls)
    assert not np.asarray(state.hidden["node_split"])[:count][budgets > 1].any()
    return np.asarray(state.known.children[:count]) > 1


def test_two_neighbours_never_split_together_even_if_all_want_to():
    splits = splitting_on_a_ring(np.full(200, 4), 3.0)
    assert splits.mean() > 0.3 and not (splits & np.roll(splits, 1)).any()


def test_only_the_last_clusters_are_urged_to_split():
    """One node in twenty has a budget of 4. The others are finished, or still as far from it."""
    is_large = np.arange(600) % 20 == 0
    late, early = (splitting_on_a_ring(np.where(is_large, 4, rest), -3.0)[is_large] for rest in (1, 4))
    assert early.mean() < 0.3 and late.mean() > 0.7


def test_a_hyperedge_is_kept_from_repeating_any_sibling_however_many_there_are():
    """Five children of {u, v}. The fifth is finished as {u1, v1}; the first has u1, and v is open."""
    settings, zero = settings_of("tree", {"coarsening.max_cluster": 5}), np.zeros(1, int)
    twos, five = np.array([2, 2]), np.array([5])
    level = Level(
        Hypergraph.from_hyperedges([[0, 1]]), twos * 0, zero, twos, five, five - 1, five, zero + 1.0, zero
    )
    expansion = expand(level, Splits(twos, twos // 2, five), settings.coarsening, np.random.default_rng(0))
    table, process = (
        to_batch(expansion, Decision.blank(expansion), settings),
        AbsorbingDiffusion(settings, Limits()),
    )
    batch, decided = in_one_batch(table, snug(table)), jnp.isin(jnp.arange(20), jnp.array([0, 16, 18]))

    @jax.jit
    def barred(batch):
        s = process.situation(batch, process.all_hidden(batch))
        return siblings_differ(process.situation(batch, process.variables[0].reveal(s, ALONE, decided)))

    assert np.flatnonzero(barred(batch)[2]).tolist() == [ALONE]
