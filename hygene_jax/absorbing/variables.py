"""What is decided about a level, in the order in which it is decided."""

import dataclasses
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from hygene_jax.absorbing import division
from hygene_jax.absorbing.choice import Choice, uniform
from hygene_jax.absorbing.constraints import child_counts
from hygene_jax.absorbing.division import Division
from hygene_jax.absorbing.situation import ALONE, BOTH, TWIN_ALONE, UNKNOWN_BUDGET, Outcomes, Situation, State
from hygene_jax.absorbing.variable import Clash, Draw, Outputs, Variable
from hygene_jax.batching.batch import Batch
from hygene_jax.config.settings import Settings
from hygene_jax.hierarchy.expansion import MANY_COPIES, Decision
from hygene_jax.networks.segments import (
    among_siblings,
    at_edges,
    at_nodes,
    columns,
    group_sum,
    group_total,
    is_group_first,
    take,
)

# At least this share of the nodes that can split do, which bounds the number of levels.
_LEAST_GROWTH = 0.02
# With births neighbours never split together, so a few late clusters would add many nearly idle levels. Once
# that share of the nodes is there, the odds of a split rise with this power of its budget over the mean.
_LATE, _URGENCY = 0.8, 4
# In the loss, times the root of the budget. The first few splits are rare, and set the size of every region.
_NODE_SPLIT_WEIGHT, _HEAVIEST_NODE_SPLIT = 0.5, 4
_STRONGEST_PULL, _STRONGEST_TILT, _BISECTIONS = 20, 6.0, 10
_TINY, _TICKS = 1e-6, 2**16


class Birth(Variable):
    """Whether a hyperedge that a merge may have flattened is there again."""

    name, classes = "birth", 2

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.rounds, self.heads = settings.diffusion.incidence_rounds, {"born": 1}
        # In a graph the pair itself is nearly always born, and there is little to learn.
        self.training_share = 0.02 if settings.coarsening.births == "pairs" else 0.5

    @property
    def is_used(self) -> bool:
        return self.settings.coarsening.has_births

    def exists(self, s: Situation) -> Array:
        return s.batch.rows.is_newborn

    def truth(self, s: Situation, decision: Decision) -> Array:
        return (at_edges(s.batch, decision.kept) > 0).astype(jnp.int32)

    def write(self, s: Situation, value: Array, where: Array) -> Decision:
        return s.state.known._replace(kept=s.alive & ~s.of_edge(where & (value == 0)))

    def belief(self, s: Situation, outputs: Outputs) -> Choice:
        return Choice.no_or_yes(outputs["born"], s.allowed[self.name])

    def clashes(self, s: Situation) -> list[Clash]:
        return [_edges_that_share(s, s.family_size > 1)]


class Side(Variable):
    """Which of a pair a hyperedge keeps: the first, the second or both."""

    name, lives_on, training_share = "side", "incidences", 0.52
    classes = len(Outcomes._fields)

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.rounds, self.heads = settings.diffusion.incidence_rounds, {"alone": 1, "both": 1}

    def exists(self, s: Situation) -> Array:
        return s.leads

    def truth(self, s: Situation, decision: Decision) -> Array:
        return jnp.where(decision.kept, jnp.where(s.of_twin(decision.kept), BOTH, ALONE), TWIN_ALONE)

    def write(self, s: Situation, value: Array, where: Array) -> Decision:
        dropped = (where & (value == TWIN_ALONE)) | s.of_twin(where & (value == ALONE))
        return s.state.known._replace(kept=s.alive & ~dropped)

    def belief(self, s: Situation, outputs: Outputs) -> Choice:
        alone, both = outputs["alone"][:, 0] + _log_part_of_parent(s), outputs["both"][:, 0]
        logits = Outcomes(alone=alone, twin_alone=s.of_twin(alone), both=both + s.of_twin(both))
        return Choice(logits.stacked(), s.allowed[self.name])

    def weight(self, s: Situation) -> Array:
        return s.of_edge(super().weight(s))

    def clashes(self, s: Situation) -> list[Clash]:
        """One side of each pair at a time, and one of each family of hyperedges."""
        entries, family = jnp.arange(len(s.leads)), s.batch.rows.first_sibling
        return [Clash(entries, s.of_node(family), s.leads), Clash(entries, s.of_edge(family), s.leads)]

    def draw(self, s: Situation, belief: Choice, key: Array) -> tuple[Array, Array]:
        if s.calibration is not None:
            belief = belief._replace(logits=calibrated(belief.log_probabilities, s.calibration))
        pull = s.of_node(s.batch.rows.pull) + s.of_edge(s.batch.rows.pull)
        return super().draw(s, belief._replace(logits=belief.logits.at[:, BOTH].add(pull)), key)

    def withhold(self, s: Situation, belief: Choice, draw: Draw, key: Array) -> Array:
        batch, count, shares = s.batch, len(s.is_edge), draw.goes & (draw.value == BOTH)
        overfills = s.of_edge(s.size + at_edges(batch, shares) > s.limits.max_size)
        goes = draw.goes & ~(
            shares & overfills & ~is_group_first(draw.lots, shares, batch.incidences.edge, count)
        )
        # If a pair would end unconnected, the draw that was likeliest to connect it waits for the next round.
        after = dataclasses.replace(s, state=self.reveal(s, draw.value, goes))
        undecided, drawn = s.of_node(at_nodes(batch, columns(after.undecided, goes))).T
        is_loose = ~after.connected & (undecided == 0) & (drawn > 1)
        arrival = -jax.random.gumbel(key, goes.shape) - belief.log_probabilities[:, BOTH]
        return goes & ~(is_loose & is_group_first(arrival, goes, s.of_node(batch.rows.first_sibling), count))


def calibrated(outcomes: Array, setting: Array) -> Array:
    """Raises the odds between a pair's two nodes to a power, and tilts the log-odds that both are kept."""
    (log_sharpness, tilt), sides = setting, outcomes[:, [ALONE, TWIN_ALONE]]
    sides = jax.nn.logsumexp(sides, axis=1, keepdims=True) + jax.nn.log_softmax(
        jnp.exp(log_sharpness) * sides
    )
    alone, twin_alone = sides.T
    return jax.nn.log_softmax(Outcomes(alone, twin_alone, both=outcomes[:, BOTH] + tilt).stacked())


def _log_part_of_parent(s: Situation) -> Array:
    """For each incidence. The network corrects a prior under which hyperedges follow the nodes' budgets."""
    return jnp.log(s.of_node(s.likely_budget / s.batch.rows.parent_budget))


def _division(s: Situation, outputs: Outputs) -> Division:
    """Of a hyperedge's budget from its siblings', or of a node's between its children."""
    prior = at_edges(s.batch, _log_part_of_parent(s) * (s.alive & ~s.of_twin(s.alive)))
    pull = jnp.clip(outputs["pull"][:, 0] + prior, -_STRONGEST_PULL, _STRONGEST_PULL)
    own = jnp.exp(pull) * s.budget_is_unknown
    # The floor hides the rounding error of the subtraction.
    others = jnp.maximum(among_siblings(s.batch, own) - own, _TINY * own) + _TINY**2
    means = outputs["division_means"] + jnp.where(s.budget_is_unknown, pull - jnp.log(others), 0)[:, None]
    return Division(outputs["division_odds"], means, outputs["division_scales"], s.bounds)


def _division_log_likelihood(s: Situation, outputs: Outputs, decision: Decision) -> Array:
    """For the hyperedges and the nodes at once, as it is the dearest part of the loss."""
    if "division" not in s.worked_out:
        of_nodes = jnp.where(decision.children > 1, decision.share, 1)
        part = jnp.where(s.is_edge, decision.budget, of_nodes).astype(jnp.float32)
        s.worked_out["division"] = _division(s, outputs).allowing(part).log_probability(part)
    return s.worked_out["division"]


def _edges_that_share(s: Situation, nodes: Array) -> Clash:
    """Hyperedges wait for one another if they hold one of these nodes, or its sibling."""
    return Clash(s.batch.incidences.edge, s.of_node(s.batch.rows.first_sibling), s.alive & s.of_node(nodes))


class EdgeBudget(Variable):
    """How sibling hyperedges divide the finest hyperedges that their parent stood for."""

    name, training_share = "edge_budget", 0.16

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.rounds, self.heads = settings.diffusion.budget_rounds, division.HEADS | {"pull": 1}

    @property
    def is_used(self) -> bool:
        return not self.settings.coarsening.has_births

    def forget(self, batch: Batch, known: Decision) -> Decision:
        return known._replace(budget=jnp.where(batch.rows.is_edge, UNKNOWN_BUDGET, known.budget))

    def exists(self, s: Situation) -> Array:
        return s.is_edge & (s.family_size > 1) & (s.batch.rows.parent_budget > s.family_size)

    def truth(self, s: Situation, decision: Decision) -> Array:
        return decision.budget.astype(jnp.float32)

    def write(self, s: Situation, value: Array, where: Array) -> Decision:
        return s.state.known._replace(budget=jnp.where(where, value, s.budget).astype(jnp.int32))

    def belief(self, s: Situation, outputs: Outputs) -> Division:
        return _division(s, outputs)

    def log_likelihood(self, s: Situation, outputs: Outputs, decision: Decision) -> Array:
        return _division_log_likelihood(s, outputs, decision)

    def clashes(self, s: Situation) -> list[Clash]:
        return [_edges_that_share(s, s.family_size > 1)]

    def withhold(self, s: Situation, belief: Division, draw: Draw, key: Array) -> Array:
        """Siblings divide one sum, so strictly one goes at a time."""
        return is_group_first(draw.lots, draw.goes, s.batch.rows.first_sibling, len(draw.goes))

    def settle(self, batch: Batch, state: State) -> State:
        """The last sibling takes what is left, and all take one each if there is no more."""
        budget = state.known.budget
        unknown = batch.rows.is_edge & (budget == UNKNOWN_BUDGET)
        spent, takers = among_siblings(batch, columns(budget, unknown)).T
        left = batch.rows.parent_budget - spent
        follows = unknown & ((takers == 1) | (left <= takers))
        budget = jnp.where(follows, jnp.maximum(left // jnp.maximum(takers, 1), 1), budget).astype(jnp.int32)
        hidden = state.hidden | {self.name: state.hidden[self.name] & ~follows}
        return state._replace(known=state.known._replace(budget=budget), hidden=hidden)


class SplitBelief(NamedTuple):
    """Over 0, for a node that stays whole, and the shares that its first child may get."""

    whether: Choice
    shares: Division


def _urged(s: Situation, whether: Choice) -> Choice:
    grown = s.of_graph(s.batch.graphs.nodes / s.batch.graphs.final_nodes)
    lag = jnp.log(jnp.maximum(s.budget * grown, 1)) * (s.has_births & (grown > _LATE))
    return whether._replace(logits=whether.logits.at[:, 1].add(_URGENCY * lag))


class NodeSplit(Variable):
    """Whether a node splits at the next level, and how its children divide its budget."""

    name, training_share, classes = "node_split", 0.1, 2

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.rounds = settings.diffusion.node_rounds if settings.coarsening.has_births else 1
        self.heads = division.HEADS | {"pull": 1, "node_splits": 1}

    def clashes(self, s: Situation) -> list[Clash]:
        return [Clash(s.batch.incidences.node, s.batch.incidences.edge, s.alive)] if self.rounds > 1 else []

    def exists(self, s: Situation) -> Array:
        return s.is_node & (s.budget > 1)

    def truth(self, s: Situation, decision: Decision) -> Array:
        return jnp.where(decision.children > 1, decision.share, 0).astype(jnp.float32)

    def write(self, s: Situation, value: Array, where: Array) -> Decision:
        known, splits = s.state.known, where & (value > 0)
        return known._replace(
            children=jnp.where(splits, 2, known.children),
            share=jnp.where(splits, value, known.share).astype(jnp.int32),
        )

    def belief(self, s: Situation, outputs: Outputs) -> SplitBelief:
        return SplitBelief(
            Choice.no_or_yes(outputs["node_splits"], s.allowed[self.name]), _division(s, outputs)
        )

    def log_likelihood(self, s: Situation, outputs: Outputs, decision: Decision) -> Array:
        splits = decision.children > 1
        whether = self.belief(s, outputs).whether.allowing(splits).log_probability(splits)
        return whether + jnp.where(splits, _division_log_likelihood(s, outputs, decision), 0)

    def weight(self, s: Situation) -> Array:
        return jnp.minimum(_NODE_SPLIT_WEIGHT * jnp.sqrt(s.budget), _HEAVIEST_NODE_SPLIT)

    def draw(self, s: Situation, belief: SplitBelief, key: Array) -> tuple[Array, Array]:
        """Systematic sampling: each node keeps its own chance, and their number stays near its mean."""
        (share_key, start_key), graphs, is_open = (
            jax.random.split(key),
            len(s.batch.graphs.real),
            s.open[self.name],
        )
        _, may_split = belief.whether.allowed.T
        _, chance = jnp.exp(_urged(s, belief.whether).log_probabilities).T + _TINY
        chance = jnp.where(chance > 1 - self.settings.diffusion.probability_floor, 1, chance) * (
            is_open & may_split
        )
        expected, able = group_total(
            columns(chance + (s.splits & s.is_node), is_open), s.batch.rows.graph, graphs
        ).T
        boost = jnp.maximum(_LEAST_GROWTH * able, 1) / jnp.maximum(expected, _TINY)
        # Fixed point, because a float sum over a large batch would drift; it may wrap round.
        ticks = jnp.ceil(jnp.minimum(chance * jnp.maximum(boost, 1), 1) * _TICKS).astype(jnp.uint32)
        position = jnp.cumsum(ticks) + (s.of_graph(uniform(start_key, graphs)) * _TICKS).astype(jnp.uint32)
        share, _ = super().draw(s, belief.shares, share_key)
        return jnp.where(position % _TICKS < ticks, share, 0), may_split.astype(jnp.float32)

    def withhold(self, s: Situation, belief: SplitBelief, draw: Draw, key: Array) -> Array:
        """With births, only the first of two neighbours splits: the later variables never met both."""
        if not s.has_births:
            return draw.goes
        splits = s.alive & s.of_node(draw.goes & (draw.value > 0))
        is_first = is_group_first(s.of_node(draw.lots), splits, s.batch.incidences.edge, len(s.is_edge))
        return draw.goes & (at_nodes(s.batch, splits & ~is_first) == 0)

    def conclude(self, s: Situation, known: Decision) -> Decision:
        """A budget that a hyperedge cannot spend is given up here, before it forces splits."""
        budget = jnp.where(s.is_edge, jnp.minimum(known.budget, s.capacity), known.budget)
        return known._replace(budget=budget.astype(jnp.int32))


class EdgeSplit(Variable):
    """How many children a hyperedge has at the next level or, at the finest, how many copies."""

    name, training_share = "edge_split", 0.22

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.classes = len(child_counts(settings.coarsening.max_cluster))
        self.rounds, self.heads = (
            settings.diffusion.split_rounds,
            {"children": self.classes, "copies": self.classes},
        )
        if settings.coarsening.has_births:  # No budget guides it then.
            self.training_share = 0.5
        if settings.coarsening.births == "pairs":  # In a graph it stands in for births.
            self.rounds = settings.diffusion.incidence_rounds

    def exists(self, s: Situation) -> Array:
        # Two hyperedges of a surface or a solid never differ only by a pair.
        can_split = (
            (s.splitting_nodes > 0) & (not self.settings.coarsening.keeps_topology)
            if s.has_births
            else s.budget > 1
        )
        return s.is_edge & (s.size > 0) & jnp.where(s.is_finest, s.limits.max_copies > 1, can_split)

    def truth(self, s: Situation, decision: Decision) -> Array:
        return decision.children - 1

    def write(self, s: Situation, value: Array, where: Array) -> Decision:
        return s.state.known._replace(children=jnp.where(where, value + 1, s.state.known.children))

    def belief(self, s: Situation, outputs: Outputs) -> Choice:
        return Choice(
            jnp.where(s.is_finest[:, None], outputs["copies"], outputs["children"]), s.allowed[self.name]
        )

    def clashes(self, s: Situation) -> list[Clash]:
        return [_edges_that_share(s, s.splits | s.is_finest)]

    def draw(self, s: Situation, belief: Choice, key: Array) -> tuple[Array, Array]:
        """Copies are tilted until their expected mean is the one that was planned."""
        counts, graphs = child_counts(s.max_cluster), s.batch.graphs
        copies = jnp.where(counts < MANY_COPIES, counts, s.limits.mean_of_many)

        def tilted(tilt: Array) -> Choice:
            return belief._replace(logits=belief.logits + (s.of_graph(tilt) * s.is_finest)[:, None] * counts)

        def bisect(step: Array, tilt: Array) -> Array:
            expected = jnp.exp(tilted(tilt).log_probabilities) @ copies
            expected = jnp.where(s.open[self.name], expected, take(copies, s.state.known.children - 1))
            excess = group_sum(
                (expected - s.of_graph(graphs.mean_copies)) * (s.size > 0), s.batch.rows.graph, len(tilt)
            )
            return tilt - _STRONGEST_TILT / 2 ** (step + 1.0) * jnp.sign(excess)

        if s.limits.max_copies > 1:
            belief = tilted(jax.lax.fori_loop(0, _BISECTIONS, bisect, jnp.zeros(len(graphs.real))))
        return super().draw(s, belief, key)


VARIABLES: list[type[Variable]] = [Birth, Side, EdgeBudget, NodeSplit, EdgeSplit]
