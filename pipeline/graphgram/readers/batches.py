"""Turning parts of any size into batches of one size, and checking their ids and rejects."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from graphgram.errors import RejectLimitError
from graphgram.graphs import Graphs
from graphgram.identities import identities
from graphgram.packing import concatenate
from graphgram.readers.parts import Part, Reject
from graphgram.readers.repeats import REPEATED_ID, RepeatedIds
from graphgram.readers.settings import SourceSettings
from graphgram.support.edges import DroppedEdges


class Batch(NamedTuple):
    """Graphs, with what was left out since the batch before."""

    graphs: Graphs
    rejects: list[Reject]
    dropped: DroppedEdges


class RejectPolicy:
    """Stops a read whose rejects suggest that the file is not what it was taken for."""

    def __init__(self, settings: SourceSettings) -> None:
        self._settings = settings
        self._kept = 0
        self._rejected = 0
        self._first_reject = ""

    def note(self, kept: int, rejected: int, first: Reject | None) -> None:
        """Count one part's records. In strict mode, raise at the first reject."""
        self._kept += kept
        self._rejected += rejected
        if first and not self._first_reject:
            self._first_reject = f"{first.file}, line {first.line}: {first.reason.rstrip('.')}"
            if self._settings.strict:
                raise RejectLimitError(
                    f"{self._first_reject}. Correct the record, or turn source.strict off to leave "
                    "it out."
                )

    def finish(self) -> None:
        """Raise if too large a share of all the records was rejected."""
        records = self._kept + self._rejected
        if self._rejected > self._settings.max_rejected * records:
            raise RejectLimitError(
                f"{self._rejected:,} of {records:,} records give no usable graph, over the share "
                f"of {self._settings.max_rejected:g} that source.max_rejected allows. The first is "
                f"at {self._first_reject}. Check the file and the settings, or raise that share."
            )


def settle_repeats(part: Part, repeated: RepeatedIds) -> Part:
    """Return `part`, with each graph whose id was met before numbered or turned into a reject."""
    graphs = part.graphs
    rejected, new_ids = repeated.settle(graphs.ids.tolist(), identities(graphs))
    if new_ids:
        ids = graphs.ids.copy()
        ids[list(new_ids)] = list(new_ids.values())
        graphs = replace(graphs, ids=ids)
    if not len(rejected):
        return part._replace(graphs=graphs)
    kept = np.delete(np.arange(len(graphs)), rejected)
    repeats = [part.reject(position, REPEATED_ID) for position in rejected]
    rejects = sorted(part.rejects + repeats, key=lambda reject: (reject.file, reject.line))
    places = [part.places[position] for position in kept.tolist()]
    return Part(graphs[kept], rejects, part.dropped, places)


def rebatch(parts: Iterable[Part], size: int) -> Iterator[Batch]:
    """Yield batches of `size` graphs. The last may be shorter, or hold nothing but rejects."""
    graphs: Graphs | None = None
    rejects: list[Reject] = []
    dropped = DroppedEdges()
    for part in parts:
        graphs = concatenate([graphs, part.graphs]) if graphs else part.graphs
        rejects += part.rejects
        dropped = DroppedEdges(*map(sum, zip(dropped, part.dropped, strict=True)))
        while len(graphs) >= size:
            yield Batch(graphs[:size], rejects, dropped)
            graphs = graphs[size:]
            rejects = []
            dropped = DroppedEdges()
    if graphs is not None and (graphs or rejects):
        yield Batch(graphs, rejects, dropped)
