"""The base of the kernels that read a user's array."""

from abc import abstractmethod
from collections.abc import Iterable
from functools import lru_cache
from hashlib import blake2b
from pathlib import Path
from typing import Any, Self

import numpy as np

from graphgram.errors import InputError
from graphgram.graphs import Graphs
from graphgram.kernels.base import Kernel
from graphgram.kernels.external.files import LabelledArray, file_stamp, open_labelled
from graphgram.support.arrays import Ints, spans
from graphgram.support.hashing import digest

_ENTRIES_AT_ONCE = 1 << 22
_LARGEST_ENTRY = 1e30  # This leaves room in float32 for the sums that follow.


class ExternalKernel(Kernel):
    """A kernel whose values come from a file, in which each graph's id names a row."""

    by_id = True
    locations = ("path", "ids")

    path: Path
    ids: Path | None = None
    _stamp: str = ""

    def fit(self, batches: Iterable[Graphs]) -> Self:
        # The paths are made absolute, since workers may start in another folder.
        ids = None if self.ids is None else self.ids.resolve()
        located = self.model_copy(update={"path": self.path.resolve(), "ids": ids})
        located._stamp = file_stamp(*located._files)
        array = open_labelled(*located._files)
        content = _content_digest(array, str(located.path))
        return located.with_state(content=content, **self._fit_array(array))

    def check(self, graphs: Graphs) -> None:
        self._rows_of(graphs)

    @abstractmethod
    def _fit_array(self, array: LabelledArray) -> dict[str, Any]:
        """Refuse an array that is unfit for this kernel, and return whatever is learned from it."""

    @property
    def _files(self) -> tuple[str, str | None]:
        return str(self.path), str(self.ids) if self.ids else None

    @property
    def _array(self) -> LabelledArray:
        """The open array. Its content is checked again if its files were touched after the fit."""
        stamp = file_stamp(*self._files)
        expected_content = None if stamp == self._stamp else self.state["content"]
        return _open_cached(*self._files, stamp, expected_content)

    def _rows_of(self, graphs: Graphs) -> Ints:
        row_of = self._array.row_of
        try:
            return np.array([row_of[name] for name in graphs.ids])
        except KeyError as missing:
            raise InputError(
                f"{self.path} has no row for graph {missing}; its ids look like "
                f"'{next(iter(row_of))}'. Add a row for every graph, or make the ids agree (see "
                "source.id_column)."
            ) from None


def row_groups(array: LabelledArray) -> Iterable[Ints]:
    """Yield all the rows' positions, in groups that are small enough to read at once."""
    rows, width = array.values.shape
    for group in spans(rows, max(1, _ENTRIES_AT_ONCE // width)):
        yield np.arange(group.start, group.stop)


@lru_cache(maxsize=4)
def _open_cached(
    path: str, ids_path: str | None, stamp: str, expected_content: str | None
) -> LabelledArray:
    """Open an array once for each `stamp`, which is only there to be part of the cache's key."""
    array = open_labelled(path, ids_path)
    if expected_content and _content_digest(array, path) != expected_content:
        raise InputError(
            f"{path} or its ids have changed since the kernel was fitted. Fit it, or run, again."
        )
    return array


def _content_digest(array: LabelledArray, path: str) -> str:
    """Read the whole array, refuse any value out of range, and digest the ids and the values."""
    content = blake2b(digest(list(array.row_of), array.values.shape).encode(), digest_size=16)
    for rows in row_groups(array):
        values = array.read(rows)
        usable = np.abs(values) <= _LARGEST_ENTRY
        if not usable.all():
            row, column = np.argwhere(~usable)[0]
            raise InputError(
                f"{path}: the entry [{rows[row]}, {column}] is {values[row, column]}. "
                f"Make every entry a number no larger than {_LARGEST_ENTRY:g}."
            )
        content.update(values.tobytes())
    return content.hexdigest()
