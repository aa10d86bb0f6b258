"""Several sources, of any formats, as one stream of batches."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from operator import call

from graphgram.errors import InputError, name_some
from graphgram.graphs import Contents, without_structures
from graphgram.readers.batches import Batch, RejectPolicy, rebatch, reject_repeats
from graphgram.readers.discovery import discover
from graphgram.readers.errors import UnmetSettingError
from graphgram.readers.files import File
from graphgram.readers.graph_files import GraphFiles
from graphgram.readers.ids import IdIndex
from graphgram.readers.listing import list_sources
from graphgram.readers.molecules import NOTES_WITHOUT_STRUCTURES
from graphgram.readers.parts import Job, Part
from graphgram.readers.settings import SourceSettings
from graphgram.readers.source import Source
from graphgram.support.executors import IN_PROCESS, Executor
from graphgram.support.hashing import digest

# Raise this whenever the same files and settings come to give other graphs, ids or classes.
READER_VERSION = 2

_MOST_JOBS_IN_PROCESS = 4  # So few are quicker to do here than to send to workers.


@dataclass(frozen=True)
class Sources:
    """Opened sources. `batches` reads them anew each time."""

    sources: tuple[Source, ...]
    unread: tuple[File, ...]
    settings: SourceSettings
    qualified: bool = False  # Whether the ids of graph files start with their folder's name.
    keeps_structures: bool = True  # False reads molecules as plain graphs.

    @property
    def key(self) -> str:
        """Return a digest of the content and how it is read, but not of the paths or shard size."""
        chosen = self.settings.model_dump(
            mode="json", exclude={"paths", "format", "shard_size", "strict", "max_rejected"}
        )
        sources = [(source.format, source.digest, source.reading) for source in self.sources]
        return digest(READER_VERSION, chosen, sources)

    @property
    def formats(self) -> list[str]:
        return list(dict.fromkeys(source.format for source in self.sources))

    @property
    def notes(self) -> list[str]:
        """Return what was chosen, changed or not used, in words for the user."""
        notes = [note for source in self.sources for note in source.notes]
        if not self.has_structures:
            notes = [NOTES_WITHOUT_STRUCTURES.get(note, note) for note in notes]
        return list(dict.fromkeys(notes))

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
        return self.sources[0].contents.with_structures(self.has_structures)

    @property
    def has_structures(self) -> bool:
        """Whether every graph is a molecule with its structure. Otherwise none keeps one."""
        return self.keeps_structures and all(source.has_structures for source in self.sources)

    @property
    def ids_may_repeat(self) -> bool:
        return any(source.has_own_ids for source in self.sources)

    def batches(self, executor: Executor = IN_PROCESS) -> Iterator[Batch]:
        """Yield all the graphs in order, `shard_size` at a time."""
        return rebatch(self._parts(executor), self.settings.shard_size)

    def jobs(self, executor: Executor) -> tuple[Iterator[Job], Executor]:
        """Return the jobs that parse the sources, and `executor` if they are worth sending to it.

        The same sources and settings always give the same jobs.
        """
        size = self.settings.shard_size
        jobs: Iterator[Job] = chain.from_iterable(source.split(size) for source in self.sources)
        if not self.has_structures:
            jobs = (partial(_as_plain_graphs, job) for job in jobs)
        first_jobs = list(islice(jobs, _MOST_JOBS_IN_PROCESS + 1))
        if len(first_jobs) <= _MOST_JOBS_IN_PROCESS:
            executor = IN_PROCESS
        # Jobs hold their records. Unlike a list, its iterator lets go of them once it is used up.
        return chain(iter(first_jobs), jobs), executor

    def _parts(self, executor: Executor) -> Iterator[Part]:
        jobs, executor = self.jobs(executor)
        ids_may_repeat = self.ids_may_repeat
        seen = IdIndex()
        policy = RejectPolicy(self.settings)
        for part in executor.in_order(call, jobs):
            if ids_may_repeat:
                part = reject_repeats(part, seen)
            first_reject = part.rejects[0] if part.rejects else None
            policy.note(len(part.graphs), len(part.rejects), first_reject)
            yield part
        policy.finish()


def _as_plain_graphs(job: Job) -> Part:
    part = job()
    return part._replace(graphs=without_structures(part.graphs))


def open_sources(settings: SourceSettings, qualified: bool | None = None) -> Sources:
    """Open every source, so that most mistakes show before any work starts.

    `qualified` says whether the ids of graph files start with their folder's name. By default they
    do if there are several such folders.
    """
    if not settings.paths:
        raise InputError("There is nothing to read. Name a file or a folder, or set source.paths.")
    discoveries = [discover(listing, settings) for listing in list_sources(settings.paths)]
    sources = tuple(source for discovery in discoveries for source in discovery.sources)
    unread = tuple(file for discovery in discoveries for file in discovery.unread)
    for key in settings.given():
        if not any(key in source.settings_used for source in sources):
            raise UnmetSettingError(
                f"source.{key} is set, but {sources[0].name} is {sources[0].description}, "
                "which has no such column. Remove the setting.",
                key,
            )
    folders = [source for source in sources if isinstance(source, GraphFiles)]
    if qualified is None:
        qualified = len(folders) > 1
    if qualified:
        for folder in folders:
            folder.qualify_ids()
    _check_together(sources)
    return Sources(sources, unread, settings, qualified)


def _check_together(sources: tuple[Source, ...]) -> None:
    """Raise if two sources are the same, or carry different kinds of data."""
    first = sources[0]
    by_content: dict[str, Source] = {}
    for source in sources:
        twin = by_content.setdefault(source.digest, source)
        if twin is not source:
            raise InputError(
                f"{twin.name} and {source.name} have the same content. Give only one of them."
            )
        if source.contents != first.contents:
            message = (
                f"{first.name} has {first.contents}, but {source.name} has {source.contents}. "
                "Their graphs cannot be compared, so read them into separate collections."
            )
            if "node_labels" in source.settings_used:
                message += (
                    " If they are alike, set source.node_labels, node_attributes and edge_labels."
                )
            raise InputError(message)
