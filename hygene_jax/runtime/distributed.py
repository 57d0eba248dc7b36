"""Running as one of several processes. Without the flags below, nothing here touches a network.

Every process must call these functions in the same order. JAX is imported late, so that a
command can refuse its flags at once.
"""

import argparse
import hashlib
import reprlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from hygene_jax.errors import UserError
from hygene_jax.hypergraph import Hypergraph, offsets_of
from hygene_jax.runtime.cli import positive_int

# How long the others wait for a process that has died or left; JAX's defaults are minutes.
PATIENCE_SECONDS = 20
_LOOPBACK = ("127.0.0.1", "localhost", "[::1]")
_SMALLEST_MESSAGE = 1024


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("several processes or devices")
    group.add_argument("--coordinator", metavar="HOST:PORT", help="where process 0 listens")
    group.add_argument("--process-count", type=positive_int, metavar="N", help="how many processes there are")
    group.add_argument("--process-id", type=int, metavar="I", help="which this one is, counting from 0")
    group.add_argument(
        "--cluster",
        choices=["gcetpu", "gketpu", "slurm", "ompi"],
        help="find those three from this kind of cluster instead",
    )
    group.add_argument("--cpu-devices", type=positive_int, metavar="N", help="run on the CPU, as N devices")


def start(arguments: argparse.Namespace) -> None:
    """Joins the other processes, if the flags name any. Call it before any other use of JAX."""
    import jax

    options = _runtime_options(arguments)
    if arguments.cpu_devices:
        jax.config.update("jax_platforms", "cpu")
        jax.config.update("jax_num_cpu_devices", arguments.cpu_devices)
    if options is None:
        return
    # That service would swallow SIGTERM, which `stopping` handles together with Ctrl-C.
    jax.config.update("jax_enable_preemption_service", False)
    try:
        jax.distributed.initialize(
            **options, heartbeat_timeout_seconds=PATIENCE_SECONDS, shutdown_timeout_seconds=PATIENCE_SECONDS
        )
    except (ValueError, RuntimeError) as error:
        hint = f"; is this a {arguments.cluster} job?" if arguments.cluster else ""
        raise UserError(f"cannot join the other processes ({error}){hint}") from error
    if len({len(jax.local_devices(index)) for index in range(jax.process_count())}) > 1:
        raise UserError("every process must have the same number of devices")
    gather_numbers([0])  # The first collective has a short deadline, so run it while all are in step.


def finish() -> None:
    """Waits for all processes. Call it last in a run that succeeded.

    A process that exits without it counts as failed, and takes the others down after `PATIENCE_SECONDS`,
    even if process 0 is still writing results.
    """
    gather_numbers([0])


def gather_numbers(local: Sequence[int] | np.ndarray) -> np.ndarray:
    """Each process's 32-bit integers as one row; all must give equally many."""
    from jax.experimental import multihost_utils

    return multihost_utils.process_allgather(np.asarray(local, np.int32))


def assert_same_everywhere(value: Any, what: str = "a value") -> None:
    """Raises on every process unless all hold the same pytree of arrays, numbers and strings."""
    import jax

    if jax.process_count() == 1:
        return
    leaves, structure = jax.tree.flatten(value)
    digest = hashlib.sha256(str(structure).encode())
    for leaf in leaves:
        is_array = isinstance(leaf, np.ndarray | jax.Array)
        digest.update(repr((leaf.dtype, leaf.shape, leaf.tobytes()) if is_array else leaf).encode() + b"\0")
    digests = gather_numbers(np.frombuffer(digest.digest(), np.int32))
    if (others := np.flatnonzero((digests != digests[0]).any(axis=1))).size:
        raise UserError(
            f"processes 0 and {others[0]} disagree on {what} (process {jax.process_index()} has "
            f"{reprlib.repr(value)}); give all the same code, config and data"
        )


def gather_hypergraphs(local: Sequence[Hypergraph]) -> list[Hypergraph]:
    """The hypergraphs of process 0, then those of process 1, and so on, without node or hyperedge ids."""
    parts = [np.array([len(local)])]
    for each in local:
        parts += [np.array([each.num_nodes, each.num_edges]), each.sizes, each.members]
    message = np.concatenate(parts)
    longest = int(gather_numbers([len(message)]).max())
    # Each new length is compiled anew, so keep to powers of two.
    length = max(_SMALLEST_MESSAGE, 1 << (longest - 1).bit_length())
    hypergraphs = []
    for row in gather_numbers(np.pad(message, (0, length - len(message)))).astype(np.int64):
        count, rest = row[0], row[1:]
        for _ in range(count):
            (num_nodes, num_edges), rest = rest[:2], rest[2:]
            sizes, members, rest = np.split(rest, [num_edges, num_edges + rest[:num_edges].sum()])
            hypergraphs.append(Hypergraph(int(num_nodes), offsets_of(sizes), members))
    return hypergraphs


def in_turns(job: Callable[[int], Iterable[Hypergraph]], count: int) -> Iterator[Hypergraph]:
    """What jobs 0 to `count - 1` make, in that order. The processes take one each at a time."""
    import jax

    for first in range(0, count, jax.process_count()):
        own = first + jax.process_index()
        yield from gather_hypergraphs(list(job(own)) if own < count else [])


def _runtime_options(arguments: argparse.Namespace) -> dict[str, Any] | None:
    address, count, index = explicit = arguments.coordinator, arguments.process_count, arguments.process_id
    if explicit == (None, None, None):
        return {"cluster_detection_method": arguments.cluster} if arguments.cluster else None
    if arguments.cluster or None in explicit:
        raise UserError("give either --cluster or all of --coordinator, --process-count and --process-id")
    host, _, port = address.rpartition(":")
    if not (host and port.isdecimal() and 0 < int(port) < 2**16):
        raise UserError(f"--coordinator takes HOST:PORT, not {address!r}")
    if not 0 <= index < count:
        raise UserError(f"--process-id must be from 0 to {count - 1}, not {index}")
    return {
        "coordinator_address": address,
        "coordinator_bind_address": address if host in _LOOPBACK else None,  # None is every interface.
        "num_processes": count,
        "process_id": index,
        "cluster_detection_method": "deactivate",
    }
