"""Running the pipeline only as far as its gram stage, so that this stage can be watched."""

from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import graphgram
from graphgram.config import load_config
from graphgram.runner import run_pipeline


class _GramIsDone(Exception):
    pass


def run_through_gram(
    source: Path, settings: dict[str, Any], watch: Callable[[], AbstractContextManager[Any]]
) -> dict[str, Any]:
    """Run the gram stage inside `watch`, and return the store's `last_run`."""

    def perform(stage: str, work: Callable[[], Any]) -> Any:
        if stage != "gram":
            return work()
        with watch():
            work()
        raise _GramIsDone

    with TemporaryDirectory() as store:
        with suppress(_GramIsDone):
            run_pipeline(load_config([str(source)], store, overrides=settings), perform)
        return graphgram.open(store).summary()["last_run"]
