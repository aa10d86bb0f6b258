"""A store as an xarray dataset, whose kernels Dask reads a checked tile at a time."""

from collections.abc import Callable
from functools import partial
from typing import Any

import dask.array
import numpy as np
import xarray

from graphgram.matrix import LowRank
from graphgram.modes import matrix_of
from graphgram.modes.factor import open_factor
from graphgram.serving.contents import kernel_names
from graphgram.store.factor import FACTOR
from graphgram.store.manifest import CombinedManifest
from graphgram.store.objects import Objects
from graphgram.store.partitioned import PartedTable
from graphgram.store.tiles import COMBINED, DIMENSIONS
from graphgram.support.arrays import Floats

_ReadBlock = Callable[[slice, slice], Floats]


def as_dataset(objects: Objects, manifest: CombinedManifest, ids: list[str]) -> xarray.Dataset:
    """Return the kernels and any factor as lazy arrays, with ids and clusters as coordinates."""
    arrays = {}
    for name in [*kernel_names(manifest), COMBINED]:
        matrix = matrix_of(objects, manifest, name)
        values = _lazy_array(matrix.block, matrix.shape, (matrix.tile, matrix.tile))
        arrays[name] = (DIMENSIONS, values)

    stored_factor = open_factor(objects, manifest.dataset, manifest.plan, manifest.approximation)
    if stored_factor:
        factor = stored_factor.rows
        read = partial(_factor_block, factor)
        values = _lazy_array(read, (len(ids), factor.rank), (factor.tile, factor.rank))
        arrays[FACTOR] = (("id", "component"), values)

    coordinates: dict[str, Any] = dict.fromkeys(DIMENSIONS, np.array(ids, object))
    # A kernel that is called "cluster" keeps that name.
    if manifest.clustering and "cluster" in manifest.finished and "cluster" not in arrays:
        clusters = PartedTable(objects, manifest.clustering.clusters).read(["cluster"])["cluster"]
        coordinates["cluster"] = ("id", clusters.to_numpy())
    return xarray.Dataset(arrays, coordinates, {"weights": dict(manifest.combination.weights)})


class _BlockArray:
    """As much of an array as Dask needs, over a function that reads blocks."""

    dtype = np.dtype(np.float32)
    ndim = 2

    def __init__(self, read: _ReadBlock, shape: tuple[int, int]) -> None:
        self.read = read
        self.shape = shape

    def __getitem__(self, index: Any) -> Floats:
        # Dask may narrow a chunk's slices, or make one an integer.
        rows = np.arange(self.shape[0])[index[0]]
        columns = np.arange(self.shape[1])[index[1]]
        if not rows.size or not columns.size:
            return np.empty(rows.shape + columns.shape, self.dtype)
        row_span = slice(rows.min(), rows.max() + 1)
        column_span = slice(columns.min(), columns.max() + 1)
        block = self.read(row_span, column_span)
        return block[rows - row_span.start][..., columns - column_span.start]


def _lazy_array(read: _ReadBlock, shape: tuple[int, int], chunk: tuple[int, int]) -> Any:
    return dask.array.from_array(
        _BlockArray(read, shape), chunk, name=False, fancy=False, meta=np.empty((0, 0), np.float32)
    )


def _factor_block(factor: LowRank, rows: slice, columns: slice) -> Floats:
    return factor.rows(rows)[:, columns]
