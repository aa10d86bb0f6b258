"""Progress of long work: a bar on a terminal, and occasional log lines elsewhere."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import timedelta

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_LINES = 10

Advance = Callable[[int], None]
Listener = Callable[[str, int, int | None], None]
"""A listener takes what is counted, the count, and the total if that is known."""

bars_allowed = ContextVar("bars_allowed", default=True)
_listeners = ContextVar[tuple[Listener, ...]]("listeners", default=())


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Tell `listener` of all the progress that is tracked within this block."""
    token = _listeners.set((*_listeners.get(), listener))
    try:
        yield
    finally:
        _listeners.reset(token)


@contextmanager
def track(what: str, total: int | None = None) -> Iterator[Advance]:
    """Yield a function to call with each amount done. It is shown if graphgram logs at INFO."""
    done = 0
    listeners = _listeners.get()
    with _display(what, total) as show:

        def advance(amount: int) -> None:
            nonlocal done
            done += amount
            show(done)
            for listener in listeners:
                listener(what, done, total)

        yield advance


def describe(what: str, done: int, total: int | None) -> str:
    """Return progress in words, such as "gram: tiles: 3 of 24"."""
    if total:
        return f"{what}: {done:,} of {total:,}"
    return f"{what}: {done:,}"


@contextmanager
def _display(what: str, total: int | None) -> Iterator[Callable[[int], None]]:
    """Yield a function that shows the count so far."""
    if not (log.isEnabledFor(logging.INFO) and sys.stderr.isatty() and bars_allowed.get()):
        yield _log_lines(what, total)
        return

    from rich import progress
    from rich.console import Console

    columns = [progress.TextColumn(what), progress.BarColumn(), progress.MofNCompleteColumn()]
    if total:
        columns += [progress.TimeRemainingColumn(), progress.TextColumn("left")]
    with progress.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(what, total=total)
        yield lambda done: bar.update(task, completed=done)


def _log_lines(what: str, total: int | None) -> Callable[[int], None]:
    """Return a function that logs the count so far, if it has not done so for a while."""
    started = last_logged = time.monotonic()

    def show(done: int) -> None:
        nonlocal last_logged
        now = time.monotonic()
        if not done or now - last_logged < _SECONDS_BETWEEN_LINES:
            return
        last_logged = now
        line = describe(what, done, total)
        if total:
            seconds_left = round((now - started) * (total - done) / done)
            line += f", about {timedelta(seconds=seconds_left)} left"
        log.info(line, extra={"fields": {"progress": what, "done": done, "total": total}})

    return show
