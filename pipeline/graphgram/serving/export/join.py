"""The input's other columns, beside a table of results."""

import logging
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from itertools import count, islice
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from graphgram.errors import name_some
from graphgram.readers.values import as_text
from graphgram.serving.export.columns import ColumnFiles
from graphgram.serving.export.records import KeyedRecord, keyed_records
from graphgram.serving.export.rejects import RejectIndex, reject_keys
from graphgram.serving.export.scratch import disk_index, scratch_folder
from graphgram.store.manifest import IngestedManifest
from graphgram.store.objects import Objects
from graphgram.store.tables import read_table
from graphgram.support.arrays import spans

log = logging.getLogger(__name__)

_ROWS_AT_ONCE = 1 << 16


class Batch(NamedTuple):
    """The columns of some records, and the key by which a row of results finds each record."""

    keys: list[str]
    columns: dict[str, pa.Array]
    overrides: bool = False  # Whether these records take the place of earlier ones.


class InputColumns(NamedTuple):
    """The columns of the input's records, which can be put beside one table."""

    batches: Generator[Batch, None, None]
    of_rejects: bool  # Whether these are the records that gave no graph.

    @classmethod
    def read(
        cls, objects: Objects, manifest: IngestedManifest, paths: Sequence[str], of_rejects: bool
    ) -> "InputColumns":
        """Read the files at `paths` or, if there are none, those that the store was read from.

        The reading starts when `beside` is asked for its first part.
        """
        return cls(_read_batches(objects, manifest, paths, of_rejects), of_rejects)

    def beside(self, parts: Iterable[pa.Table], typed: bool, key: str = "id") -> Iterator[pa.Table]:
        """Add the columns to the parts. With `typed`, text that is all numbers becomes numbers.

        `key` is the parts' column of ids. A long part comes back in several pieces.
        """
        with scratch_folder() as folder, disk_index() as index, closing(self.batches):
            files = ColumnFiles(folder)
            for keys, columns, overrides in self.batches:
                index.add(zip(keys, count(files.rows)), replace=overrides)
                files.add(columns, len(keys))
            numbers = files.number_types() if typed else {}

            unmatched: list[str] = []
            for part in parts:
                needs_examples = not unmatched
                for span in list(spans(len(part), _ROWS_AT_ONCE)) or [slice(0, 0)]:
                    piece = part[span]
                    wanted = reject_keys(piece) if self.of_rejects else piece[key]
                    rows = pa.array(index.get_many(wanted.to_pylist()), pa.int64())
                    if needs_examples:
                        more = pc.unique(piece[key].filter(pc.is_null(rows)))[:5].to_pylist()
                        unmatched = list(dict.fromkeys(unmatched + more))[:5]
                    yield _with_columns(piece, files.take(rows, numbers))
        if unmatched and files.names:
            log.warning(
                f"Some ids, such as {name_some(unmatched)}, are not in those sources, and have "
                "empty columns."
            )


def _read_batches(
    objects: Objects, manifest: IngestedManifest, paths: Sequence[str], of_rejects: bool
) -> Generator[Batch, None, None]:
    """Yield the records' columns or, if the stored graphs' records have none, their classes."""
    has_columns = False
    with disk_index() as index:
        records = keyed_records(objects, manifest, paths, of_rejects, RejectIndex(objects, index))
        while (batch := _as_batch(list(islice(records, _ROWS_AT_ONCE)))).keys:
            has_columns |= bool(batch.columns)
            yield batch
    if has_columns or of_rejects:
        return
    if not manifest.dataset.classes:
        log.warning("The input has no other columns to join.")
        return
    for shard in manifest.dataset.shards:
        table = read_table(objects, shard, ["id", "class"])
        classes = {"class": table["class"].combine_chunks()}
        yield Batch(table["id"].to_pylist(), classes, overrides=True)


def _as_batch(records: list[KeyedRecord]) -> Batch:
    names = dict.fromkeys(name for _, cells in records for name in cells)
    columns = {name: _as_array([cells.get(name) for _, cells in records]) for name in names}
    return Batch([key for key, _ in records], columns)


def _as_array(cells: list[Any]) -> pa.Array:
    if not any(isinstance(cell, str | bytes | list | dict) for cell in cells):
        with suppress(pa.ArrowException, OverflowError, TypeError):
            return pa.array(cells)
    return pa.array([as_text(cell) or None for cell in cells], pa.string())


def _with_columns(table: pa.Table, columns: dict[str, pa.ChunkedArray]) -> pa.Table:
    # The input's own SMILES, as they were written, take the place of the stored ones.
    if "smiles" in columns and "smiles" in table.column_names:
        table = table.drop_columns("smiles")
    for name, column in columns.items():
        while name in table.column_names:
            name = f"input_{name}"
        table = table.append_column(name, column)
    return table
