"""Candidates for a graph's neighbours, from a Faiss index (Douze et al. 2024).

The index holds the factor's leading columns, and only makes a shortlist. The exact kernel then
ranks the candidates, so the index can be coarse: it keeps half a byte for each column.
"""

import io
import math
from typing import Any

import numpy as np

from graphgram.support.arrays import Floats, Ints

COLUMNS = 192
_MOST_SCANNED_WHOLE = 8192
_SAMPLED_PER_CELL = 40
_FEWEST_PROBES = 32
_PROBES_PER_CANDIDATE = 0.7


class NeighborIndex:
    """A searchable copy of the factor's rows. A large one is divided into cells of near rows."""

    def __init__(self, index: Any) -> None:
        self._index = index

    @staticmethod
    def sample_size(graphs: int) -> int:
        """Return how many rows `train` needs."""
        return _SAMPLED_PER_CELL * _cells(graphs) if graphs > _MOST_SCANNED_WHOLE else 1

    @classmethod
    def train(cls, sample: Floats, graphs: int) -> "NeighborIndex":
        """Return an empty index that suits about this many graphs."""
        import faiss

        width = min(COLUMNS, sample.shape[1])
        if graphs <= _MOST_SCANNED_WHOLE:
            return cls(faiss.IndexFlatL2(width))
        # The rotation spreads the variance evenly over the columns, each of which gets four bits.
        padded = 16 * math.ceil(width / 16)
        index = faiss.index_factory(width, f"RR{padded},IVF{_cells(graphs)},PQ{padded}x4fs")
        index.train(np.ascontiguousarray(sample[:, :width]))
        return cls(index)

    @classmethod
    def from_bytes(cls, data: bytes) -> "NeighborIndex":
        import faiss

        return cls(faiss.read_index(faiss.PyCallbackIOReader(io.BytesIO(data).read)))

    def to_bytes(self) -> bytes:
        import faiss

        buffer = io.BytesIO()
        faiss.write_index(self._index, faiss.PyCallbackIOWriter(buffer.write))
        return buffer.getvalue()

    def add(self, rows: Floats) -> None:
        """Add the next rows of the factor."""
        self._index.add(self._indexed_columns(rows))

    def search(self, rows: Floats, count: int) -> Ints:
        """Return `count` positions for each row, padded with -1 if there are not so many graphs."""
        import faiss

        queries = self._indexed_columns(rows)
        cells = faiss.try_extract_index_ivf(self._index)
        if cells is None:
            _, positions = self._index.search(queries, count)
            return np.asarray(positions, np.int32)

        probes = max(_FEWEST_PROBES, int(_PROBES_PER_CANDIDATE * count))
        positions = self._search_cells(queries, count, min(probes, cells.nlist))
        # Where the nearest cells hold too few graphs, all the cells are searched.
        short = positions.min(axis=1) < 0
        if short.any():
            positions[short] = self._search_cells(queries[short], count, cells.nlist)
        return positions

    def _search_cells(self, queries: Floats, count: int, probes: int) -> Ints:
        import faiss

        parameters = faiss.SearchParametersIVF(nprobe=probes)
        _, positions = self._index.search(queries, count, params=parameters)
        return np.asarray(positions, np.int32)

    def _indexed_columns(self, rows: Floats) -> Floats:
        return np.ascontiguousarray(rows[:, : self._index.d])


def size_in_bytes(graphs: int, rank: int) -> int:
    """Estimate the size of the index of a factor."""
    width = min(COLUMNS, rank)
    if graphs <= _MOST_SCANNED_WHOLE:
        return graphs * 4 * width
    return graphs * (width // 2 + 8)  # Each graph also has an id of eight bytes.


def _cells(graphs: int) -> int:
    return int(min(2 * graphs**0.5, graphs / _SAMPLED_PER_CELL))
