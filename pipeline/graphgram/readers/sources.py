"""Several sources, of any formats, as one stream of batches."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from graphgram.errors import InputError, suggest
from graphgram.hashing import digest
from graphgram.readers.batches import Batch, SeenIds, rebatch
from graphgram.readers.settings import SourceSettings
from graphgram.readers.smiles import SmilesTable
from graphgram.readers.source import Part, Source
from graphgram.readers.tu import TUDataset

FORMATS: dict[str, type[Source]] = {"tu": TUDataset, "smiles": SmilesTable}

# Raise this whenever the same files and settings come to give other graphs, ids or classes.
READER_VERSION = 1


@dataclass(frozen=True)
class Sources:
    """Opened sources. `batches` reads them anew each time."""

    sources: tuple[Source, ...]
    shard_size: int

    @property
    def key(self) -> str:
        """Changes with the content and how it is read, and not with the paths or the shard size."""
        return digest(READER_VERSION, [(source.digest, source.reading) for source in self.sources])

    def batches(self) -> Iterator[Batch]:
        """All the graphs in order, `shard_size` at a time."""
        return rebatch(self._parts(), self.shard_size)

    def _parts(self) -> Iterator[Part]:
        seen = SeenIds()
        for source in self.sources:
            for parse in source.split(self.shard_size):
                yield seen.reject_repeats(parse(), source.name) if source.has_own_ids else parse()


def open_sources(settings: SourceSettings) -> Sources:
    """Open every source, so that most mistakes show before any work starts."""
    if not settings.paths:
        raise InputError("There is nothing to read. Name a file or a folder, or set source.paths.")
    paths = [_existing(path) for path in settings.paths]
    formats = [_detect(path) if settings.format == "auto" else FORMATS[settings.format] for path in paths]
    for key in settings.columns:
        if not any(key in kind.column_settings for kind in formats):
            raise InputError(
                f"source.{key} is set, but {paths[0]} is {formats[0].description}, "
                "which has no such column. Remove the setting."
            )
    sources = tuple(kind(path, settings) for kind, path in zip(formats, paths, strict=True))
    _check_together(sources)
    return Sources(sources, settings.shard_size)


def _existing(name: str) -> Path:
    path = Path(name).expanduser() if name.startswith("~/") else Path(name)
    try:
        if name and (path.is_file() or path.is_dir()):
            return path
        if name and path.exists():
            raise InputError(f"{name}: a pipe or a device can be read only once. Save its content to a file.")
        near = suggest(path.name, (file.name for file in path.parent.glob("*")))
    except OSError as error:
        raise InputError(f"{name}: cannot be read ({error.strerror}). Check the path.") from None
    raise InputError(f"{name}: no such file or folder. {near if near.endswith('?') else 'Check the path.'}")


def _detect(path: Path) -> type[Source]:
    for kind in FORMATS.values():
        if kind.recognises(path):
            return kind
    known = " or ".join(f"{kind.description} ({name})" for name, kind in FORMATS.items())
    raise InputError(f"{path}: its name does not tell its format. If it is {known}, set source.format.")


def _check_together(sources: tuple[Source, ...]) -> None:
    first = sources[0]
    by_content: dict[str, Source] = {}
    for source in sources:
        if (twin := by_content.setdefault(source.digest, source)) is not source:
            raise InputError(f"{twin.name} and {source.name} have the same content. Give only one of them.")
        if source.contents != first.contents:
            raise InputError(
                f"{first.name} has {first.contents}, but {source.name} has {source.contents}. "
                "Their graphs cannot be compared, so read them into separate collections."
            )
