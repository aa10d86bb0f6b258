"""Writing batches of graphs as shards, and the record that describes them."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from graphgram.errors import InputError
from graphgram.model.sources import working_folder
from graphgram.readers import Batch, Sources
from graphgram.readers.values import is_measurement
from graphgram.store import results, shards
from graphgram.store.objects import Objects
from graphgram.store.records import MOST_CLASSES_COUNTED, Dataset, Input, Shard
from graphgram.store.tables import read_table
from graphgram.support.hashing import digest
from graphgram.support.progress import track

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
            names = pc.unique(shards.read_whole_column(objects, dataset.shards, "class"))
            tally.classes.update(names.drop_null()[:MOST_CLASSES_COUNTED].to_pylist())
        return tally

    def write(self, objects: Objects, batches: Iterable[Batch]) -> pa.Table:
        """Write a shard for each batch, and return the batches' rejects."""
        rejects = [results.rejects_table([])]
        with track("ingest: graphs") as advance:
            for batch in batches:
                if batch.rejects:
                    rejects.append(results.rejects_table(batch.rejects))
                if len(batch.graphs):
                    self.shards.append(shards.write_shard(objects, len(self.shards), batch.graphs))
                    self._count(batch)
                advance(len(batch.graphs))
        return pa.concat_tables(rejects)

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

    def _count(self, batch: Batch) -> None:
        graphs = batch.graphs
        classes = []
        if graphs.classes is not None:
            classes = [name for name in graphs.classes if name is not None]
        self.totals.update(
            graphs=len(graphs),
            nodes=int(graphs.node_offsets[-1]),
            edges=len(graphs.edges),
            self_loops_dropped=batch.dropped.self_loops,
            repeats_dropped=batch.dropped.repeats,
            one_way_edges=batch.dropped.one_way,
            without_class=len(graphs) - len(classes),
        )
        if len(self.classes) < MOST_CLASSES_COUNTED:
            self.classes.update(classes)


def write_dataset(
    objects: Objects, key: str, sources: Sources, batches: Iterable[Batch]
) -> Dataset:
    tally = _Tally()
    rejects = tally.write(objects, batches)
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
    objects: Objects,
    stored: Dataset,
    sources: Sources,
    given: dict[str, Any],
    batches: Iterable[Batch],
) -> Dataset:
    """Write `batches` after the stored graphs. Return `stored` itself if they bring nothing new.

    `given` holds the source settings that were not taken from the store.
    """
    tally = _Tally.of(objects, stored)
    own_rejects = tally.write(objects, batches)
    rejects = _merge_rejects(read_table(objects.committed, stored.rejects), own_rejects)
    added = tally.totals["graphs"] - stored.graphs
    if not added and len(rejects) == stored.rejected:
        return stored

    new_shards = [_identity(shard) for shard in tally.shards[len(stored.shards) :]]

    entry = _record_input(objects, len(stored.inputs), sources, given, own_rejects)
    changes = {
        "key": digest(stored.key, new_shards) if added else stored.key,
        "appended": stored.appended + added,
        "since_fit": stored.since_fit + added,
        "inputs": [*stored.inputs, entry],
        "sources": _union(stored.sources, sources.settings.paths),
        "formats": _union(stored.formats, sources.formats),
        "notes": _union(stored.notes, sources.notes),
        "rejected": len(rejects),
        "rejects": results.write_rejects(objects, rejects),
    }
    return stored.model_copy(update=changes | tally.fields())


def _identity(shard: Shard) -> tuple[str, ...]:
    if shard.structures is None:
        return shard.content, shard.ids
    return shard.content, shard.ids, shard.structures


def _record_input(
    objects: Objects, number: int, sources: Sources, settings: dict[str, Any], rejects: pa.Table
) -> Input:
    return Input(
        settings=settings,
        working_folder=working_folder(),
        files={source.digest: source.name for source in sources.sources},
        rejects=results.write_input_rejects(objects, number, rejects),
    )


def _merge_rejects(earlier: pa.Table, later: pa.Table) -> pa.Table:
    """List each rejected record once, wherever its file now is."""

    def records(table: pa.Table) -> pa.ChunkedArray:
        lines = table["line"].cast(pa.string())
        return pc.binary_join_element_wise(table["id"], lines, table["reason"], "\n")

    is_new = pc.invert(pc.is_in(records(later), records(earlier)))
    return pa.concat_tables([earlier, later.filter(is_new)])


def _union(first: Iterable[str], second: Iterable[str]) -> list[str]:
    return list(dict.fromkeys([*first, *second]))
