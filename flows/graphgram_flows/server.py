"""Running the flow from the command line, against a configured or a temporary Prefect server."""

from prefect.client.orchestration import get_client
from prefect.settings import PREFECT_SERVER_EPHEMERAL_ENABLED, get_current_settings, temporary_settings

from graphgram.errors import GraphgramError
from graphgram_flows.pipeline import run


def api_url() -> str | None:
    return get_current_settings().api.url or None


def run_flow(sources: list[str], store: str | None, config: str | None, overrides: list[str]) -> None:
    with temporary_settings({PREFECT_SERVER_EPHEMERAL_ENABLED: True}):
        if api_url():
            _check_api()
        run(sources, store, config, overrides)


def _check_api() -> None:
    with get_client(sync_client=True) as client:
        if error := client.api_healthcheck():
            raise GraphgramError(
                f"The configured Prefect API does not answer ({error}). Check PREFECT_API_URL, "
                "or add '--set orchestrator=none' to run without Prefect."
            )
