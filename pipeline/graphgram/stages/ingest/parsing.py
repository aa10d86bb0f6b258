"""Parsing sources into stored parts on the workers. The driver sees only an outline of each."""

import json
from collections.abc import Iterator
from functools import partial
from operator import attrgetter
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from graphgram._version import __version__
from graphgram.readers import Reject, Sources
from graphgram.readers.parts import Job, Part
from graphgram.readers.repeats import REPEATED_ID, RepeatedIds
from graphgram.store import shards
from graphgram.store.catalogue import Catalogue
from graphgram.store.objects import Objects
from graphgram.store.parsed import ParsedParts
from graphgram.support.arrays import Ints
from graphgram.support.edges import DroppedEdges
from graphgram.support.executors import Executor
from graphgram.support.hashing import digest

_NOTES = b"notes"  # A part's metadata has under this key what is not in the columns of a shard.
_FINDINGS = -1  # The part of this number holds what the survey found.


class Outline(NamedTuple):
    """The graphs of a stored part that are still wanted, and the part's rejects."""

    part: int
    rows: range | Ints  # Where the graphs are in the part.
    catalogue: Catalogue
    places: list[tuple[str, int]]  # The file and line of every row of the part.
    rejects: list[Reject]
    dropped: DroppedEdges
    size: tuple[int, int]  # The nodes and the edges of the whole part.
    new_ids: dict[int, str]  # The numbered id of each row that has one.
    renamed: list[Reject]  # The records that were given those, each with the new id as its reason.

    def without(self, positions: Ints) -> "Outline":
        if not len(positions):
            return self
        kept = np.delete(np.arange(len(self.rows)), positions)
        rows = np.asarray(self.rows, np.int32)[kept]
        return self._replace(rows=rows, catalogue=self.catalogue.take(kept))

    def with_new_ids(self, new_ids: dict[int, str]) -> "Outline":
        """Rename the graphs at some positions. No row may have been left out before."""
        if not new_ids:
            return self
        ids = self.catalogue.ids.to_pylist()
        renamed = [Reject(*self.places[row], ids[row], name) for row, name in new_ids.items()]
        column = pa.array([new_ids.get(row, name) for row, name in enumerate(ids)], pa.string())
        catalogue = self.catalogue._replace(ids=column)
        return self._replace(catalogue=catalogue, new_ids=new_ids, renamed=renamed)

    def with_rejects(self, positions: Ints, reason: str) -> "Outline":
        """Add a reject for the graph at each position. The graphs stay until `without`."""
        if not len(positions):
            return self
        ids = self.catalogue.ids.take(positions).to_pylist()
        places = [self.places[self.rows[position]] for position in positions.tolist()]
        added = [
            Reject(file, line, name, reason) for (file, line), name in zip(places, ids, strict=True)
        ]
        return self._replace(rejects=sorted(self.rejects + added, key=attrgetter("file", "line")))


def parts_key(sources: Sources) -> str:
    """Return a digest of all that decides the parts. Their rejects name the files."""
    names = [[source.name, *map(str, source.files)] for source in sources.sources]
    choices = (
        sources.settings.shard_size,
        sources.qualified,
        sources.has_structures,
        sources.keeps_edge_data,
    )
    return digest(__version__, sources.key, sources.further_digests, names, choices)


def survey(sources: Sources, objects: Objects, executor: Executor) -> None:
    """Survey the sources, unless an attempt that was cut short has left its findings."""
    if sources.findings:
        return
    parts = ParsedParts.begin(objects, parts_key(sources))
    saved = parts.find(_FINDINGS)
    sources.survey(executor, saved["findings"].to_pylist() if saved else ())
    parts.write(_FINDINGS, pa.table({"findings": sources.findings}))


def parse(
    jobs: Iterator[Job], parts: ParsedParts, repeated: RepeatedIds | None, executor: Executor
) -> Iterator[Outline]:
    """Do each job whose part is not yet stored. Yield all in order, with repeated ids settled."""
    for outline in executor.in_order(partial(_parse_part, parts), enumerate(jobs)):
        if repeated:
            catalogue = outline.catalogue
            rejected, new_ids = repeated.settle(catalogue.ids.to_pylist(), catalogue.identities)
            outline = outline.with_new_ids(new_ids)
            outline = outline.with_rejects(rejected, REPEATED_ID).without(rejected)
        yield outline


def _parse_part(parts: ParsedParts, task: tuple[int, Job]) -> Outline:
    number, job = task
    table = parts.find(number)
    if table is None:
        table = _as_table(job())
        parts.write(number, table)
    places, rejects, dropped, size = json.loads(table.schema.metadata[_NOTES])
    files: dict[str, str] = {}  # One object for each name is pickled only once.
    return Outline(
        part=number,
        rows=range(len(table)),
        catalogue=Catalogue.of_table(table),
        places=[(files.setdefault(file, file), line) for file, line in places],
        rejects=[Reject(*fields) for fields in rejects],
        dropped=DroppedEdges(*dropped),
        size=tuple(size),
        new_ids={},
        renamed=[],
    )


def _as_table(part: Part) -> pa.Table:
    size = [part.graphs.node_offsets[-1], len(part.graphs.edges)]
    notes = json.dumps([part.places, part.rejects, part.dropped, size], default=int)
    return shards.as_table(part.graphs).replace_schema_metadata({_NOTES: notes})
