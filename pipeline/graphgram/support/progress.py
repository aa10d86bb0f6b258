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
"""Takes what is counted, the count, and its total if that is known."""

bars_allowed = ContextVar("bars_allowed", default=True)
_listeners = ContextVar[tuple[Listener, ...]]("listeners", default=())


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    token = _listeners.set((*_listeners.get(), listener))
    try:
        yield
    finally:
        _listeners.reset(token)


@contextmanager
def track(what: str, total: int | None = None) -> Iterator[Advance]:
    """Yield a function to call with each amount done. Silent unless graphgram logs at INFO."""
    done, listeners = 0, _listeners.get()
    with _display(what, total) as show:

        def advance(amount: int) -> None:
            nonlocal done
            done += amount
            show(done)
            for listener in listeners:
                listener(what, done, total)

        yield advance


def describe(what: str, done: int, total: int | None) -> str:
    return f"{what}: {done:,}" + (f" of {total:,}" if total else "")


@contextmanager
def _display(what: str, total: int | None) -> Iterator[Callable[[int], None]]:
    if not (log.isEnabledFor(logging.INFO) and sys.stderr.isatty() and bars_allowed.get()):
        yield _log_lines(what, total)
        return

    from rich import progress
    from rich.console import Console

    columns = [progress.TextColumn(what), progress.BarColumn(), progress.MofNCompleteColumn()]
    columns += [progress.TimeRemainingColumn(), progress.TextColumn("left")] if total else []
    with progress.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(what, total=total)
        yield lambda done: bar.update(task, completed=done)


def _log_lines(what: str, total: int | None) -> Callable[[int], None]:
    started = reported = time.monotonic()

    def show(done: int) -> None:
        nonlocal reported
        if not done or time.monotonic() - reported < _SECONDS_BETWEEN_LINES:
            return
        reported, line = time.monotonic(), describe(what, done, total)
        if total:
            line += f", about {timedelta(seconds=round((reported - started) * (total - done) / done))} left"
        log.info(line, extra={"fields": {"progress": what, "done": done, "total": total}})

    return show
