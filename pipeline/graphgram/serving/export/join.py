"""The input's other columns, beside a table of results."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from graphgram.errors import name_some
from graphgram.readers.values import MISSING, as_text
from graphgram.serving.export.records import keyed_records, reject_keys
from graphgram.store.manifest import IngestedManifest
from graphgram.store.objects import Objects
from graphgram.store.shards import read_column, read_whole_column

log = logging.getLogger(__name__)

_ROWS_AT_ONCE = 1 << 16
_NUMBER = r"(?i)^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|nan)$"
_CODE = r"^[+-]?(0\d|\d{19})"  # As a number it would lose its zeros, or its last digits.
_MISSING = sorted(MISSING - {"nan"})  # That one is a number.


class InputColumns(NamedTuple):
    """The columns of the input's records, and the key by which a row of results finds each."""

    keys: pa.Array
    values: dict[str, pa.ChunkedArray]
    of_rejects: bool  # Whether these are the records that gave no graph.

    @classmethod
    def read(
        cls, objects: Objects, manifest: IngestedManifest, paths: Sequence[str], of_rejects: bool
    ) -> "InputColumns":
        """Read the files at `paths` or, if there are none, those that the store was read from."""
        records = keyed_records(objects, manifest, paths, of_rejects)
        keys: list[pa.Array] = []
        chunks = defaultdict[str, dict[int, pa.Array]](dict)  # By column, then by batch.
        while batch := list(islice(records, _ROWS_AT_ONCE)):
            for name in dict.fromkeys(name for _, cells in batch for name in cells):
                chunks[name][len(keys)] = _as_array([cells.get(name) for _, cells in batch])
            keys.append(pa.array([key for key, _ in batch], pa.large_string()))

        if not chunks and not of_rejects:
            if manifest.dataset.classes:
                ids = read_whole_column(objects, manifest.dataset.shards, "id")
                classes = read_column(objects, manifest.dataset.shards, "class")
                return cls(ids, {"class": pa.chunked_array(classes)}, of_rejects)
            log.warning("The input has no other columns to join.")
        values = {}
        for name, parts in chunks.items():
            filled = [parts.get(number, pa.nulls(len(some))) for number, some in enumerate(keys)]
            values[name] = _of_one_type(filled)
        return cls(pa.chunked_array(keys, pa.large_string()).combine_chunks(), values, of_rejects)

    def beside(self, parts: Iterable[pa.Table], typed: bool) -> Iterator[pa.Table]:
        """Add the columns to each part. With `typed`, text that is all numbers becomes numbers."""
        values = self.values
        if typed:
            values = {name: _as_numbers(column) for name, column in values.items()}
        unmatched: list[str] = []
        for part in parts:
            rows = self._rows_of(reject_keys(part) if self.of_rejects else part["id"])
            if not unmatched:
                unmatched = pc.unique(part["id"].filter(pc.is_null(rows)))[:5].to_pylist()
            for name, column in values.items():
                while name in part.column_names:
                    name = f"input_{name}"
                part = part.append_column(name, column.take(rows))
            yield part
        if unmatched and values:
            log.warning(
                f"Some ids, such as {name_some(unmatched)}, are not in those sources, and have "
                "empty columns."
            )

    def _rows_of(self, wanted: pa.ChunkedArray) -> pa.Array:
        """Return the first record with each wanted key. Only the wanted keys are hashed."""
        wanted = wanted.cast(pa.large_string())
        candidates = pc.indices_nonzero(pc.is_in(self.keys, pc.unique(wanted)))
        return candidates.take(pc.index_in(wanted, self.keys.take(candidates)))


def _as_array(cells: list[Any]) -> pa.Array:
    if not any(isinstance(cell, str | bytes | list | dict) for cell in cells):
        with suppress(pa.ArrowException, OverflowError, TypeError):
            return pa.array(cells)
    return pa.array([as_text(cell) or None for cell in cells], pa.string())


def _of_one_type(chunks: list[pa.Array]) -> pa.ChunkedArray:
    kinds = {chunk.type for chunk in chunks} - {pa.null()}
    kind = kinds.pop() if len(kinds) == 1 else pa.string()
    return pa.chunked_array([chunk.cast(kind) for chunk in chunks])


def _as_numbers(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if not pa.types.is_string(column.type):
        return column
    given = pc.if_else(pc.is_in(pc.utf8_lower(column), pa.array(_MISSING)), None, column)
    is_number = pc.match_substring_regex(given, _NUMBER)
    is_code = pc.match_substring_regex(given, _CODE)
    if pc.all(pc.and_not(is_number, is_code)).as_py():
        for kind in (pa.int64(), pa.float64()):
            with suppress(pa.ArrowInvalid):
                return given.cast(kind)
    return column
