"""A trained generator, opened from its workdir."""

import dataclasses
import html
import itertools
from collections.abc import Iterator
from typing import Any

import jax
import numpy as np
from etils import epath
from ml_collections import ConfigDict
from threadpoolctl import threadpool_limits

from hygene_jax import checkpoints
from hygene_jax.attributes import model as attributes
from hygene_jax.config.settings import MAX_REDRAWS
from hygene_jax.errors import UserError
from hygene_jax.hierarchy.level import NO_CLASS
from hygene_jax.hypergraph import Hypergraph, in_waves
from hygene_jax.interop import as_hypergraphs
from hygene_jax.laws.lawbook import Lawbook
from hygene_jax.migrations import generator_1
from hygene_jax.runtime import distributed
from hygene_jax.runtime.compilation import cached_compilation
from hygene_jax.runtime.progress import progress_bar
from hygene_jax.sampling import DEFAULT_COUNT, completion, stored
from hygene_jax.sampling.growth import Grower
from hygene_jax.sampling.planning import Wish
from hygene_jax.sampling.sampler import WAVE, Sampler
from hygene_jax.workdir import open_workdir

# For each sample, and for all those of one call.
MAX_NODES, MAX_HYPEREDGES = 2_000_000, 10_000_000
MAX_COUNT, MAX_TOTAL_NODES = 1_000_000, 100_000_000


class Generator:
    """Samples with the averaged weights of a workdir's `best` or `latest` checkpoint."""

    def __init__(self, workdir: epath.PathLike, checkpoint: checkpoints.Which = "best") -> None:
        self._workdir = open_workdir(workdir, stored.KIND)
        self._settings = stored.read_settings(self._workdir)
        if self._workdir.began_in_format_1:
            self._settings = generator_1.coarsening_as_then(self._settings)
        self._grower = Grower(self._settings, *stored.read_census(self._workdir))
        self.step, self._params = stored.read_weights(self._workdir, self._grower.process.names, checkpoint)
        self._guidance, self._annotator = stored.read_guidance(self._workdir), attributes.load(self._workdir)
        self.config = ConfigDict(dataclasses.asdict(self._settings))

    def sample(self, count: int | None = None, **wishes: Any) -> list[Hypergraph]:
        """New hypergraphs, all at once. `stream` explains the arguments."""
        return list(self.stream(count, **wishes))

    def stream(
        self,
        count: int | None = None,
        *,
        nodes: int | None = None,
        like: Any = None,
        keep: float | None = None,
        around: Any = None,
        hyperedges: int | None = None,
        graph_class: str | None = None,
        seed: int = 0,
        laws: bool | None = None,
        steering: bool | None = None,
        redraws: int | None = None,
        progress: bool = False,
        shared: bool = False,
    ) -> Iterator[Hypergraph]:
        """New hypergraphs: connected ones of `nodes` nodes, or with the component sizes of each in `like`.

        With neither, they are as large as training hypergraphs. `count` defaults to one for each in `like`,
        or else to 16. `hyperedges` asks for that many in each, to within 2%.
        `laws`, `steering` and `redraws` override those settings.
        With `keep`, each in `like` is coarsened to that share of its nodes and grown back.
        `around` is one hypergraph that each sample holds exactly, with its ids and attributes.
        Samples have the attributes that were learned. `graph_class` asks for samples of that class.
        If `shared`, all of JAX's processes make this call and do a part; process 0 gets the attributes.
        """
        for name, value, low, high in [
            ("count", count, 1, MAX_COUNT),
            ("nodes", nodes, 1, MAX_NODES),
            ("hyperedges", hyperedges, 1, MAX_HYPEREDGES),
            ("redraws", redraws, 0, MAX_REDRAWS),
            ("seed", seed, 0, 2**63),
        ]:
            if value is not None and not (isinstance(value, int | np.integer) and low <= value <= high):
                raise UserError(f"{name} must be a whole number from {low} to {high:,}, not {value!r}")
        if keep is not None and (like is None or hyperedges is not None or not 0 < keep < 1):
            raise UserError(
                "keep is a share between 0 and 1 of the nodes of like, whose hyperedges it fixes too"
            )
        if nodes is not None and like is not None:
            raise UserError("give nodes or like, not both")
        rng, like = np.random.default_rng(seed), like if like is None else as_hypergraphs(like)
        sampler = self._sampler(laws=laws, steering=steering, redraws=redraws)
        wishes, isolated = self._wishes(count, nodes, like, graph_class, rng)
        if (total := sum(sum(each.sizes) for each in wishes)) > MAX_TOTAL_NODES:
            raise UserError(f"one call makes at most {MAX_TOTAL_NODES:,} nodes in all; ask for fewer samples")
        for sizes in dict.fromkeys(tuple(each.sizes) for each in wishes):
            sampler.planner.check(sizes, hyperedges)
        if keep is not None:
            sources = itertools.cycle([sampler.originals(each) for each in like[: len(wishes)]])
            wishes = [each._replace(originals=next(sources)) for each in wishes]
        part, *others = [None] if around is None else as_hypergraphs(around)
        if part:
            if others or keep is not None or hyperedges is not None:
                raise UserError("around takes one hypergraph, and goes with neither keep nor hyperedges")
            if self._grower.census.implied:
                raise UserError(
                    "this model completes each sample to a simplicial complex, which could change the part; "
                    "one that is trained with --config.laws=False does not"
                )
            wishes = [each._replace(sizes=sorted(each.sizes, reverse=True)) for each in wishes]
            completion.check(part, min(each.sizes[0] for each in wishes), sampler.book)

        def whole(grown: Hypergraph, wish: Wish, isolated: int) -> Hypergraph:
            sample = Hypergraph(grown.num_nodes + isolated, grown.offsets, grown.members)
            sample = completion.with_part(part, sample) if part else sample
            name = (
                graph_class if wish.graph_class == NO_CLASS else self._grower.census.classes[wish.graph_class]
            )
            return sample.with_attributes(class_name=name, are_drawn=not sample.attributes)

        # Each wave has noise of its own, so it does not matter which process draws it.
        waves, distinct = (
            list(in_waves(wishes, lambda each: sum(each.sizes), WAVE)),
            part and part.merge_repeats()[0],
        )
        [of_attributes], of_waves = rng.spawn(1), [rng, *rng.spawn(len(waves) - 1)]
        is_lead = not shared or jax.process_index() == 0
        if shared:
            total = sum(sum(each.sizes) for wave in waves[:: jax.process_count()] for each in wave)

        def samples() -> Iterator[Hypergraph]:
            with (
                progress_bar("Sampling", total, "node", progress and is_lead) as bar,
                threadpool_limits(1),
                cached_compilation(),
            ):

                def draw(wave: int) -> Iterator[Hypergraph]:
                    if keep is not None:
                        return sampler.regrown(waves[wave], keep, of_waves[wave], bar.update)
                    return sampler.samples(waves[wave], of_waves[wave], hyperedges, bar.update, distinct)

                grown = (
                    distributed.in_turns(draw, len(waves))
                    if shared
                    else itertools.chain.from_iterable(map(draw, range(len(waves))))
                )
                structures = map(whole, grown, wishes, isolated, strict=True)
                if not (self._annotator and is_lead):
                    yield from structures
                    return
                for wave in in_waves(structures, lambda each: each.num_nodes + each.num_edges, WAVE):
                    yield from self._annotator.annotate(wave, of_attributes)

        return samples()

    def annotate(self, data: Any, graph_class: str | None = None, seed: int = 0) -> list[Hypergraph]:
        """The given hypergraphs, with each learned attribute drawn wherever they lack it."""
        if not self._annotator:
            raise UserError(f"{self._workdir.path} has learned no attributes")
        with threadpool_limits(1), cached_compilation():
            return self._annotator.annotate(as_hypergraphs(data), np.random.default_rng(seed), graph_class)

    @property
    def has_coordinates(self) -> bool:
        return bool(self._annotator and self._annotator.has_coordinates)

    def grow(self, nodes: int, seed: int = 0) -> list[Hypergraph]:
        """Every level of one sample, from a single node on."""
        with cached_compilation():
            rng = np.random.default_rng(seed)
            [wish], _ = self._wishes(1, nodes, None, None, rng)
            return self._sampler().levels(wish, rng)

    def export(self, destination: epath.PathLike) -> None:
        """Writes a small folder, with the best weights and no training state, that can be sampled from."""
        files = [
            name
            for name in (stored.CENSUS_FILE, stored.GUIDANCE_FILE, stored.CALIBRATION_FILE)
            if (self._workdir.path / name).exists()
        ]
        checkpoints.export(
            self._workdir, destination, files, self._annotator.export if self._annotator else None
        )

    def __repr__(self) -> str:
        return f"<Generator at step {self.step:,} of {self._workdir.path}>"

    def _repr_html_(self) -> str:
        census = self._grower.census
        facts = [
            f"learned from {len(census.component_sizes):,} hypergraph(s)",
            *Lawbook.of(census).in_words(),
        ]
        return (
            f"<b>{html.escape(repr(self)[1:-1])}</b><ul>{''.join(f'<li>{fact}</li>' for fact in facts)}</ul>"
        )

    def _wishes(
        self,
        count: int | None,
        nodes: int | None,
        like: list[Hypergraph] | None,
        graph_class: str | None,
        rng: np.random.Generator,
    ) -> tuple[list[Wish], list[int]]:
        """For each sample; and how many isolated nodes it gets."""
        census = self._grower.census
        known = census.classes or (self._annotator.classes if self._annotator else ())
        if graph_class is not None and graph_class not in known:
            raise UserError(f"this model has no class {graph_class!r}; it knows {', '.join(known) or 'none'}")
        places, classes = (
            {name: place for place, name in enumerate(census.classes)},
            census.class_of or [NO_CLASS] * len(census.component_sizes),
        )
        asked = places.get(graph_class or "")
        models = [index for index in rng.permutation(len(classes)) if asked in (None, classes[index])]
        wishes, isolated = [], []
        outlines = [_outline(each) for each in like or []]
        if like is not None and not (outlines and all(sizes for sizes, _ in outlines)):
            raise UserError("nothing to be like: every hypergraph given needs a hyperedge with a node")
        for index in range(count or (len(like) if like else DEFAULT_COUNT)):
            model = models[index % len(models)]
            sizes, unused, own = [nodes] if nodes else census.component_sizes[model], 0, classes[model]
            if like:
                sizes, unused = outlines[index % len(like)]
                own = places.get(graph_class or like[index % len(like)].attributes.class_name or "", own)
            wishes.append(Wish(sizes, own))
            isolated.append(unused)
        return wishes, isolated

    def _sampler(self, **overrides: Any) -> Sampler:
        given = {key: value for key, value in overrides.items() if value is not None}
        return Sampler(
            self._grower, self._params, self._guidance, dataclasses.replace(self._settings, **given)
        )


def _outline(hypergraph: Hypergraph) -> tuple[list[int], int]:
    """The sizes of the components that have a hyperedge, and the number of isolated nodes."""
    if hypergraph.num_nodes > MAX_NODES:
        raise UserError(f"a sample has at most {MAX_NODES:,} nodes, not {hypergraph.num_nodes:,}")
    used = hypergraph.degrees > 0
    sizes = np.bincount(hypergraph.component_labels()[used])
    return sizes[sizes > 0].tolist(), int((~used).sum())
