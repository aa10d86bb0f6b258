"""The log on standard error: lines for people, or one JSON object to a line."""

import json
import logging
import os
import sys
import time
from datetime import UTC, datetime

from graphgram.support.progress import bars_allowed


class _Lines(logging.Handler):
    as_json = False

    def emit(self, record: logging.LogRecord) -> None:
        # sys.stderr is looked up each time, because a progress bar swaps it to keep its place.
        print(self.format(record), file=sys.stderr, flush=True)

    def format(self, record: logging.LogRecord) -> str:
        level, message = record.levelname.lower(), record.getMessage()
        if self.as_json:
            moment = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
            return json.dumps(
                {
                    "time": moment,
                    "level": level,
                    "message": message,
                    **getattr(record, "fields", {}),
                }
            )
        message = "\n".join(map(printable, message.split("\n")))
        if record.levelno >= logging.ERROR:
            return f"error: {message}"
        return (
            f"{time.strftime('%H:%M:%S')} {f'{level}: ' * (record.levelno > logging.INFO)}{message}"
        )


_lines = _Lines()


def printable(text: str) -> str:
    """An id or a file's name may hold codes that a terminal would obey."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def start() -> None:
    logger = logging.getLogger("graphgram")
    logger.handlers, logger.propagate = [_lines], False
    logger.setLevel(logging.INFO)


def use_json() -> None:
    _lines.as_json = True
    bars_allowed.set(False)
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_FORMATTER", "json")


def write_from_signal(message: str) -> None:
    """Past the buffer, which the interrupted code may hold."""
    record = logging.makeLogRecord({"msg": message, "levelname": "WARNING"})
    os.write(
        sys.stderr.fileno(),
        (f"{_lines.format(record)}\n" if _lines.as_json else f"\n{message}\n").encode(),
    )
