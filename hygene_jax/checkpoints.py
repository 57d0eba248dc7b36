"""Saving and restoring training state with Orbax, and reading weights to sample with."""

import contextlib
import json
import logging
import math
import zlib
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any, Literal, NamedTuple

import jax
import numpy as np
import orbax.checkpoint as ocp
from etils import epath
from flax.traverse_util import flatten_dict, unflatten_dict
from jax.experimental import multihost_utils

from hygene_jax.errors import UserError
from hygene_jax.migrations import format_1
from hygene_jax.workdir import CHECKPOINTS, Workdir, exporting, is_bucket, list_names

logger = logging.getLogger(__name__)

Arrays = dict[str, Any]  # Nested dicts with NumPy arrays as leaves; tuples have keys "0", "1", ...
Leaves = dict[tuple[str, ...], Any]  # The same, by each leaf's keys.
Notes = dict[str, Any]  # Anything that JSON can hold.
Which = Literal["best", "latest"]

_TREE, _SUMMARY = "default", "metrics/metrics"  # Where Orbax puts a step's arrays, and its "metrics".
_COMMITTED = "commit_success.txt"
_NO_STEP, _FAILED = -1, -2


class Checkpoint(NamedTuple):
    step: int
    arrays: Arrays
    notes: Notes


class Checkpoints(contextlib.nullcontext):
    """A trainer's checkpoints. Every process makes the same calls, and process 0 does the writing."""

    def __init__(self, workdir: Workdir) -> None:
        super().__init__(self)
        self.notes: Notes = {}  # Those of the checkpoint that was restored.
        self._workdir = workdir
        self._damaged: set[epath.Path] = set()

    def save(
        self, step: int, state: Mapping[str, Any], score: float | None = None, notes: Notes | None = None
    ) -> None:
        """Writes a dict of pytrees, and keeps only the latest two steps and the one with the lowest score."""

        def write() -> int:
            write_checkpoint(self._workdir, Checkpoint(step, dict(state), notes or {}), score, self._damaged)
            self._damaged.clear()
            return step

        _on_lead(write, f"save step {step}")

    def restore_latest(
        self, template: Mapping[str, Any], adapt: Callable[[Arrays, Notes], Arrays] | None = None
    ) -> tuple[int, dict[str, Any]] | None:
        """The newest intact step and its state as NumPy arrays, or None if nothing was ever saved.

        `adapt` may rework the arrays, which must then have the template's names, shapes and dtypes.
        """
        found = None

        def find() -> int:
            nonlocal found
            found = _first_intact(self._workdir, "latest", None, self._damaged)
            return found.step if found else _NO_STEP

        if (step := _on_lead(find, "restore a checkpoint")) == _NO_STEP:
            return None
        found = found or _first_intact(self._workdir, "latest", None, self._damaged)
        if not found or found.step != step:
            raise UserError(f"this process cannot read step {step}; all must share {self._workdir.path}")
        _, arrays, self.notes = found
        saved, wanted = _leaves(adapt(arrays, self.notes) if adapt else arrays), _leaves(dict(template))
        for keys in wanted | saved:
            there, here = (_describe(side[keys]) if keys in side else "absent" for side in (saved, wanted))
            if there != here:
                difference = f"{'.'.join(keys)} is {there} there and {here} here"
                raise UserError(f"step {step} of {self._workdir.path} does not fit this model: {difference}")
        return step, jax.tree.unflatten(jax.tree.structure(dict(template)), [saved[keys] for keys in wanted])


def load_checkpoint(workdir: Workdir, item: str = "averaged", which: Which = "best") -> Checkpoint:
    """One item of the best or latest checkpoint; a trainer may be at work meanwhile.

    If no checkpoint has a score, the best is the latest.
    """
    if which not in ("best", "latest"):
        raise UserError(f"a checkpoint is 'best' or 'latest', not {which!r}")
    if not (found := _first_intact(workdir, which, item, set())):
        raise UserError(f"{workdir.path} has no checkpoint yet")
    if item not in found.arrays:
        raise UserError(
            f"step {found.step} of {workdir.path} has no {item!r}, only {', '.join(found.arrays)}"
        )
    return found._replace(arrays=found.arrays[item])


def load_weights(workdir: Workdir, item: str = "averaged", which: Which = "best") -> tuple[int, Arrays]:
    """The step and arrays of `load_checkpoint`."""
    step, arrays, _ = load_checkpoint(workdir, item, which)
    return step, arrays


def export(
    workdir: Workdir,
    destination: epath.PathLike,
    files: Collection[str],
    also: Callable[[epath.Path], None] | None = None,
) -> Workdir:
    """Makes a small workdir to hand on: the best averaged weights, their notes and the named JSON files.

    `also` adds more to the folder, before it counts as finished.
    """
    best = load_checkpoint(workdir)
    with exporting(workdir, destination, files) as target:
        write_checkpoint(target, best._replace(arrays={"averaged": best.arrays}), None, ())
        for root, _, names in target.checkpoint_folder.walk():
            if _COMMITTED in names:
                (root / _COMMITTED).write_bytes(b"")  # Orbax notes the folder's full path there.
        if also:
            also(target.path)
    return target


def write_checkpoint(
    workdir: Workdir, new: Checkpoint, score: float | None, damaged: Collection[epath.Path]
) -> None:
    leaves = {keys: np.asarray(leaf) for keys, leaf in _leaves(jax.device_get(new.arrays)).items()}
    notes, root = json.loads(json.dumps(new.notes)), workdir.checkpoint_folder
    summary = {
        "score": float(score) if score is not None and math.isfinite(score) else None,
        "notes": notes,
        "checksum": _checksum(leaves, notes),
        # Orbax refuses arrays without elements.
        "empty": [(keys, leaf.dtype.name, leaf.shape) for keys, leaf in leaves.items() if not leaf.size],
    }
    workdir.commit()
    folder = root / str(new.step)
    try:
        intact = {at: old for at, old in _summaries(root, _SUMMARY).items() if old and at not in damaged}
        if (old := intact.pop(folder, None)) and old["checksum"] == _checksum(leaves, old["notes"]):
            summary["score"] = old["score"] if score is None else summary["score"]
            return workdir.write_bytes(folder / _SUMMARY, json.dumps(summary).encode())
        for name in list_names(root):  # What is damaged or half written would trip the manager.
            if name.partition(".orbax")[0].isdecimal() and root / name not in intact:
                (root / name / _SUMMARY).unlink(missing_ok=True)
                (root / name).rmtree(missing_ok=True)
        with _manager(root) as manager:
            tree = unflatten_dict({keys: leaf for keys, leaf in leaves.items() if leaf.size})
            manager.save(new.step, args=ocp.args.PyTreeSave(tree), metrics=summary, force=True)
    except Exception as error:  # Orbax, TensorStore and buckets raise many types, bare Exception too.
        with contextlib.suppress(OSError):
            folder.with_suffix(".orbax-checkpoint-tmp").rmtree()  # Give the space back.
        cause = f"cannot save step {new.step} in {workdir.path} ({_brief(error)})"
        raise UserError(f"{cause}; earlier checkpoints are intact") from error


def _first_intact(
    workdir: Workdir, which: Which, item: str | None, bad: set[epath.Path]
) -> Checkpoint | None:
    """Tries checkpoints in order of preference, and adds those that fail to `bad`."""

    def preferred() -> tuple[epath.Path, dict[str, Any]] | None:
        found = _summaries(workdir.checkpoint_folder, _SUMMARY)
        if workdir.began_in_format_1:
            found |= _summaries(workdir.path / CHECKPOINTS, format_1.SUMMARY)
        score = _score if which == "best" else lambda _: 0
        untried = [(folder, summary) for folder, summary in found.items() if folder not in bad]
        return min(untried, key=lambda each: (score(each[1]), -int(each[0].name)), default=None)

    while choice := preferred() or preferred():  # A trainer may have replaced all that was first listed.
        folder, summary = choice
        try:
            checkpoint = _read(folder, summary, item)
        except Exception as error:
            if preferred() == choice:  # Otherwise a trainer is deleting it, having saved a newer one.
                logger.warning("The checkpoint of step %s is damaged (%s).", folder.name, _brief(error))
                bad.add(folder)
            continue
        if bad:
            logger.warning("Falling back to the checkpoint of step %d.", checkpoint.step)
        return checkpoint
    if bad:
        raise UserError(f"every checkpoint in {workdir.path} is damaged; train afresh in another workdir")
    return None


def _read(folder: epath.Path, summary: dict[str, Any], item: str | None) -> Checkpoint:
    """At least that item, if there is one; else all."""
    if not summary:
        raise ValueError("its summary is unreadable")
    with _alone() as alone, ocp.Checkpointer(ocp.PyTreeCheckpointHandler(**alone), **alone) as reader:
        if layouts := summary.get("layouts"):
            leaves = {
                (name, *keys): leaf
                for name in ([item] if item in layouts else layouts)
                for keys, leaf in format_1.unpack(
                    reader.restore(folder / name)["bytes"], layouts[name], summary["checksums"][name]
                )
            }
            return Checkpoint(int(folder.name), unflatten_dict(leaves), {})
        leaves = flatten_dict(reader.restore(folder / _TREE))
    leaves |= {tuple(keys): np.zeros(shape, dtype) for keys, dtype, shape in summary["empty"]}
    if _checksum(leaves, summary["notes"]) != summary["checksum"]:
        raise ValueError("wrong checksum")
    return Checkpoint(int(folder.name), unflatten_dict(leaves), summary["notes"])


def _summaries(root: epath.Path, name: str) -> dict[epath.Path, dict[str, Any]]:
    """Each finished checkpoint's folder and summary, which is empty if it is damaged."""
    summaries = {}
    for folder in (root / step for step in list_names(root) if step.isdecimal()):
        if name == _SUMMARY and is_bucket(root) and not ocp.path.step.is_path_finalized(folder):
            continue  # On disks, Orbax gives a folder its name only once it is whole.
        try:
            summary = json.loads((folder / name).read_bytes())
            float(_score(summary))
        except FileNotFoundError, NotADirectoryError:
            continue  # Half deleted.
        except ValueError, TypeError, AttributeError:
            summary = {}
        summaries[folder] = summary
    return summaries


@contextlib.contextmanager
def _manager(root: epath.Path) -> Iterator[ocp.CheckpointManager]:
    keep = ocp.checkpoint_managers
    policy = keep.AnyPreservationPolicy(
        [keep.LatestN(2), keep.BestN(get_metric_fn=_score, reverse=True, n=1)]
    )
    with _alone() as alone:
        options = ocp.CheckpointManagerOptions(
            preservation_policy=policy,
            best_fn=_score,
            best_mode="min",
            enable_async_checkpointing=False,
            **alone,
        )
        handler = ocp.PyTreeCheckpointHandler(**alone)
        with ocp.CheckpointManager(root, options=options, item_handlers=handler) as manager:
            yield manager


@contextlib.contextmanager
def _alone() -> Iterator[dict[str, Any]]:
    """Options for Orbax without barriers: the state is the same everywhere, and a reader has no partners."""

    def is_news(record: logging.LogRecord) -> bool:  # Orbax also logs the trouble that it raises.
        return "orbax" not in record.pathname

    me = jax.process_index()
    logging.getLogger("absl").addFilter(is_news)
    try:
        yield {"multiprocessing_options": ocp.options.MultiprocessingOptions(me, active_processes={me})}
    finally:
        logging.getLogger("absl").removeFilter(is_news)


def _on_lead(action: Callable[[], int], purpose: str) -> int:
    """Process 0 acts, and the others wait for its answer or share its failure."""
    step = _FAILED
    try:
        step = action() if jax.process_index() == 0 else step
    finally:
        step = int(multihost_utils.broadcast_one_to_all(np.int32(step)))
    if step == _FAILED:
        raise UserError(f"process 0 could not {purpose}; its log has the cause")
    return step


def _score(summary: Mapping[str, Any]) -> float:
    return math.inf if summary.get("score") is None else summary["score"]


def _leaves(tree: Any) -> Leaves:
    """Named by plain strings, so that reading them back needs neither the tree's classes nor its devices."""
    pairs = jax.tree.leaves_with_path(tree)
    return {tuple(jax.tree_util.keystr((key,), simple=True) for key in path): leaf for path, leaf in pairs}


def _describe(leaf: Any) -> str:
    array = leaf if hasattr(leaf, "dtype") else np.asarray(leaf)
    return f"{array.dtype}{list(array.shape)}"


def _checksum(leaves: Leaves, notes: Notes) -> int:
    """Orbax notices a short file, but not a changed byte of array data."""
    parts = [(keys, _describe(leaf), zlib.crc32(leaf.tobytes())) for keys, leaf in sorted(leaves.items())]
    return zlib.crc32(json.dumps([parts, notes], sort_keys=True).encode())


def _brief(error: BaseException) -> str:
    """The first cause, without the store description and source lines that TensorStore appends."""
    while error.__cause__ is not None:
        error = error.__cause__
    return str(error).partition("\n")[0].partition(" [source locations")[0].partition(" [tensorstore_spec")[0]
