"""Candidates for a graph's neighbours, from a Faiss index (Douze et al. 2024) of the factor's leading columns.

The index only shortlists. The exact kernel then ranks the candidates, so it can be coarse: half a byte a column.
"""

import io
from typing import Any

import numpy as np

from graphgram.support.arrays import Floats, Ints

COLUMNS = 192
_MOST_SCANNED_WHOLE = 8192
_SAMPLED_PER_CELL = 40
_FEWEST_PROBES, _PROBES_PER_CANDIDATE = 32, 0.7


class Index:
    def __init__(self, index: Any) -> None:
        self._index = index

    @staticmethod
    def sample_size(graphs: int) -> int:
        """How many rows `train` wants."""
        return _SAMPLED_PER_CELL * _cells(graphs) if graphs > _MOST_SCANNED_WHOLE else 1

    @classmethod
    def train(cls, sample: Floats, graphs: int) -> "Index":
        """An empty index, fit for about this many graphs."""
        import faiss

        width = min(COLUMNS, sample.shape[1])
        if graphs <= _MOST_SCANNED_WHOLE:
            return cls(faiss.IndexFlatL2(width))
        # The rotation spreads the variance evenly over the columns, each of which gets four bits.
        padded = -(-width // 16) * 16
        index = faiss.index_factory(width, f"RR{padded},IVF{_cells(graphs)},PQ{padded}x4fs")
        index.train(np.ascontiguousarray(sample[:, :width]))
        return cls(index)

    @classmethod
    def from_bytes(cls, data: bytes) -> "Index":
        import faiss

        return cls(faiss.read_index(faiss.PyCallbackIOReader(io.BytesIO(data).read)))

    def to_bytes(self) -> bytes:
        import faiss

        faiss.write_index(self._index, faiss.PyCallbackIOWriter((buffer := io.BytesIO()).write))
        return buffer.getvalue()

    def add(self, rows: Floats) -> None:
        self._index.add(np.ascontiguousarray(rows[:, : self._index.d]))

    def search(self, rows: Floats, count: int) -> Ints:
        """Rows x `count` positions, padded with -1 if there are not so many graphs."""
        import faiss

        queries = np.ascontiguousarray(rows[:, : self._index.d])
        if (cells := faiss.try_extract_index_ivf(self._index)) is None:
            return np.asarray(self._index.search(queries, count)[1], np.int32)
        found, short = np.empty((len(rows), count), np.int32), np.ones(len(rows), bool)
        for probes in (max(_FEWEST_PROBES, int(_PROBES_PER_CANDIDATE * count)), cells.nlist):
            if short.any():
                nearest_cells = faiss.SearchParametersIVF(nprobe=min(probes, cells.nlist))
                found[short] = self._index.search(queries[short], count, params=nearest_cells)[1]
                short = found.min(axis=1) < 0
        return found


def size_in_bytes(graphs: int, rank: int) -> int:
    width = min(COLUMNS, rank)
    return graphs * (4 * width if graphs <= _MOST_SCANNED_WHOLE else width // 2 + 8)


def _cells(graphs: int) -> int:
    return int(min(2 * graphs**0.5, graphs / _SAMPLED_PER_CELL))
