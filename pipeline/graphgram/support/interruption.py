"""Cutting long compiled work into calls, since Python sees Ctrl-C only between them."""

from collections.abc import Iterator

import numpy as np

from graphgram.support.arrays import Array

# A step takes about a nanosecond, or ten if it misses the cache.
STEPS_PER_CALL = 1 << 26


def short_spans(steps_before: Array) -> Iterator[slice]:
    """Yield consecutive ranges of items, each of one item or of at most STEPS_PER_CALL steps.

    `steps_before` has the total steps before each item, and then the total of all.
    """
    start = 0
    while start < len(steps_before) - 1:
        fitting = np.searchsorted(steps_before, steps_before[start] + STEPS_PER_CALL, "right") - 1
        stop = max(start + 1, int(fitting))
        yield slice(start, stop)
        start = stop
