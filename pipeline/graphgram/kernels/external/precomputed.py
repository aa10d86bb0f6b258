"""A user's Gram matrix."""

from itertools import combinations_with_replacement
from typing import Any

import numpy as np
import pyarrow as pa

from graphgram.errors import InputError
from graphgram.graphs import Graphs
from graphgram.kernels.base import Device
from graphgram.kernels.external.base import ExternalKernel
from graphgram.kernels.external.files import LabelledArray
from graphgram.support.arrays import Floats, spans

_BLOCK_SIDE = 2048
_ASYMMETRY_ALLOWED = 1e-4  # This is relative to a block's largest entry.


class Precomputed(ExternalKernel):
    """The matrix as it is, or cosine-normalised."""

    kind = "precomputed"

    normalize: bool = False

    def encode(self, graphs: Graphs) -> pa.Table:
        rows = self._rows_of(graphs)
        values = self._array.values
        own = values[rows, rows] if isinstance(values, np.ndarray) else values.vindex[rows, rows]
        return pa.table({"row": rows, "own": np.asarray(own, float)})

    def compare(self, a: pa.Table, b: pa.Table, device: Device = "cpu") -> Floats:
        array = self._array
        rows, columns = a["row"].to_numpy(), b["row"].to_numpy()
        # Averaging with the mirror image keeps rounding in the matrix from making tiles disagree.
        block = (array.read(rows, columns) + array.read(columns, rows).T) / 2
        if self.normalize:
            scales = np.sqrt(np.outer(a["own"], b["own"]))
            # A graph with k_ii = 0 has similarity 1 to others like it, and 0 to the rest.
            featureless = np.outer(a["own"].to_numpy() == 0, b["own"].to_numpy() == 0)
            block = np.divide(block, scales, out=featureless.astype(float), where=scales > 0)
        return block.astype(np.float32)[None]

    def _fit_array(self, array: LabelledArray) -> dict[str, Any]:
        size, width = array.values.shape
        if size != width:
            raise InputError(
                f"{self.path} is {size:,} x {width:,}, not square. For embeddings, use the kind "
                "'vectors'."
            )
        for rows, columns in combinations_with_replacement(spans(size, _BLOCK_SIDE), 2):
            block = np.asarray(array.values[rows, columns], float)
            mirror = np.asarray(array.values[columns, rows], float)
            self._check_symmetry(block, mirror, rows, columns)
            if rows == columns:
                self._check_diagonal(block)
        return {}

    def _check_symmetry(self, block: Floats, mirror: Floats, rows: slice, columns: slice) -> None:
        gaps = np.abs(block - mirror.T)
        if gaps.max() > _ASYMMETRY_ALLOWED * np.abs(block).max():
            row, column = np.unravel_index(gaps.argmax(), gaps.shape)
            row += rows.start
            column += columns.start
            raise InputError(
                f"{self.path} is not symmetric: [{row}, {column}] and [{column}, {row}] differ by "
                f"{gaps.max():.3g}. If that is expected, save (K + K.T) / 2."
            )

    def _check_diagonal(self, block: Floats) -> None:
        diagonal = block.diagonal()
        looks_like_distances = block.any() and not diagonal.any()
        if diagonal.min() < 0 or looks_like_distances:
            raise InputError(
                f"{self.path} has {diagonal.min():g} on its diagonal, so it holds no kernel. "
                "If these are distances d, save exp(-d)."
            )
