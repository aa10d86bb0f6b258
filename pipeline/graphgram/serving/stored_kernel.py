"""A stored kernel, as its users index it."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from graphgram.matrix import KernelMatrix
from graphgram.support.arrays import Floats, Ints

Positions = Callable[[Iterable[str]], Ints]


class StoredKernel:
    """An N x N float32 matrix that reads only the tiles that an index touches.

    Takes integers, slices, and sequences of positions or booleans. Two sequences select a
    sub-matrix, as `np.ix_` would.
    """

    dtype = np.dtype(np.float32)
    ndim = 2

    def __init__(self, matrix: KernelMatrix, positions: Positions) -> None:
        self._matrix, self._positions = matrix, positions

    @property
    def loc(self) -> "_ById":
        """Indexed by ids: one, a sequence of them, or `:`."""
        return _ById(self, self._positions)

    @property
    def shape(self) -> tuple[int, int]:
        return self._matrix.shape

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        return f"<StoredKernel {len(self):,} x {len(self):,}>"

    def __getitem__(self, index: Any) -> Any:
        axes = index if isinstance(index, tuple) else (index,)
        if len(axes) > 2:
            raise IndexError(f"a kernel has two axes, but {len(axes)} were indexed")
        rows, columns = (np.arange(len(self))[axis] for axis in (*axes, ..., ...)[:2])
        if max(rows.ndim, columns.ndim) > 1:
            raise IndexError("each axis takes an integer, a slice or a flat sequence")
        values = self._matrix.take(rows.ravel(), columns.ravel())
        return values[tuple(slice(None) if axis.ndim else 0 for axis in (rows, columns))]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.asarray(self[:, :], dtype)


class _ById:
    def __init__(self, kernel: StoredKernel, positions: Positions) -> None:
        self._kernel, self._positions = kernel, positions

    def __getitem__(self, index: Any) -> Any:
        return self._kernel[tuple(map(self._axis, index if isinstance(index, tuple) else (index,)))]

    def _axis(self, ids: Any) -> Any:
        if isinstance(ids, slice):
            if ids != slice(None):
                raise IndexError("ids have no order to slice by: give a list of them")
            return ids
        return (
            self._positions(ids)
            if np.iterable(ids) and not isinstance(ids, str)
            else self._positions([ids])[0]
        )
