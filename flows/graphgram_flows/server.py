"""Running a flow from the command line, against a configured or a temporary Prefect server."""

from typing import Any

from prefect.client.orchestration import get_client
from prefect.settings import (
    PREFECT_SERVER_EPHEMERAL_ENABLED,
    get_current_settings,
    temporary_settings,
)

from graphgram.errors import GraphgramError
from graphgram_flows import pipeline
from graphgram_flows.watchdog import watch_temporary_server


def api_url() -> str | None:
    """Return the address of the Prefect API, if one is configured."""
    return get_current_settings().api.url or None


def run_flow(name: str, parameters: dict[str, Any]) -> dict[str, Any]:
    """Run the flow of this name, and return its result."""
    with temporary_settings({PREFECT_SERVER_EPHEMERAL_ENABLED: True}):
        if api_url():
            _check_api()
        else:
            watch_temporary_server()  # The server starts before the flow does.
        return dict(getattr(pipeline, name)(**parameters))


def _check_api() -> None:
    with get_client(sync_client=True) as client:
        error = client.api_healthcheck()
        if error:
            raise GraphgramError(
                f"The configured Prefect API does not answer ({error}). Check PREFECT_API_URL, "
                "or add '--set orchestrator=none' to run without Prefect."
            )
