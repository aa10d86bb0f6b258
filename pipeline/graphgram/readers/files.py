"""Plain, gzipped and zipped files as streams, with errors that name the file."""

import gzip
import io
import lzma
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from hashlib import blake2b
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple, TextIO
from zipfile import BadZipFile, ZipFile

from graphgram.errors import InputError
from graphgram.readers import fetched, limits
from graphgram.readers.encodings import decoding_of

_GZIP_MAGIC = b"\x1f\x8b"
# A damaged zip may also claim a version or a method of compression that does not exist.
_DAMAGE = (BadZipFile, gzip.BadGzipFile, EOFError, zlib.error, lzma.LZMAError, NotImplementedError)
_HEAD_CHARACTERS = 1 << 14
_BLOCK = 1 << 20


class File(NamedTuple):
    """A file on disk, or a member of the zip archive at `path`."""

    path: Path
    member: str | None = None

    def __str__(self) -> str:
        place = fetched.address_of(self.path) or self.path
        return str(place if self.member is None else place / self.member.lstrip("/"))

    @property
    def name(self) -> str:
        """Return the name without its folder, and without `.gz`."""
        name = str(self).rpartition("/")[2]
        return name[:-3] if name.lower().endswith(".gz") else name

    @property
    def folder(self) -> str:
        return str(PurePosixPath(str(self)).parent)

    @property
    def suffix(self) -> str:
        """Return the suffix in lower case, such as `.csv` for `Table.CSV.gz`."""
        return PurePosixPath(self.name.lower()).suffix

    def beside(self, name: str, levels_up: int = 0) -> "File | None":
        """Return the file of that name, gzipped or not, in this one's folder or the one above."""
        for spelling in (name, f"{name}.gz"):
            if self.member is None:
                found = _file_beside(self.path, spelling, levels_up)
            else:
                found = _member_beside(self.path, self.member, spelling, levels_up)
            if found:
                return found
        return None

    @contextmanager
    def open_bytes(self) -> Iterator[Any]:
        """Open the content, decompressed."""
        with explained(str(self)), ExitStack() as stack:
            stream: Any
            if self.member is None:
                stream = self.path.open("rb")
            else:
                stream = _open_member(self.path, self.member)
            stack.enter_context(stream)
            if stream.peek(2).startswith(_GZIP_MAGIC):
                stream = stack.enter_context(gzip.open(stream))
            yield stream

    @contextmanager
    def open_text(self) -> Iterator[TextIO]:
        """Open the content, decoded, with every kind of line ending turned into a newline."""
        with self.open_bytes() as stream:
            encoding, errors = decoding_of(stream.peek(4)[:4])
            with io.TextIOWrapper(stream, encoding, errors) as text:
                yield text

    def lines(self, longest: int = limits.LONGEST_LINE) -> Iterator[str]:
        """Yield the lines, and raise at one of more than `longest` characters."""
        with self.open_text() as text:
            for number, line in enumerate(iter(lambda: text.readline(longest + 1), ""), 1):
                if len(line) > longest:
                    raise self.too_long(number, "line", longest)
                yield line

    def text(self) -> str:
        """Return the whole text, unless it is longer than one record may be."""
        blocks = []
        with self.open_text() as text:
            while block := text.read(_BLOCK):
                blocks.append(block)
                if sum(map(len, blocks)) > limits.LONGEST_RECORD:
                    raise self.too_long(1, "file", limits.LONGEST_RECORD)
        return "".join(blocks)

    def head(self) -> str:
        """Return enough of the text to tell its format."""
        with self.open_text() as text:
            return text.read(_HEAD_CHARACTERS)

    def starts_with(self, magic: bytes) -> bool:
        with self.open_bytes() as stream:
            return bool(stream.read(len(magic)) == magic)

    def digest(self) -> str:
        """Return a digest of the decompressed content.

        Every file passes through here before it is parsed, so this also refuses a file that
        expands too much.
        """
        content = blake2b(digest_size=16)
        unpacked = 0
        with self.open_bytes() as stream:
            packed = self.path.stat().st_size
            while block := stream.read(_BLOCK):
                content.update(block)
                unpacked += len(block)
                _check_expansion(str(self), unpacked, packed)
        return content.hexdigest()

    def too_long(self, line: int, what: str, limit: int) -> InputError:
        """Return the error for a line, record or file that is over its limit."""
        return InputError(
            f"{self}, line {line}: this {what} is longer than the limit of {limit:,} characters. "
            "Check that the file is whole, and of the format that it seems to be."
        )


def _file_beside(path: Path, name: str, levels_up: int) -> File | None:
    folder = path.absolute().parent.parent if levels_up else path.parent
    wanted = folder / name
    fetched.fetch_if_there(wanted)
    with explained(str(wanted)):
        return File(wanted) if wanted.is_file() else None


def _member_beside(path: Path, member: str, name: str, levels_up: int) -> File | None:
    folders = PurePosixPath(member).parents
    if len(folders) <= levels_up:
        return None
    found = _archive(path).members.get(folders[levels_up] / name)
    return File(path, found) if found else None


def members_of(path: Path) -> list[File]:
    """Return the files in a zip."""
    return [File(path, name) for name in _archive(path).members.values()]


@contextmanager
def explained(name: str) -> Iterator[None]:
    """Turn a failure to read, unpack or decode into an `InputError` that names the file."""
    try:
        yield
    except _DAMAGE as error:
        raise InputError(
            f"{name}: the archive is damaged or cut off ({error}). Download or copy it again."
        ) from None
    except UnicodeDecodeError as error:
        raise InputError(
            f"{name}: not valid UTF-16 text ({error.reason}). Save it as UTF-8."
        ) from None
    except OSError as error:
        raise InputError(
            f"{name}: cannot be read ({error.strerror or error}). "
            "Check the file and its permissions."
        ) from None


class _Archive(NamedTuple):
    zip: ZipFile
    members: dict[PurePosixPath, str]


def _archive(path: Path) -> _Archive:
    with explained(str(path)):
        status = path.stat()
        return _open_archive(path, status.st_size, (status.st_ino, status.st_mtime_ns))


@lru_cache(maxsize=1)  # Opening reads the whole list of members, which is too slow to do for each.
def _open_archive(path: Path, size: int, version: object) -> _Archive:
    """Open a zip. `version` only keys the cache, so that a changed file is opened again."""
    archive = ZipFile(path)
    files = [member for member in archive.infolist() if not member.filename.endswith("/")]
    _check_expansion(str(path), sum(member.file_size for member in files), size)
    return _Archive(archive, {PurePosixPath(member.filename): member.filename for member in files})


def _open_member(path: Path, member: str) -> Any:
    try:
        return _archive(path).zip.open(member)
    except RuntimeError as error:  # It needs a password, or a compression that Python lacks.
        raise InputError(
            f"{path}: cannot be unpacked ({error}). Unpack it and give the folder."
        ) from None


def _check_expansion(name: str, unpacked: int, packed: int) -> None:
    if limits.expands_too_much(unpacked, packed):
        raise InputError(
            f"{name}: {packed:,} bytes unpack to {unpacked:,} or more, over the limit of "
            f"{limits.MOST_EXPANSION} times their size. If that is right, unpack it and give the "
            "result."
        )
