"""Decompressing a stream within the limits, with errors that name the file."""

import io
import lzma
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from tarfile import TarError
from typing import Any
from zipfile import BadZipFile

from xopen import xopen

from graphgram.errors import InputError
from graphgram.readers import limits

# A damaged zip may also claim a version or a method of compression that does not exist.
_DAMAGE = (BadZipFile, TarError, EOFError, zlib.error, lzma.LZMAError, NotImplementedError)


@contextmanager
def explained(name: str) -> Iterator[None]:
    """Turn a failure to read or unpack into an `InputError` that names the file."""
    try:
        yield
    except _DAMAGE as error:
        raise _damaged(name, error) from None
    except OSError as error:
        raise InputError(
            f"{name}: cannot be read ({error.strerror or error}). "
            "Check the file and its permissions."
        ) from None


@contextmanager
def decompressed(stream: Any, name: str, packed_bytes: int) -> Iterator[Any]:
    """Give the content of a gzip, bz2, xz or zstd stream, or else the stream itself."""
    # xopen would trust the suffix, but browsers unpack downloads and keep their names.
    getattr(stream, "raw", stream).name = ""
    with xopen(stream, "rb", threads=0) as content:
        yield (
            stream if content is stream else io.BufferedReader(_Guard(content, name, packed_bytes))
        )


def check_expansion(name: str, unpacked: int, packed: int) -> None:
    if limits.expands_too_much(unpacked, packed):
        raise InputError(
            f"{name}: {packed:,} bytes unpack to {unpacked:,} or more, over the limit of "
            f"{limits.MOST_EXPANSION} times their size. If that is right, unpack it and give the "
            "result."
        )


class _Guard(io.RawIOBase):
    """Passes on decompressed content, until it proves damaged or expands too much."""

    def __init__(self, content: Any, name: str, packed_bytes: int) -> None:
        self._content = content
        self._name = name
        self._packed_bytes = packed_bytes
        self._unpacked_bytes = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            count: int = self._content.readinto(buffer)
        except Exception as error:  # Each decompressor has errors of its own.
            raise _damaged(self._name, error) from None
        self._unpacked_bytes += count
        check_expansion(self._name, self._unpacked_bytes, self._packed_bytes)
        return count


def _damaged(name: str, error: Exception) -> InputError:
    return InputError(
        f"{name}: the archive is damaged or cut off ({error}). Download or copy it again."
    )
