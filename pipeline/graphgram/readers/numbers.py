"""Text files of numbers, parsed a block at a time."""

import re
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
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


class NumberRows(NamedTuple):
    """Rows of numbers, and the lines that they stand on. Blank lines give no row."""

    file: File
    values: Array
    lines: Ints

    def refuse(self, bad: Array, problem: str) -> None:
        """Raise for the first row that `bad` marks. `{0}` and `{1}` in `problem` are its values."""
        if bad.any():
            row = bad.nonzero()[0][0]
            problem = problem.format(*self.values[row])
            raise InputError(f"{self.file}, line {self.lines[row]}: {problem}")

    def as_indices(self) -> Ints:
        """Return the values as integers, or raise if one is not a whole number."""
        if self.values.dtype.kind == "f":
            whole = (self.values == np.floor(self.values)) & (np.abs(self.values) < 2**53)
            self.refuse(~whole, "nodes and graphs need whole numbers. Correct the line.")
        return self.values.astype(np.int64, copy=False)

    def as_labels(self) -> Ints:
        """Return one label code for each row, however many columns there are."""
        if self.values.dtype.kind == "i" and self.values.shape[1] == 1:
            return self.values[:, 0]
        self.refuse(~np.isfinite(self.values), "a label is NaN or infinite. Give it a number.")
        distinct, which = np.unique(self.values, axis=0, return_inverse=True)
        return np.array([label_code(row) for row in distinct], np.int64)[which.ravel()]


class NumberReader:
    """Hands out the rows of a file that has one for each of something counted elsewhere."""

    def __init__(self, file: File, blocks: Iterator[NumberRows], one_for_each: str) -> None:
        self._blocks = blocks
        self._held = NumberRows(file, np.empty((0, 1), np.int64), np.empty(0, np.int64))
        self._last_line = 1
        self._remedy = (
            f"It needs one line for each {one_for_each}. Check that both files are complete."
        )

    def take(self, count: int) -> NumberRows:
        """Return the next `count` rows, or raise if the file has too few."""
        file = self._held.file
        blocks = [self._held] if len(self._held.lines) else []
        missing = count - len(self._held.lines)
        while missing > 0:
            block = next(self._blocks, None)
            if block is None:
                raise InputError(
                    f"{file}, line {self._last_line}: the file ends too soon. {self._remedy}"
                )
            blocks.append(block)
            missing -= len(block.lines)
            self._last_line = block.lines[-1]
        _, values, lines = self._held
        if blocks:
            values = _joined([block.values for block in blocks])
            lines = _joined([block.lines for block in blocks])
        self._held = NumberRows(file, values[count:], lines[count:])
        return NumberRows(file, values[:count], lines[:count])

    def finish(self) -> None:
        """Check that no row is left."""
        rest = self._held if len(self._held.lines) else next(self._blocks, None)
        if rest is not None:
            raise InputError(
                f"{rest.file}, line {rest.lines[0]}: the file is too long. {self._remedy}"
            )


@contextmanager
def open_rows(file: File, one_for_each: str, width: int | None = None) -> Iterator[NumberReader]:
    """Open a reader that must have been used up by the end of the block."""
    with closing(read_blocks(file, width)) as blocks:
        reader = NumberReader(file, blocks, one_for_each)
        yield reader
        reader.finish()


def open_optional_rows(
    stack: ExitStack, file: File | None, one_for_each: str
) -> NumberReader | None:
    """Open a reader that lasts as long as `stack`, if there is a file."""
    return stack.enter_context(open_rows(file, one_for_each)) if file else None


def count_columns(file: File) -> int:
    """Return how many values the first row has, or 0 if there is no row."""
    return next((len(_fields(line)) for line in file.lines() if line.strip()), 0)


def read_blocks(file: File, width: int | None = None) -> Generator[NumberRows, None, None]:
    """Yield the rows of `file` in blocks, none of them empty.

    Every row needs `width` values, or by default as many as the first.
    """
    width = width or count_columns(file)
    first_line = 1
    with file.open_text() as text:
        while block := text.read(BLOCK_CHARACTERS) + text.readline(limits.LONGEST_LINE):
            if len(block) - block.rfind("\n") > limits.LONGEST_LINE:
                raise file.too_long(first_line + block.count("\n"), "line", limits.LONGEST_LINE)
            if block.strip():
                values = _parse_quickly(block, width)
                if values is None:
                    rows = _parse_by_line(file, block, width, first_line)
                else:
                    rows = NumberRows(file, values, np.arange(first_line, first_line + len(values)))
                if len(rows.lines):
                    yield rows
            first_line += block.count("\n")


def _parse_quickly(block: str, width: int) -> Array | None:
    """Parse with Arrow. Return None unless every line is `width` numbers between commas."""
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


def _parse_by_line(file: File, block: str, width: int, first_line: int) -> NumberRows:
    """Parse slowly, accepting blank lines and other separators, and saying where a fault is."""
    rows = []
    lines = []
    for number, line in enumerate(block.split("\n"), first_line):
        fields = _fields(line)
        if not fields:
            continue
        if len(fields) != width:
            raise InputError(
                f"{file}, line {number}: expected {width} values but found {len(fields)}. "
                "Correct the line."
            )
        try:
            rows.append([_number(field) for field in fields])
        except ValueError:
            raise InputError(
                f"{file}, line {number}: expected numbers but found {line.strip()[:60]!r}. "
                "This file holds only numbers between commas, with no header."
            ) from None
        lines.append(number)
    return NumberRows(file, np.array(rows), np.array(lines))


def _fields(line: str) -> list[str]:
    comma_marks_decimals = ";" in line or ("\t" in line and not re.search(r",\s", line))
    if comma_marks_decimals:
        return line.replace(",", ".").replace(";", " ").split()
    if "," in line and line.strip(", "):
        return line.split(",")
    return line.replace(",", "").split()


def _number(field: str) -> float:
    with suppress(ValueError):
        whole = int(field)
        if -(2**63) <= whole < 2**63:
            return whole
    return float(field)


def _joined(arrays: list[Array]) -> Array:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)
