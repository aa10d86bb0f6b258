"""Progress of long work: a bar on a terminal, and occasional log lines elsewhere."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_LINES = 10

Advance = Callable[[int], None]


@contextmanager
def track(what: str, total: int | None = None) -> Iterator[Advance]:
    """Yield a function to call with each amount done. Silent unless graphgram logs at INFO."""
    if not (log.isEnabledFor(logging.INFO) and sys.stderr.isatty()):
        yield _log_lines(what, total)
        return

    from rich import progress
    from rich.console import Console

    columns = [progress.TextColumn(what), progress.BarColumn(), progress.MofNCompleteColumn()]
    columns += [progress.TimeRemainingColumn(), progress.TextColumn("left")] if total else []
    with progress.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(what, total=total)
        yield lambda amount: bar.advance(task, amount)


def _log_lines(what: str, total: int | None) -> Advance:
    started = reported = time.monotonic()
    done = 0

    def advance(amount: int) -> None:
        nonlocal done, reported
        done += amount
        if not done or time.monotonic() - reported < _SECONDS_BETWEEN_LINES:
            return
        reported = time.monotonic()
        if total:
            left = timedelta(seconds=round((reported - started) * (total - done) / done))
            log.info(f"{what}: {done:,} of {total:,}, about {left} left")
        else:
            log.info(f"{what}: {done:,}")

    return advance
