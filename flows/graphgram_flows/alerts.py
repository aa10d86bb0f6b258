"""What happens when a flow run fails or crashes."""

import json
import logging
import os
from http.client import HTTPException
from typing import Any
from urllib.request import Request, urlopen

from prefect import State
from prefect.client.orchestration import get_client
from prefect.client.schemas.actions import ArtifactCreate
from prefect.client.schemas.objects import FlowRun

from graphgram_flows.reporting import verbatim

# The webhook's address comes from the environment, since it is usually a secret.
WEBHOOK = "GRAPHGRAM_ALERT_URL"
_TIMEOUT_SECONDS = 20

log = logging.getLogger("graphgram")


def alert(flow: Any, flow_run: FlowRun, state: State) -> None:
    """Post the failure to the webhook, if there is one, and record it as an artifact."""
    text = f"{flow.name} ({flow_run.name}) ended as {state.name}. {state.message}"
    url = os.environ.get(WEBHOOK)
    if url:
        body = {"text": text, "flow": flow.name, "flow_run": str(flow_run.id), "state": state.name}
        try:
            request = Request(url, json.dumps(body).encode(), {"Content-Type": "application/json"})
            urlopen(request, timeout=_TIMEOUT_SECONDS).close()
        except (OSError, HTTPException, ValueError) as error:
            log.warning("The alert could not be sent to $%s (%s).", WEBHOOK, type(error).__name__)
    with get_client(sync_client=True) as client:  # A crash is reported from outside the run.
        client.create_artifact(
            ArtifactCreate(
                key="graphgram-failure",
                type="markdown",
                data=verbatim(text),
                flow_run_id=flow_run.id,
            )
        )
