"""The flow. Stages are tasks; tiles are Dask futures, since a Prefect task costs a fifth of a second."""

from typing import Any

from prefect import State, flow, task
from prefect.artifacts import create_markdown_artifact
from prefect.cache_policies import NO_CACHE

from graphgram import stages
from graphgram.collection import Collection
from graphgram.config import load_config
from graphgram.errors import InputError, StoreError
from graphgram_flows.reporting import forwarded_logs, markdown

_RETRY_DELAYS = [2.0, 10.0]


@flow(name="graphgram-run", persist_result=False)
def run(
    sources: list[str] | str | None = None,
    store: str | None = None,
    config: str | None = None,
    overrides: dict[str, Any] | list[str] | None = None,
) -> dict[str, Any]:
    """Go from files to clusters, and return what `graphgram inspect --json` would print.

    Args:
        sources: Files or folders of graphs. Default: the config's `source.paths`.
        store: Where to write. Default: the config's `store`.
        config: A YAML file of settings.
        overrides: Settings by dotted key, as a mapping or as KEY=VALUE strings.
    """
    with forwarded_logs():
        settings = load_config([sources] if isinstance(sources, str) else sources or [], store, config, overrides or [])
        with stages.start(settings) as current:
            for stage in stages.STAGES:
                _as_task(current, stage)
    summary = Collection(settings.store_uri).summary()
    create_markdown_artifact(markdown(summary), key="graphgram-result", description="Weights and clusters")
    return summary


def _as_task(current: stages.Run, stage: stages.Stage) -> None:
    # The store is the cache, so a retry resumes. The run is closed over, as Prefect would walk an argument.
    @task(
        name=stage.__name__,
        retries=len(_RETRY_DELAYS),
        retry_delay_seconds=_RETRY_DELAYS,
        retry_condition_fn=_might_pass_next_time,
        cache_policy=NO_CACHE,
    )
    def perform() -> None:
        current.perform(stage)

    perform()


def _might_pass_next_time(task: Any, task_run: Any, state: State) -> bool:
    return not isinstance(state.result(raise_on_failure=False), InputError | StoreError)
