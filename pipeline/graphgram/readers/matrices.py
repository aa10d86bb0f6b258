"""Adjacency matrices in NumPy's .npy files: one in each, or a stack of them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from math import prod
from tokenize import TokenError
from typing import Any, Self

import numpy as np
from numpy.lib import format as npy

from graphgram.errors import InputError
from graphgram.graphs import Contents
from graphgram.readers import limits
from graphgram.readers.errors import UnmetSettingError
from graphgram.readers.files import File
from graphgram.readers.listing import common_folder, id_of_file
from graphgram.readers.node_names import NODE_ID
from graphgram.readers.parts import Job
from graphgram.readers.records import ParsedGraph, Record, in_jobs
from graphgram.readers.settings import SourceSettings
from graphgram.readers.source import Source
from graphgram.readers.values import record_id
from graphgram.support.arrays import Array
from graphgram.support.edges import are_equal_but_for_rounding


class MatrixFiles(Source):
    format = "npy"
    description = "adjacency matrices"
    settings_used = ("node_labels", "edge_weights")
    is_last_resort = True
    declares_direction = True
    has_own_ids = True

    def __init__(self, files: Sequence[File], settings: SourceSettings) -> None:
        super().__init__(files[0], settings)
        self.files = files
        folder = common_folder(files)
        self.reading = self._names = [id_of_file(file, folder) for file in files]
        self.name = folder if len(files) > 1 else self.name
        _check_settings(self.name, settings)
        self.contents = Contents(bool(settings.node_labels), node_attributes=0, edge_labels=False)

    @classmethod
    def recognises(cls, file: File, settings: SourceSettings) -> bool:
        if not file.starts_with(npy.MAGIC_PREFIX):
            return False
        with file.open_bytes() as stream:
            shape = _header(file, stream)[0]
        return len(shape) == 3 or (len(shape) == 2 and shape[0] == shape[1])

    @classmethod
    def open_all(cls, files: Sequence[File], settings: SourceSettings) -> list[Self]:
        return [cls(files, settings)]

    def split(self, size: int) -> Iterator[Job]:
        settings = self.settings
        parse = partial(_parse, bool(settings.node_labels), settings.edge_weights != ())
        # Only False changes anything, since a symmetric matrix is the same either way.
        directed = False if settings.directed is False else None
        return in_jobs(self._records(), parse, self.contents, size, directed)

    def _records(self) -> Iterator[Record]:
        """A record's line is its matrix's number, from 1."""
        for file, name in zip(self.files, self._names, strict=True):
            with _mapped(file) as stack:
                digest = file.digest() if len(stack) > 1 else ""
                for number, matrix in enumerate(stack, 1):
                    own_id = record_id(digest, number) if digest else name
                    record = Record(str(file), number, own_id, None)
                    # A compressed matrix of ones is small, but its list of edges fills memory.
                    listed = np.count_nonzero(matrix) - np.count_nonzero(matrix.diagonal())
                    record.check_size(len(matrix), int(listed))
                    record.content = np.array(matrix)
                    yield record


def _check_settings(name: str, settings: SourceSettings) -> None:
    if settings.node_labels not in (None, (), (NODE_ID,)) or settings.edge_weights:
        raise UnmetSettingError(
            f"{name}: a matrix has no columns to name. source.node_labels may be {NODE_ID}, for "
            "the rows' numbers, and source.edge_weights may be [].",
            "edge_weights" if settings.edge_weights else "node_labels",
        )


def _parse(numbers_are_labels: bool, has_weights: bool, record: Record) -> ParsedGraph:
    matrix = record.content
    np.fill_diagonal(matrix, 0)  # That of a correlation matrix holds 1, NaN or infinity.
    ends = np.argwhere(matrix)
    weights = matrix[tuple(ends.T)].astype(float)
    is_symmetric = are_equal_but_for_rounding(weights, matrix.T[tuple(ends.T)].astype(float))
    if is_symmetric:
        is_upper = ends[:, 0] < ends[:, 1]
        ends, weights = ends[is_upper], weights[is_upper]
    if not has_weights:
        weights = np.where(np.isfinite(weights), 1.0, weights)
    labels = np.arange(len(matrix)) if numbers_are_labels else None
    return ParsedGraph(len(matrix), ends, labels, edge_weights=weights, directed=not is_symmetric)


@contextmanager
def _mapped(file: File) -> Iterator[Array]:
    """Give the file's matrices as graphs x nodes x nodes, without reading them."""
    with file.open_on_disk() as stream:
        shape, is_fortran, dtype = _header(file, stream)
        offset = stream.tell()
        if stream.seek(0, 2) - offset < prod(shape) * dtype.itemsize:
            raise InputError(f"{file}: the array is cut off. Write or copy it again.")
        is_square = len(shape) in (2, 3) and shape[1] in (shape[0], shape[-1]) and min(shape) > 0
        if dtype.kind not in "biuf" or not is_square or (len(shape) == 2 and shape[0] != shape[1]):
            raise InputError(
                f"{file}: it holds {dtype} of shape {shape}. Give numbers of the shape (graphs, "
                "nodes, nodes). Python objects are never loaded, as that could run code."
            )
        problem = limits.size_problem(shape[1], edges=0)
        if problem:
            raise InputError(f"{file}, line 1: {problem}")
        array: Array = np.memmap(stream, dtype, "r", offset, shape, "F" if is_fortran else "C")
        if array.ndim == 2:
            array = array[None]
        # MATLAB's custom is to count the graphs last.
        yield array if array.shape[1] == array.shape[2] else array.transpose(2, 0, 1)


def _header(file: File, stream: Any) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    try:
        is_first_version = npy.read_magic(stream) == (1, 0)
        return (npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0)(
            stream
        )
    except (ValueError, SyntaxError, TokenError, TypeError) as error:
        cause = str(error).partition("\n")[0][:80]
        raise InputError(f"{file}: this is no whole .npy file ({cause}). Write it again.") from None
