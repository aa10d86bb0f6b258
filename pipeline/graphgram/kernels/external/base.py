"""What kernels on a user's array share."""

from abc import abstractmethod
from collections.abc import Iterable
from hashlib import blake2b
from pathlib import Path
from typing import Any, Self

import numpy as np

from graphgram.arrays import Ints, spans
from graphgram.errors import InputError
from graphgram.graphs import Graphs
from graphgram.hashing import digest
from graphgram.kernels.base import Kernel
from graphgram.kernels.external.files import LabelledArray, open_cached, open_labelled

_ENTRIES_AT_ONCE = 1 << 22


class ExternalKernel(Kernel):
    by_id = True
    locations = ("path", "ids")

    path: Path
    ids: Path | None = None

    def fit(self, batches: Iterable[Graphs]) -> Self:
        # Absolute, since workers may start elsewhere.
        located = self.model_copy(update={"path": self.path.resolve(), "ids": self.ids and self.ids.resolve()})
        array = open_labelled(*located._files)
        content = blake2b(digest(list(array.row_of), array.values.shape).encode(), digest_size=16)
        for rows in row_groups(array):
            values = array.read(rows)
            if not np.isfinite(values).all():
                row, column = np.argwhere(~np.isfinite(values))[0]
                raise InputError(
                    f"{self.path}: the entry [{rows[row]}, {column}] is {values[row, column]}. Make every entry finite."
                )
            content.update(values.tobytes())
        return located.with_state(content=content.hexdigest(), **self._study(array))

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
        return open_cached(*self._files, self.state["content"])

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
    return (np.arange(group.start, group.stop) for group in spans(rows, max(1, _ENTRIES_AT_ONCE // width)))
