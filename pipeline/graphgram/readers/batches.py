"""From parts of any size to batches of one size, with no id used twice and not too many rejects."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from graphgram.errors import RejectLimitError
from graphgram.graphs import DroppedEdges, Graphs, concatenate
from graphgram.readers.ids import IdIndex
from graphgram.readers.settings import SourceSettings
from graphgram.readers.source import Part, Reject


class Batch(NamedTuple):
    """Graphs, with what was left out since the batch before."""

    graphs: Graphs
    rejects: list[Reject]
    dropped: DroppedEdges


class RejectPolicy:
    """Stops a read whose rejects suggest that the file is not what it was taken for."""

    def __init__(self, settings: SourceSettings) -> None:
        self._settings, self._kept, self._rejected, self._first = settings, 0, 0, ""

    def note(self, kept: int, rejected: int, first: Reject | None) -> None:
        self._kept, self._rejected = self._kept + kept, self._rejected + rejected
        if first and not self._first:
            self._first = f"{first.file}, line {first.line}: {first.reason.rstrip('.')}"
            if self._settings.strict:
                raise RejectLimitError(
                    f"{self._first}. Correct the record, or turn source.strict off to leave it out."
                )

    def finish(self) -> None:
        records = self._kept + self._rejected
        if self._rejected > self._settings.max_rejected * records:
            raise RejectLimitError(
                f"{self._rejected:,} of {records:,} records give no usable graph, over the share of "
                f"{self._settings.max_rejected:g} that source.max_rejected allows. The first is at {self._first}. "
                "Check the file and the settings, or raise that share."
            )


def reject_repeats(part: Part, seen: IdIndex) -> Part:
    """`part`, with each graph whose id was met before turned into a reject."""
    ids, before = part.graphs.ids, len(seen)
    numbers, firsts = np.unique(seen.number(ids.tolist()), return_index=True)
    kept = firsts[numbers >= before]
    if len(kept) == len(ids):
        return part
    repeated = np.setdiff1d(np.arange(len(ids)), kept)
    repeats = [part.reject(position, "an earlier graph has the same id") for position in repeated]
    rejects = sorted(part.rejects + repeats, key=lambda reject: (reject.file, reject.line))
    return Part(
        part.graphs[kept], rejects, part.dropped, [part.places[position] for position in kept]
    )


def rebatch(parts: Iterable[Part], size: int) -> Iterator[Batch]:
    """Batches of `size` graphs. The last may be shorter, and is empty if only rejects remain."""
    graphs: Graphs | None = None
    rejects: list[Reject] = []
    dropped = DroppedEdges()
    for part in parts:
        graphs = concatenate([graphs, part.graphs]) if graphs else part.graphs
        rejects += part.rejects
        dropped = DroppedEdges(*map(sum, zip(dropped, part.dropped, strict=True)))
        while len(graphs) >= size:
            yield Batch(graphs[:size], rejects, dropped)
            graphs, rejects, dropped = graphs[size:], [], DroppedEdges()
    if graphs is not None and (graphs or rejects):
        yield Batch(graphs, rejects, dropped)
