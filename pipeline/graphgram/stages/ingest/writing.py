"""Writing sources as shards, and the record that describes them."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from math import ceil
from typing import Any, NamedTuple

from graphgram.context import Context, Ingested
from graphgram.errors import InputError
from graphgram.model.sources import working_folder
from graphgram.readers import Sources
from graphgram.readers.batches import RejectPolicy
from graphgram.readers.values import is_measurement
from graphgram.stages.ingest.cutting import Piece, write_shards
from graphgram.stages.ingest.parsing import Outline, parse, parts_key
from graphgram.stages.ingest.rejects import RejectList, reject_list
from graphgram.stages.ingest.twins import describe_twins
from graphgram.store import results, shards
from graphgram.store.objects import Objects
from graphgram.store.parsed import ParsedParts
from graphgram.store.records import MOST_CLASSES_COUNTED, Dataset, Input, Shard
from graphgram.store.tables import read_parts
from graphgram.support.hashing import digest
from graphgram.support.progress import track

Sift = Callable[[Outline], Outline]
"""Leaves out some of a part's graphs, or rejects them."""

_MOST_NUMERIC_CLASSES = 20
_TOTALS = {
    "graphs",
    "nodes",
    "edges",
    "weighted_edges",
    "directed_edges",
    "self_loops_dropped",
    "repeats_dropped",
    "one_way_edges",
    "without_class",
}


class _Lists(NamedTuple):
    """The records of one input that are not stored as they were read."""

    rejects: RejectList
    renamed: RejectList


@contextmanager
def _lists() -> Iterator[_Lists]:
    with reject_list() as rejects, reject_list() as renamed:
        yield _Lists(rejects, renamed)


@dataclass
class _Tally:
    """The shards that have been written so far, and the counts of what is in them."""

    shards: list[Shard] = field(default_factory=list)
    totals: Counter[str] = field(default_factory=Counter)
    classes: set[str] = field(default_factory=set)
    # These two describe only the sources that were written last.
    notes: list[str] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, objects: Objects, dataset: Dataset) -> "_Tally":
        tally = cls(list(dataset.shards), Counter(dataset.model_dump(include=_TOTALS)))
        if dataset.classes:
            tally.classes = shards.distinct_classes(objects, dataset.shards)
        return tally

    def write(
        self, context: Context, sources: Sources, lists: _Lists, sift: Sift | None = None
    ) -> None:
        """Add the graphs of `sources` as shards, and their other records to `lists`.

        All is parsed before any shard is written, so that an attempt which is cut short while it
        parses has done nothing that the next must repeat.
        """
        parts = ParsedParts.begin(context.objects, parts_key(sources))
        jobs, executor = sources.jobs(context.executor)
        repeated = sources.repeated_ids()
        pieces = self._choose(parse(jobs, parts, repeated, executor), sources, lists, sift)
        self.notes = sources.notes + (repeated.notes if repeated else [])

        first, size = shards.next_number(self.shards), sources.settings.shard_size
        graphs = sum(len(piece.rows) for piece in pieces)
        with track("ingest: shards", ceil(graphs / size)) as advance:
            for written in write_shards(context.objects, parts, pieces, first, size, executor):
                self.shards.append(written.shard)
                self.totals.update(written.totals)
                if len(self.classes) < MOST_CLASSES_COUNTED:
                    self.classes.update(written.classes)
                advance(1)

    def fields(self) -> dict[str, Any]:
        """Return the fields of a `Dataset` that follow from its graphs."""
        with_class = self.totals["graphs"] - self.totals["without_class"]
        are_many = len(self.classes) > min(_MOST_NUMERIC_CLASSES, with_class / 2)
        return {
            **self.totals,
            "shards": self.shards,
            "classes": min(len(self.classes), MOST_CLASSES_COUNTED),
            "real_targets": are_many and any(map(is_measurement, self.classes)),
        }

    def _choose(
        self,
        outlines: Iterable[Outline],
        sources: Sources,
        lists: _Lists,
        sift: Sift | None,
    ) -> list[Piece]:
        """Return the rows of the parts that go into shards."""
        pieces = []
        policy = RejectPolicy(sources.settings)
        dropped: Counter[str] = Counter()
        nodes = edges = uneven = 0
        with track("ingest: graphs") as advance:
            for outline in outlines:
                nodes, edges = nodes + outline.size[0], edges + outline.size[1]
                sources.check_size(nodes, edges)
                uneven += outline.dropped.uneven
                records = len(outline.rows) + len(outline.rejects)
                if sift:
                    outline = sift(outline)
                first_reject = outline.rejects[0] if outline.rejects else None
                policy.note(records - len(outline.rejects), len(outline.rejects), first_reject)
                if outline.rejects:
                    lists.rejects.add(results.rejects_table(outline.rejects))
                if outline.renamed:
                    lists.renamed.add(results.rejects_table(outline.renamed))
                if len(outline.rows):
                    pieces.append(Piece(outline.part, outline.rows, outline.new_ids or None))
                dropped.update(
                    self_loops_dropped=outline.dropped.self_loops,
                    repeats_dropped=outline.dropped.repeats,
                    one_way_edges=outline.dropped.one_way,
                )
                advance(len(outline.rows))
        policy.finish()
        self.cautions = sources.direction_cautions(uneven)
        if pieces:
            self.totals.update(dropped)
        return pieces


def write_dataset(context: Context, key: str, sources: Sources) -> Ingested:
    tally = _Tally()
    with _lists() as lists:
        tally.write(context, sources, lists)
        dataset = _record_dataset(context.objects, key, sources, tally, lists)
    return _with_twins(context.objects, dataset)


def _record_dataset(
    objects: Objects, key: str, sources: Sources, tally: _Tally, lists: _Lists
) -> Dataset:
    rejects = lists.rejects
    paths = list(sources.settings.paths)
    if tally.totals["graphs"] < 2:
        how_many = "is one" if tally.totals["graphs"] else "are none"
        raise InputError(
            f"{', '.join(paths)}: comparing takes at least two usable graphs, and there "
            f"{how_many}. {results.describe_rejects(rejects) or 'Add more graphs.'}"
        )
    return Dataset(
        key=key,
        sources=paths,
        # A run's other settings are the store's own, and are recorded as such.
        inputs=[_record_input(objects, 0, sources, {"paths": paths}, lists)],
        formats=sources.formats,
        notes=tally.notes,
        cautions=sources.cautions + tally.cautions,
        rejected=len(rejects),
        rejects=results.write_rejects(objects, rejects),
        warnings=[],
        origin=sources.key,
        columns=sources.sources[0].columns,
        qualified=sources.qualified,
        **tally.fields(),
        **sources.contents._asdict(),
    )


def write_longer_dataset(
    context: Context, graphs: Ingested, sources: Sources, given: dict[str, Any], sift: Sift
) -> Ingested:
    """Write `sources` after the stored graphs. Return `graphs` itself if they bring nothing new.

    `given` holds the source settings that were not taken from the store.
    """
    objects, stored = context.objects, graphs.dataset
    tally = _Tally.of(objects, stored)
    with _lists() as lists, reject_list() as rejects:
        tally.write(context, sources, lists, sift)
        rejects.add_merged(read_parts(objects.committed, stored.rejects), lists.rejects)
        added = tally.totals["graphs"] - stored.graphs
        if not added and len(rejects) == stored.rejected:
            return graphs
        entry = _record_input(objects, len(stored.inputs), sources, given, lists)
        rejects_file = results.write_rejects(objects, rejects)

    new_shards = [_identity(shard) for shard in tally.shards[len(stored.shards) :]]
    changes = {
        "key": digest(stored.key, new_shards) if added else stored.key,
        "appended": stored.appended + added,
        "since_fit": stored.since_fit + added,
        "inputs": [*stored.inputs, entry],
        "sources": _union(stored.sources, sources.settings.paths),
        "formats": _union(stored.formats, sources.formats),
        "notes": _union(stored.notes, tally.notes),
        "cautions": _union(stored.cautions, tally.cautions),
        "rejected": len(rejects),
        "rejects": rejects_file,
    }
    return _with_twins(objects, stored.model_copy(update=changes | tally.fields()))


def _with_twins(objects: Objects, dataset: Dataset) -> Ingested:
    return Ingested(dataset.model_copy(update={"twins": describe_twins(objects, dataset)}))


def _identity(shard: Shard) -> tuple[str, ...]:
    if shard.details is None:
        return shard.content, shard.ids
    return shard.content, shard.ids, shard.details


def _record_input(
    objects: Objects, number: int, sources: Sources, settings: dict[str, Any], lists: _Lists
) -> Input:
    return Input(
        settings=settings,
        working_folder=working_folder(),
        files={source.digest: source.name for source in sources.sources},
        rejects=results.write_input_rejects(objects, number, lists.rejects),
        renamed=results.write_renamed(objects, number, lists.renamed) if lists.renamed else None,
    )


def _union(first: Iterable[str], second: Iterable[str]) -> list[str]:
    return list(dict.fromkeys([*first, *second]))
