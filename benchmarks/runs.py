"""Timed commands and trainings that the benchmarks share, and Markdown tables."""

import json
import os
import platform
import subprocess
import sys
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float  # The largest process's peak.
    cores: int

    def __str__(self) -> str:
        return f"{self.seconds / 60:.1f} min on {self.cores} core{'s' * (self.cores > 1)}"


def run(command: str, *arguments: object) -> Cost:
    """One of the product's commands, in a new process."""
    start = time.perf_counter()
    words = [sys.executable, "-m", f"hygene_jax.{command}", *map(str, arguments)]
    _, status, usage = os.wait4(subprocess.Popen(words, stdout=subprocess.DEVNULL).pid, 0)
    if status:
        raise RuntimeError(f"failed: {' '.join(words)}")
    seconds, cpu = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    return Cost(seconds, cpu, usage.ru_maxrss / 1024, len(os.sched_getaffinity(0)))


def train(config: str, workdir: Path, settings: Mapping[str, Any] | None = None) -> Cost:
    """Trains, unless an earlier benchmark has left this workdir and its cost."""
    record = workdir.with_name(f"{workdir.name}.cost.json")
    if not record.exists():
        if workdir.exists():
            raise RuntimeError(f"{workdir} is unfinished, so its time is unknown; remove it")
        flags = [f"--config.{key}={value}" for key, value in (settings or {}).items()]
        record.write_text(json.dumps(run("train", f"--config={config}", f"--workdir={workdir}", *flags)))
    return Cost(*json.loads(record.read_text()))


def hardware() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    return next(
        (line.partition(": ")[2] for line in lines if line.startswith("model name")), platform.machine()
    )


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n| {' | '.join(header)} |\n" + "| --- " * len(header) + "|")
    for row in rows:
        print(f"| {' | '.join(map(figure, row))} |", flush=True)


def figure(value: object) -> str:
    """Three significant digits; a tuple's parts are joined with slashes."""
    if type(value) is tuple:
        return " / ".join(map(figure, value))
    return "" if value is None else f"{value:.3g}" if isinstance(value, float) else str(value)
