"""Times this checkout beside another, such as the last release, each with an empty compilation cache.

python -m benchmarks.release CHECKOUT
"""

import argparse
import contextlib
import json
import os
import tempfile
import time
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from benchmarks import runs

EARLY, LATER = 100, 1500  # Steps.


def _seconds_until(workdir: Path, step: int, running: Future, start: float) -> float:
    log = workdir / "metrics.jsonl"
    while not (running.done() or (log.exists() and f'"step": {step},' in log.read_text())):
        time.sleep(0.05)
    return time.time() - start


def costs(checkout: Path) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(checkout):
        workdir, os.environ["XDG_CACHE_HOME"] = Path(scratch, "tree"), scratch
        with ThreadPoolExecutor(1) as pool:
            running = pool.submit(runs.run, "train", "--config=configs/tree.py", f"--workdir={workdir}")
            first, second = (_seconds_until(workdir, step, running, time.time()) for step in (EARLY, LATER))
        training, pace = running.result(), second / (LATER - EARLY)
        closing = time.time() - (workdir / "metrics.jsonl").stat().st_mtime
        lines = [json.loads(line) for line in (workdir / "metrics.jsonl").read_text().splitlines()]
        found = {
            "the README's training, seconds": training.seconds,
            "its steps": max(line["step"] for line in lines),
            "milliseconds a step, with validation": 1000 * pace,
            "seconds to the first step": first - EARLY * pace,
            "seconds after the last line of metrics": closing,
        }
        for flags in ("--count=1", "--count=1024", "--count=1 --nodes=100000"):
            cost = runs.run(
                "sample", f"--workdir={workdir}", f"--output={scratch}/samples.jsonl", *flags.split()
            )
            found[f"`sample {flags}`, seconds"] = cost.seconds
        return found | {"the last one's peak MB": cost.megabytes}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    ours, theirs = map(costs, (Path.cwd(), parser.parse_args().checkout.resolve()))
    runs.print_table(
        ["", "ours", "the other's"], ([name, f"{ours[name]:,.1f}", f"{theirs[name]:,.1f}"] for name in ours)
    )


if __name__ == "__main__":
    main()
