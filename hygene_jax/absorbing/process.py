"""The default noise process: each entry of a variable is either hidden or known exactly.

Training picks one variable, hides a random part of it and all later ones, and predicts that part.
Sampling reveals the variables in turn, each in a few rounds. So a few network calls do what a shared
noise level needs dozens for.
"""

import copy
import dataclasses
import functools
import itertools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from hygene_jax.absorbing import features
from hygene_jax.absorbing.choice import pick, uniform
from hygene_jax.absorbing.constraints import CONSTRAINTS, allowed_classes
from hygene_jax.absorbing.revealing import reveal_some
from hygene_jax.absorbing.situation import Situation, State
from hygene_jax.absorbing.variable import Outputs, Variable
from hygene_jax.absorbing.variables import VARIABLES
from hygene_jax.batching.batch import Batch
from hygene_jax.config.settings import Settings
from hygene_jax.datasets.census import Limits
from hygene_jax.errors import UserError
from hygene_jax.hierarchy.births import splitting_apart
from hygene_jax.hierarchy.expansion import Decision, Splits
from hygene_jax.hierarchy.level import Level
from hygene_jax.hierarchy.rebalancing import rebalance
from hygene_jax.networks.compact import CompactNetwork, LinkInputs
from hygene_jax.networks.interface import CALIBRATION, Params
from hygene_jax.networks.segments import group_sum, take

# Early rounds matter most: this share of examples shows nothing of its variable, and the rest lean that way.
_NOTHING_SHOWN, _LEANING = 0.13, 1.3


class _Progress(NamedTuple):
    state: State
    variable: Array  # Its place in the list; past the end when all is decided.
    rounds_done: Array
    key: Array
    is_finite: Array


class AbsorbingDiffusion:
    def __init__(self, settings: Settings, limits: Limits) -> None:
        model, self._limits, self._max_cluster = settings.model, limits, settings.coarsening.max_cluster
        self.variables = [each for kind in VARIABLES if (each := kind(settings)).is_used]
        self._has_births = settings.coarsening.has_births
        used = [each.name for each in self.variables]
        inputs = {
            "row_input": features.row_features(used, model.eigenvectors, limits.classes),
            "incidence_input": features.incidence_features(model.eigenvectors),
            "link_input": features.link_features(),
        }
        known = {each.name for each in CONSTRAINTS} | {
            each.name for each in itertools.chain(*inputs.values())
        }
        if unknown := set(model.without) - known:
            raise UserError(f"model.without names no feature or constraint: {', '.join(sorted(unknown))}")

        def chosen(definitions: list[Any]) -> list[Any]:
            present = [*used, settings.coarsening.births]
            return [each for each in definitions if each.needs in present and each.name not in model.without]

        self._constraints = chosen(CONSTRAINTS)
        self._inputs = {layer: chosen(each) for layer, each in inputs.items() if chosen(each)}
        self.names = {layer: {f.name: f.encoding.width for f in each} for layer, each in self._inputs.items()}
        for layer, table in {"row_head": "rows", "incidence_head": "incidences"}.items():
            self.names[layer] = {
                head: width for v in self.variables if v.lives_on == table for head, width in v.heads.items()
            }
        row_outputs, incidence_outputs = (
            sum(self.names[layer].values()) for layer in ("row_head", "incidence_head")
        )
        self._network = CompactNetwork(
            model.width, model.incidence_width, model.layers, row_outputs, incidence_outputs, model.dtype
        )

    def init(self, key: Array, batch: Batch) -> Params:
        """Only the inputs' shapes matter, so no feature is compiled for this."""
        shapes = jax.eval_shape(lambda: self._network_inputs(self.situation(batch, self.all_hidden(batch))))
        return self._network.lazy_init(key, *shapes)["params"]

    def loss(self, params: Params, batch: Batch, key: Array) -> Array:
        """The weighted negative log-likelihood of the open entries, for each real row."""
        s = self.situation(batch, self.hide(batch, key))
        outputs, total = self.outputs(params, s), jnp.zeros(())
        for variable in self.variables:
            likelihood = variable.log_likelihood(s, outputs, batch.decision)
            counts = s.open[variable.name] & take(batch.rows.scored, variable.row(s))
            total += jnp.sum(likelihood * variable.weight(s), where=counts)
        return -total / jnp.maximum(batch.rows.real.sum(), 1)

    def hide(self, batch: Batch, key: Array) -> State:
        """For each hypergraph a state that sampling could pass through, with the true values revealed."""
        choice_key, share_key, *keys = jax.random.split(key, 2 + len(self.variables))
        state, graphs = self.all_hidden(batch), len(batch.graphs.real)
        told = state._replace(known=batch.decision, hidden=jax.tree.map(jnp.zeros_like, state.hidden))
        whole = Situation(batch, told, self._limits, self._max_cluster)
        odds = [
            v.training_share
            * (
                group_sum(
                    v.exists(whole) & take(batch.rows.scored, v.row(whole)),
                    take(batch.rows.graph, v.row(whole)),
                    graphs,
                )
                > 0
            )
            for v in self.variables
        ]
        chosen = whole.of_graph(pick(jnp.stack(odds, axis=1), uniform(choice_key, graphs)))
        share = jnp.maximum(uniform(share_key, graphs) - _NOTHING_SHOWN, 0) / (1 - _NOTHING_SHOWN)
        for place, (variable, own_key) in enumerate(zip(self.variables, keys, strict=True)):
            partly = whole.of_graph(share**_LEANING) * (variable.rounds > 1)
            shown = take(jnp.select([place < chosen, place == chosen], [1, partly]), variable.row(whole))
            where = variable.exists(whole) & (uniform(own_key, len(shown)) < shown)
            state = variable.reveal(
                dataclasses.replace(whole, state=state), variable.truth(whole, batch.decision), where
            )
        return self._deciding(state, chosen)

    def sample(self, params: Params, batch: Batch, key: Array) -> tuple[Decision, Array]:
        def call(now: _Progress) -> _Progress:
            s = self.situation(
                batch, self._deciding(now.state, jnp.full(batch.rows.real.shape, now.variable))
            )
            s.calibration = params.get(CALIBRATION)
            outputs, (key, own_key) = self.outputs(params, s), jax.random.split(now.key)

            def reveal(variable: Variable) -> State:
                own = copy.copy(s)  # What a branch works out must not outlive it.
                return reveal_some(variable, own, variable.belief(own, outputs), now.rounds_done, own_key)

            state = jax.lax.switch(now.variable, [functools.partial(reveal, each) for each in self.variables])
            upcoming = self._first_undecided(batch, state)
            is_finite = now.is_finite & jnp.isfinite(sum(each.sum() for each in outputs.values()))
            return _Progress(
                state, upcoming, (now.rounds_done + 1) * (upcoming == now.variable), key, is_finite
            )

        state = self.all_hidden(batch)
        start = _Progress(state, self._first_undecided(batch, state), jnp.int32(0), key, jnp.array(True))
        end = jax.lax.while_loop(
            lambda now: (now.variable < len(self.variables)) & now.is_finite, call, start
        )
        return end.state.known, end.is_finite

    def all_hidden(self, batch: Batch) -> State:
        ones, budget = jnp.ones(batch.rows.real.shape, jnp.int32), batch.decision.budget
        known = Decision(kept=batch.incidences.real, budget=budget, children=ones, share=ones)
        hidden = {each.name: getattr(batch, each.lives_on).real for each in self.variables}
        state = self._deciding(State({}, hidden, known), 0 * ones)
        for variable in self.variables:
            state = variable.settle(batch, state._replace(known=variable.forget(batch, state.known)))
        return state

    def situation(self, batch: Batch, state: State) -> Situation:
        s = Situation(batch, state, self._limits, self._max_cluster)
        for variable in self.variables:
            name = variable.name
            s.open[name] = state.hidden[name] & variable.exists(s) & take(state.phase[name], variable.row(s))
            own = [each for each in self._constraints if each.variable == name]
            s.allowed[name] = allowed_classes(s, own, (len(state.hidden[name]), variable.classes))
        return s

    def outputs(self, params: Params, s: Situation) -> Outputs:
        of_rows, of_incidences = self._network.apply({"params": params}, *self._network_inputs(s))
        outputs: dict[str, Array] = {}
        for layer, whole in {"row_head": of_rows, "incidence_head": of_incidences}.items():
            widths = self.names[layer]
            outputs |= dict(
                zip(widths, jnp.split(whole, np.cumsum(list(widths.values()))[:-1], axis=1), strict=True)
            )
        return outputs

    def busy_rows(self, batch: Batch) -> np.ndarray:
        has_copies = (batch.graphs.nodes == batch.graphs.final_nodes) & (self._limits.max_copies > 1)
        return (batch.rows.parent_budget > 1) | has_copies[batch.rows.graph]

    def rebalanced(self, level: Level, splits: Splits, rng: np.random.Generator) -> tuple[Level, Splits]:
        if not self._has_births:
            return rebalance(level, splits, self._limits.max_size, rng)
        splitting = splitting_apart(level, splits.nodes > 1, rng)
        shares = np.where(splits.nodes > 1, splits.shares, level.node_budgets // 2)
        keeps = (
            np.logical_or.reduceat(splitting[level.union.members], level.union.offsets[:-1])
            | (level.node_counts == level.final_nodes)[level.edge_graph]
        )
        level = dataclasses.replace(level, edge_budgets=np.ones_like(level.edge_budgets))
        return level, Splits(1 + splitting, shares, np.where(keeps, splits.edges, 1))

    def _network_inputs(self, s: Situation) -> tuple[Batch, Array, Array, Array, LinkInputs | None]:
        inputs, links = {layer: features.encoded(each, s) for layer, each in self._inputs.items()}, None
        if "link_input" in inputs:
            links = LinkInputs(inputs["link_input"], s.span_exists.possible, s.triangle_exists.possible)
        return s.batch, inputs["row_input"], inputs["incidence_input"], s.alive, links

    def _deciding(self, state: State, places: Array) -> State:
        return state._replace(phase={each.name: places == place for place, each in enumerate(self.variables)})

    def _first_undecided(self, batch: Batch, state: State) -> Array:
        s = Situation(batch, state, self._limits, self._max_cluster)
        has_work = [(state.hidden[each.name] & each.exists(s)).any() for each in self.variables]
        return jnp.argmax(jnp.stack([*has_work, jnp.array(True)]))
