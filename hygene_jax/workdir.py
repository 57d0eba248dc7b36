"""The folder of one training run: what it was made with, and who may write to it."""

import contextlib
import copy
import dataclasses
import hashlib
import itertools
import json
import os
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

import filelock
from etils import epath

from hygene_jax.config import flatten
from hygene_jax.errors import UserError
from hygene_jax.formats.files import replacing
from hygene_jax.migrations import format_1
from hygene_jax.runtime.lease import leased

FORMAT_VERSION = 2
RECORD, CHECKPOINTS = "workdir.json", "checkpoints"
_LOCK, _RECEIPTS, _UNFINISHED = ".lock", ".results", ".unfinished-export"
# All that a kill during creation can leave: the lock and the record's scratch file.
_LEFTOVER = re.compile(rf"{re.escape(_LOCK)}|\.\w+-{re.escape(RECORD)}")
_RECORDED = ("kind", "config", "data_fingerprint", "is_export", "began_in_format_1")
_LOCAL_PATHS = ("path", "hypergraphs")  # Keys of a config's `data` section.


@dataclasses.dataclass
class Workdir:
    path: epath.Path
    kind: str
    config: dict[str, Any]  # As JSON holds it: tuples have become lists.
    data_fingerprint: str
    is_export: bool = False
    began_in_format_1: bool = False
    format_version: int = FORMAT_VERSION  # As it was found.
    uncommitted: bool = False  # A resumed run's settings, which the record does not hold yet.

    @property
    def checkpoint_folder(self) -> epath.Path:
        return self.path / (f"{CHECKPOINTS}-2" if self.began_in_format_1 else CHECKPOINTS)

    def commit(self) -> None:
        """Records that a resumed run goes on. Its first checkpoint, result or changed JSON file does this."""
        if self.uncommitted:
            if self.format_version == 1:
                for name in set(format_1.REWRITTEN).intersection(list_names(self.path)):
                    self.write_bytes(f"{format_1.BACKUP}/{name}", (self.path / name).read_bytes())
            self._write_record()
            self.uncommitted = False

    def write_bytes(self, name: epath.PathLike, data: bytes) -> None:
        """Readers see the old file or the new one, never a part."""
        target = self.path / name
        try:
            if is_bucket(target):
                target.write_bytes(data)  # An object appears only once its upload is complete.
                return
            with replacing(target) as scratch, scratch.open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
        except Exception as error:  # A bucket's HTTP errors are no OSErrors.
            raise UserError(f"cannot write {target}: {error}") from error

    def write_json(self, name: str, value: Any) -> None:
        if not self._holds(name, data := _as_json(value)):
            self.commit()
            self.write_bytes(name, data)

    def write_result(self, name: str, data: bytes) -> str:
        """Writes `samples.jsonl`, or `samples-2.jsonl` and so on if that is the user's; returns the name.

        A file is the user's unless an earlier call left a receipt for its name and contents.
        """
        self.commit()
        stem, dot, ending = name.partition(".")
        taken, numbers, stale = list_names(self.path), itertools.count(2), None
        while name in taken:
            if self._holds(name, data):
                return name
            file = self.path / name
            if not file.is_dir() and (receipt := self._receipt(name, file.read_bytes())).exists():
                stale = receipt
                break
            name = f"{stem}-{next(numbers)}{dot}{ending}"
        self.write_bytes(self._receipt(name, data), b"")
        self.write_bytes(name, data)
        if stale:
            stale.unlink()
        return name

    def read_json(self, name: str) -> Any:
        return _read_json(self.path / name)

    def _holds(self, name: str, data: bytes) -> bool:
        file = self.path / name
        return file.exists() and not file.is_dir() and file.read_bytes() == data

    def _receipt(self, name: str, data: bytes) -> epath.Path:
        return self.path / _RECEIPTS / f"{name}.{hashlib.sha256(data).hexdigest()}"

    def _write_record(self) -> None:
        record = {"format_version": FORMAT_VERSION} | {field: getattr(self, field) for field in _RECORDED}
        self.write_bytes(RECORD, _as_json(record))


def open_workdir(path: epath.PathLike, kind: str) -> Workdir:
    """An existing workdir, for reading; nothing is created or locked."""
    folder = locate(path)
    if not (folder / RECORD).exists():
        reason = f"it has no {RECORD}" if folder.exists() else "it does not exist"
        raise UserError(f"{folder} is not a workdir: {reason}")
    record = _read_json(folder / RECORD)
    try:
        if (version := record["format_version"]) > FORMAT_VERSION:
            raise UserError(
                f"{folder} has format version {version}, and this hygene-jax reads up to version "
                f"{FORMAT_VERSION}; upgrade hygene-jax"
            )
        record.setdefault("began_in_format_1", version == 1)
        workdir = Workdir(folder, **{field: record[field] for field in _RECORDED}, format_version=version)
    except KeyError, TypeError:
        raise UserError(f"{folder / RECORD} is damaged: it is not a workdir's record") from None
    if workdir.kind != kind:
        raise UserError(f"{folder} holds a {workdir.kind}, not a {kind}")
    return workdir


@contextlib.contextmanager
def claim(
    path: epath.PathLike,
    kind: str,
    config: Mapping[str, Any],
    data_fingerprint: str,
    may_change: Collection[str],
    lead: bool = True,
    upgrade: Callable[[Workdir], Workdir] = lambda found: found,
) -> Iterator[Workdir]:
    """Creates or resumes a workdir, and keeps other trainers out until the block ends.

    `may_change` lists the dotted config keys, or whole sections, that a resumed run may set anew, and
    `upgrade` brings a recorded config and fingerprint up to date before they are compared.
    Of several processes only the `lead` writes and locks; the others just check.
    """
    new = Workdir(locate(path), kind, json.loads(json.dumps(config)), data_fingerprint)
    resumed = _resumed(new, may_change, upgrade)  # Before the lock, so that a refused folder is untouched.
    if not lead:
        yield resumed or new
        return
    with _locked(new.path):
        if not (resumed := _resumed(new, may_change, upgrade)):  # Another trainer may have come and gone.
            new._write_record()
        yield resumed or new


@contextlib.contextmanager
def exporting(source: Workdir, destination: epath.PathLike, files: Collection[str]) -> Iterator[Workdir]:
    """A new folder for the block to save a checkpoint in, which then gets the JSON files and a record."""
    contents, config = {name: source.read_json(name) for name in files}, copy.deepcopy(source.config)
    for key in config.get("data", {}).keys() & _LOCAL_PATHS:
        config["data"][key] = config["data"][key][:0]
    target = Workdir(locate(destination), source.kind, config, source.data_fingerprint, is_export=True)
    if (names := list_names(target.path)) and _UNFINISHED not in names:
        raise UserError(f"{target.path} is not empty; export to a new folder")
    target.path.mkdir(parents=True, exist_ok=True)
    (target.path / _UNFINISHED).touch()  # Lets a retry in, however this ends.
    target.checkpoint_folder.rmtree(missing_ok=True)
    yield target
    for name, value in contents.items():
        target.write_json(name, value)
    target._write_record()  # Last, so that an interrupted export is no workdir.
    (target.path / _UNFINISHED).unlink()


def locate(path: epath.PathLike) -> epath.Path:
    """The absolute form of a local path or bucket URL."""
    folder = epath.Path(path)
    if not is_bucket(folder):
        return folder.expanduser().resolve()
    import fsspec.config

    # By default gcsfs keeps listings for ever, and would not see what other processes write.
    fsspec.config.conf.setdefault("gcs", {}).setdefault("use_listings_cache", False)
    return folder


def list_names(folder: epath.Path) -> list[str]:
    """What a folder holds; nothing if it is missing."""
    try:
        # A bucket lists the placeholder of a folder made by hand, under that folder's own name.
        return [entry.name for entry in folder.iterdir() if entry.name != folder.name or entry.exists()]
    except FileNotFoundError:
        return []
    except NotADirectoryError:
        raise UserError(f"{folder} is not a folder") from None


def _resumed(
    wanted: Workdir, may_change: Collection[str], upgrade: Callable[[Workdir], Workdir]
) -> Workdir | None:
    """The run that is there, with the wanted settings; None if the folder is free."""
    if RECORD not in (names := list_names(wanted.path)):
        if not all(map(_LEFTOVER.fullmatch, names)):
            raise UserError(f"{wanted.path} is not empty and is not a workdir; choose a new folder")
        return None
    found = open_workdir(wanted.path, wanted.kind)
    if found.is_export:
        raise UserError(f"{found.path} is an export, with too little to train on; choose another workdir")
    recorded, free = upgrade(found), tuple(f"{key.removesuffix('.')}." for key in may_change)
    now = {key: json.dumps(value) for key, value in flatten(wanted.config)}
    differences = [
        f"{key} was {json.dumps(value)} and is now {now.get(key, 'unset')}"
        for key, value in flatten(recorded.config)
        if json.dumps(value) != now.get(key) and not f"{key}.".startswith(free)
    ]
    if recorded.data_fingerprint != wanted.data_fingerprint:
        differences.append("the training data differs")
    if differences:
        raise UserError(
            f"{found.path} holds a different run ({'; '.join(differences)}); "
            "repeat its settings to resume it, or choose another workdir"
        )
    return dataclasses.replace(
        found, config=wanted.config, data_fingerprint=wanted.data_fingerprint, uncommitted=True
    )


@contextlib.contextmanager
def _locked(folder: epath.Path) -> Iterator[None]:
    """An operating-system lock, which goes with the process however that ends; in a bucket, a lease."""
    if is_bucket(folder):
        with leased(folder / _LOCK):
            yield
        return
    file = Path(folder / _LOCK)
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        held = filelock.FileLock(file).acquire(blocking=False)
    except filelock.Timeout:
        raise UserError(f"{folder} is in use by another trainer") from None
    except OSError as error:
        raise UserError(f"cannot write to {folder}: {error}") from error
    with held:
        yield


def _read_json(file: epath.Path) -> Any:
    try:
        return json.loads(file.read_bytes())
    except FileNotFoundError:
        raise UserError(f"{file} is missing") from None
    except ValueError as error:
        raise UserError(f"{file} is damaged: {error}") from None


def _as_json(value: Any) -> bytes:
    return f"{json.dumps(value, indent=1)}\n".encode()


def is_bucket(path: epath.Path) -> bool:
    return "://" in str(path)
