"""Which files belong together, which may be replaced, and replacing one so that readers see all or none."""

import contextlib
import gzip
import json
import os
import re
import shutil
import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path

from hygene_jax.errors import UserError

PathLike = str | os.PathLike[str]

WORKDIR_RECORD = "workdir.json"
# All else at the top of a workdir is a result, or the user's own.
WORKDIR_NEEDS = re.compile(r"(workdir|training-set|guidance|calibration)\.[\w.]+|metrics\.jsonl|\.lock")
WORKDIR_FOLDERS = re.compile(r"(checkpoints|tensorboard)([-_.].*)?")
PARTS_ENDING = ".parts"
# Layouts that spread one data set over several files: a pattern for their names, and what stands for {}.
LAYOUTS = {
    "benson": (r"(.*[-_.])?{}\.(txt|csv)", "nverts simplices times"),
    "benson-labelled": (r"{}(-.+)?\.txt", "hyperedges node-labels label-names node-names hyperedge-labels"),
    "tu": (r".+_{}\.txt", "A graph_indicator graph_labels node_labels node_attributes edge_labels"),
}
NEVER_READ = (".html", ".htm", ".png", ".svg", ".pdf", ".jpg", ".jpeg")
MAX_INDEX_BYTES = 2**28


def check_output(path: PathLike, inputs: Iterable[PathLike | None] = ()) -> None:
    """Refuses an output that would replace one of `inputs`, a read-only file, or what a workdir needs."""
    target = Path(path).expanduser().resolve()
    for folder in target.parents:
        top, *below = target.relative_to(folder).parts
        is_needed = WORKDIR_FOLDERS if below or target.is_dir() else WORKDIR_NEEDS
        if is_needed.fullmatch(top.lower()) and (folder / WORKDIR_RECORD).exists():
            raise UserError(f"{path}: the workdir {folder} needs its {top}; choose another name")
    folder = next(parent for parent in target.parents or [target] if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise UserError(f"{path}: cannot write in {folder}")
    if target.exists():
        for given in filter(None, inputs):
            if any(map(target.samefile, files_of(Path(given).expanduser()))):
                raise UserError(f"{path}: this would replace the input {given}; choose another name")
        _refuse_read_only(target)


@contextlib.contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yields a scratch path with the same ending, which becomes `path` if the block succeeds."""
    target = Path(path).expanduser().resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = target.with_name(f".{uuid.uuid4().hex[:8]}-{target.name}")
    try:
        if target.exists():
            _refuse_read_only(target)
            scratch.touch(0o600)
            shutil.copymode(target, scratch)  # Before the content, which may be private.
        yield scratch
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)


def files_in(folder: Path) -> list[Path]:
    """The visible files at any depth, outside workdirs, with numbers in their names in numeric order."""
    found = []
    for parent, folders, names in os.walk(folder):
        shown = (name for name in folders if not re.match(rf"\.|__MACOSX|.*\{PARTS_ENDING}$", name))
        folders[:] = [name for name in shown if not Path(parent, name, WORKDIR_RECORD).exists()]
        found += [Path(parent, name) for name in names if not name.startswith((".", "~$"))]
    return sorted(found, key=lambda path: (re.sub(r"\d+", lambda run: run[0].zfill(20), str(path)), path))


def files_of(path: Path) -> list[Path]:
    """The files that reading this file or folder may open."""
    if path.is_dir():
        files = [file for file in files_in(path) if not plain_name(file).endswith(NEVER_READ)]
    else:
        files = [path, *(file for layout in LAYOUTS for file in siblings(path, layout).values())]
    return [each for file in files for each in (file, *parts_of(file)) if each.exists()]


def layout_files(path: Path, layout: str) -> dict[str, Path]:
    """What each file of the same data set would be called; nothing if `path` is not named like one."""
    pattern, kinds = LAYOUTS[layout]
    name = re.fullmatch(pattern.format(f"(?P<kind>{kinds.replace(' ', '|')})") + r"(\.gz)?", path.name, re.I)
    if not name:
        return {}
    before, own, after = path.name[: name.start("kind")], name["kind"], path.name[name.end("kind") :]
    spell = str.upper if own[1:].isupper() else str
    files = {kind: path.with_name(before + spell(kind) + after) for kind in kinds.split()}
    return {kind: path if kind.lower() == own.lower() else file for kind, file in files.items()}


def siblings(path: Path, layout: str) -> dict[str, Path]:
    """Those of `layout_files` that exist, gzipped or not."""
    return {
        kind: found
        for kind, file in layout_files(path, layout).items()
        for found in (file.with_suffix("") if is_gzipped(file) else Path(f"{file}.gz"), file)
        if found.is_file()
    }


def parts_of(path: Path) -> list[Path]:
    """The files that a collection's index names; none for any other file."""
    # A file that is damaged, in any way, is no index.
    with contextlib.suppress(Exception):
        if path.is_file():
            with gzip.open(path) if is_gzipped(path) else path.open("rb") as file:
                if b'"relative-path"' in (start := file.read(2**12)):
                    datasets = json.loads(start + file.read(MAX_INDEX_BYTES))["datasets"]
                    return [path.parent / entry["relative-path"] for entry in datasets.values()]
    return []


def is_gzipped(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def plain_name(path: Path) -> str:
    """The file's name in lower case and without .gz."""
    return path.name.lower().removesuffix(".gz")


def _refuse_read_only(target: Path) -> None:
    # The mode too, since to root everything is writable.
    if not target.stat().st_mode & 0o222 or not os.access(target, os.W_OK):
        raise UserError(f"{target} is read-only; choose another name")
