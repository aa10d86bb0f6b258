"""From parts of any size to batches of one size, with no id used twice."""

from collections.abc import Iterable, Iterator
from hashlib import blake2b
from typing import NamedTuple

import numpy as np

from graphgram.graphs import DroppedEdges, Graphs, concatenate
from graphgram.readers.source import Part, Reject


class Batch(NamedTuple):
    """Graphs, with what was left out since the batch before."""

    graphs: Graphs
    rejects: list[Reject]
    dropped: DroppedEdges


class SeenIds:
    """The ids met so far, at eight bytes each."""

    def __init__(self) -> None:
        self._hashes = np.empty(0, np.uint64)  # sorted

    def reject_repeats(self, part: Part, file: str) -> Part:
        """`part`, with each graph whose id was met before turned into a reject."""
        ids = part.graphs.ids
        packed = b"".join(blake2b(name.encode(), digest_size=8).digest() for name in ids)
        hashes, firsts = np.unique(np.frombuffer(packed, np.uint64), return_index=True)
        places = np.searchsorted(self._hashes, hashes)
        new = places == np.searchsorted(self._hashes, hashes, side="right")
        self._hashes = np.insert(self._hashes, places[new], hashes[new])

        kept = np.sort(firsts[new])
        repeats = [
            Reject(file, part.lines[position], ids[position], "an earlier graph has the same id")
            for position in np.setdiff1d(np.arange(len(ids)), kept)
        ]
        rejects = sorted(part.rejects + repeats, key=lambda reject: reject.line)
        return Part(part.graphs[kept], rejects, part.dropped)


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
