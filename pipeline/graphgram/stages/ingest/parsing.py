"""Parsing sources into stored parts on the workers. The driver sees only an outline of each."""

import json
from collections.abc import Iterator
from functools import partial
from operator import attrgetter
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from graphgram._version import __version__
from graphgram.graphs import DroppedEdges
from graphgram.readers import Reject, Sources
from graphgram.readers.batches import REPEATED_ID, find_repeats
from graphgram.readers.ids import IdIndex
from graphgram.readers.parts import Job, Part
from graphgram.store import shards
from graphgram.store.parsed import ParsedParts
from graphgram.store.shards import Catalogue
from graphgram.support.arrays import Ints
from graphgram.support.executors import Executor
from graphgram.support.hashing import digest

_NOTES = b"notes"  # A part's metadata has under this key what is not in the columns of a shard.


class Outline(NamedTuple):
    """The graphs of a stored part that are still wanted, and the part's rejects."""

    part: int
    rows: range | Ints  # Where the graphs are in the part.
    catalogue: Catalogue
    places: list[tuple[str, int]]  # The file and line of every row of the part.
    rejects: list[Reject]
    dropped: DroppedEdges

    def without(self, positions: Ints) -> "Outline":
        if not len(positions):
            return self
        kept = np.delete(np.arange(len(self.rows)), positions)
        rows = np.asarray(self.rows, np.int32)[kept]
        return self._replace(rows=rows, catalogue=self.catalogue.take(kept))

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
    choices = (sources.settings.shard_size, sources.qualified, sources.has_structures)
    return digest(__version__, sources.key, names, choices)


def parse(
    sources: Sources, jobs: Iterator[Job], parts: ParsedParts, executor: Executor
) -> Iterator[Outline]:
    """Do each job whose part is not yet stored. Yield all in order, with repeated ids rejected."""
    seen = IdIndex()
    ids_may_repeat = sources.ids_may_repeat
    for outline in executor.in_order(partial(_parse_part, parts), enumerate(jobs)):
        if ids_may_repeat:
            repeats = find_repeats(outline.catalogue.ids.to_pylist(), seen)
            outline = outline.with_rejects(repeats, REPEATED_ID).without(repeats)
        yield outline


def _parse_part(parts: ParsedParts, task: tuple[int, Job]) -> Outline:
    number, job = task
    table = parts.find(number)
    if table is None:
        table = _as_table(job())
        parts.write(number, table)
    places, rejects, dropped = json.loads(table.schema.metadata[_NOTES])
    files: dict[str, str] = {}  # One object for each name is pickled only once.
    return Outline(
        part=number,
        rows=range(len(table)),
        catalogue=Catalogue.of_table(table),
        places=[(files.setdefault(file, file), line) for file, line in places],
        rejects=[Reject(*fields) for fields in rejects],
        dropped=DroppedEdges(*dropped),
    )


def _as_table(part: Part) -> pa.Table:
    notes = json.dumps([part.places, part.rejects, part.dropped], default=int)
    return shards.as_table(part.graphs).replace_schema_metadata({_NOTES: notes})
