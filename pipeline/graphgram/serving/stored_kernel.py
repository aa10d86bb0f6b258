"""A stored kernel, as its users index it."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from graphgram.matrix import KernelMatrix
from graphgram.support.arrays import Floats, Ints

Positions = Callable[[Iterable[str]], Ints]


class StoredKernel:
    """An N x N float32 Gram matrix that reads only the tiles that an index touches.

    Get one from `Collection.kernel`. Each axis takes an integer, a slice, or a sequence of
    positions or booleans. Two sequences select a sub-matrix, as `numpy.ix_` would.
    `numpy.asarray` reads the whole matrix.

    Attributes
    ----------
    shape : tuple of int
        The number of graphs, twice.
    loc : indexer
        The same matrix, indexed by ids.

    Examples
    --------
    This reads the store of a dozen molecules that `Collection` describes.

    >>> import graphgram
    >>> kernel = graphgram.open("out").kernel("combined")
    >>> kernel
    <StoredKernel 12 x 12>
    >>> kernel[[0, 5], [1, 2, 3]].shape
    (2, 3)
    >>> kernel.loc[["ethanol", "benzene"], :].shape
    (2, 12)
    """

    dtype = np.dtype(np.float32)
    ndim = 2

    def __init__(self, matrix: KernelMatrix, positions: Positions) -> None:
        self._matrix = matrix
        self._positions = positions

    @property
    def loc(self) -> "_ById":
        """The matrix indexed by ids. Each axis takes one id, a sequence of them, or `:`."""
        return _ById(self, self._positions)

    @property
    def shape(self) -> tuple[int, int]:
        """The number of rows and of columns, which are both the number of graphs."""
        return self._matrix.shape

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        return f"<StoredKernel {len(self):,} x {len(self):,}>"

    def __getitem__(self, index: Any) -> Any:
        axes = index if isinstance(index, tuple) else (index,)
        if len(axes) > 2:
            raise IndexError(f"a kernel has two axes, but {len(axes)} were indexed")
        row_index, column_index = (*axes, ..., ...)[:2]  # An axis that is left out is taken whole.
        rows, columns = selected(row_index, len(self)), selected(column_index, len(self))
        values = self._matrix.take(rows.ravel(), columns.ravel())
        # As in NumPy, an integer drops its axis.
        return values[tuple(slice(None) if axis.ndim else 0 for axis in (rows, columns))]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.asarray(self[:, :], dtype)


class _ById:
    """Turns the ids in an index into positions, and passes it on to the kernel."""

    def __init__(self, kernel: StoredKernel, positions: Positions) -> None:
        self._kernel = kernel
        self._positions = positions

    def __getitem__(self, index: Any) -> Any:
        axes = index if isinstance(index, tuple) else (index,)
        return self._kernel[tuple(self._as_positions(ids) for ids in axes)]

    def _as_positions(self, ids: Any) -> Any:
        if isinstance(ids, slice):
            if ids != slice(None):
                raise IndexError("ids have no order to slice by: give a list of them")
            return ids
        if np.iterable(ids) and not isinstance(ids, str):
            return self._positions(ids)
        return self._positions([ids])[0]


def selected(index: Any, size: int) -> Ints:
    """Return `numpy.arange(size)[index]`, without making the positions that are not selected."""
    # NumPy checks the index against an array of this size that takes no memory.
    shape = np.broadcast_to(False, size)[index].shape
    if len(shape) > 1:
        raise IndexError("each axis takes an integer, a slice or a flat sequence")
    if index is ...:
        return np.arange(size)
    if isinstance(index, slice):
        return np.arange(*index.indices(size))
    given = np.asarray(index)
    if given.dtype == bool:
        return np.flatnonzero(given)
    return np.asarray(given.astype(np.int64).reshape(shape) % size)
