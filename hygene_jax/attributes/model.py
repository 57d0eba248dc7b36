"""Training the model of attributes, keeping it in a workdir, and annotating structures with it."""

import dataclasses
import functools
import hashlib
import json
import logging
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
from etils import epath

from hygene_jax import checkpoints
from hygene_jax.attributes import fitting, frames
from hygene_jax.attributes.coding import HIDDEN
from hygene_jax.attributes.denoising import Denoising
from hygene_jax.attributes.frames import Piece
from hygene_jax.attributes.hiding import Hiding
from hygene_jax.attributes.revealing import reveal, usual_guesses
from hygene_jax.attributes.schema import AttributeSchema, plan
from hygene_jax.attributes.space import points_of
from hygene_jax.config.settings import Settings
from hygene_jax.errors import UserError
from hygene_jax.hypergraph import Hypergraph
from hygene_jax.hypergraph.values import with_values
from hygene_jax.runtime.progress import progress_bar
from hygene_jax.workdir import RECORD, Workdir, claim, list_names, locate, open_workdir

logger = logging.getLogger(__name__)

FOLDER, KIND = "attributes", "model of attributes"
_UNLIMITED = 10**9
_PLACES = "coordinates"


class Annotator:
    """Draws attributes for any structure."""

    def __init__(self, schema: AttributeSchema, weights: checkpoints.Arrays, workdir: Workdir) -> None:
        self._schema, self._weights, self._workdir = schema, jax.device_put(weights), workdir
        self._tasks = _tasks(schema)

    @property
    def classes(self) -> tuple[str, ...]:
        """The classes of whole hypergraphs that can be asked for."""
        return tuple(self._schema.classes)

    @property
    def has_coordinates(self) -> bool:
        return self._schema.space is not None

    def annotate(
        self, structures: Sequence[Hypergraph], rng: np.random.Generator, graph_class: str | None = None
    ) -> list[Hypergraph]:
        """With every modelled attribute. Ids, and the values that a structure has already, are kept."""
        if graph_class is not None and graph_class not in self.classes:
            known = f"it knows {', '.join(self.classes)}" if self.classes else "it learnt no classes"
            raise UserError(f"this model has no class {graph_class!r}; {known}")
        pieces = [self._piece(each, graph_class, rng) for each in structures]
        groups, done = frames.grouped(pieces, frames.LARGEST_PIECE), []
        rounds = 1 + sum(usual_guesses(code) for code in self._schema.codes if code.count > 1)
        with progress_bar("drawing attributes", len(groups) * rounds, "round") as bar:
            for number, group in enumerate(groups, 1):
                if self._schema.space:
                    group = self._tasks[_PLACES].place(self._weights[_PLACES], group, rng)
                if self._schema.codes:
                    done += self._with_columns(
                        group, rng, lambda last=number * rounds - 1: bar.update(bar.n < last)
                    )
                else:
                    done += [piece.hypergraph for piece in group]
                bar.update(number * rounds - bar.n)
        return done

    def export(self, target: epath.PathLike) -> None:
        """Adds this model to an exported workdir."""
        (folder := locate(target) / FOLDER).rmtree(missing_ok=True)  # An earlier try may have left one.
        checkpoints.export(self._workdir, folder, ())

    def _piece(self, structure: Hypergraph, wanted: str | None, rng: np.random.Generator) -> Piece:
        name = learnt = wanted or structure.attributes.class_name
        if name not in self.classes and self.classes:
            counts = np.array(list(self._schema.classes.values()))
            learnt = self.classes[rng.choice(len(counts), p=counts / counts.sum())]
        return Piece.of(
            structure.with_attributes(class_name=name or learnt), self._schema.class_index(learnt)
        )

    def _with_columns(
        self, pieces: Sequence[Piece], rng: np.random.Generator, tick: Callable[..., object]
    ) -> list[Hypergraph]:
        codes, hypergraphs = self._schema.codes, [piece.hypergraph for piece in pieces]
        frame = frames.frame_of(pieces, frames.shape_of([pieces]))
        shown = [frame.padded(c.part, list(map(c.known, hypergraphs)), HIDDEN) for c in codes]
        on_device = jax.device_put(frame)

        def guess(index: int, classes: np.ndarray) -> np.ndarray:
            tick()
            key, in_view = _key(index), [*shown[:index], classes, *shown[index + 1 :]]
            return np.asarray(self._tasks[key].logits(self._weights[key], on_device, in_view))

        drawn: dict[tuple[str, str], list[list[list[Any]]]] = {}
        for index, code in enumerate(codes):
            if _key(index) in self._tasks:
                shown[index] = reveal(
                    functools.partial(guess, index), code, frame, hypergraphs, shown[index], rng
                )
            else:
                shown[index] = np.where(frame.is_real(code.part), 0, shown[index])
            values = [
                code.decode(each, rng) for each in frame.unpadded(code.part, shown[index])[: len(pieces)]
            ]
            drawn.setdefault((code.part, code.name), []).append(values)
        vectors = {(code.part, code.name) for code in codes if code.dimension is not None}
        for (part, name), dimensions in drawn.items():
            for place, lists in enumerate(zip(*dimensions, strict=True)):
                rows = [None if None in row else list(row) for row in zip(*lists, strict=True)]
                column = rows if (part, name) in vectors else lists[0]
                hypergraphs[place] = with_values(hypergraphs[place], part, name, column)
        return hypergraphs


def fit(hypergraphs: Sequence[Hypergraph], settings: Settings, workdir: Workdir) -> None:
    """Trains what the workdir lacks for these attributes, and saves after each network."""
    if settings.data.repeats == "collapse" and any(each.attributes.columns() for each in hypergraphs):
        hypergraphs = [each.merge_repeats()[0] for each in hypergraphs]
    schema, folder = plan(hypergraphs, settings.data.attributes)[0], workdir.path / FOLDER
    most_steps = settings.train.trial_steps or _UNLIMITED
    fingerprint = _fingerprint(hypergraphs, schema, most_steps, settings.seed) if schema else ""
    if (old := _opened(folder)) and old.data_fingerprint != fingerprint:
        old.checkpoint_folder.rmtree(missing_ok=True)
        (folder / RECORD).unlink()
    if not schema:
        return
    with claim(folder, KIND, {}, fingerprint, ()) as own:
        weights, tasks = _saved(own).arrays, _tasks(schema)
        whole = [Piece.of(each, schema.class_index(each.attributes.class_name)) for each in hypergraphs]
        pieces = frames.training_pieces([p for p in whole if p.size], np.random.default_rng(settings.seed))
        notes = {"schema": dataclasses.asdict(schema)}
        if not tasks:
            _save(own, {"none": np.zeros(1)}, notes)
        for number, (key, task) in enumerate(tasks.items()):
            if key not in weights:
                rng = np.random.default_rng([settings.seed, number])
                weights[key] = fitting.train(task, pieces, most_steps, rng)
                _save(own, weights, notes)


def load(workdir: Workdir) -> Annotator | None:
    if not (own := _opened(workdir.path / FOLDER)):
        return None
    _, weights, notes = _saved(own)
    if notes and _tasks(schema := AttributeSchema.from_json(notes["schema"])).keys() <= weights.keys():
        return Annotator(schema, weights, own)
    logger.warning("Samples have no attributes yet: their training has not ended. Train again to finish it.")
    return None


def _key(index: int) -> str:
    return f"column_{index}"


def _tasks(schema: AttributeSchema) -> dict[str, Any]:
    """The networks by name. A column with one class needs none."""
    columns = {
        _key(index): Hiding(schema, index) for index, code in enumerate(schema.codes) if code.count > 1
    }
    return columns | ({_PLACES: Denoising(schema.space, len(schema.classes))} if schema.space else {})


def _opened(folder: epath.Path) -> Workdir | None:
    return open_workdir(folder, KIND) if (folder / RECORD).exists() else None


def _saved(own: Workdir) -> checkpoints.Checkpoint:
    if any(map(str.isdecimal, list_names(own.checkpoint_folder))):
        return checkpoints.load_checkpoint(own, which="latest")
    return checkpoints.Checkpoint(0, {}, {})


def _save(own: Workdir, weights: checkpoints.Arrays, notes: checkpoints.Notes) -> None:
    # `Checkpoints.save` would wait for the other processes, which take no part here.
    checkpoints.write_checkpoint(
        own, checkpoints.Checkpoint(len(weights), {"averaged": weights}, notes), None, ()
    )


def _fingerprint(hypergraphs: Sequence[Hypergraph], schema: AttributeSchema, *settings: int) -> str:
    digest = hashlib.sha256(json.dumps([dataclasses.asdict(schema), settings]).encode())
    for each in hypergraphs:
        classes = [code.encode(each, HIDDEN) for code in schema.codes]
        if schema.space:
            classes.append(points_of(each, schema.space.dimensions))
        for numbers in (
            [schema.class_index(each.attributes.class_name)],
            each.offsets,
            each.members,
            *classes,
        ):
            digest.update(np.asarray(numbers, "<f8").tobytes())
    return digest.hexdigest()
