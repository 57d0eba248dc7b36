"""Planning, growing and finishing samples, a bounded wave at a time."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np

from hygene_jax.config.settings import Settings
from hygene_jax.errors import UserError
from hygene_jax.hierarchy.births import SIZE_BORN
from hygene_jax.hierarchy.coarsening import Original, coarsen
from hygene_jax.hierarchy.course import FEWEST_NODES
from hygene_jax.hierarchy.level import Level, Seedling
from hygene_jax.hypergraph import Hypergraph, disjoint_union, in_waves
from hygene_jax.laws.complexes import condensed
from hygene_jax.laws.grown import Grown
from hygene_jax.laws.law import Law
from hygene_jax.laws.lawbook import Lawbook
from hygene_jax.networks.interface import Params
from hygene_jax.redrawing import flips
from hygene_jax.redrawing.chain import Draft, Redrawer, move_for
from hygene_jax.redrawing.portraits import NO_SOURCE
from hygene_jax.sampling import completion
from hygene_jax.sampling.finishing import finish
from hygene_jax.sampling.growth import Grower
from hygene_jax.sampling.guidance import Guidance, fewest_nodes_portrayed
from hygene_jax.sampling.outlines import outlined
from hygene_jax.sampling.planning import Planner, Wish

# Components are grown together until they hold about this many nodes and hyperedges, which bounds memory.
WAVE = 200_000
# About this share of the time goes to redrawing, where there is any.
_REDRAWING = 0.4
# With fewer passes to follow, growth is never hurried.
_PASSES_FOR_HASTE = 32


class Sampler:
    def __init__(self, grower: Grower, params: Params, guidance: Guidance, settings: Settings) -> None:
        """Of the settings it reads `laws`, `steering` and `redraws`."""
        self._grower, self._params = grower, params
        self.book = Lawbook.of(grower.census) if settings.laws else Lawbook()
        self._courses, move = (
            guidance.courses if settings.steering else (),
            move_for(grower.census, settings.laws),
        )
        self._outlines = guidance.outlines if settings.steering else ()
        self.planner = Planner(grower.census, self.book, self._outlines)
        self._passes = settings.redraws if guidance.critic else 0
        self._hurried_from = math.inf
        if guidance.critic and move:
            portraits = guidance.portraits if settings.steering else ()
            fewest = fewest_nodes_portrayed(self._outlines, move) * guidance.critic.is_steady
            self._redrawer = Redrawer(move, guidance.critic, portraits, self.book, fewest)
            if portraits and move is not flips.MOVE:  # Flips could not make up for haste.
                self._hurried_from = fewest

    def samples(
        self,
        wishes: Sequence[Wish],
        rng: np.random.Generator,
        hyperedges: int | None = None,
        progress: Callable[[int], object] = lambda nodes: None,
        part: Hypergraph | None = None,
    ) -> Iterator[Hypergraph]:
        """`progress` is told of nodes as they are made. Each first component begins with `part`, if given."""
        plan = self.planner.plan(wishes, hyperedges, rng)
        is_first = np.concatenate([np.arange(len(each.sizes)) == 0 for each in wishes])
        waves = in_waves(range(len(plan.nodes)), (plan.nodes + plan.distinct).__getitem__, WAVE)

        def grown(wave: list[int]) -> list[Hypergraph]:
            roots, sources = self.planner.roots(plan, np.array(wave), rng), list[int]()
            if self._outlines:
                roots, sources = outlined(roots, self._outlines, rng)
            wanted = None if plan.wanted is None else plan.wanted[wave]
            parts = dict.fromkeys(np.flatnonzero(is_first[wave]), part) if part else {}
            return self._grown(roots, wanted, rng, progress, parts=parts, sources=sources)

        components = itertools.chain.from_iterable(map(grown, waves))
        return _joined(components, wishes)

    def originals(self, real: Hypergraph) -> list[Original]:
        """Its components, ready to be grown back."""
        census, settings = self._grower.census, self._grower.settings.coarsening
        components, found = [each for each in real.components() if each.num_edges], Lawbook.of(census)
        is_lawful = not found.whole or _keep(components, found.whole.laws)
        if implied := census.implied:
            components = [condensed(each.merge_repeats()[0], implied) for each in components]
        size = SIZE_BORN.get(settings.births)
        laws = [*self.book.laws, *(law for law in found.laws if law.name == settings.births)]
        if not (is_lawful and _keep(components, laws)) or (
            size and any((each.sizes != size).any() for each in components)
        ):
            raise UserError(
                "this hypergraph does not keep the training set's laws, so the model cannot grow it back"
            )
        return [Original.of(each, settings) for each in components]

    def regrown(
        self, wishes: Sequence[Wish], keep: float, rng: np.random.Generator, progress: Callable[[int], object]
    ) -> Iterator[Hypergraph]:
        """Each one's originals, coarsened afresh to at most that share of their nodes and grown back."""
        originals = (
            each._replace(graph_class=wish.graph_class) for wish in wishes for each in wish.originals
        )
        waves = in_waves(originals, lambda each: each.hypergraph.num_nodes + each.hypergraph.num_edges, WAVE)
        components = itertools.chain.from_iterable(
            self._grown(self._coarsened(each, keep, rng), None, rng, progress, 1 - keep) for each in waves
        )
        return _joined(components, wishes)

    def levels(self, wish: Wish, rng: np.random.Generator) -> list[Hypergraph]:
        self.planner.check(wish.sizes, None)
        plan = self.planner.plan([wish], None, rng)
        roots = self.planner.roots(plan, np.arange(1), rng)
        return [
            stage.level.hypergraph(0)
            for stage in self._grower.grow(self._params, roots, self.book.laws, self._courses, rng)
        ]

    def _coarsened(self, originals: Sequence[Original], keep: float, rng: np.random.Generator) -> Level:
        starts: dict[int, Seedling] = {}
        for fine, coarse, *_ in coarsen(originals, self._grower.settings.coarsening, rng):
            is_ready = (fine.node_counts <= keep * fine.final_nodes) | (
                fine.node_counts == coarse.node_counts
            )
            starts |= {
                graph: fine.seedling(graph) for graph in np.flatnonzero(is_ready) if graph not in starts
            }
            if len(starts) == len(originals):
                break
        return fine.starting_from([starts[graph] for graph in sorted(starts)])

    def _grown(
        self,
        roots: Level,
        wanted: np.ndarray | None,
        rng: np.random.Generator,
        progress: Callable[[int], object],
        freedom: float = 1,
        parts: Mapping[int, Hypergraph] | None = None,
        sources: Sequence[int] = (),
    ) -> list[Hypergraph]:
        """`freedom` is the share of the usual passes of redrawing. Some roots may have `parts` to hold."""
        passes, chosen = round(freedom * self._passes), np.flatnonzero(roots.final_nodes >= FEWEST_NODES)
        total, made, drafts = int(roots.final_nodes.sum()), 0, {}
        later = _REDRAWING * roots.final_nodes[chosen].sum() / total if passes else 0

        def reached(share: float) -> None:
            nonlocal made
            progress(round(share * total) - made)
            made = round(share * total)

        for level, origins, grows, children in self._grower.grow(
            self._params,
            roots,
            self.book.laws,
            self._courses,
            rng,
            self._hurried_from if passes >= _PASSES_FOR_HASTE else math.inf,
        ):
            for graph in np.flatnonzero(~grows).tolist():
                root, grown = origins[graph], level.hypergraph(graph)
                copies, pinned = children[slice(*level.edge_offsets[graph : graph + 2])], 0
                if part := (parts or {}).get(root):
                    (grown, kept), pinned = completion.grafted(part, grown, rng), part.num_edges
                    copies = np.append(np.ones(pinned, np.int64), copies[kept])
                flaws = None if pinned or roots.final_flaws is None else roots.final_flaws[root]
                lawful = Grown(grown, copies, roots.final_edges[root], flaws)
                for law in self.book.for_nodes(grown.num_nodes).laws:
                    lawful = law.filled(lawful, rng)
                drafts[root] = Draft(
                    lawful.hypergraph, lawful.copies, pinned, source=sources[root] if sources else NO_SOURCE
                )
            reached((1 - later) * (1 - (level.final_nodes - level.node_counts).sum() / total))
        if later:
            redrawn = self._redrawer.redrawn(
                [drafts[root] for root in chosen],
                roots.final_edges[chosen],
                roots.classes[chosen],
                passes,
                rng,
                lambda share: reached(1 - later * (1 - share)),
            )
            drafts |= dict(zip(chosen, redrawn, strict=True))
        return [
            finish(
                drafts[root],
                planned,
                None if wanted is None else int(wanted[root]),
                self._grower.census,
                self.book,
                rng,
            )
            for root, planned in enumerate(roots.final_edges.tolist())
        ]


def _keep(components: Sequence[Hypergraph], laws: Sequence[Law]) -> bool:
    return all(law.holds(each.merge_repeats()[0]) for law in laws for each in components)


def _joined(components: Iterator[Hypergraph], wishes: Sequence[Wish]) -> Iterator[Hypergraph]:
    return (disjoint_union(list(itertools.islice(components, len(each.sizes)))) for each in wishes)
