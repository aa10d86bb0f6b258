"""The kinds of Google credentials that obstore cannot read, such as a federated identity's."""

import json
import logging
import os
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from graphgram.errors import GraphgramError, InputError

_READ_BY_OBSTORE = ("service_account", "authorized_user")
_OTHER_CREDENTIALS = (
    "GOOGLE_SERVICE_ACCOUNT",
    "GOOGLE_SERVICE_ACCOUNT_PATH",
    "GOOGLE_SERVICE_ACCOUNT_KEY",
)
_SCOPES = ["https://www.googleapis.com/auth/cloud-platform"]
# Without a key of its own, obstore would parse the file even though it has a provider.
_UNUSED_KEY = json.dumps(
    {"private_key": "", "private_key_id": "", "client_email": "", "disable_oauth": True}
)


def credential_options() -> dict[str, Any]:
    """Return what `GCSStore` must be told, which for the usual credentials is nothing."""
    file = _credentials_file()
    if file is None or (kind := _kind_of(file)) in _READ_BY_OBSTORE:
        return {}
    if not (find_spec("google") and find_spec("google.auth") and find_spec("requests")):
        raise InputError(
            f"{file}: credentials of the type '{kind}' need google-auth. Install graphgram's "
            "'gcs' extra, on the workers too."
        )
    import google.auth
    from google.auth.credentials import with_scopes_if_required
    from google.auth.exceptions import GoogleAuthError, TransportError
    from obstore.auth.google import GoogleCredentialProvider

    logging.getLogger("google.auth._default").setLevel(logging.ERROR)  # It warns of no project.
    try:
        # Given scopes, `default` would also ask Google for the project, which is not needed.
        credentials, _ = google.auth.default()
        scoped = with_scopes_if_required(credentials, _SCOPES)
        provider = GoogleCredentialProvider(scoped, request=_patient_request())
        provider()  # A refusal is explained better here than in the midst of a request.
    except TransportError as error:
        raise GraphgramError(
            f"{file}: the service that gives tokens for these credentials does not answer "
            f"({type(error.__cause__).__name__}). Check the network, then try again."
        ) from None
    except (GoogleAuthError, OSError, ValueError) as error:
        raise InputError(
            f"{file}: Google gives no token for these credentials ({error.args[0]}). Check them."
        ) from None
    return {"credential_provider": provider, "service_account_key": _UNUSED_KEY}


def _patient_request() -> Any:
    """Return google-auth's transport, which now tries again for about as long as obstore does."""
    from google.auth.transport.requests import Request
    from requests import Session
    from requests.adapters import HTTPAdapter
    from urllib3 import Retry

    busy = (429, 500, 502, 503, 504)
    retry = Retry(8, backoff_factor=0.2, status_forcelist=busy, allowed_methods=None)
    session = Session()
    for scheme in ("https://", "http://"):
        session.mount(scheme, HTTPAdapter(max_retries=retry))
    return Request(session)


def _credentials_file() -> str | None:
    """Return the file of the application default credentials, if those are to be used."""
    if any(map(os.environ.get, _OTHER_CREDENTIALS)):
        return None
    usual = f"{os.environ.get('HOME')}/.config/gcloud/application_default_credentials.json"
    named = os.environ.get("GOOGLE_APPLICATION_CREDENTIALS")
    return named or (usual if os.access(usual, os.R_OK) else None)


def _kind_of(file: str) -> str:
    try:
        return str(json.loads(Path(file).read_bytes())["type"])
    except OSError as error:
        problem = error.strerror
    except (ValueError, LookupError, TypeError):
        problem = "It is not JSON with a 'type'"
    raise InputError(
        f"{file}: cannot read Google's credentials. {problem}. "
        "Check GOOGLE_APPLICATION_CREDENTIALS."
    )
