"""A run's metrics, as JSON lines and for TensorBoard."""

import json
from collections.abc import Mapping

from tensorboardX import SummaryWriter

from hygene_jax.workdir import Workdir

_LINES = "metrics.jsonl"


class Journal:
    """Starts after step `start`: what a killed run logged beyond its last checkpoint is dropped."""

    def __init__(self, workdir: Workdir, start: int) -> None:
        self._workdir, file = workdir, workdir.path / _LINES
        lines = file.read_text().splitlines(keepends=True) if file.exists() else []
        self._lines = [line for line in lines if json.loads(line)["step"] <= start]
        self._board = SummaryWriter(str(workdir.path / "tensorboard"), purge_step=start + 1)

    def record(self, step: int, values: Mapping[str, float]) -> None:
        self._lines.append(json.dumps({"step": step, **values}) + "\n")
        # Rewritten whole, because a bucket cannot append and a kill must not leave half a line.
        self._workdir.write_bytes(_LINES, "".join(self._lines).encode())
        for name, value in values.items():
            self._board.add_scalar(name, value, step)

    def close(self) -> None:
        self._board.close()
