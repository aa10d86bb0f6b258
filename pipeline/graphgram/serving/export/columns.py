"""The input's other columns in temporary Arrow files, and the type that each column takes."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphgram.readers.values import MISSING
from graphgram.serving.export.scratch import cannot_write

_NUMBER = r"(?i)^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|nan)$"
_CODE = r"^[+-]?(0\d|\d{19})"  # As a number it would lose its zeros, or its last digits.
_MISSING = sorted(MISSING - {"nan"})  # That one is a number.


class ColumnFiles:
    """Columns that arrive in batches, with a file for each batch.

    A batch may lack a column. A column to which the batches give different types is read as text.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._starts = [0]  # The first row of each batch, and then the number of rows.
        self._kinds: dict[str, set[pa.DataType]] = {}

    @property
    def names(self) -> list[str]:
        return list(self._kinds)

    @property
    def rows(self) -> int:
        return self._starts[-1]

    def add(self, columns: Mapping[str, pa.Array], rows: int) -> None:
        table = pa.table(columns)
        path = self._path(len(self._starts) - 1)
        try:
            with path.open("wb") as file, pa.ipc.new_file(file, table.schema) as writer:
                writer.write_table(table)
        except OSError as error:
            raise cannot_write(self._folder.parent, error) from None
        self._starts.append(self.rows + rows)
        for name, column in columns.items():
            self._kinds.setdefault(name, set()).add(column.type)

    def number_types(self) -> dict[str, pa.DataType]:
        """Return the type of number that suits each column of text that is all numbers."""
        texts = [name for name in self._kinds if self._type_of(name) == pa.string()]
        kinds = {name: _number_type(self._chunks_of(name)) for name in texts}
        return {name: kind for name, kind in kinds.items() if kind is not None}

    def take(
        self, rows: pa.Array, numbers: Mapping[str, pa.DataType]
    ) -> dict[str, pa.ChunkedArray]:
        """Return these rows of each column, as numbers where `numbers` gives a type.

        A row that is null has empty cells.
        """
        wanted = np.unique(rows.drop_null().to_numpy())
        borders = np.searchsorted(wanted, self._starts)
        chunks: dict[str, list[pa.Array]] = {name: [] for name in self._kinds}
        for batch in np.flatnonzero(np.diff(borders)).tolist():
            offsets = pa.array(wanted[borders[batch] : borders[batch + 1]] - self._starts[batch])
            table = self._map(batch)
            present = set(table.column_names)
            for name, found in chunks.items():
                kind = self._type_of(name)
                if name in present:
                    found += table[name].take(offsets).cast(kind).chunks
                else:
                    found.append(pa.nulls(len(offsets), kind))

        order = pc.index_in(rows, pa.array(wanted))
        columns = {}
        for name, found in chunks.items():
            column = pa.chunked_array(found, self._type_of(name)).take(order)
            columns[name] = _given(column).cast(numbers[name]) if name in numbers else column
        return columns

    def _type_of(self, name: str) -> pa.DataType:
        kinds = self._kinds[name] - {pa.null()}
        return kinds.pop() if len(kinds) == 1 else pa.string()

    def _chunks_of(self, name: str) -> Iterator[pa.ChunkedArray]:
        for batch in range(len(self._starts) - 1):
            table = self._map(batch)
            if name in table.column_names:
                yield table[name].cast(pa.string())

    def _map(self, batch: int) -> pa.Table:
        """Map a batch into memory, so that a few scattered rows cost only the pages they are on."""
        with pa.memory_map(str(self._path(batch))) as file:
            options = pa.ipc.IpcReadOptions(use_threads=False)
            return pa.ipc.open_file(file, options=options).read_all()

    def _path(self, batch: int) -> Path:
        return self._folder / f"{batch}.arrow"


def _number_type(chunks: Iterator[pa.ChunkedArray]) -> pa.DataType | None:
    """Return the first type of number that holds all the text, if there is any text."""
    kinds = [pa.int64(), pa.float64()]
    is_empty = True
    for chunk in chunks:
        given = _given(chunk).drop_null()
        if not len(given):
            continue
        is_empty = False
        is_number = pc.match_substring_regex(given, _NUMBER)
        is_code = pc.match_substring_regex(given, _CODE)
        if not pc.all(pc.and_not(is_number, is_code)).as_py():
            return None
        kinds = [kind for kind in kinds if _holds(kind, given)]
    return kinds[0] if kinds and not is_empty else None


def _holds(kind: pa.DataType, text: pa.ChunkedArray) -> bool:
    with suppress(pa.ArrowInvalid):
        text.cast(kind)
        return True
    return False


def _given(text: pa.ChunkedArray) -> pa.ChunkedArray:
    """Return the text with nulls in place of the words for a missing value."""
    return pc.if_else(pc.is_in(pc.utf8_lower(text), pa.array(_MISSING)), None, text)
