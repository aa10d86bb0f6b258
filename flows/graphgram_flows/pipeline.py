"""The flows.

Each stage is a Prefect task. Tiles are Dask futures, since a task costs a fifth of a second. The
flows' docstrings are in Google's style, from which Prefect takes the parameters' descriptions.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

from prefect import State, flow, task
from prefect.cache_policies import NO_CACHE
from prefect.settings import get_current_settings

from graphgram.config import Config, load_config
from graphgram.errors import InputError, StoreBusyError, StoreError
from graphgram.readers.fetched import keeping_copies
from graphgram.runner import append_graphs, run_pipeline
from graphgram.runner.runner import Perform
from graphgram.serving.answers import answer_to_file
from graphgram.serving.collection import Collection
from graphgram.serving.query import Question
from graphgram.support.progress import listening
from graphgram_flows.alerts import alert
from graphgram_flows.reporting import ProgressBar, forwarded_logs, publish
from graphgram_flows.turns import in_turn
from graphgram_flows.watchdog import watch_temporary_server

_RETRY_DELAYS = [2.0, 10.0]
_Result = TypeVar("_Result")

Sources = list[str] | str | None
Overrides = dict[str, Any] | list[str] | None


@flow(name="graphgram-run", persist_result=False, on_failure=[alert], on_crashed=[alert])
def run(
    sources: Sources = None,
    store: str | None = None,
    config: str | None = None,
    overrides: Overrides = None,
) -> dict[str, Any]:
    """Go from files to clusters. Repeating a run that was stopped resumes it.

    Args:
        sources: Files or folders of graphs. By default, the config's `source.paths`.
        store: Where to write. By default, the config's `store`.
        config: A YAML file of settings.
        overrides: Settings by dotted key, as a mapping or as KEY=VALUE strings.

    Returns:
        What `graphgram inspect --json` would print.

    Examples:
        >>> from graphgram_flows import run
        >>> summary = run("molecules.smi", "out", overrides={"cluster.k": 2})
        >>> summary["complete"]
        True
    """
    with _in_a_flow():
        settings = _load_settings(sources, store, config, overrides)
        with _stages_as_tasks() as perform:
            in_turn(settings.store_uri, partial(run_pipeline, settings, perform))
    return _publish_summary(settings)


@flow(name="graphgram-append", persist_result=False, on_failure=[alert], on_crashed=[alert])
def append(
    sources: Sources = None,
    store: str | None = None,
    config: str | None = None,
    overrides: Overrides = None,
    refit: bool = False,
    allow_empty: bool = False,
) -> dict[str, Any]:
    """Add graphs to a store. Either all are added or, if the flow fails, none.

    Args:
        sources: Files or folders of graphs. By default, the config's `source.paths`.
        store: A complete store. By default, the config's `store`.
        config: A YAML file of settings.
        overrides: Settings by dotted key, as a mapping or as KEY=VALUE strings.
        refit: Whether to learn everything again, keeping the cluster numbers.
        allow_empty: Whether the sources may have no file or no record, as on a quiet night.

    Returns:
        The store's summary, with this append's counts under `appended`.

    Examples:
        >>> from graphgram_flows import append
        >>> summary = append("incoming/*.smi", "out", allow_empty=True)
        >>> counts = summary["appended"]
    """
    with _in_a_flow():
        settings = _load_settings(sources, store, config, overrides, needs_source=not refit)
        with _stages_as_tasks() as perform:
            work = partial(append_graphs, settings, refit, allow_empty, perform)
            appended = in_turn(settings.store_uri, work)
    return _publish_summary(settings) | {"appended": appended.model_dump()}


@flow(name="graphgram-assign", persist_result=False, on_failure=[alert], on_crashed=[alert])
def assign(
    sources: Sources = None,
    store: str | None = None,
    config: str | None = None,
    overrides: Overrides = None,
    *,
    out: str,
) -> dict[str, Any]:
    """Write other graphs' clusters and novelty to a file. The store is not changed.

    Args:
        sources: Files or folders of graphs. By default, the config's `source.paths`.
        store: A complete store. By default, the config's `store`.
        config: A YAML file of settings.
        overrides: Settings by dotted key, as a mapping or as KEY=VALUE strings.
        out: The .csv or .parquet file to write.

    Returns:
        The file as `out`, the numbers of `graphs`, `novel` graphs and `rejected` records, and the
        `warnings`.

    Examples:
        >>> from graphgram_flows import assign
        >>> assign("new.smi", "out", out="clusters.csv")["out"]
        'clusters.csv'
    """
    with _in_a_flow():
        return _answer("assign", _load_settings(sources, store, config, overrides), out)


@flow(name="graphgram-neighbors", persist_result=False, on_failure=[alert], on_crashed=[alert])
def neighbors(
    sources: Sources = None,
    store: str | None = None,
    config: str | None = None,
    overrides: Overrides = None,
    *,
    out: str,
) -> dict[str, Any]:
    """Write other graphs' nearest stored graphs to a file. The store is not changed.

    Args:
        sources: Files or folders of graphs. By default, the config's `source.paths`.
        store: A complete store. By default, the config's `store`.
        config: A YAML file of settings.
        overrides: Settings by dotted key, as a mapping or as KEY=VALUE strings.
        out: The .csv or .parquet file to write.

    Returns:
        The file as `out`, the numbers of `graphs` and `rejected` records, and the `warnings`.

    Examples:
        >>> from graphgram_flows import neighbors
        >>> neighbors("new.smi", "out", overrides={"neighbors.k": 5}, out="nearest.csv")["out"]
        'nearest.csv'
    """
    with _in_a_flow():
        return _answer("neighbors", _load_settings(sources, store, config, overrides), out)


@contextmanager
def _in_a_flow() -> Iterator[None]:
    if not get_current_settings().api.url:
        watch_temporary_server()
    with forwarded_logs(), keeping_copies():
        yield


def _load_settings(
    sources: Sources,
    store: str | None,
    config: str | None,
    overrides: Overrides,
    needs_source: bool = True,
) -> Config:
    paths = [sources] if isinstance(sources, str) else sources or []
    return load_config(paths, store, config, overrides or [], needs_source)


def _publish_summary(settings: Config) -> dict[str, Any]:
    """Show the store's summary as an artifact of the flow run, and return it."""
    summary = Collection(settings.store_uri).summary()
    if summary["complete"]:  # The next run may have begun.
        publish(summary)
    return summary


def _answer(question: Question, settings: Config, out: str) -> dict[str, Any]:
    return _as_task(question, partial(answer_to_file, question, settings, out))


@contextmanager
def _stages_as_tasks() -> Iterator[Perform]:
    """Yield a function that runs a stage as a task, and show the progress."""
    bar = ProgressBar()

    def perform(stage: str, work: Callable[[], _Result]) -> _Result:
        bar.begin(stage)
        return _as_task(stage, work)

    with listening(bar.note):
        yield perform
    bar.finish()


def _as_task(name: str, work: Callable[[], _Result]) -> _Result:
    """Do some work as a Prefect task. The store is the cache, so a retry resumes the work."""

    # The task closes over the work, because Prefect would walk through all of an argument.
    @task(
        name=name,
        retries=len(_RETRY_DELAYS),
        retry_delay_seconds=_RETRY_DELAYS,
        retry_condition_fn=_might_pass_next_time,
        cache_policy=NO_CACHE,
    )
    def perform() -> _Result:
        return work()

    return perform()


def _might_pass_next_time(task: Any, task_run: Any, state: State) -> bool:
    """Tell whether a failed task is worth a retry.

    Bad input and a damaged store stay as they are, and a lost lease is another run's by now.
    """
    error = state.result(raise_on_failure=False)
    return not isinstance(error, InputError | StoreError | StoreBusyError)
