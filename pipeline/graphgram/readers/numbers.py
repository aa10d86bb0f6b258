"""Text files of numbers, parsed a block at a time."""

import re
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, suppress
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow import csv

from graphgram.errors import InputError
from graphgram.readers import limits
from graphgram.readers.files import File
from graphgram.support.arrays import Array, Ints
from graphgram.support.hashing import label_code

BLOCK_CHARACTERS = 1 << 20


class Rows(NamedTuple):
    """Rows of numbers, and the lines that they stand on. Blank lines give no row."""

    file: File
    values: Array
    lines: Ints

    def refuse(self, bad: Array, problem: str) -> None:
        """Raise for the first row that `bad` marks. `{0}` and `{1}` in `problem` are its values."""
        if bad.any():
            row = bad.nonzero()[0][0]
            raise InputError(
                f"{self.file}, line {self.lines[row]}: {problem.format(*self.values[row])}"
            )

    def as_indices(self) -> Ints:
        if self.values.dtype.kind == "f":
            whole = (self.values == np.floor(self.values)) & (np.abs(self.values) < 2**53)
            self.refuse(~whole, "nodes and graphs need whole numbers. Correct the line.")
        return self.values.astype(np.int64, copy=False)

    def as_labels(self) -> Ints:
        """One code for each row, however many columns there are."""
        if self.values.dtype.kind == "i" and self.values.shape[1] == 1:
            return self.values[:, 0]
        self.refuse(~np.isfinite(self.values), "a label is NaN or infinite. Give it a number.")
        distinct, which = np.unique(self.values, axis=0, return_inverse=True)
        return np.array([label_code(row) for row in distinct], np.int64)[which.ravel()]


class RowReader:
    """Hands out the rows of a file that has one for each of something counted elsewhere."""

    def __init__(self, file: File, blocks: Iterator[Rows], one_for_each: str) -> None:
        self._blocks = blocks
        self._held = Rows(file, np.empty((0, 1), np.int64), np.empty(0, np.int64))
        self._last_line = 1
        self._remedy = (
            f"It needs one line for each {one_for_each}. Check that both files are complete."
        )

    def take(self, count: int) -> Rows:
        file = self._held.file
        blocks = [self._held] if len(self._held.lines) else []
        missing = count - len(self._held.lines)
        while missing > 0:
            if (block := next(self._blocks, None)) is None:
                raise InputError(
                    f"{file}, line {self._last_line}: the file ends too soon. {self._remedy}"
                )
            blocks.append(block)
            missing -= len(block.lines)
            self._last_line = block.lines[-1]
        _, values, lines = self._held
        if blocks:
            values, lines = _joined([b.values for b in blocks]), _joined([b.lines for b in blocks])
        self._held = Rows(file, values[count:], lines[count:])
        return Rows(file, values[:count], lines[:count])

    def finish(self) -> None:
        """Check that no row is left."""
        rest = self._held if len(self._held.lines) else next(self._blocks, None)
        if rest is not None:
            raise InputError(
                f"{rest.file}, line {rest.lines[0]}: the file is too long. {self._remedy}"
            )


@contextmanager
def open_rows(file: File, one_for_each: str, width: int | None = None) -> Iterator[RowReader]:
    """A reader that must have been used up by the end of the block."""
    with closing(read_blocks(file, width)) as blocks:
        reader = RowReader(file, blocks, one_for_each)
        yield reader
        reader.finish()


def count_columns(file: File) -> int:
    """How many values the first row has: 0 if there is no row."""
    return next((len(_fields(line)) for line in file.lines() if line.strip()), 0)


def read_blocks(file: File, width: int | None = None) -> Generator[Rows, None, None]:
    """The rows of `file` in blocks, none of them empty. All need `width` values, or as many as the first."""
    width = width or count_columns(file)
    first_line = 1
    with file.open_text() as text:
        while block := text.read(BLOCK_CHARACTERS) + text.readline(limits.LONGEST_LINE):
            if len(block) - block.rfind("\n") > limits.LONGEST_LINE:
                raise file.too_long(first_line + block.count("\n"), "line", limits.LONGEST_LINE)
            if block.strip():
                values = _parse_quickly(block, width)
                if values is not None:
                    yield Rows(file, values, np.arange(first_line, first_line + len(values)))
                elif len((rows := _parse_by_line(file, block, width, first_line)).lines):
                    yield rows
            first_line += block.count("\n")


def _parse_quickly(block: str, width: int) -> Array | None:
    """None unless every line is `width` numbers between commas."""
    names = [str(column) for column in range(width)]
    content = pa.py_buffer(block.encode())
    # Integers come first because a float cannot hold every 64-bit label.
    for kind in (pa.int64(), pa.float64()):
        with suppress(pa.ArrowInvalid):
            table = csv.read_csv(
                content,
                csv.ReadOptions(column_names=names, use_threads=False, block_size=content.size),
                csv.ParseOptions(ignore_empty_lines=False, quote_char=False),
                csv.ConvertOptions(column_types=dict.fromkeys(names, kind), null_values=[]),
            )
            return np.asarray(table.combine_chunks().to_batches()[0].to_tensor())
    return None


def _parse_by_line(file: File, block: str, width: int, first_line: int) -> Rows:
    """Slower, but takes blank lines and other separators, and can say what is wrong and where."""
    rows, lines = [], []
    for number, line in enumerate(block.split("\n"), first_line):
        if not (fields := _fields(line)):
            continue
        if len(fields) != width:
            raise InputError(
                f"{file}, line {number}: expected {width} values but found {len(fields)}. Correct the line."
            )
        try:
            rows.append([_number(field) for field in fields])
        except ValueError:
            raise InputError(
                f"{file}, line {number}: expected numbers but found {line.strip()[:60]!r}. "
                "This file holds only numbers between commas, with no header."
            ) from None
        lines.append(number)
    return Rows(file, np.array(rows), np.array(lines))


def _fields(line: str) -> list[str]:
    if ";" in line or (
        "\t" in line and not re.search(r",\s", line)
    ):  # Then a comma marks decimals.
        return line.replace(",", ".").replace(";", " ").split()
    return line.split(",") if line.strip(", ") and "," in line else line.replace(",", "").split()


def _number(field: str) -> float:
    with suppress(ValueError):
        if -(2**63) <= (whole := int(field)) < 2**63:
            return whole
    return float(field)


def _joined(arrays: list[Array]) -> Array:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)
