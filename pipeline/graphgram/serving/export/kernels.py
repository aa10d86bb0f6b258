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
_BYTES_AS_TEXT = 14


def write_kernel(
    objects: Objects,
    dataset: Dataset,
    matrix: KernelMatrix,
    rows: Ints,
    columns: Ints,
    place: Path | Url,
) -> None:
    binary = str(place).lower().endswith(".npy")
    with whole_file(place) as path, path.open("wb") as file:
        needed = len(rows) * len(columns) * (4 if binary else _BYTES_AS_TEXT)
        if needed > (room := shutil.disk_usage(path.parent).free):
            raise InputError(
                f"{place}: {len(rows):,} x {len(columns):,} values take {decimal(needed)}, but the disk has room for "
                f"{decimal(room)}. Choose some graphs with --ids."
            )
        if binary:
            shape = (len(rows), len(columns))
            np.lib.format.write_array_header_1_0(
                file, {"descr": "<f4", "fortran_order": False, "shape": shape}
            )
            file.writelines(
                np.ascontiguousarray(block, "<f4").data for block in _blocks(matrix, rows, columns)
            )
        else:
            _write_libsvm(
                file, _blocks(matrix, rows, columns), _labels(objects, dataset, rows), len(columns)
            )


def ids_beside(out: str) -> str:
    return f"{out.rpartition('.')[0]}.ids.txt"


def write_ids(objects: Objects, dataset: Dataset, rows: Ints, place: Path | Url) -> None:
    ids = read_ids_at(objects, dataset.shards, rows).to_pylist()
    if isinstance(place, Path) and place.is_file() and _lists(place, ids):
        return
    with whole_file(place) as path:
        path.write_text(
            "".join(name.replace("\r", r"\r").replace("\n", r"\n") + "\n" for name in ids), "utf-8"
        )


def read_ids(file: str) -> list[str]:
    return read_id_list(
        file, url.read if (url := Url.parse(file)) else Path(file).expanduser().read_bytes
    )


def _lists(file: Path, ids: list[str]) -> bool:
    """As it does if it is the user's own list."""
    with suppress(InputError):
        return read_ids(str(file)) == ids
    return False


def _blocks(matrix: KernelMatrix, rows: Ints, columns: Ints) -> Iterator[Floats]:
    with track("export: rows", len(rows)) as advance:
        for some in spans(len(rows), min(matrix.tile, 1 + _ENTRIES_AT_ONCE // len(columns))):
            yield matrix.take(rows[some], columns)
            advance(some.stop - some.start)


def _write_libsvm(file: IO[bytes], blocks: Iterator[Floats], labels: list[str], width: int) -> None:
    form = " ".join(["%s 0:%d", *(f"{column}:%.9g" for column in range(1, width + 1))]) + "\n"
    for number, (label, row) in enumerate(
        zip(labels, (row for block in blocks for row in block), strict=True), 1
    ):
        file.write((form % (label, number, *row.tolist())).encode())


def _labels(objects: Objects, dataset: Dataset, rows: Ints) -> list[str]:
    """LIBSVM takes only numbers. Names are numbered over the whole store, so that two files agree."""
    classes = read_whole_column(objects, dataset.shards, "class")
    names = sorted(classes.unique().drop_null().to_pylist())
    codes = {name: str(as_number(name)) for name in names}
    if {"None", "inf"} & set(codes.values()) or len(set(codes.values())) < len(names):
        codes = {name: str(number) for number, name in enumerate(names, 1)}
        log.info(
            "labels, numbered in order: %s",
            name_some((f"{n} is {name}" for name, n in codes.items()), most=20),
        )
    if lacking := classes.take(rows).null_count:
        log.warning(f"{lacking:,} of the graphs have no class, and get the label 0.")
    return [codes.get(name, "0") for name in classes.take(rows).to_pylist()]
