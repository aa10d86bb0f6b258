"""The clusters of a neighbour graph, as they are stored: in a part for each range of the graphs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from graphgram.learn.clustering.clusters import Placement
from graphgram.learn.clustering.neighbor_clusters import NeighborClusters
from graphgram.learn.neighbors.nearest import NOBODY, NeighborLists
from graphgram.learn.weights.combined_kernel import Encoded
from graphgram.model.cells import Cells
from graphgram.store.objects import Objects
from graphgram.store.records import Part
from graphgram.store.tables import read_arrays
from graphgram.support.arrays import Floats, Ints, by_group, offsets_of


@dataclass(frozen=True)
class NeighborModel:
    """Reads only the parts that it needs, one at a time."""

    objects: Objects
    parts: Sequence[Part]

    def __len__(self) -> int:
        return sum(part.graphs for part in self.parts)

    def first(self) -> NeighborClusters:
        """Return the first part, which in the exact mode is the whole."""
        return _read(self.objects, self.parts[0])

    def placements(self, start: int = 0) -> Iterator[Placement]:
        """Yield the places of the clustered graphs themselves from `start` on."""
        for part in self.parts:
            if start < part.graphs:
                yield from _read(self.objects, part).placements(start)
            start = max(0, start - part.graphs)

    def search(self, cells: Cells, graphs: Encoded, points: Floats) -> NeighborLists:
        """Find the clustered graphs that decide where some others go."""
        model = self.first()
        return cells.search(graphs, points, model.probes, model.candidates_needed)

    def place_among(self, found: NeighborLists) -> Placement:
        """Place graphs, given what `search` found for them."""
        if len(self.parts) == 1:
            return self.first().place_among(*found)
        positions = np.unique(found.rows[found.rows != NOBODY])
        candidates = np.where(found.rows == NOBODY, NOBODY, np.searchsorted(positions, found.rows))
        return self._among(positions).place_among(candidates, found.similarities)

    def _among(self, positions: Ints) -> NeighborClusters:
        """Return a model of only the graphs at some rising positions."""
        starts = offsets_of([part.graphs for part in self.parts])
        pieces = []
        for number, places in by_group(np.searchsorted(starts, positions, "right") - 1):
            model, rows = (
                _read(self.objects, self.parts[number]),
                positions[places] - starts[number],
            )
            arrays = (model.embedding, model.clusters, model.outliers, model.diagonal)
            pieces.append([array[rows] for array in arrays])
        embedding, clusters, outliers, diagonal = map(np.concatenate, zip(*pieces, strict=True))
        return replace(
            model,
            embedding=embedding,
            clusters=clusters,
            outliers=outliers,
            diagonal=diagonal,
            order=np.arange(len(positions)),
        )


@lru_cache(maxsize=1)
def _read(objects: Objects, part: Part) -> NeighborClusters:
    return NeighborClusters(**read_arrays(objects, part))
