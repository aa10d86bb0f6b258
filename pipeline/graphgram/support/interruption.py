"""Cutting long compiled work into calls, since Python sees Ctrl-C only between them."""

import threading
from collections.abc import Iterator
from concurrent.futures import CancelledError

import numpy as np

from graphgram.support.arrays import Array

# A step takes about a nanosecond, or ten if it misses the cache.
STEPS_PER_CALL = 1 << 26

_this_thread = threading.local()


def cancel_on(event: threading.Event) -> None:
    """Make `short_spans` raise in this thread once `event` is set.

    Ctrl-C reaches only the main thread, which must pass it on to the others.
    """
    _this_thread.cancelled = event


def short_spans(steps_before: Array) -> Iterator[slice]:
    """Yield consecutive ranges of items, each of one item or of at most STEPS_PER_CALL steps.

    `steps_before` has the total steps before each item, and then the total of all.
    """
    cancelled = getattr(_this_thread, "cancelled", None)
    start = 0
    while start < len(steps_before) - 1:
        if cancelled and cancelled.is_set():
            raise CancelledError
        fitting = np.searchsorted(steps_before, steps_before[start] + STEPS_PER_CALL, "right") - 1
        stop = max(start + 1, int(fitting))
        yield slice(start, stop)
        start = stop
