"""Worker processes that do jobs ahead of the trainer. Neither they nor this module import JAX.

They are plain subprocesses with a pipe each. `multiprocessing` would run the user's script again, and
loky's workers share one pipe, so that one which dies while sending a large result hangs the trainer.
"""

import collections
import contextlib
import itertools
import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from hygene_jax.errors import UserError

# Each holds a copy of the training set.
_MOST_FOR_A_DEVICE = 16
_ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1"
)

_Ask = Callable[[Any], Future]


def workers_to_feed(platform: str, devices: int) -> int:
    """For each device. A CPU's cores are needed for the steps; beside an accelerator they are idle."""
    cores = os.process_cpu_count() or 1
    return 1 if platform == "cpu" else min(max((cores - 1) // devices, 1), _MOST_FOR_A_DEVICE)


@contextlib.contextmanager
def results_in_order(
    setup: Callable[..., Callable[[Any], Any]], arguments: Sequence[Any], workers: int, jobs: Iterable[Any]
) -> Iterator[Iterator[Any]]:
    """Each worker makes `work = setup(*arguments)`; this gives `work(job)` for each job, one a worker ahead.

    `setup` must be importable, so not from `__main__`.
    """
    remaining, busy = iter(jobs), collections.deque[tuple[_Ask, Future]]()

    def employ(ask: _Ask) -> None:
        busy.extend((ask, ask(job)) for job in itertools.islice(remaining, 1))

    def results() -> Iterator[Any]:
        while busy:
            ask, answer = busy.popleft()
            result = answer.result()
            employ(ask)
            yield result

    with contextlib.ExitStack() as stack:
        for _ in range(workers):
            employ(stack.enter_context(_worker((setup, arguments))))
        yield results()


def _exchange(process: Any, message: Any) -> Any:
    try:
        _send(process.stdin, message)
        result = pickle.load(process.stdout)
    except EOFError, BrokenPipeError, pickle.UnpicklingError:
        raise UserError(
            "a data worker died, perhaps for lack of memory; run the command again to resume from the "
            "last checkpoint"
        ) from None
    if isinstance(result, UserError):
        raise result
    return result


@contextlib.contextmanager
def _worker(start: Any) -> Iterator[_Ask]:
    """A thread talks to it, so that results arrive while the trainer works."""
    # Ctrl-C and a scheduler's SIGTERM reach every process, but the trainer needs results until it has
    # saved. A child inherits blocked signals, so it is safe from its first instruction on.
    unblocked = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT, signal.SIGTERM])
    try:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | _ONE_THREAD | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
        )
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, unblocked)
    courier = ThreadPoolExecutor(1)
    try:
        courier.submit(_send, process.stdin, start)
        yield lambda job: courier.submit(_exchange, process, job)
    finally:
        process.kill()
        courier.shutdown()
        process.communicate()  # Closes the pipes, broken or not.


def _send(pipe: Any, value: Any) -> None:
    pickle.dump(value, pipe, pickle.HIGHEST_PROTOCOL)
    pipe.flush()


def _serve() -> None:
    """Works until the trainer's end of a pipe closes, as it does however the trainer ends."""
    inbox, outbox = sys.stdin.buffer, os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # Printing must not garble the results.
    with contextlib.suppress(EOFError, BrokenPipeError, pickle.UnpicklingError):
        setup, arguments = pickle.load(inbox)
        work = None
        while True:
            job = pickle.load(inbox)
            try:
                work = work or setup(*arguments)
                _send(outbox, work(job))
            except UserError as error:
                _send(outbox, error)
    os._exit(0)  # Python would try to flush the broken pipe once more.


if __name__ == "__main__":
    _serve()
