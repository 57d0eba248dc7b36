"""Showing a wait on standard error: in a terminal, a log or a notebook."""

import sys
import threading

from tqdm import tqdm

# A log keeps every update, so it gets fewer.
_TERMINAL_SECONDS, _LOG_SECONDS = 0.5, 5


class Bar(tqdm):
    """Without tqdm's lock across processes, which starts a tracker process that warns after a kill."""


Bar.set_lock(threading.RLock())


def progress_bar(what: str, total: int | None, unit: str, shown: bool = True, done: int = 0) -> tqdm:
    """The time left follows from the mean rate so far, which a pause or a burst does not throw."""
    seconds = _TERMINAL_SECONDS if sys.stderr.isatty() else _LOG_SECONDS
    return Bar(
        desc=what,
        total=total,
        initial=done,
        unit=unit,
        delay=2,
        mininterval=seconds,
        miniters=1,
        smoothing=0,
        disable=not shown,
    )
