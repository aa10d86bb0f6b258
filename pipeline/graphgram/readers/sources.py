"""Several sources, of any formats, as one stream of batches."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from operator import call

from graphgram.errors import InputError, name_some
from graphgram.graphs import Contents
from graphgram.readers.batches import Batch, RejectPolicy, rebatch, reject_repeats
from graphgram.readers.discovery import discover
from graphgram.readers.errors import UnmetSettingError
from graphgram.readers.files import File
from graphgram.readers.graph_files import GraphFiles
from graphgram.readers.ids import IdIndex
from graphgram.readers.listing import list_sources
from graphgram.readers.settings import SourceSettings
from graphgram.readers.source import Part, Source
from graphgram.support.executors import IN_PROCESS, Executor
from graphgram.support.hashing import digest

# Raise this whenever the same files and settings come to give other graphs, ids or classes.
READER_VERSION = 2

_JOBS_WORTH_NO_WORKER = 4


@dataclass(frozen=True)
class Sources:
    """Opened sources. `batches` reads them anew each time."""

    sources: tuple[Source, ...]
    unread: tuple[File, ...]
    settings: SourceSettings
    qualified: bool = False  # Whether the ids of graph files start with their folder's name.

    @property
    def key(self) -> str:
        """Changes with the content and how it is read, and not with the paths or the shard size."""
        chosen = self.settings.model_dump(
            mode="json", exclude={"paths", "format", "shard_size", "strict", "max_rejected"}
        )
        return digest(
            READER_VERSION, chosen, [(s.format, s.digest, s.reading) for s in self.sources]
        )

    @property
    def formats(self) -> list[str]:
        return list(dict.fromkeys(source.format for source in self.sources))

    @property
    def notes(self) -> list[str]:
        """What was chosen, changed or not used."""
        return list(dict.fromkeys(note for source in self.sources for note in source.notes))

    @property
    def warnings(self) -> list[str]:
        if not self.unread:
            return []
        names = name_some(map(str, self.unread))
        return [
            f"Not read: {names}. Give a file by its path to read it, or to learn why it cannot be."
        ]

    @property
    def contents(self) -> Contents:
        return self.sources[0].contents

    def batches(
        self, executor: Executor = IN_PROCESS, sift: Callable[[Part], Part] | None = None
    ) -> Iterator[Batch]:
        """All the graphs in order, `shard_size` at a time. `sift` may leave some out, or reject them."""
        return rebatch(self._parts(executor, sift), self.settings.shard_size)

    def _parts(self, executor: Executor, sift: Callable[[Part], Part] | None) -> Iterator[Part]:
        jobs = chain.from_iterable(
            source.split(self.settings.shard_size) for source in self.sources
        )
        first = list(islice(jobs, _JOBS_WORTH_NO_WORKER + 1))
        executor = executor if len(first) > _JOBS_WORTH_NO_WORKER else IN_PROCESS
        jobs, first = chain(iter(first), jobs), []
        seen = IdIndex() if any(source.has_own_ids for source in self.sources) else None
        policy = RejectPolicy(self.settings)
        for part in executor.in_order(call, jobs):
            part = part if seen is None else reject_repeats(part, seen)
            records = len(part.graphs) + len(part.rejects)
            part = sift(part) if sift else part
            policy.note(
                records - len(part.rejects), len(part.rejects), next(iter(part.rejects), None)
            )
            yield part
        policy.finish()


def open_sources(settings: SourceSettings, qualified: bool | None = None) -> Sources:
    """Open every source, so that most mistakes show before any work starts."""
    if not settings.paths:
        raise InputError("There is nothing to read. Name a file or a folder, or set source.paths.")
    found = [discover(listing, settings) for listing in list_sources(settings.paths)]
    sources = tuple(source for one in found for source in one.sources)
    for key in settings.given():
        if not any(key in source.settings_used for source in sources):
            raise UnmetSettingError(
                f"source.{key} is set, but {sources[0].name} is {sources[0].description}, "
                "which has no such column. Remove the setting.",
                key,
            )
    folders = [source for source in sources if isinstance(source, GraphFiles)]
    if qualified := len(folders) > 1 if qualified is None else qualified:
        for folder in folders:
            folder.qualify_ids()
    _check_together(sources)
    return Sources(
        sources, tuple(file for one in found for file in one.unread), settings, bool(qualified)
    )


def _check_together(sources: tuple[Source, ...]) -> None:
    first = sources[0]
    by_content: dict[str, Source] = {}
    for source in sources:
        if (twin := by_content.setdefault(source.digest, source)) is not source:
            raise InputError(
                f"{twin.name} and {source.name} have the same content. Give only one of them."
            )
        if source.contents != first.contents:
            raise InputError(
                f"{first.name} has {first.contents}, but {source.name} has {source.contents}. "
                "Their graphs cannot be compared, so read them into separate collections."
                + " If they are alike, set source.node_labels, node_attributes and edge_labels."
                * ("node_labels" in source.settings_used)
            )
