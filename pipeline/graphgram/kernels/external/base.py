"""What kernels on a user's array share."""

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
from graphgram.kernels.external.files import LabelledArray, open_labelled, stamp
from graphgram.support.arrays import Ints, spans
from graphgram.support.hashing import digest

_ENTRIES_AT_ONCE = 1 << 22
_LARGEST = 1e30  # Leaves room in float32 for the sums that follow.


class ExternalKernel(Kernel):
    by_id = True
    locations = ("path", "ids")

    path: Path
    ids: Path | None = None
    _stamp: str = ""

    def fit(self, batches: Iterable[Graphs]) -> Self:
        # Absolute, since workers may start elsewhere.
        located = self.model_copy(
            update={"path": self.path.resolve(), "ids": self.ids and self.ids.resolve()}
        )
        located._stamp = stamp(*located._files)
        array = open_labelled(*located._files)
        return located.with_state(
            content=_read_through(array, located._files[0]), **self._study(array)
        )

    def check(self, graphs: Graphs) -> None:
        self._rows_of(graphs)

    @abstractmethod
    def _study(self, array: LabelledArray) -> dict[str, Any]:
        """Refuse an array that is unfit for this kernel, and return whatever is learned from it."""

    @property
    def _files(self) -> tuple[str, str | None]:
        return str(self.path), str(self.ids) if self.ids else None

    @property
    def _array(self) -> LabelledArray:
        now = stamp(*self._files)
        return _open_unchanged(
            *self._files, now, None if now == self._stamp else self.state["content"]
        )

    def _rows_of(self, graphs: Graphs) -> Ints:
        row_of = self._array.row_of
        try:
            return np.array([row_of[name] for name in graphs.ids])
        except KeyError as missing:
            raise InputError(
                f"{self.path} has no row for graph {missing}; its ids look like '{next(iter(row_of))}'. "
                "Add a row for every graph, or make the ids agree (see source.id_column)."
            ) from None


def row_groups(array: LabelledArray) -> Iterable[Ints]:
    rows, width = array.values.shape
    return (
        np.arange(group.start, group.stop)
        for group in spans(rows, max(1, _ENTRIES_AT_ONCE // width))
    )


@lru_cache(maxsize=4)
def _open_unchanged(
    path: str, ids_path: str | None, stamp: str, content: str | None
) -> LabelledArray:
    """Opened anew for each `stamp`, and held to `content` if the files were touched after the fit."""
    array = open_labelled(path, ids_path)
    if content and _read_through(array, path) != content:
        raise InputError(
            f"{path} or its ids have changed since the kernel was fitted. Fit it, or run, again."
        )
    return array


def _read_through(array: LabelledArray, path: str) -> str:
    """A digest of the ids and the values, all of which must be in range."""
    content = blake2b(digest(list(array.row_of), array.values.shape).encode(), digest_size=16)
    for rows in row_groups(array):
        values = array.read(rows)
        if not (usable := np.abs(values) <= _LARGEST).all():
            row, column = np.argwhere(~usable)[0]
            raise InputError(
                f"{path}: the entry [{rows[row]}, {column}] is {values[row, column]}. "
                f"Make every entry a number no larger than {_LARGEST:g}."
            )
        content.update(values.tobytes())
    return content.hexdigest()
