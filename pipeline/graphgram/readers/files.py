"""Plain, gzipped and zipped files as streams, with errors that name the file."""

import codecs
import gzip
import io
import lzma
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from hashlib import blake2b
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple, TextIO
from zipfile import BadZipFile, ZipFile

from graphgram.errors import InputError

_GZIP_MAGIC = b"\x1f\x8b"
# A damaged zip may also claim a version or a method of compression that does not exist.
_DAMAGE = (BadZipFile, gzip.BadGzipFile, EOFError, zlib.error, lzma.LZMAError, NotImplementedError)
_WINDOWS_FALLBACK = "graphgram-windows-1252"


class File(NamedTuple):
    """A file on disk, or a member of the zip archive at `path`."""

    path: Path
    member: str | None = None

    def __str__(self) -> str:
        return str(self.path if self.member is None else self.path / self.member.lstrip("/"))

    @contextmanager
    def open_bytes(self) -> Iterator[Any]:
        """The content, decompressed."""
        with _explained(str(self)), ExitStack() as stack:
            stream: Any
            if self.member is None:
                stream = stack.enter_context(self.path.open("rb"))
            else:
                stream = stack.enter_context(_open_member(self.path, self.member))
            if stream.peek(2).startswith(_GZIP_MAGIC):
                stream = stack.enter_context(gzip.open(stream))
            yield stream

    @contextmanager
    def open_text(self) -> Iterator[TextIO]:
        """The content, decoded, with every kind of line ending turned into a newline."""
        with self.open_bytes() as stream:
            encoding = _encoding_of(stream.peek(4)[:4])
            errors = _WINDOWS_FALLBACK if encoding == "utf-8-sig" else "strict"
            with io.TextIOWrapper(stream, encoding, errors) as text:
                yield text

    def digest(self) -> str:
        content = blake2b(digest_size=16)
        with self.open_bytes() as stream:
            while block := stream.read(1 << 20):
                content.update(block)
        return content.hexdigest()


def format_suffix(path: Path) -> str:
    """The suffix that tells the format: `.csv` for `Table.CSV.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def list_files(path: Path, depth: int) -> list[File]:
    """The files of a zip archive, or of a folder down to `depth`, less hidden files and macOS metadata."""
    with _explained(str(path)):
        if path.is_dir():
            found = [file for level in range(depth) for file in path.glob("*/" * level + "*")]
            files = {file.relative_to(path).as_posix(): File(file) for file in found if file.is_file()}
        else:
            with ZipFile(path) as archive:
                files = {name: File(path, name) for name in archive.namelist() if not name.endswith("/")}
    return [files[name] for name in sorted(files) if not _is_hidden(name)]


def _is_hidden(name: str) -> bool:
    return any(part.startswith(".") or part == "__MACOSX" for part in PurePosixPath(name).parts)


def _open_member(path: Path, member: str) -> Any:
    # An open member keeps the archive's file open until it is closed itself.
    with ZipFile(path) as archive:
        try:
            return archive.open(member)
        except RuntimeError as error:  # a password, or a method of compression that Python lacks
            raise InputError(f"{path}: cannot be unpacked ({error}). Unpack it and give the folder.") from None


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise InputError(f"{name}: the archive is damaged or cut off ({error}). Download or copy it again.") from None
    except UnicodeDecodeError as error:
        raise InputError(f"{name}: not valid UTF-16 text ({error.reason}). Save it as UTF-8.") from None
    except OSError as error:
        raise InputError(
            f"{name}: cannot be read ({error.strerror or error}). Check the file and its permissions."
        ) from None


def _encoding_of(start: bytes) -> str:
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    # Without a byte order mark, UTF-16 shows in the zero half of each ASCII character.
    if start[1::2] == b"\0\0":
        return "utf-16-le"
    if start[0::2] == b"\0\0":
        return "utf-16-be"
    return "utf-8-sig"


def _decode_as_windows(error: UnicodeError) -> tuple[str, int]:
    """Accented Windows-1252 is all but never valid UTF-8, so one pass can read either."""
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error(_WINDOWS_FALLBACK, _decode_as_windows)
