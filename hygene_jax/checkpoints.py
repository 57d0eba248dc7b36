"""Saving and restoring training state with Orbax, and reading weights to sample with.

`checkpoints/STEP/` holds one Orbax checkpoint for each item of the state, and a summary with the score,
layouts and checksums. The summary is written last and deleted first, so a step exists only while it is whole.

An item's arrays are packed into one, because Orbax's costs are per array: time, and memory that
TensorStore never frees.
"""

import contextlib
import dataclasses
import json
import logging
import math
import zlib
from collections.abc import Collection, Iterator, Mapping
from typing import Any, Literal, NamedTuple, Self

import jax
import numpy as np
import orbax.checkpoint as ocp
from etils import epath
from jax.experimental import multihost_utils

from hygene_jax.config import flatten
from hygene_jax.errors import UserError
from hygene_jax.workdir import Workdir, list_names, locate

logger = logging.getLogger(__name__)

Arrays = dict[str, Any]  # Nested dicts with NumPy arrays as leaves.
Layout = list[tuple[list[str], str, list[int]]]  # Each packed array's keys, dtype and shape.
Which = Literal["best", "latest"]

_FOLDER = "checkpoints"
_SUMMARY = "summary.json"
_KEEP_LATEST = 2
_NO_STEP, _FAILED = -1, -2


class _Summary(NamedTuple):
    score: float | None
    checksums: dict[str, int]  # By item; an item without arrays is absent.
    layouts: dict[str, Layout]


class _Damaged(Exception):
    """A checkpoint that cannot be read, or is not what was saved."""


class Checkpoints:
    """A trainer's checkpoints. Every process makes the same calls, and process 0 does the writing."""

    def __init__(self, workdir: Workdir) -> None:
        self._workdir = workdir
        self._damaged: set[int] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        """Nothing is left to wait for: `save` returns only when its checkpoint is complete."""

    def save(self, step: int, state: Mapping[str, Any], score: float | None = None) -> None:
        """Writes a dict of pytrees, then deletes all but the latest two steps and the lowest score.

        Saving an unchanged state again at the same step only records its score.
        """
        score = float(score) if score is not None and math.isfinite(score) else None
        if jax.process_index() == 0:
            with _telling_others_of_failure():
                try:
                    self._save(step, state, score)
                except (OSError, ValueError, UserError) as error:  # TensorStore's I/O errors are ValueErrors.
                    raise UserError(
                        f"cannot save step {step} in {self._workdir.path} ({_brief(error)}); "
                        "earlier checkpoints are intact"
                    ) from error
        _from_lead(step, f"save step {step}")

    def restore_latest(self, template: Mapping[str, Any]) -> tuple[int, dict[str, Any]] | None:
        """The newest intact step and its state as NumPy arrays, or None if nothing was ever saved.

        The template's leaves need only a shape and a dtype, as those of `jax.eval_shape` have.
        """
        step, arrays = _NO_STEP, None
        if jax.process_index() == 0:
            with _telling_others_of_failure():
                found = _read_first_intact(self._workdir, None, "latest", self._damaged)
                step, arrays = found or (step, arrays)
        step = _from_lead(step, "restore a checkpoint")
        if step == _NO_STEP:
            return None
        try:
            arrays = arrays or _read(self._workdir, step, None)
        except _Damaged as error:
            raise UserError(
                f"process {jax.process_index()} cannot read step {step} ({error}); "
                f"all processes must share {self._workdir.path}"
            ) from error
        return step, _shaped_like(dict(template), arrays, _folder(self._workdir, step))

    def _save(self, step: int, state: Mapping[str, Any], score: float | None) -> None:
        _write(self._workdir, step, state, score, self._summaries().get(step))
        self._damaged.discard(step)
        summaries = self._summaries()
        keep = {step, *_ranked(summaries, "latest")[:_KEEP_LATEST], _ranked(summaries, "best")[0]}
        for old in _steps(self._workdir) - keep:
            _delete(self._workdir, old)
        self._damaged.clear()

    def _summaries(self) -> dict[int, _Summary]:
        found = _read_summaries(self._workdir)
        return {step: summary for step, summary in found.items() if summary and step not in self._damaged}


def load_weights(workdir: Workdir, item: str = "averaged", which: Which = "best") -> tuple[int, Arrays]:
    """One item of the best or latest checkpoint, and its step; a trainer may be at work meanwhile.

    If no checkpoint has a score, the best is the latest. Tuples come back as dicts with keys "0", "1", ...
    """
    if which not in ("best", "latest"):
        raise UserError(f"a checkpoint is 'best' or 'latest', not {which!r}")
    found = _read_first_intact(workdir, item, which, set())
    if found is None:
        raise UserError(f"{workdir.path} has no checkpoint yet")
    step, arrays = found
    return step, arrays[item]


def export(workdir: Workdir, destination: epath.PathLike, files: Collection[str]) -> Workdir:
    """Makes a small workdir to hand on: the best averaged weights, the record and the named JSON files."""
    target = dataclasses.replace(workdir, path=locate(destination), is_export=True)
    if list_names(target.path):
        raise UserError(f"{target.path} is not empty; export to a new folder")
    contents = {name: workdir.read_json(name) for name in files}
    step, weights = load_weights(workdir)
    try:
        _write(target, step, {"averaged": weights}, None, None)
    except (OSError, ValueError) as error:
        raise UserError(f"cannot export to {target.path} ({_brief(error)})") from error
    for name, value in contents.items():
        target.write_json(name, value)
    target.write_record()  # Last, so that an interrupted export is no workdir.
    return target


def _write(
    workdir: Workdir, step: int, state: Mapping[str, Any], score: float | None, saved: _Summary | None
) -> None:
    packs = {item: _pack(tree) for item, tree in state.items() if jax.tree.leaves(tree)}
    checksums = {item: _checksum(*pack) for item, pack in packs.items()}
    summary = _Summary(score, checksums, {item: layout for item, (layout, _) in packs.items()})
    if saved and saved.checksums == checksums:
        if score is not None:
            _write_summary(workdir, step, summary)
        return
    _delete(workdir, step)
    try:
        with _checkpointer() as checkpointer:
            for item, (_, data) in packs.items():
                checkpointer.save(_folder(workdir, step) / item, args=ocp.args.PyTreeSave({"bytes": data}))
        _write_summary(workdir, step, summary)
    except Exception:
        with contextlib.suppress(OSError):
            _delete(workdir, step)  # Give the space back.
        raise


def _write_summary(workdir: Workdir, step: int, summary: _Summary) -> None:
    workdir.write_bytes(f"{_FOLDER}/{step}/{_SUMMARY}", json.dumps(summary._asdict()).encode())


def _delete(workdir: Workdir, step: int) -> None:
    (_folder(workdir, step) / _SUMMARY).unlink(missing_ok=True)
    _folder(workdir, step).rmtree(missing_ok=True)


def _read_first_intact(
    workdir: Workdir, item: str | None, which: Which, damaged: set[int]
) -> tuple[int, Arrays] | None:
    """Tries checkpoints in order of preference, and adds those that fail to `damaged`."""
    steps = _steps(workdir)
    summaries = _read_summaries(workdir)
    while untried := {step: summary for step, summary in summaries.items() if step not in damaged}:
        step = _ranked(untried, which)[0]
        try:
            arrays = _read(workdir, step, item)
        except _Damaged as error:
            summaries = _read_summaries(workdir)
            if step in summaries:  # Otherwise a trainer has just deleted it, having saved a newer one.
                logger.warning("The checkpoint of step %d is damaged (%s).", step, error)
                damaged.add(step)
            continue
        if damaged:
            logger.warning("Falling back to the checkpoint of step %d.", step)
        return step, arrays
    if _steps(workdir) != steps:  # A trainer replaced them all while they were being listed.
        return _read_first_intact(workdir, item, which, damaged)
    if damaged:
        raise UserError(f"every checkpoint in {workdir.path / _FOLDER} is damaged; remove it to train afresh")
    return None


def _read(workdir: Workdir, step: int, only: str | None) -> Arrays:
    """One item, or all of them."""
    try:
        _, checksums, layouts = _read_summary(workdir, step)
    except FileNotFoundError as error:
        raise _Damaged(f"no {_SUMMARY}") from error
    if only is not None and only not in checksums:
        raise UserError(f"{_folder(workdir, step)} has no {only!r}, only {', '.join(checksums)}")
    arrays = {}
    with _checkpointer() as checkpointer:
        for item in checksums if only is None else [only]:
            try:
                data = checkpointer.restore(_folder(workdir, step) / item)["bytes"]
            except Exception as error:  # Orbax raises many types for a broken file, bare Exception too.
                raise _Damaged(f"{item}: {_brief(error)}") from error
            if _checksum(layouts.get(item, []), data) != checksums[item]:
                raise _Damaged(f"{item}: wrong checksum")
            arrays[item] = _unpack(layouts[item], data)
    return arrays


def _read_summaries(workdir: Workdir) -> dict[int, _Summary | None]:
    """Every finished checkpoint, with None for a damaged summary."""
    summaries: dict[int, _Summary | None] = {}
    for step in _steps(workdir):
        try:
            summaries[step] = _read_summary(workdir, step)
        except _Damaged:
            summaries[step] = None
        except FileNotFoundError:
            pass  # Half written or half deleted.
    return summaries


def _read_summary(workdir: Workdir, step: int) -> _Summary:
    try:
        return _Summary(**json.loads((_folder(workdir, step) / _SUMMARY).read_bytes()))
    except (ValueError, TypeError) as error:
        raise _Damaged(f"{_SUMMARY}: {error}") from error


def _ranked(summaries: Mapping[int, _Summary | None], which: Which) -> list[int]:
    """Steps, newest first; for "best", scored ones come before those, lowest score first."""

    def score(step: int) -> float:
        summary = summaries[step]
        return summary.score if which == "best" and summary and summary.score is not None else math.inf

    return sorted(summaries, key=lambda step: (score(step), -step))


def _steps(workdir: Workdir) -> set[int]:
    return {int(name) for name in list_names(workdir.path / _FOLDER) if name.isdecimal()}


def _folder(workdir: Workdir, step: int) -> epath.Path:
    return workdir.path / _FOLDER / str(step)


def _checkpointer() -> ocp.Checkpointer:
    """Works alone, without barriers: the state is the same everywhere, and a reader has no partners."""
    logging.getLogger("absl").addFilter(_is_not_a_traceback_of_orbax)
    me = jax.process_index()
    alone = ocp.options.MultiprocessingOptions(primary_host=me, active_processes={me})
    handler = ocp.PyTreeCheckpointHandler(multiprocessing_options=alone)
    return ocp.Checkpointer(handler, multiprocessing_options=alone)


def _is_not_a_traceback_of_orbax(record: logging.LogRecord) -> bool:
    """Orbax's threads log each exception that they also raise, and that is reported here in one line."""
    return not (record.exc_info and "orbax" in record.pathname)


def _pack(tree: Any) -> tuple[Layout, np.ndarray]:
    leaves = [(path, np.asarray(leaf)) for path, leaf in jax.tree.leaves_with_path(jax.device_get(tree))]
    layout = [(_names(path), leaf.dtype.name, list(leaf.shape)) for path, leaf in leaves]
    return layout, np.concatenate([leaf.ravel().view(np.uint8) for _, leaf in leaves])


def _unpack(layout: Layout, data: np.ndarray) -> Any:
    """The tree as plain dicts, so that reading it needs neither its classes nor its devices."""
    root: Arrays = {}
    for names, dtype, shape in layout:
        *parents, name = "tree", *names
        branch = root
        for parent in parents:
            branch = branch.setdefault(parent, {})
        own, data = np.split(data, [np.dtype(dtype).itemsize * math.prod(shape)])
        branch[name] = own.copy().view(dtype).reshape(shape)  # A copy is aligned.
    return root["tree"]


def _shaped_like(template: dict[str, Any], arrays: Arrays, source: epath.Path) -> dict[str, Any]:
    leaves, structure = jax.tree.flatten_with_path(template)
    wanted = {".".join(_names(path)): leaf for path, leaf in leaves}
    saved = dict(flatten(arrays))
    for name in wanted | saved:
        found, needed = (_describe(side[name]) if name in side else "absent" for side in (saved, wanted))
        if found != needed:
            raise UserError(f"{source} does not fit this model: {name} is {found} there and {needed} here")
    return jax.tree.unflatten(structure, [saved[name] for name in wanted])


def _names(path: jax.tree_util.KeyPath) -> list[str]:
    return [jax.tree_util.keystr((key,), simple=True) for key in path]


def _describe(leaf: Any) -> str:
    array = leaf if hasattr(leaf, "dtype") else np.asarray(leaf)
    return f"{array.dtype}{list(array.shape)}"


def _checksum(layout: Layout, data: np.ndarray) -> int:
    """Orbax notices a short file, but not a changed byte of array data."""
    return zlib.crc32(data.data, zlib.crc32(json.dumps(layout).encode()))


def _from_lead(step: int, action: str) -> int:
    """Waits for process 0, and returns its step or shares its failure."""
    step = int(multihost_utils.broadcast_one_to_all(np.int32(step)))
    if step == _FAILED:
        raise UserError(f"process 0 could not {action}; its log has the cause")
    return step


@contextlib.contextmanager
def _telling_others_of_failure() -> Iterator[None]:
    try:
        yield
    except Exception:
        multihost_utils.broadcast_one_to_all(np.int32(_FAILED))
        raise


def _brief(error: BaseException) -> str:
    """The first cause, without the store description and source lines that TensorStore appends."""
    while error.__cause__ is not None:
        error = error.__cause__
    return str(error).partition("\n")[0].partition(" [source locations")[0].partition(" [tensorstore_spec")[0]
