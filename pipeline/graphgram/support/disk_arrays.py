"""Arrays that may be larger than memory, in temporary files that the system pages in and out."""

from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryFile, gettempdir
from typing import IO

import numpy as np
from numpy.typing import DTypeLike

from graphgram.errors import GraphgramError
from graphgram.support.arrays import Array


class DiskArray:
    """A flat array that is written a piece at a time, and then used as a whole."""

    def __init__(self, file: IO[bytes], dtype: DTypeLike) -> None:
        self._file = file
        self._dtype = np.dtype(dtype)
        self._size = 0

    def __len__(self) -> int:
        return self._size

    def append(self, values: Array) -> None:
        try:
            self._file.write(np.ascontiguousarray(values, self._dtype).data)
            self._file.flush()
        except OSError as error:
            raise GraphgramError(
                f"Cannot write to the temporary folder {gettempdir()}: {error}. Free some space "
                "there, or set TMPDIR, then try again."
            ) from None
        self._size += values.size

    def whole(self) -> Array:
        """Return the array, which may be changed in place."""
        if not self._size:
            return np.empty(0, self._dtype)  # An empty file cannot be mapped.
        return np.asarray(np.memmap(self._file, self._dtype, "r+", shape=self._size))


@contextmanager
def disk_array(dtype: DTypeLike) -> Iterator[DiskArray]:
    with TemporaryFile() as file:
        yield DiskArray(file, dtype)
