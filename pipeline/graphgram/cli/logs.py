"""The log on standard error: lines for people, or one JSON object to a line."""

import json
import logging
import os
import sys
import time
from datetime import UTC, datetime

from graphgram.support.printing import printable
from graphgram.support.progress import bars_allowed


class _StderrHandler(logging.Handler):
    """Writes each record to standard error, as text or as JSON."""

    as_json = False

    def emit(self, record: logging.LogRecord) -> None:
        # sys.stderr is looked up each time, because a progress bar swaps it to keep its place.
        print(self.format(record), file=sys.stderr, flush=True)

    def format(self, record: logging.LogRecord) -> str:
        return _format_json(record) if self.as_json else _format_text(record)


_handler = _StderrHandler()


def start() -> None:
    """Send graphgram's log to standard error."""
    logger = logging.getLogger("graphgram")
    logger.handlers = [_handler]
    logger.propagate = False
    logger.setLevel(logging.INFO)


def use_json() -> None:
    """Write JSON from now on, with no progress bars, and have Prefect do the same."""
    _handler.as_json = True
    bars_allowed.set(False)
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_FORMATTER", "json")


def write_from_signal(message: str) -> None:
    """Write a warning without using the stream's buffer, which the interrupted code may hold."""
    if _handler.as_json:
        line = _format_json(logging.makeLogRecord({"msg": message, "levelname": "WARNING"}))
    else:
        line = f"\n{message}"
    os.write(sys.stderr.fileno(), f"{line}\n".encode())


def _format_json(record: logging.LogRecord) -> str:
    entry = {
        "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
        "level": record.levelname.lower(),
        "message": record.getMessage(),
    }
    return json.dumps(entry | getattr(record, "fields", {}))


def _format_text(record: logging.LogRecord) -> str:
    message = "\n".join(printable(line) for line in record.getMessage().split("\n"))
    if record.levelno >= logging.ERROR:
        return f"error: {message}"
    if record.levelno > logging.INFO:
        message = f"{record.levelname.lower()}: {message}"
    return f"{time.strftime('%H:%M:%S')} {message}"
