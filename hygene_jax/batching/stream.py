"""Worker processes that make batches while the device trains.

A batch follows from the seed, the step and the device's global index alone. Workers are plain
subprocesses: unlike a `multiprocessing` pool they do not run the user's script again, and cannot
hang the trainer by dying in the middle of a message.
"""

import contextlib
import io
import itertools
import json
import os
import signal
import subprocess
import sys
from collections.abc import Generator, Iterable, Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np
from ml_collections import ConfigDict
from threadpoolctl import threadpool_limits

from hygene_jax.batching.batch import Batch, Graphs, Incidences, Overlaps, Rows
from hygene_jax.batching.chunks import BatchMaker, Layout
from hygene_jax.batching.packing import Shape, batch_at, map_arrays
from hygene_jax.errors import UserError
from hygene_jax.hypergraph import Hypergraph


def stream_batches(
    components: Sequence[Hypergraph], config: ConfigDict, layout: Layout, devices: Sequence[int], start: int
) -> Generator[Batch, None, None]:
    """The batches of steps `start`, `start + 1`, ..., with leading axes [devices, layout.per_step]."""
    with contextlib.closing(_stream(components, config, layout, devices, start * layout.per_step)) as batches:
        while True:
            yield map_arrays(lambda *parts: np.stack(parts, 1), *itertools.islice(batches, layout.per_step))


def _stream(
    components: Sequence[Hypergraph], config: ConfigDict, layout: Layout, devices: Sequence[int], start: int
) -> Generator[Batch, None, None]:
    (first, skipped), turns = divmod(start, layout.chunk), config.train.workers_per_device
    data = [array for each in components for array in (np.array(each.num_nodes), each.offsets, each.members)]
    job = {"config": config.to_dict(), "layout": layout, "stride": turns}
    with contextlib.ExitStack() as stack:
        teams = [[stack.enter_context(_worker()) for _ in devices] for _ in range(turns)]
        try:
            for turn, team in enumerate(teams):
                for device, (inbox, _) in zip(devices, team, strict=True):
                    _send(
                        inbox, [np.array(json.dumps(job | {"first": first + turn, "device": device})), *data]
                    )
            for team in itertools.cycle(teams):
                chunks = [_as_batch(_receive(outbox)) for _, outbox in team]
                for index in range(skipped, layout.chunk):
                    yield map_arrays(
                        lambda *parts: np.stack(parts), *(batch_at(chunk, index) for chunk in chunks)
                    )
                skipped = 0
        except (EOFError, BrokenPipeError):
            raise UserError(
                "a data worker died, perhaps for lack of memory; run the command again to resume from the "
                "last checkpoint"
            ) from None


@contextlib.contextmanager
def _worker() -> Generator[tuple[Any, Any], None, None]:
    search_path = [str(Path(__file__).parents[2]), *filter(None, [os.environ.get("PYTHONPATH")])]
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(search_path)},
        process_group=0,  # Ctrl-C is for the trainer, which needs batches until it has saved.
    )
    with contextlib.suppress(BrokenPipeError), process:
        try:
            yield process.stdin, process.stdout
        finally:
            process.kill()


def _send(pipe: IO[bytes], arrays: Iterable[np.ndarray]) -> None:
    message = io.BytesIO()
    for array in arrays:
        np.save(message, array, allow_pickle=False)
    pipe.write(message.tell().to_bytes(8))
    pipe.write(message.getbuffer())
    pipe.flush()


def _receive(pipe: IO[bytes]) -> list[np.ndarray]:
    size = int.from_bytes(pipe.read(8))
    data = pipe.read(size)
    if not 0 < len(data) == size:
        raise EOFError
    message, arrays = io.BytesIO(data), []
    while message.tell() < size:
        arrays.append(np.load(message, allow_pickle=False))
    return arrays


def _as_batch(arrays: Sequence[np.ndarray]) -> Batch:
    remaining = iter(arrays)
    tables: list[Any] = [
        kind(*itertools.islice(remaining, len(kind._fields))) for kind in (Rows, Incidences, Graphs, Overlaps)
    ]
    return Batch(*tables)


def _serve(outbox: IO[bytes]) -> None:
    """Sends chunks until the trainer stops reading."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # Schedulers send it to every process of a job.
    description, *data = _receive(sys.stdin.buffer)
    job = json.loads(str(description))
    config, (shape, *rest) = ConfigDict(job["config"]), job["layout"]
    parts = zip(data[::3], data[1::3], data[2::3], strict=True)
    maker = BatchMaker(
        [Hypergraph(int(nodes), offsets, members) for nodes, offsets, members in parts], config
    )
    for chunk in itertools.count(job["first"], job["stride"]):
        rng = np.random.default_rng([config.seed, chunk, job["device"]])
        tables: Any = maker.chunk(Layout(Shape(*shape), *rest), rng)
        _send(outbox, itertools.chain(*tables))


if __name__ == "__main__":
    with threadpool_limits(1), contextlib.suppress(EOFError, BrokenPipeError):
        # Under PYTHONUNBUFFERED, `sys.stdout.buffer` drops the rest of a write that a signal cuts short.
        _serve(os.fdopen(sys.stdout.fileno(), "wb"))
    os._exit(0)  # Python would try to flush the broken pipe once more.
