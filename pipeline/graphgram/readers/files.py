"""A file as a stream of bytes or text, however it is compressed or encoded."""

import io
import re
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from hashlib import blake2b, file_digest
from pathlib import Path, PurePosixPath
from tempfile import TemporaryFile
from typing import Any, NamedTuple, TextIO

from graphgram.errors import InputError
from graphgram.readers import archives, buckets, fetched, limits
from graphgram.readers.streams import decompressed, explained
from graphgram.support.text import encoding_of

COMPRESSED_SUFFIXES = (".gz", ".bz2", ".xz", ".zst", ".zstd")

_HEAD_BYTES = 1 << 15
_BLOCK = 1 << 20


class File(NamedTuple):
    """A file on disk, or a member of the archive at `path`."""

    path: Path
    member: str | None = None
    encoding: str | None = None  # None is told from the content.

    def __str__(self) -> str:
        place = fetched.name_of(self.path)
        return place if self.member is None else f"{place}/{PurePosixPath(self.member.lstrip('/'))}"

    @property
    def name(self) -> str:
        """Return the name without its folder, and without a suffix such as `.gz`."""
        name = str(self).rpartition("/")[2]
        return name.rpartition(".")[0] if name.lower().endswith(COMPRESSED_SUFFIXES) else name

    @property
    def folder(self) -> str:
        return str(PurePosixPath(str(self)).parent)

    @property
    def suffix(self) -> str:
        """Return the suffix in lower case, such as `.csv` for `Table.CSV.gz`."""
        return PurePosixPath(self.name.lower()).suffix

    @property
    def is_piped(self) -> bool:
        """Whether it came from standard input, and so has no name to tell its format."""
        return str(self) == fetched.STANDARD_INPUT

    def beside(self, name: str, levels_up: int = 0) -> "File | None":
        """Return the file of that name, compressed or not, in this folder or the one above."""
        for spelling in (name, *(name + suffix for suffix in COMPRESSED_SUFFIXES)):
            if self.member is None:
                path = _file_beside(self.path, spelling, levels_up)
                if path:
                    return self._replace(path=path)
            else:
                member = _member_beside(self.path, self.member, spelling, levels_up)
                if member:
                    return self._replace(member=member)
        return None

    @contextmanager
    def open_bytes(self) -> Iterator[Any]:
        """Open the content, decompressed."""
        with explained(str(self)):
            packed_bytes = self.path.stat().st_size
            if self.member is None:
                stream = self.path.open("rb")
            else:
                stream = archives.open_member(self.path, self.member)
            with stream, decompressed(stream, str(self), packed_bytes) as content:
                yield content

    @contextmanager
    def open_on_disk(self) -> Iterator[Any]:
        """Open the content to be read out of order. A packed file is first unpacked to disk."""
        with ExitStack() as stack:
            stream = stack.enter_context(self.open_bytes())
            if self.member is not None or not stream.seekable():
                unpacked = stack.enter_context(TemporaryFile())
                shutil.copyfileobj(stream, unpacked)
                unpacked.seek(0)
                stream = unpacked
            yield stream

    @contextmanager
    def open_text(self) -> Iterator[TextIO]:
        """Open the content, decoded, with every kind of line ending turned into a newline."""
        encoding = self.encoding or _encoding_of(self, self._version())
        try:
            with self.open_bytes() as stream, io.TextIOWrapper(stream, encoding) as text:
                yield text
        except UnicodeError as error:
            raise InputError(
                f"{self}{self._first_bad_line(encoding)}: this is not {encoding} text "
                f"({getattr(error, 'reason', error)}). Set source.encoding to the file's, such as "
                "cp1251, gbk or shift-jis, or save it as UTF-8."
            ) from None

    def lines(self, longest: int = limits.LONGEST_LINE) -> Iterator[str]:
        """Yield the lines, and raise at one of more than `longest` characters."""
        with self.open_text() as text:
            for number, line in enumerate(iter(lambda: text.readline(longest + 1), ""), 1):
                if len(line) > longest:
                    raise self.too_long(number, "line", longest)
                yield line

    def sections(self, boundary: re.Pattern[str] | None) -> Iterator[tuple[int, str]]:
        """Cut the text after each match, which lies within a line. Yield each part and its line."""
        line = 1
        held: list[str] = []
        with self.open_text() as text:
            while block := text.read(_BLOCK) + text.readline(limits.LONGEST_LINE):
                start = 0
                for match in boundary.finditer(block) if boundary else ():
                    section = "".join([*held, block[start : match.end()]])
                    yield line, section
                    line += section.count("\n")
                    held, start = [], match.end()
                held.append(block[start:])
                if sum(map(len, held)) > limits.LONGEST_RECORD:
                    raise self.too_long(
                        line, "record" if boundary else "file", limits.LONGEST_RECORD
                    )
        yield line, "".join(held)

    def text(self) -> str:
        """Return the whole text, unless it is longer than one record may be."""
        ((_, text),) = self.sections(None)
        return text

    def head(self) -> str:
        """Return enough of the text to tell its format. The file need not be text at all."""
        with self.open_bytes() as stream:
            start = stream.read(_HEAD_BYTES)
        encoding = self.encoding or encoding_of([start])
        try:
            return io.TextIOWrapper(io.BytesIO(start), encoding, "replace").read()
        except UnicodeError:  # UTF-16 raises even so, if it lacks its byte order mark.
            return "\N{REPLACEMENT CHARACTER}"

    def starts_with(self, magic: bytes) -> bool:
        with self.open_bytes() as stream:
            return bool(stream.read(len(magic)) == magic)

    def digest(self) -> str:
        """Return a digest of the decompressed content."""
        with self.open_bytes() as stream:
            return file_digest(stream, lambda: blake2b(digest_size=16)).hexdigest()

    def too_long(self, line: int, what: str, limit: int) -> InputError:
        """Return the error for a line, record or file that is over its limit."""
        return InputError(
            f"{self}, line {line}: this {what} is longer than the limit of {limit:,} characters. "
            "Check that the file is whole, and of the format that it seems to be."
        )

    def _version(self) -> tuple[int, ...]:
        with explained(str(self)):
            status = self.path.stat()
        return status.st_ino, status.st_size, status.st_mtime_ns

    def _first_bad_line(self, encoding: str) -> str:
        with self.open_bytes() as stream:
            try:
                with io.TextIOWrapper(stream, encoding, "replace") as text:
                    lines = enumerate(iter(lambda: text.readline(limits.LONGEST_LINE), ""), 1)
                    return next((f", line {n}" for n, line in lines if "\ufffd" in line), "")
            except UnicodeError:
                return ", line 1"


@lru_cache(maxsize=256)
def _encoding_of(file: File, version: tuple[int, ...]) -> str:
    """`version` only keys the cache, so that a changed file is looked at again."""
    with file.open_bytes() as stream:
        return encoding_of(iter(lambda: stream.read(_BLOCK) + stream.readline(_BLOCK), b""))


def _file_beside(path: Path, name: str, levels_up: int) -> Path | None:
    folder = path.absolute().parent.parent if levels_up else path.parent
    wanted = folder / name
    buckets.fetch_if_there(wanted)
    with explained(str(wanted)):
        return wanted if wanted.is_file() else None


def _member_beside(path: Path, member: str, name: str, levels_up: int) -> str | None:
    folders = PurePosixPath(member).parents
    if len(folders) <= levels_up:
        return None
    return archives.open_archive(path).members.get(folders[levels_up] / name)
