"""Downloading a source: a web address, or `tu:NAME` for TUDataset (Morris et al. 2020)."""

import logging
import os
import re
import string
from http import HTTPStatus
from http.client import HTTPException
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote, unquote, urlsplit
from urllib.request import urlopen
from uuid import uuid4
from zipfile import is_zipfile

from graphgram.errors import GraphgramError, InputError
from graphgram.readers import fetched
from graphgram.support.hashing import digest
from graphgram.support.remote import refuse_credentials

log = logging.getLogger(__name__)

PREFIX = "tu:"
MOST_BYTES = 1 << 33
_HOME = "https://www.chrsmrrs.com/graphkerneldatasets"
_TIMEOUT = 60  # Seconds without a byte.


def tu_dataset(name: str) -> Path:
    """Return the path of the dataset's zip, downloading it unless it is in the cache."""
    if not re.fullmatch(r"[A-Za-z0-9][\w.+-]{0,99}", name, re.ASCII):
        raise InputError(
            f"{PREFIX}{name}: this is no name of a TU dataset. Write it as in {PREFIX}MUTAG."
        )
    default_cache = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "graphgram")
    cache = os.environ.get("GRAPHGRAM_CACHE") or default_cache
    path = Path(cache, "tu", f"{name}.zip").expanduser()
    if path.is_file():
        return path

    home = os.environ.get("GRAPHGRAM_TU_URL") or _HOME
    url = f"{home.rstrip('/')}/{name}.zip"
    log.info("downloading %s", url)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=path.parent) as folder:
            unfinished = Path(folder, path.name)
            with urlopen(url, timeout=_TIMEOUT) as response:
                _save(response, unfinished)
            if not is_zipfile(unfinished):
                raise ValueError("what came is no zip, or was cut off")
            unfinished.replace(path)
    except (OSError, HTTPException, ValueError) as error:
        if isinstance(error, HTTPError):
            error.close()
            if error.code == 404:
                raise InputError(
                    f"{PREFIX}{name}: there is no {url}. Check the name, and its capitals."
                ) from None
        raise GraphgramError(
            f"{PREFIX}{name}: cannot download {url} to {path.parent} ({error}). Try again, or "
            "fetch the zip yourself and give its path."
        ) from None
    return path


def web_file(address: str) -> Path:
    """Return the path of a temporary copy of the file at a web address."""
    refuse_credentials(address)
    try:
        parts = urlsplit(address)
        steps = unquote(parts.path).strip("/").split("/")
        if {"", ".", ".."}.intersection([parts.netloc, *steps]):
            raise InputError(f"{address}: this names no file. Give the address of one.")
        with urlopen(quote(address, safe=string.punctuation), timeout=_TIMEOUT) as response:
            headers = [response.headers[name] for name in ("ETag", "Last-Modified")]
            version = digest(headers, response.length) if any(headers) else uuid4().hex
            path = fetched.folder().joinpath(version, parts.scheme, parts.netloc, *steps)
            if not path.exists():
                log.info("downloading %s", address)
                unfinished = fetched.folder() / uuid4().hex
                _save(response, unfinished)
                path.parent.mkdir(parents=True, exist_ok=True)
                unfinished.replace(path)
    except InputError:
        raise
    except (OSError, HTTPException, ValueError) as error:
        is_refused = isinstance(error, HTTPError) and error.code < HTTPStatus.INTERNAL_SERVER_ERROR
        if isinstance(error, HTTPError):
            error.close()
        raise (InputError if is_refused else GraphgramError)(
            f"{address}: cannot download it ({error}). Check the address and try again, or fetch "
            "the file yourself and give its path."
        ) from None
    return path


def _save(response: Any, path: Path) -> None:
    with path.open("wb") as file:
        while block := response.read(1 << 20):
            file.write(block)
            if file.tell() + (response.length or 0) > MOST_BYTES:
                raise ValueError(f"it is larger than the limit of {MOST_BYTES:,} bytes")
    if response.length:
        raise ValueError("what came was cut off")
