"""Writing sources as shards, and the record that describes them."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from graphgram.context import Context, Ingested
from graphgram.errors import InputError
from graphgram.model.sources import working_folder
from graphgram.readers import Sources
from graphgram.readers.batches import RejectPolicy
from graphgram.readers.values import is_measurement
from graphgram.stages.ingest.cutting import Piece, write_shards
from graphgram.stages.ingest.parsing import Outline, parse, parts_key
from graphgram.stages.ingest.rejects import RejectList, reject_list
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
    "self_loops_dropped",
    "repeats_dropped",
    "one_way_edges",
    "without_class",
}


@dataclass
class _Tally:
    """The shards that have been written so far, and the counts of what is in them."""

    shards: list[Shard] = field(default_factory=list)
    totals: Counter[str] = field(default_factory=Counter)
    classes: set[str] = field(default_factory=set)

    @classmethod
    def of(cls, objects: Objects, dataset: Dataset) -> "_Tally":
        tally = cls(list(dataset.shards), Counter(dataset.model_dump(include=_TOTALS)))
        if dataset.classes:
            for names in shards.read_column(objects, dataset.shards, "class"):
                if len(tally.classes) < MOST_CLASSES_COUNTED:
                    tally.classes.update(names.unique().drop_null().to_pylist())
        return tally

    def write(
        self, context: Context, sources: Sources, rejects: RejectList, sift: Sift | None = None
    ) -> None:
        """Add the graphs of `sources` as shards, and their rejects to `rejects`.

        All is parsed before any shard is written, so that an attempt which is cut short while it
        parses has done nothing that the next must repeat.
        """
        parts = ParsedParts.begin(context.objects, parts_key(sources))
        jobs, executor = sources.jobs(context.executor)
        outlines = parse(sources, jobs, parts, executor)
        pieces = self._choose(outlines, RejectPolicy(sources.settings), rejects, sift)

        first, size = len(self.shards), sources.settings.shard_size
        with track("ingest: shards", -(-sum(len(rows) for _, rows in pieces) // size)) as advance:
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
        policy: RejectPolicy,
        rejects: RejectList,
        sift: Sift | None,
    ) -> list[Piece]:
        """Return the rows of the parts that go into shards."""
        pieces = []
        dropped: Counter[str] = Counter()
        with track("ingest: graphs") as advance:
            for outline in outlines:
                records = len(outline.rows) + len(outline.rejects)
                if sift:
                    outline = sift(outline)
                first_reject = outline.rejects[0] if outline.rejects else None
                policy.note(records - len(outline.rejects), len(outline.rejects), first_reject)
                if outline.rejects:
                    rejects.add(results.rejects_table(outline.rejects))
                if len(outline.rows):
                    pieces.append(Piece(outline.part, outline.rows))
                dropped.update(
                    self_loops_dropped=outline.dropped.self_loops,
                    repeats_dropped=outline.dropped.repeats,
                    one_way_edges=outline.dropped.one_way,
                )
                advance(len(outline.rows))
        policy.finish()
        if pieces:
            self.totals.update(dropped)
        return pieces


def write_dataset(context: Context, key: str, sources: Sources) -> Ingested:
    tally = _Tally()
    with reject_list() as rejects:
        tally.write(context, sources, rejects)
        dataset = _record_dataset(context.objects, key, sources, tally, rejects)
    return Ingested(dataset)


def _record_dataset(
    objects: Objects, key: str, sources: Sources, tally: _Tally, rejects: RejectList
) -> Dataset:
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
        inputs=[_record_input(objects, 0, sources, {"paths": paths}, rejects)],
        formats=sources.formats,
        notes=sources.notes,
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
    with reject_list() as own_rejects, reject_list() as rejects:
        tally.write(context, sources, own_rejects, sift)
        rejects.add_merged(read_parts(objects.committed, stored.rejects), own_rejects)
        added = tally.totals["graphs"] - stored.graphs
        if not added and len(rejects) == stored.rejected:
            return graphs
        entry = _record_input(objects, len(stored.inputs), sources, given, own_rejects)
        rejects_file = results.write_rejects(objects, rejects)

    new_shards = [_identity(shard) for shard in tally.shards[len(stored.shards) :]]
    changes = {
        "key": digest(stored.key, new_shards) if added else stored.key,
        "appended": stored.appended + added,
        "since_fit": stored.since_fit + added,
        "inputs": [*stored.inputs, entry],
        "sources": _union(stored.sources, sources.settings.paths),
        "formats": _union(stored.formats, sources.formats),
        "notes": _union(stored.notes, sources.notes),
        "rejected": len(rejects),
        "rejects": rejects_file,
    }
    dataset = stored.model_copy(update=changes | tally.fields())
    return Ingested(dataset)


def _identity(shard: Shard) -> tuple[str, ...]:
    if shard.structures is None:
        return shard.content, shard.ids
    return shard.content, shard.ids, shard.structures


def _record_input(
    objects: Objects, number: int, sources: Sources, settings: dict[str, Any], rejects: RejectList
) -> Input:
    return Input(
        settings=settings,
        working_folder=working_folder(),
        files={source.digest: source.name for source in sources.sources},
        rejects=results.write_input_rejects(objects, number, rejects),
    )


def _union(first: Iterable[str], second: Iterable[str]) -> list[str]:
    return list(dict.fromkeys([*first, *second]))
