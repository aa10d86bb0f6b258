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

PATIENCE = 45.0  # Seconds for which a request is tried again.

_SILENCE = 15.0  # Seconds after which a connection that says nothing is given up.
_VARIABLES = {"s3": "AWS_", "gs": "GOOGLE_", "az": "AZURE_"}
_URL = re.compile(r"(\w+)://([^/]*)/*(.*?)/*", re.DOTALL)
_CREDENTIALS = re.compile(r"\w+://(?:[^/]*@|[^/]*:.*@|.*\?[\w-]+=)")
_SECRET_NAME = re.compile("KEY|SECRET|TOKEN|PASSWORD|SAS|CONNECTION")
_PASSING = re.compile(
    r"error decoding response body|request or response body error|connection (reset|closed)", re.I
)
_Result = TypeVar("_Result")

Backend = S3Store | GCSStore | AzureStore


@dataclass(frozen=True)
class Url:
    scheme: str
    bucket: str
    path: str = ""

    @classmethod
    def parse(cls, name: str) -> "Url | None":
        """None for a local path, or a `file://` address."""
        refuse_credentials(name)
        if (found := _URL.fullmatch(name)) is None or found[1] == "file":
            return None
        if found[1] not in _VARIABLES:
            raise InputError(
                f"{name}: graphgram reads local paths, and s3://, gs:// and az:// addresses. Use one."
            )
        if not found[2] or (found[3] and {"", ".", ".."} & set(found[3].split("/"))):
            raise InputError(
                f"{name}: the address should read {found[1]}://BUCKET/PATH, with no empty, . or .. step."
            )
        return cls(*found.groups())

    def __truediv__(self, path: str) -> "Url":
        return replace(self, path=f"{self.path}/{path}".strip("/"))

    def __str__(self) -> str:
        return f"{self.scheme}://{self.bucket}/{self.path}".rstrip("/")

    @property
    def whole_bucket(self) -> "Url":
        return replace(self, path="")

    @property
    def backend(self) -> Backend:
        """The objects below this address. Credentials come from this process's environment, and go nowhere else."""
        prefix = _VARIABLES[self.scheme]
        return _connect(
            self, tuple((name, os.environ[name]) for name in os.environ if name.startswith(prefix))
        )

    @property
    def advice(self) -> str:
        return f"Check that the bucket exists, and the {_VARIABLES[self.scheme]}* variables of credentials and endpoint"

    def read(self) -> bytes:
        with explained("read", self):
            return retried(lambda: self.whole_bucket.backend.get(self.path).bytes().to_bytes())


def refuse_credentials(name: str) -> None:
    if _CREDENTIALS.match(name):
        raise InputError(
            f"An address that starts with {name.partition('://')[0]}:// holds credentials or a query, which would end "
            "up in logs. Give only the bucket and the path, and put credentials in the environment."
        )


def retried(request: Callable[[], _Result]) -> _Result:
    """obstore retries a request that fails, but not a response that breaks off."""
    deadline, pause = time.monotonic() + PATIENCE, 0.2
    while True:
        try:
            return request()
        except GenericError as error:
            if time.monotonic() > deadline or not _PASSING.search(str(error)):
                raise
        time.sleep(pause := min(2 * pause, 5))


@contextmanager
def explained(action: str, url: Url) -> Iterator[None]:
    try:
        yield
    except (BaseError, OSError) as error:
        kind = InputError if isinstance(error, FileNotFoundError) else GraphgramError
        raise kind(
            f"Cannot {action} {url}: {_reason(error)}. {url.advice}, then try again."
        ) from None


def _reason(error: Exception) -> str:
    text = str(error).partition("\n\nDebug source")[0]
    if code := re.search(r"<Code>(.*?)</Code>.*?<Message>(.*?)(?:\n|</Message>)", text, re.DOTALL):
        text = f"{code[1]}: {code[2]}"
    text = re.sub(
        r"\?\S+", "", text.splitlines()[0] if text else type(error).__name__
    )  # A query may be a signature.
    text = re.sub(r"://[^/\s]*@", "://", text)
    for name, value in os.environ.items():
        if (
            name.startswith(tuple(_VARIABLES.values()))
            and _SECRET_NAME.search(name)
            and len(value) > 3
        ):
            text = text.replace(value, f"${name}")
    return text.rstrip(". ")


@lru_cache(maxsize=16)
def _connect(url: Url, environment: tuple[tuple[str, str], ...]) -> Backend:
    for name, value in environment:
        if (
            "_ENDPOINT" in name
            and "USE_" not in name
            and not re.fullmatch(r"https?://[^/\s]+\S*", value)
        ):
            raise InputError(
                f"{name} is not an address. It should read http://HOST:PORT or https://HOST."
            )
    backoff = {
        "init_backoff": timedelta(seconds=0.1),
        "max_backoff": timedelta(seconds=4),
        "base": 2,
    }
    options: dict[str, Any] = {
        "prefix": url.path or None,
        "retry_config": {
            "max_retries": 100,
            "retry_timeout": timedelta(seconds=PATIENCE),
            "backoff": backoff,
        },
        "client_options": {
            "timeout": timedelta(hours=1),
            "read_timeout": timedelta(seconds=_SILENCE),
            # Only where the user has named such an endpoint.
            "allow_http": any(value.startswith("http://") for _, value in environment),
        },
    }
    return {"s3": S3Store, "gs": GCSStore, "az": AzureStore}[url.scheme](url.bucket, **options)
