"""`tu:NAME`: a dataset from TUDataset (Morris et al. 2020), downloaded once."""

import logging
import os
import re
from http.client import HTTPException
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.error import HTTPError
from urllib.request import urlopen
from zipfile import is_zipfile

from graphgram.errors import GraphgramError, InputError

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
            _fetch(url, unfinished)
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


def _fetch(url: str, path: Path) -> None:
    with urlopen(url, timeout=_TIMEOUT) as response, path.open("wb") as file:
        while block := response.read(1 << 20):
            file.write(block)
            if file.tell() > MOST_BYTES:
                raise ValueError(f"it is larger than the limit of {MOST_BYTES:,} bytes")
    if not is_zipfile(path):
        raise ValueError("what came is no zip, or was cut off")
