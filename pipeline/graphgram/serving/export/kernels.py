"""A kernel, or some rows and columns of it, as .npy or in LIBSVM's precomputed format."""

import logging
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO

import numpy as np
from rich.filesize import decimal

from graphgram.errors import InputError, name_some
from graphgram.matrix import KernelMatrix
from graphgram.readers.values import as_number
from graphgram.serving.output import whole_file
from graphgram.store.objects import Objects
from graphgram.store.records import Dataset
from graphgram.store.shards import read_ids_at, read_whole_column
from graphgram.support.arrays import Floats, Ints, spans
from graphgram.support.id_lists import read_id_list
from graphgram.support.progress import track
from graphgram.support.remote import Url

log = logging.getLogger(__name__)

SUFFIXES = (".npy", ".libsvm", ".svm", ".txt")
_ENTRIES_AT_ONCE = 1 << 25
_BYTES_PER_BINARY_ENTRY = 4
_BYTES_PER_TEXT_ENTRY = 14


def write_kernel(
    objects: Objects,
    dataset: Dataset,
    matrix: KernelMatrix,
    rows: Ints,
    columns: Ints,
    place: Path | Url,
) -> None:
    """Write some rows and columns of a kernel, in the format that the file's name picks."""
    is_npy = str(place).lower().endswith(".npy")
    bytes_per_entry = _BYTES_PER_BINARY_ENTRY if is_npy else _BYTES_PER_TEXT_ENTRY
    needed = len(rows) * len(columns) * bytes_per_entry
    with whole_file(place) as path, path.open("wb") as file:
        room = shutil.disk_usage(path.parent).free
        if needed > room:
            raise InputError(
                f"{place}: {len(rows):,} x {len(columns):,} values take {decimal(needed)}, but the "
                f"disk has room for {decimal(room)}. Choose some graphs with --ids."
            )
        blocks = _read_blocks(matrix, rows, columns)
        if is_npy:
            _write_npy(file, blocks, (len(rows), len(columns)))
        else:
            _write_libsvm(file, blocks, _libsvm_labels(objects, dataset, rows), len(columns))


def ids_beside(out: str) -> str:
    """Return the name of the file that lists the rows of the kernel in `out`."""
    return f"{out.rpartition('.')[0]}.ids.txt"


def write_ids(objects: Objects, dataset: Dataset, rows: Ints, place: Path | Url) -> None:
    """Write the ids of some rows, one to a line."""
    ids = read_ids_at(objects, dataset.shards, rows).to_pylist()
    if isinstance(place, Path) and place.is_file() and _already_lists(place, ids):
        return  # It may be the user's own list, which should stay as they wrote it.
    lines = (name.replace("\r", r"\r").replace("\n", r"\n") + "\n" for name in ids)
    with whole_file(place) as path:
        path.write_text("".join(lines), "utf-8")


def read_ids(file: str) -> list[str]:
    """Return the ids in a local or remote file that has one to a line."""
    url = Url.parse(file)
    return read_id_list(file, url.read if url else Path(file).expanduser().read_bytes)


def _already_lists(file: Path, ids: list[str]) -> bool:
    with suppress(InputError):
        return read_ids(str(file)) == ids
    return False


def _read_blocks(matrix: KernelMatrix, rows: Ints, columns: Ints) -> Iterator[Floats]:
    rows_at_once = min(matrix.tile, 1 + _ENTRIES_AT_ONCE // len(columns))
    with track("export: rows", len(rows)) as advance:
        for span in spans(len(rows), rows_at_once):
            yield matrix.take(rows[span], columns)
            advance(span.stop - span.start)


def _write_npy(file: IO[bytes], blocks: Iterator[Floats], shape: tuple[int, int]) -> None:
    header = {"descr": "<f4", "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(file, header)
    file.writelines(np.ascontiguousarray(block, "<f4").data for block in blocks)


def _write_libsvm(file: IO[bytes], blocks: Iterator[Floats], labels: list[str], width: int) -> None:
    """Write a line for each row: its label, its number from 1 as feature 0, and its values."""
    entries = " ".join(f"{column}:%.9g" for column in range(1, width + 1))
    template = f"%s 0:%d {entries}\n"
    rows = (row for block in blocks for row in block)
    for number, (label, row) in enumerate(zip(labels, rows, strict=True), start=1):
        file.write((template % (label, number, *row.tolist())).encode())


def _libsvm_labels(objects: Objects, dataset: Dataset, rows: Ints) -> list[str]:
    """Return the classes of some rows as numbers, which are all that LIBSVM takes.

    Classes that are not distinct numbers are numbered over the whole store, so that two exported
    files agree.
    """
    classes = read_whole_column(objects, dataset.shards, "class")
    names = sorted(classes.unique().drop_null().to_pylist())
    label_of = {name: str(as_number(name)) for name in names}
    labels = set(label_of.values())
    if labels & {"None", "inf"} or len(labels) < len(names):
        label_of = {name: str(number) for number, name in enumerate(names, start=1)}
        legend = name_some((f"{label} is {name}" for name, label in label_of.items()), most=20)
        log.info("labels, numbered in order: %s", legend)

    chosen = classes.take(rows)
    if chosen.null_count:
        log.warning(f"{chosen.null_count:,} of the graphs have no class, and get the label 0.")
    return [label_of.get(name, "0") for name in chosen.to_pylist()]
