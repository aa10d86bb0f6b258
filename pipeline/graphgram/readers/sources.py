"""Several sources, of any formats, as one stream of batches."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import chain
from operator import call

from graphgram.errors import InputError, name_some
from graphgram.graphs import Contents, without_edge_data, without_structures
from graphgram.readers import limits
from graphgram.readers.batches import Batch, RejectPolicy, rebatch, settle_repeats
from graphgram.readers.discovery import discover
from graphgram.readers.empty import refusal
from graphgram.readers.errors import UnmetSettingError
from graphgram.readers.files import File
from graphgram.readers.graph_files import GraphFiles
from graphgram.readers.listing import list_sources
from graphgram.readers.molecules import NOTES_WITHOUT_STRUCTURES
from graphgram.readers.parts import Job, Part, worth_sending
from graphgram.readers.repeats import RepeatedIds
from graphgram.readers.settings import LATER_SETTINGS, SourceSettings
from graphgram.readers.source import Source
from graphgram.support.executors import IN_PROCESS, Executor
from graphgram.support.hashing import digest

# Raising this makes every store take its own sources for others, and so replace its collection.
READER_VERSION = 2


@dataclass(frozen=True)
class Sources:
    """Opened sources. Once they are surveyed, `batches` reads them anew each time."""

    sources: tuple[Source, ...]
    unread: tuple[File, ...]
    settings: SourceSettings
    qualified: bool = False  # Whether the ids of graph files start with their folder's name.
    empty: tuple[File, ...] = ()  # These files have no record.
    keeps_structures: bool = True  # False reads molecules as plain graphs.
    keeps_edge_data: bool = True  # False drops weights and directions.
    # What the survey of each source returned. It is empty until then.
    findings: list[str] = field(default_factory=list)

    @property
    def key(self) -> str:
        """Return a digest of the content and how it is read, but not of the paths or shard size."""
        left_out = {"paths", "format", "shard_size", "strict", "max_rejected"}
        changed = self.settings.model_dump(exclude_defaults=True)
        left_out.update(key for key in LATER_SETTINGS if key not in changed)
        chosen = self.settings.model_dump(mode="json", exclude=left_out)
        sources = [(source.format, source.digest, source.reading) for source in self.sources]
        return digest(READER_VERSION, chosen, sources)

    @cached_property
    def further_digests(self) -> list[str]:
        """Return digests of the files that are read, but are no part of `key`."""
        return [file.digest() for source in self.sources for file in source.further_files]

    @property
    def stored_bytes(self) -> int:
        paths = {file.path for source in self.sources for file in source.files}
        return sum(path.stat().st_size for path in paths)

    def survey(self, executor: Executor = IN_PROCESS, known: Sequence[str] = ()) -> None:
        """Settle what depends on all the records, unless `known` holds the `findings` already."""
        if self.findings or not self.sources:
            return
        earlier: Sequence[str | None] = known or [None] * len(self.sources)
        pairs = zip(self.sources, earlier, strict=True)
        findings = [source.survey(executor, found) for source, found in pairs]
        _check_contents(self.sources)
        self.findings.extend(findings)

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
        warnings = []
        if self.unread:
            warnings.append(
                f"Not read: {name_some(map(str, self.unread))}. Give a file by its path to read "
                "it, or to learn why it cannot be."
            )
        if self.empty:
            warnings.append(f"There is no record in {name_some(map(str, self.empty))}.")
        return warnings

    @property
    def cautions(self) -> list[str]:
        """Return warnings about what was read and then not used, or may have been misjudged."""
        return [caution for source in self.sources for caution in source.cautions]

    def direction_cautions(self, uneven: int) -> list[str]:
        """Warn if some edges were listed both ways and, in the same graphs, `uneven` one way."""
        undeclared = [source.name for source in self.sources if not source.declares_direction]
        if (
            not (uneven and undeclared and self.keeps_edge_data)
            or self.settings.directed is not None
        ):
            return []
        return [
            f"{name_some(undeclared)}: the edges' direction is not used, though some are listed "
            f"both ways and {uneven:,} only one way. Set source.directed to true to use it, or to "
            "false."
        ]

    def check_size(self, nodes: int, edges: int) -> None:
        """Refuse graphs that so far have so many nodes and edges, if the files only claim them."""
        problem = limits.unlisted_nodes_problem(nodes, edges)
        if problem and not (self.contents.node_labels or self.contents.node_attributes):
            raise InputError(f"{name_some(source.name for source in self.sources)}: {problem}")

    @property
    def contents(self) -> Contents:
        return self.sources[0].contents.with_structures(self.has_structures)

    @property
    def has_structures(self) -> bool:
        """Whether every graph is a molecule with its structure. Otherwise none keeps one."""
        return self.keeps_structures and all(source.has_structures for source in self.sources)

    def repeated_ids(self) -> RepeatedIds | None:
        """Return what decides about the repeated ids of one reading, or None if none can repeat."""
        if not any(source.has_own_ids for source in self.sources):
            return None
        asked = self.settings.repeated_ids
        numbers = asked == "number" or (asked == "auto" and self.settings.id_column is None)
        keeps_copies = asked == "number" or all(source.keeps_copies for source in self.sources)
        return RepeatedIds(numbers, keeps_copies)

    def batches(self, executor: Executor = IN_PROCESS) -> Iterator[Batch]:
        """Yield all the graphs in order, `shard_size` at a time."""
        return rebatch(self._parts(executor), self.settings.shard_size)

    def jobs(self, executor: Executor) -> tuple[Iterator[Job], Executor]:
        """Return the jobs that parse the sources, and `executor` if they are worth sending to it.

        The same sources and settings always give the same jobs.
        """
        size = self.settings.shard_size
        jobs: Iterator[Job] = chain.from_iterable(source.split(size) for source in self.sources)
        trim = partial(_trimmed, self.has_structures, self.keeps_edge_data)
        return worth_sending((partial(trim, job) for job in jobs), executor)

    def _parts(self, executor: Executor) -> Iterator[Part]:
        repeated = self.repeated_ids()
        jobs, executor = self.jobs(executor)
        policy = RejectPolicy(self.settings)
        nodes = edges = 0
        for part in executor.in_order(call, jobs):
            nodes, edges = nodes + int(part.graphs.node_offsets[-1]), edges + len(part.graphs.edges)
            self.check_size(nodes, edges)
            if repeated:
                part = settle_repeats(part, repeated)
            first_reject = part.rejects[0] if part.rejects else None
            policy.note(len(part.graphs), len(part.rejects), first_reject)
            yield part
        policy.finish()


def _trimmed(keeps_structures: bool, keeps_edge_data: bool, job: Job) -> Part:
    part = job()
    graphs = part.graphs if keeps_structures else without_structures(part.graphs)
    return part._replace(graphs=graphs if keeps_edge_data else without_edge_data(graphs))


def open_sources(
    settings: SourceSettings, qualified: bool | None = None, executor: Executor = IN_PROCESS
) -> Sources:
    """Return the sources of `find_sources`, surveyed and so ready to read."""
    sources = find_sources(settings, qualified)
    sources.survey(executor)
    return sources


def find_sources(settings: SourceSettings, qualified: bool | None = None) -> Sources:
    """Open every source, so that most mistakes show before any work starts.

    `qualified` says whether the ids of graph files start with their folder's name. By default they
    do if there are several such folders.
    """
    if not settings.paths:
        raise InputError("There is nothing to read. Name a file or a folder, or set source.paths.")
    listings = list_sources(settings.paths, settings.encoding)
    discoveries = [discover(listing, settings) for listing in listings]
    sources = tuple(source for discovery in discoveries for source in discovery.sources)
    unread = tuple(file for discovery in discoveries for file in discovery.unread)
    empty = tuple(file for discovery in discoveries for file in discovery.empty)
    if not sources:
        raise refusal(empty[0])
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
    _check_all_differ(sources)
    return Sources(sources, unread, settings, qualified, empty)


def _check_all_differ(sources: tuple[Source, ...]) -> None:
    by_content: dict[str, Source] = {}
    for source in sources:
        twin = by_content.setdefault(source.digest, source)
        if twin is not source:
            raise InputError(
                f"{twin.name} and {source.name} have the same content. Give only one of them."
            )


def _check_contents(sources: tuple[Source, ...]) -> None:
    """Raise if two sources carry different kinds of data."""
    first = sources[0]
    for source in sources:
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
