"""A store as an xarray dataset, whose kernels Dask reads a checked tile at a time."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import dask.array
import numpy as np
import xarray

from graphgram.matrix import KernelMatrix, LowRank
from graphgram.store.factor import FACTOR
from graphgram.store.tiles import DIMENSIONS
from graphgram.support.arrays import Floats


def as_dataset(
    matrices: Mapping[str, KernelMatrix],
    factor: LowRank | None,
    ids: list[str],
    clusters: Any,
    attributes: Any,
) -> xarray.Dataset:
    arrays = {
        name: (DIMENSIONS, _lazy(matrix.block, matrix.shape, (matrix.tile, matrix.tile)))
        for name, matrix in matrices.items()
    }
    if factor:
        shape, chunk = (len(ids), factor.rank), (factor.tile, factor.rank)
        arrays[FACTOR] = (("id", "component"), _lazy(partial(_rows, factor), shape, chunk))
    coordinates: dict[str, Any] = dict.fromkeys(DIMENSIONS, np.array(ids, object))
    if clusters is not None and "cluster" not in arrays:
        coordinates["cluster"] = ("id", clusters)
    return xarray.Dataset(arrays, coordinates, attributes)


class _Blocks:
    dtype, ndim = np.dtype(np.float32), 2

    def __init__(self, read: Any, shape: tuple[int, int]) -> None:
        self.read, self.shape = read, shape

    def __getitem__(self, index: Any) -> Floats:
        """Dask may narrow a chunk's slices, or make one an integer."""
        wanted = [np.arange(length)[axis] for axis, length in zip(index, self.shape, strict=True)]
        if not all(places.size for places in wanted):
            return np.empty([length for places in wanted for length in places.shape], self.dtype)
        rows, columns = (slice(places.min(), places.max() + 1) for places in wanted)
        return self.read(rows, columns)[wanted[0] - rows.start][..., wanted[1] - columns.start]


def _lazy(read: Any, shape: tuple[int, int], chunk: tuple[int, int]) -> Any:
    return dask.array.from_array(
        _Blocks(read, shape), chunk, name=False, fancy=False, meta=np.empty((0, 0), np.float32)
    )


def _rows(factor: LowRank, rows: slice, columns: slice) -> Floats:
    return factor.rows(rows)[:, columns]
