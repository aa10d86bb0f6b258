"""What a run shows in Prefect: its log, its progress and its result."""

import logging
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from httpx import HTTPError
from prefect.artifacts import (
    create_markdown_artifact,
    create_progress_artifact,
    update_progress_artifact,
)
from prefect.logging.handlers import APILogHandler

from graphgram.errors import GraphgramError
from graphgram.store.manifest import STAGES
from graphgram.support.progress import describe

_MOST_CLUSTERS = 50
_SECONDS_BETWEEN_UPDATES = 5


class ProgressBar:
    """A run's progress as a Prefect artifact, in which each stage has an equal share."""

    def __init__(self) -> None:
        self._id = create_progress_artifact(0.0, key="graphgram-progress", description="Starting")
        self._stage = 0
        self._updated = time.monotonic()

    def begin(self, stage: str) -> None:
        self._stage = STAGES.index(stage)
        self._show(0, stage)

    def note(self, what: str, done: int, total: int | None) -> None:
        if time.monotonic() - self._updated > _SECONDS_BETWEEN_UPDATES:
            self._show(done / total if total else 0, describe(what, done, total))

    def finish(self) -> None:
        self._stage = len(STAGES)
        self._show(0, "Done")

    def _show(self, share: float, description: str) -> None:
        self._updated = time.monotonic()
        percent = 100 * (self._stage + share) / len(STAGES)
        with suppress(HTTPError):  # A failed update is no reason to lose the work.
            update_progress_artifact(self._id, percent, description)  # type: ignore[arg-type]


@contextmanager
def forwarded_logs() -> Iterator[None]:
    """Send graphgram's log to the flow run. Errors that explain themselves get no traceback."""
    for name in ("prefect.flow_runs", "prefect.task_runs"):
        logging.getLogger(name).addFilter(_drop_traceback)
    logger = logging.getLogger("graphgram")
    handler = APILogHandler()
    level = logger.level
    logger.addHandler(handler)
    logger.setLevel(level or logging.INFO)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)


def publish(summary: dict[str, Any]) -> None:
    """Show a store's summary as an artifact of the flow run."""
    with suppress(HTTPError):  # The work is done, even if the server does not hear of it.
        create_markdown_artifact(
            _markdown(summary), key="graphgram-result", description="Weights and clusters"
        )


def verbatim(text: str) -> str:
    """Return Markdown that shows the text as it is, whatever names of files or graphs it holds."""
    fence = "```" + max(re.findall("`+", text), key=len, default="")
    return f"{fence}\n{text}\n{fence}"


def _markdown(summary: dict[str, Any]) -> str:
    """Return a store's warnings, weights, cluster sizes and scores."""
    counts = f"{summary['graphs']:,} graphs, {summary['rejected']:,} rejected"
    facts = [f"{summary['store']}: {counts}, recipe {summary['recipe']}."]
    facts += [f"Warning: {warning}" for warning in summary["warnings"]]
    lines = [verbatim("\n\n".join(facts)), ""]
    weights = {name: f"{weight:.3f}" for name, weight in summary["weights"].items()}
    lines += _table("Kernel", "Weight", weights)
    sizes = dict(enumerate(summary["cluster_sizes"][:_MOST_CLUSTERS]))
    lines += _table("Cluster", "Graphs", sizes)
    if summary["scores"]:
        scores = {name.upper(): f"{value:.4f}" for name, value in summary["scores"].items()}
        lines += _table("Score", "Value", scores)
    return "\n".join(lines)


def _table(left: str, right: str, rows: dict[Any, Any]) -> list[str]:
    return [
        f"| {left} | {right} |",
        "|---|--:|",
        *(f"| {key} | {value} |" for key, value in rows.items()),
        "",
    ]


def _drop_traceback(record: logging.LogRecord) -> bool:
    if record.exc_info and isinstance(record.exc_info[1], GraphgramError):
        record.exc_info = None
    return True
