"""Object storage: addresses, connections, retries, and keeping credentials out of what we print."""

import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import lru_cache
from typing import Any, TypeVar

from obstore.exceptions import BaseError, GenericError
from obstore.store import AzureStore, GCSStore, S3Store

from graphgram.errors import GraphgramError, InputError
from graphgram.support.google_credentials import credential_options

PATIENCE = 45.0  # A request is tried again for this many seconds.
WEB_SCHEMES = ("https", "http")  # A source may be on the web, though a store may not.

_SILENCE = 15.0  # A connection that says nothing is given up after this many seconds.
_FIRST_PAUSE = 0.4
_LONGEST_PAUSE = 5.0
_VARIABLE_PREFIXES = {"s3": "AWS_", "gs": "GOOGLE_", "az": "AZURE_"}
_URL = re.compile(r"(\w+)://([^/]*)/*(.*?)/*", re.DOTALL)
_URL_WITH_CREDENTIALS = re.compile(r"\w+://(?:[^/]*@|[^/]*:.*@|.*\?[\w-]+=)")
_ENDPOINT = re.compile(r"https?://[^/\s]+\S*")
_ENDPOINT_VARIABLES = {
    "AWS_ENDPOINT",
    "AWS_ENDPOINT_URL",
    "AWS_ENDPOINT_URL_S3",
    "AWS_ENDPOINT_URL_STS",
    "AZURE_ENDPOINT",
    "AZURE_STORAGE_ENDPOINT",
    "GOOGLE_BASE_URL",
}
_SECRET_NAME = re.compile("KEY|SECRET|TOKEN|PASSWORD|SAS|CONNECTION")
_XML_ERROR = re.compile(r"<Code>(.*?)</Code>.*?<Message>(.*?)(?:\n|</Message>)", re.DOTALL)
_BROKEN_RESPONSE = re.compile(
    r"error decoding response body|request or response body error|connection (reset|closed)",
    re.IGNORECASE,
)
_Result = TypeVar("_Result")

Backend = S3Store | GCSStore | AzureStore


@dataclass(frozen=True)
class Url:
    """An address in object storage, such as `s3://bucket/path`."""

    scheme: str
    bucket: str
    path: str = ""

    @classmethod
    def parse(cls, name: str) -> "Url | None":
        """Return the address in `name`, or None if it is a local path or a `file://` address."""
        refuse_credentials(name)
        match = _URL.fullmatch(name)
        if match is None:
            return None
        scheme, bucket, path = match.groups()
        if scheme == "file":
            return None
        if scheme not in _VARIABLE_PREFIXES:
            raise InputError(
                f"{name}: graphgram reads local paths, and s3://, gs:// and az:// addresses. "
                "Use one. A source may also be at an https:// address."
            )
        steps = path.split("/") if path else []
        if not bucket or any(step in ("", ".", "..") for step in steps):
            raise InputError(
                f"{name}: the address should read {scheme}://BUCKET/PATH, "
                "with no empty, . or .. step."
            )
        return cls(scheme, bucket, path)

    def __truediv__(self, path: str) -> "Url":
        return replace(self, path=f"{self.path}/{path}".strip("/"))

    def __str__(self) -> str:
        return f"{self.scheme}://{self.bucket}/{self.path}".rstrip("/")

    @property
    def whole_bucket(self) -> "Url":
        return replace(self, path="")

    @property
    def backend(self) -> Backend:
        """The objects below this address.

        Credentials come from this process's environment, and go nowhere else.
        """
        prefix = _VARIABLE_PREFIXES[self.scheme]
        names = [name for name in os.environ if name.startswith(prefix)]
        return _connect(self, tuple((name, os.environ[name]) for name in names))

    @property
    def advice(self) -> str:
        """What a user should check when this address cannot be reached."""
        prefix = _VARIABLE_PREFIXES[self.scheme]
        return (
            f"Check that the bucket exists, and the {prefix}* variables of credentials and endpoint"
        )

    def read(self) -> bytes:
        """Return the whole object at this address."""
        with explained("read", self):
            return retried(lambda: self.whole_bucket.backend.get(self.path).bytes().to_bytes())


def is_on_the_web(name: str) -> bool:
    return name.startswith(tuple(f"{scheme}://" for scheme in WEB_SCHEMES))


def refuse_credentials(name: str) -> None:
    """Raise InputError, without repeating the address, if it holds credentials or a query."""
    if _URL_WITH_CREDENTIALS.match(name):
        scheme = name.partition("://")[0]
        raise InputError(
            f"An address that starts with {scheme}:// holds credentials or a query, which would "
            "end up in logs. Give only the bucket and the path, and put credentials in the "
            "environment."
        )


def retried(request: Callable[[], _Result]) -> _Result:
    """Repeat a request whose response breaks off. obstore retries only those that fail outright."""
    deadline = time.monotonic() + PATIENCE
    pause = _FIRST_PAUSE
    while True:
        try:
            return request()
        except GenericError as error:
            # obstore has no narrower type for a broken response, so only the text tells.
            if time.monotonic() > deadline or not _BROKEN_RESPONSE.search(str(error)):
                raise
        time.sleep(pause)
        pause = min(2 * pause, _LONGEST_PAUSE)


@contextmanager
def explained(action: str, url: Url) -> Iterator[None]:
    """Turn a storage error into one of ours, which has a remedy and holds no secret."""
    try:
        yield
    except (BaseError, OSError) as error:
        error_type = InputError if isinstance(error, FileNotFoundError) else GraphgramError
        reason = _without_secrets(_reason(error)).rstrip(". ")
        raise error_type(
            f"Cannot {action} {url}: {reason}. {url.advice}, then try again."
        ) from None


def _reason(error: Exception) -> str:
    """Return the one line of a storage error that says what went wrong."""
    text = str(error).partition("\n\nDebug source")[0]
    from_server = _XML_ERROR.search(text)
    if from_server:
        code, message = from_server.groups()
        text = f"{code}: {message}"
    return text.splitlines()[0] if text else type(error).__name__


def _without_secrets(text: str) -> str:
    text = re.sub(r"\?\S+", "", text)  # A query may be a signature.
    text = re.sub(r"://[^/\s]*@", "://", text)
    prefixes = tuple(_VARIABLE_PREFIXES.values())
    for name, value in os.environ.items():
        if name.startswith(prefixes) and _SECRET_NAME.search(name) and len(value) > 3:
            text = text.replace(value, f"${name}")
    return text


@lru_cache(maxsize=16)
def _connect(url: Url, environment: tuple[tuple[str, str], ...]) -> Backend:
    """Open a backend. `environment` is part of the cache's key, so new credentials take effect."""
    for name, value in environment:
        if name in _ENDPOINT_VARIABLES and not _ENDPOINT.fullmatch(value):
            raise InputError(
                f"{name} is not an address. It should read http://HOST:PORT or https://HOST."
            )
    options: dict[str, Any] = {
        "prefix": url.path or None,
        "retry_config": {
            "max_retries": 100,
            "retry_timeout": timedelta(seconds=PATIENCE),
            "backoff": {
                "init_backoff": timedelta(seconds=0.1),
                "max_backoff": timedelta(seconds=4),
                "base": 2,
            },
        },
        "client_options": {
            "timeout": timedelta(hours=1),
            "read_timeout": timedelta(seconds=_SILENCE),
            # Plain HTTP is allowed only where the user has named such an endpoint.
            "allow_http": any(value.startswith("http://") for _, value in environment),
        },
    }
    if url.scheme == "gs":
        options |= credential_options()
    backend_type = {"s3": S3Store, "gs": GCSStore, "az": AzureStore}[url.scheme]
    return backend_type(url.bucket, **options)
