"""The input's other columns, beside a table of results."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from graphgram.config import Config
from graphgram.errors import InputError, name_some
from graphgram.readers.values import MISSING, as_text
from graphgram.stages.later import open_later
from graphgram.store.manifest import Dataset, Manifest
from graphgram.store.objects import Objects
from graphgram.store.shards import read_whole_column
from graphgram.store.tables import read_table

log = logging.getLogger(__name__)

_ROWS_AT_ONCE = 1 << 16
_NUMBER = r"(?i)^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|nan)$"
_CODE = r"^[+-]?(0\d|\d{19})"  # As a number it would lose its zeros, or its last digits.
_MISSING = sorted(MISSING - {"nan"})  # That one is a number.


class Columns(NamedTuple):
    keys: pa.Array  # Ids, or for rejects their places, since those may share an id.
    values: dict[str, pa.ChunkedArray]
    of_rejects: bool

    @classmethod
    def read(
        cls, objects: Objects, manifest: Manifest, paths: Sequence[str], of_rejects: bool
    ) -> "Columns":
        dataset, keys, chunks = (
            manifest.dataset,
            list[pa.Array](),
            defaultdict[str, dict[int, pa.Array]](dict),
        )
        assert dataset, "ingest comes first"
        rejected = set(_places(read_table(objects, dataset.rejects)).to_pylist())
        records = (
            (place if of_rejects else name, cells)
            for place, name, cells in _records(objects, manifest, dataset, paths)
            if (place in rejected) == of_rejects
        )
        while batch := list(islice(records, _ROWS_AT_ONCE)):
            for name in dict.fromkeys(name for _, cells in batch for name in cells):
                chunks[name][len(keys)] = _as_array([cells.get(name) for _, cells in batch])
            keys.append(pa.array([key for key, _ in batch], pa.string()))
        if not chunks and dataset.classes and not of_rejects:
            ids, classes = (
                read_whole_column(objects, dataset.shards, name) for name in ("id", "class")
            )
            return cls(ids, {"class": pa.chunked_array([classes])}, of_rejects)
        if not (chunks or of_rejects):
            log.warning("The input has no other columns to join.")
        values = {
            name: _of_one_type(
                [parts.get(number, pa.nulls(len(batch))) for number, batch in enumerate(keys)]
            )
            for name, parts in chunks.items()
        }
        return cls(pa.chunked_array(keys, pa.string()).combine_chunks(), values, of_rejects)

    def beside(self, parts: Iterable[pa.Table], typed: bool) -> Iterator[pa.Table]:
        """With `typed`, text that is all numbers becomes numbers."""
        values, missed = (
            {n: _as_numbers(v) if typed else v for n, v in self.values.items()},
            list[str](),
        )
        for part in parts:
            # Of two records with one id, the store took the first. Only the part's own keys are hashed.
            wanted = _places(part) if self.of_rejects else part["id"]
            held = pc.indices_nonzero(pc.is_in(self.keys, pc.unique(wanted)))
            rows = held.take(pc.index_in(wanted, self.keys.take(held)))
            missed = missed or pc.unique(part["id"].filter(pc.is_null(rows)))[:5].to_pylist()
            for name, column in values.items():
                while name in part.column_names:
                    name = f"input_{name}"
                part = part.append_column(name, column.take(rows))
            yield part
        if missed and values:
            log.warning(
                f"Some ids, such as {name_some(missed)}, are not in those sources, and have empty columns."
            )


def _records(
    objects: Objects, manifest: Manifest, dataset: Dataset, paths: Sequence[str]
) -> Iterator[tuple[str, str, dict[str, Any]]]:
    """Each one's place, as the rejects give it, its id and its cells."""
    for path in paths:
        try:
            sources, _ = open_later(
                Config.parse({"source": {"paths": [path]}}), objects, manifest, True
            )
        except InputError as error:
            raise InputError(
                f"The input is needed for the join. {error} --source says where it is now."
            ) from None
        for source in sources.sources:
            if source.digest not in dataset.files:
                log.warning(
                    f"{source.name} is not as the store read it: it has changed, or is another file. It is joined by "
                    "id all the same, so check that its ids mean the same, or give the earlier file with --source."
                )
            file = dataset.files.get(source.digest, source.name)
            yield from (
                (f"{file}:{line}", name, cells) for line, name, cells in source.other_columns()
            )


def _places(rejects: pa.Table) -> pa.ChunkedArray:
    return pc.binary_join_element_wise(rejects["file"], rejects["line"].cast(pa.string()), ":")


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
    if pa.types.is_string(column.type):
        given = pc.if_else(pc.is_in(pc.utf8_lower(column), pa.array(_MISSING)), None, column)
        if pc.all(
            pc.and_not(
                pc.match_substring_regex(given, _NUMBER), pc.match_substring_regex(given, _CODE)
            )
        ).as_py():
            for kind in (pa.int64(), pa.float64()):
                with suppress(pa.ArrowInvalid):
                    return given.cast(kind)
    return column
