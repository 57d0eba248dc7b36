"""Passes of redrawing: a Gibbs sampler over pieces, which also keeps to the training set's histograms."""

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from hygene_jax.datasets.census import Census
from hygene_jax.hierarchy.level import Level
from hygene_jax.hypergraph import Hypergraph
from hygene_jax.laws.lawbook import LAWS, Lawbook
from hygene_jax.redrawing import bipyramids, edits, flips, members, regions
from hygene_jax.redrawing.critic import Critic
from hygene_jax.redrawing.feedback import Feedback
from hygene_jax.redrawing.loads import Loads
from hygene_jax.redrawing.offers import PRESENT, Move, Offers, Scene
from hygene_jax.redrawing.portraits import (
    FEWEST_INCIDENCES,
    NO_SOURCE,
    Portrait,
    chosen_for,
    fewest_incidences,
)

# A pass offers pieces in this share of the hyperedges, at first and at last. Changes made together clash.
_SHARES = 0.5, 0.2
# The critic is told of less and less noise over this share of the usual passes, and then of none.
_COOLING = 0.5
# Sizes and the number of hyperedges change over this share of them.
_RESIZING = 0.5
# So many times the passes are given to a component with a portrait to reach, and to a flat one, where a pass
# can offer only about one link in ten.
_LONGER, _LONGER_IF_FLAT = 2, 4
# The regions are surveyed for the critic, and more often for the feedback.
_PASSES_A_SURVEY, _PASSES_A_READING = 8, 4
# Flips that change the shape also stir the mesh up, so the critic then counts so many times.
_SHARPER_IF_FLAT = 1.6
# Two nodes lie in one region if the cosine of their positions is over this.
_SAME_REGION = 0.9
# Options that are this much less likely than the best are ruled out, as the network's rare classes are.
_FLOOR = 0.005


def move_for(census: Census, keeps_laws: bool = True) -> Move | None:
    """None where there are no cycles: growth alone is then nearly as good, and much quicker."""
    if census.births == "solid":
        return bipyramids.MOVE if census.limits.max_copies == 1 else None  # It would lose track of copies.
    laws = [law for law in LAWS if law.name in census.laws]
    if any(law.bars_cycles for law in laws):
        return None
    if keeps_laws and any(law.has_colours for law in laws):
        return members.MOVE_WITHIN_COLOURS
    return flips.MOVE if any(law.births != "off" for law in laws) else members.MOVE


def draw(
    log_odds: Float[np.ndarray, "pieces options"], rng: np.random.Generator
) -> Int[np.ndarray, " pieces"]:
    is_likely = log_odds > log_odds.max(axis=1, keepdims=True) + np.log(_FLOOR)
    return np.where(is_likely, log_odds + rng.gumbel(size=log_odds.shape), -np.inf).argmax(axis=1)


def _leaves_its_region(
    offers: Offers, positions: Float[np.ndarray, "nodes dimensions"]
) -> Bool[np.ndarray, "pieces options"]:
    nodes = offers.nodes[..., 0]
    pointing = regions.directions(positions)[nodes]
    cosines = np.einsum("pod,pd->po", pointing, pointing[:, PRESENT])
    return (cosines < _SAME_REGION) & (nodes != nodes[:, [PRESENT]])


class Draft(NamedTuple):
    """A grown component."""

    hypergraph: Hypergraph
    copies: Int[np.ndarray, " hyperedges"]
    pinned: int = 0  # So many hyperedges at its start are given, and stay as they are.
    loads: Loads | None = None  # Of the portrait that it was redrawn towards.
    source: int = NO_SOURCE  # Of the outline that it grew from.


@dataclasses.dataclass(frozen=True)
class Redrawer:
    move: Move
    critic: Critic
    portraits: Sequence[Portrait]  # With none, the critic alone decides.
    book: Lawbook
    fewest_nodes: int = 0  # Of a sample that gets a portrait.

    def redrawn(
        self,
        drafts: Sequence[Draft],
        planned: Int[np.ndarray, " graphs"],
        classes: Int[np.ndarray, " graphs"],
        passes: int,
        rng: np.random.Generator,
        progress: Callable[[float], object] = lambda share: None,
    ) -> list[Draft]:
        """With `planned` distinct hyperedges, or nearly. `progress` is told of the share that is done."""
        incidences = np.array([each.hypergraph.num_incidences for each in drafts])
        is_large = incidences >= (fewest_incidences(self.portraits) if self.portraits else np.inf)
        is_large &= np.array([each.hypergraph.num_nodes for each in drafts]) >= self.fewest_nodes
        counts = passes * np.where(self.move.is_flat, _LONGER_IF_FLAT, np.where(is_large, _LONGER, 1))
        if any(len(each.tones) for each in self.portraits):
            # The shape of a large sheet changes slowly, so one that had no outline needs longer.
            is_shapeless = np.array([each.source == NO_SOURCE for each in drafts])
            counts *= np.where(is_shapeless & (incidences >= FEWEST_INCIDENCES), _LONGER, 1)
        counts *= is_large | self.critic.is_steady
        result, done = list(drafts), 0.0
        for has_portrait, count in sorted(set(zip(is_large[counts > 0], counts[counts > 0], strict=True))):
            group: list[int] = np.flatnonzero((is_large == has_portrait) & (counts == count)).tolist()
            own = [drafts[each] for each in group]
            level = Level.finest([each.hypergraph for each in own])
            level = dataclasses.replace(level, final_edges=planned[group], classes=classes[group])
            sources = [each.source for each in own]
            chosen = chosen_for(level, self.portraits, rng, sources) if has_portrait else []
            feedback = Feedback(chosen, level, self.move, rng) if chosen else None
            for state in self._passes(level, own, feedback, count, rng):
                level, copies = state
                progress(done := done + incidences[group].sum() / (incidences @ counts))
            for graph, piece in enumerate(np.split(copies, level.edge_offsets[1:-1])):
                result[group[graph]] = Draft(
                    level.hypergraph(graph), piece, own[graph].pinned, chosen[graph].loads if chosen else None
                )
        progress(1)
        return result

    def _passes(
        self,
        level: Level,
        drafts: Sequence[Draft],
        feedback: Feedback | None,
        passes: int,
        rng: np.random.Generator,
    ) -> Iterator[tuple[Level, Int[np.ndarray, " hyperedges"]]]:
        """The level after each pass, and the copies of its hyperedges."""
        copies, is_flat = np.concatenate([each.copies for each in drafts]), self.move.is_flat
        pinned = np.array([each.pinned for each in drafts])
        cooling = _COOLING * passes / (_LONGER if feedback else 1)
        # Only a portrait could bring the regions back, so without one they stay as they grew.
        as_grown = regions.survey(level, [] if feedback else self.critic.scales[:1], rng).positions
        for done in range(passes):
            if done < _RESIZING * passes and not is_flat:
                level, origins = edits.replenished(level, self._stays(level), self.move.keeps_colours, rng)
                copies = np.append(copies, 1).take(origins, mode="clip")
            free = np.arange(len(copies)) >= (level.edge_offsets[:-1] + pinned)[level.edge_graph]
            if done < _RESIZING * passes and feedback and not is_flat:
                sizes = np.where(free, edits.sizes_like(level, feedback.sizes, rng), level.union.sizes)
                level = edits.resized(level, sizes, self._stays(level), rng)
            if done % _PASSES_A_SURVEY == 0:
                positions = regions.survey(level, self.critic.scales, rng).positions
            if feedback and done % _PASSES_A_READING == 0:
                feedback.survey(level, rng)
            share = np.interp(done, (cooling, passes), _SHARES)
            chosen = free & (is_flat | (rng.random(len(free)) < share))
            offers = self.move.offers(Scene(level, copies, positions), chosen, rng)
            sharpness = _SHARPER_IF_FLAT if feedback and is_flat else 1
            log_odds = offers.log_prior + sharpness * self.critic.scores(offers, max(1 - done / cooling, 0))
            if feedback:
                log_odds += feedback.log_odds(level, offers, rng)
            log_odds[self._is_barred(level, offers)] = -np.inf
            for each in as_grown.values():
                log_odds[_leaves_its_region(offers, each)] = -np.inf
            level = self._taken(level, offers, draw(log_odds, rng))
            copies = np.resize(copies, level.union.num_edges)  # A solid has none, and its count varies.
            yield level, copies

    def _stays(self, level: Level) -> Bool[np.ndarray, " nodes"]:
        degrees, has_hub = level.union.degrees, any(law.pins_hub for law in self.book.laws)
        return (degrees <= self.book.limits.min_degree) | (
            has_hub & (degrees == level.edge_counts[level.node_graph])
        )

    def _is_barred(self, level: Level, offers: Offers) -> Bool[np.ndarray, "pieces options"]:
        present = offers.nodes[:, [PRESENT]]
        breaks = self._stays(level)[present] | (
            level.union.degrees[offers.nodes] >= self.book.limits.max_degree
        )
        is_barred = breaks.any(axis=2)
        if shared := offers.lifts.get("pair_degrees"):
            is_barred.ravel()[shared.option[shared.raised > self.book.limits.max_shared]] = True
        return is_barred & (offers.nodes != present).any(axis=2)

    def _taken(self, level: Level, offers: Offers, taken: np.ndarray) -> Level:
        def after(taken: np.ndarray) -> Level:
            wish = offers.take(taken)
            if self.move.is_flat:
                graphs = level.node_graph[wish.members[wish.offsets[:-1]]]
                return dataclasses.replace(
                    level, union=wish, edge_graph=graphs, edge_budgets=np.ones_like(graphs)
                )
            return edits.applied(level, wish, level.union.sizes)

        new = after(taken)
        for law in (law for law in self.book.laws if law.needs_checking):
            holds = np.array([law.holds(new.hypergraph(graph)) for graph in range(new.num_graphs)])
            if not holds.all():
                new = after(taken := np.where(holds[level.edge_graph[offers.edge]], taken, PRESENT))
        return new
