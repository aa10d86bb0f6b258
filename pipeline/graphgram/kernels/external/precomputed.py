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

_SIDE = 2048
_ASYMMETRY = 1e-4


class Precomputed(ExternalKernel):
    """The matrix as it is, or cosine-normalised."""

    kind = "precomputed"

    normalize: bool = False

    def encode(self, graphs: Graphs) -> pa.Table:
        rows, values = self._rows_of(graphs), self._array.values
        own = values[rows, rows] if isinstance(values, np.ndarray) else values.vindex[rows, rows]
        return pa.table({"row": rows, "own": np.asarray(own, float)})

    def compare(self, a: pa.Table, b: pa.Table, device: Device = "cpu") -> Floats:
        array, rows, columns = self._array, a["row"].to_numpy(), b["row"].to_numpy()
        # Averaged with its mirror image, so that rounding in the user's matrix cannot make tiles disagree.
        block = (array.read(rows, columns) + array.read(columns, rows).T) / 2
        if self.normalize:
            scales = np.sqrt(np.outer(a["own"], b["own"]))
            featureless = np.outer(a["own"].to_numpy() == 0, b["own"].to_numpy() == 0)
            block = np.divide(block, scales, out=featureless.astype(float), where=scales > 0)
        return block.astype(np.float32)[None]

    def _study(self, array: LabelledArray) -> dict[str, Any]:
        size, width = array.values.shape
        if size != width:
            raise InputError(
                f"{self.path} is {size:,} x {width:,}, not square. For embeddings, use the kind 'vectors'."
            )
        for rows, columns in combinations_with_replacement(spans(size, _SIDE), 2):
            block, mirror = (
                np.asarray(array.values[place], float)
                for place in ((rows, columns), (columns, rows))
            )
            gaps = np.abs(block - mirror.T)
            if gaps.max() > _ASYMMETRY * np.abs(block).max():
                row, column = np.add(
                    np.unravel_index(gaps.argmax(), gaps.shape), (rows.start, columns.start)
                )
                raise InputError(
                    f"{self.path} is not symmetric: [{row}, {column}] and [{column}, {row}] differ by "
                    f"{gaps.max():.3g}. If that is expected, save (K + K.T) / 2."
                )
            if rows == columns and (
                block.diagonal().min() < 0 or (block.any() and not block.diagonal().any())
            ):
                raise InputError(
                    f"{self.path} has {block.diagonal().min():g} on its diagonal, so it holds no kernel. "
                    "If these are distances d, save exp(-d)."
                )
        return {}
