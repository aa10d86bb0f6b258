"""Showing a run's stages and progress in a notebook or on a terminal, and keeping its warnings."""

import html
import logging
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from graphgram.support.printing import printable
from graphgram.support.progress import describe, listening

_SECONDS_BETWEEN_DRAWINGS = 0.2


@contextmanager
def reporting(progress: bool | None) -> Iterator[list[str]]:
    """Yield a list that collects the warnings which this thread logs."""
    logger = logging.getLogger("graphgram")
    in_notebook = _in_notebook()
    if progress is None:
        progress = in_notebook or bool(sys.stderr and sys.stderr.isatty())
    with ExitStack() as stack:
        show: Callable[[str], None] | None = None
        if progress:
            show = _print
            if in_notebook:
                panel = _Panel()
                show = panel.add_line
                stack.enter_context(listening(panel.set_bar))
                stack.callback(panel.finish)
            stack.callback(logger.setLevel, logger.level)
            stack.callback(setattr, logger, "propagate", logger.propagate)
            logger.setLevel(logging.INFO)
            logger.propagate = False
        handler = _Handler(show)
        logger.addHandler(handler)
        stack.callback(logger.removeHandler, handler)
        yield handler.warnings


class _Handler(logging.Handler):
    def __init__(self, show: Callable[[str], None] | None) -> None:
        super().__init__()
        self.warnings: list[str] = []
        self._show = show
        self._thread = threading.get_ident()

    def emit(self, record: logging.LogRecord) -> None:
        if record.thread != self._thread:
            return
        if record.levelno >= logging.WARNING:
            self.warnings.append(record.getMessage())
        elif self._show and not (_in_notebook() and "progress" in getattr(record, "fields", {})):
            self._show(printable(record.getMessage()))


class _Panel:
    """A cell's output: the finished stages, and a bar. It is plain HTML, so needs no widgets."""

    def __init__(self) -> None:
        from IPython.display import HTML, display

        self._as_html = HTML
        self._handle = display(HTML(""), display_id=True)
        self._lines: list[str] = []
        self._drawn_at = 0.0

    def add_line(self, line: str) -> None:
        self._lines.append(line)
        self._draw("<progress></progress>")

    def set_bar(self, what: str, done: int, total: int | None) -> None:
        if time.monotonic() - self._drawn_at > _SECONDS_BETWEEN_DRAWINGS:
            extent = f' value="{done}" max="{total}"' if total else ""
            self._draw(f"<progress{extent}></progress> {html.escape(describe(what, done, total))}")
            self._drawn_at = time.monotonic()

    def finish(self) -> None:
        self._draw("")

    def _draw(self, bar: str) -> None:
        lines = html.escape("\n".join(self._lines))
        self._handle.update(self._as_html(f"<pre>{lines}</pre>{bar}"))


def _print(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


def _in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return hasattr(ipython and ipython.get_ipython(), "kernel")
