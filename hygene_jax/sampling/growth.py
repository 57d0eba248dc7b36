"""Growing hypergraphs from a single node: expand, decide, refine, and again (algorithm 4)."""

import concurrent.futures
import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Bool, Int

from hygene_jax.absorbing.process import AbsorbingDiffusion
from hygene_jax.batching.batch import Batch, entries_among, select_graphs, sizes, table_of_decision, to_batch
from hygene_jax.batching.packing import Shape, batch_at, first_fit, pack
from hygene_jax.batching.patches import surroundings
from hygene_jax.batching.tiles import LEFT_OUT, Sweep, cut_apart, in_tiles
from hygene_jax.config.settings import Settings
from hygene_jax.datasets.census import Census, Limits
from hygene_jax.edm.process import EDM
from hygene_jax.errors import UserError
from hygene_jax.hierarchy import course, rent
from hygene_jax.hierarchy.expansion import Decision, Expansion, Splits, expand, refine
from hygene_jax.hierarchy.level import Level, sum_by
from hygene_jax.laws.law import Law
from hygene_jax.networks.interface import Params, Process
from hygene_jax.runtime.compilation import quick_options

_PROCESSES: dict[str, Callable[[Settings, Limits], Process]] = {"absorbing": AbsorbingDiffusion, "edm": EDM}
# A hypergraph that will outgrow one of these shapes passes it too quickly to repay its compilation.
_SKIPPED_DOUBLINGS = 1, 3
BATCHES_AT_ONCE = 4  # A small batch keeps only one core or device busy.


class Stage(NamedTuple):
    level: Level
    roots: Int[np.ndarray, " graphs"]  # Which root each hypergraph grew from.
    grows: Bool[np.ndarray, " graphs"]
    children: Int[np.ndarray, " hyperedges"]  # Copies, in a hypergraph that grows no more.


class Grower:
    """The compiled process for one model, for any weights, on all local devices."""

    def __init__(self, settings: Settings, census: Census, shape: Shape) -> None:
        settings = settings.with_births(census.births).without(census.retired)
        self.settings, self.census, self._shape = settings, census, shape
        self.process = _PROCESSES[settings.diffusion.kind](settings, census.limits)
        self._compiled: set[Shape] = set()
        self._sample = jax.jit(
            lambda params, batch, key: self.process.sample(params, batch, jax.random.wrap_key_data(key)),
            compiler_options=quick_options(),
        )

    def prepare(self, params: Params, example: Batch) -> None:
        """Compiles for the usual shape, which is the example's."""
        weights = jax.device_put(params, jax.local_devices()[0])
        self._sample.lower(weights, example, np.zeros(2, np.uint32)).compile()

    def grow(
        self,
        params: Params,
        level: Level,
        laws: Sequence[Law],
        courses: Sequence[course.Course],
        rng: np.random.Generator,
        hurried_from: float = math.inf,
    ) -> Iterator[Stage]:
        """Every level from the roots on. A hypergraph leaves after the one in which no node splits.

        If it is to have `hurried_from` nodes or more, its levels that outgrow a batch are decided in haste.
        """
        weights = [jax.device_put(params, device) for device in jax.local_devices()]
        settings, splits, roots = self.settings.coarsening, Splits.none(level), np.arange(level.num_graphs)
        while len(roots):
            expansion = expand(level, splits, settings, rng)
            level, splits = refine(
                expansion,
                self._decide(weights, expansion, course.pulls(courses, level), hurried_from, rng),
            )
            if courses and self.settings.diffusion.kind == "absorbing":  # EDM has no budgets.
                level = rent.steered(level, expansion.node_parents, course.rent_band(courses, level))
            for law in laws:
                level, splits = law.take_back(expansion, level, splits, rng)
            wished = splits.nodes
            level, splits = self.process.rebalanced(level, splits, rng)
            grows = (
                sum_by(level.node_graph, np.maximum(wished, splits.nodes), level.num_graphs)
                > level.node_counts
            )
            yield Stage(level, roots, grows, splits.edges)
            nodes, edges = grows[level.node_graph], grows[level.edge_graph]
            splits = Splits(
                splits.nodes[nodes],
                splits.shares[nodes],
                np.minimum(splits.edges[edges], settings.max_cluster),
            )
            level, roots = level.select(grows), roots[grows]

    def _decide(
        self,
        weights: Sequence[Params],
        expansion: Expansion,
        pulls: np.ndarray,
        hurried_from: float,
        rng: np.random.Generator,
    ) -> Decision:
        batch = to_batch(expansion, Decision.blank(expansion), self.settings, pulls=pulls)
        fits = (sizes(batch) <= self._shape.room).all(axis=1)
        in_haste = ~fits & (batch.graphs.final_nodes >= hurried_from)
        batch = batch._replace(graphs=batch.graphs._replace(in_haste=in_haste))
        # In the last levels only a few clusters are still at work.
        sweep = Sweep.whole(batch, surroundings(batch, self.process.busy_rows(batch)))
        can_settle = self.settings.diffusion.kind == "absorbing" and not fits.all()
        for each in in_tiles(batch, sweep, self._shape) if can_settle else [sweep]:
            batch = batch._replace(decision=self._filled(weights, batch, each, rng))
        return batch.decision

    def _filled(
        self, weights: Sequence[Params], whole: Batch, sweep: Sweep, rng: np.random.Generator
    ) -> Decision:
        """The batch's decision, but for the rows taken and their nodes' incidences that of their pieces."""
        if (sweep.pieces == LEFT_OUT).all():
            return whole.decision
        batch, held = cut_apart(whole._replace(rows=whole.rows._replace(settled=sweep.settled)), sweep.pieces)
        # A piece that outgrows the usual shape gets a multiple of it; each is compiled once.
        loads = (sizes(batch) / np.maximum(self._shape.room, 1)).max(axis=1)
        doublings = np.ceil(np.log2(np.maximum(loads, 1))).astype(int)
        is_passing = batch.graphs.final_nodes + batch.graphs.final_edges > 2**doublings * self._shape.rows
        doublings += is_passing & np.isin(doublings, _SKIPPED_DOUBLINGS)
        for doubling in np.unique(doublings).tolist():
            masks = entries_among(batch, (doublings == doubling)[batch.rows.graph])
            decided = self._run(
                weights, select_graphs(batch, masks["graphs"]), self._shape.times(2**doubling), rng
            )
            for name, values in decided.items():
                getattr(batch.decision, name)[masks[table_of_decision(name)]] = values
        taken, decision = {"rows": sweep.is_taken, "incidences": sweep.is_taken[whole.incidences.node]}, {}
        for name, values in batch.decision._asdict().items():
            table, decision[name] = table_of_decision(name), getattr(whole.decision, name).copy()
            decision[name][held[table] & taken[table]] = values[taken[table][held[table]]]
        return Decision(**decision)

    def _run(
        self, weights: Sequence[Params], batch: Batch, shape: Shape, rng: np.random.Generator
    ) -> dict[str, np.ndarray]:
        counts = sizes(batch)
        bins = first_fit(counts, shape, np.argsort(-counts.sum(axis=1), kind="stable"))
        packed = pack(batch, bins, shape)
        keys = rng.integers(2**32, size=(bins.max() + 1, 2), dtype=np.uint32)

        def decided(index: int) -> tuple[Decision, np.ndarray]:
            return jax.device_get(
                self._sample(weights[index % len(weights)], batch_at(packed.batches, index), keys[index])
            )

        # The first of a shape goes alone, as it has to compile.
        running = [] if shape in self._compiled else [decided(0)]
        self._compiled.add(shape)
        with concurrent.futures.ThreadPoolExecutor(max(len(weights), BATCHES_AT_ONCE)) as pool:
            running += pool.map(decided, range(len(running), len(keys)))
        decision, finite = jax.tree.map(lambda *parts: np.stack(parts).ravel(), *running)
        if not finite.all():
            raise UserError("the network's outputs are not finite; these weights cannot be sampled from")
        return {
            name: values[packed.places[table_of_decision(name)]]
            for name, values in decision._asdict().items()
        }
