"""Files that the user names, written whole or not at all. Tables are CSV or Parquet."""

import csv
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from fnmatch import fnmatchcase
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from graphgram.errors import InputError
from graphgram.support.arrays import spans
from graphgram.support.remote import Url, explained

_NUMBER = r"^[+-]?[.,]?\d[\d.,]*([eE][+-]?\d+)?$"
_TABLES = (".csv", ".parquet")
_ROWS_AS_TEXT = 8192
_FORMULA = r"^(\s*[=+\-@\x{FF1D}\x{FF0B}\x{FF0D}\x{FF20}]|[\t\r\n])"


def check_output(
    name: str, sources: Iterable[str], store: Path | Url, suffixes: tuple[str, ...] = _TABLES
) -> Path | Url:
    place = _place(name)
    if not name.lower().endswith(suffixes):
        raise InputError(
            f"{name}: the output's name must end in {' or '.join(suffixes)}, which picks its format."
        )
    if isinstance(place, Path) and (place.is_dir() or not place.parent.is_dir()):
        problem = "this is a folder" if place.is_dir() else f"there is no folder {place.parent}"
        raise InputError(f"{name}: {problem}. Name a file in an existing folder.")
    if any(_reads(_place(source), place) for source in sources) or str(place).startswith(
        f"{store}/"
    ):
        raise InputError(
            f"{name}: the output would be written over a source or into the store. Name another file."
        )
    return place


@contextmanager
def whole_file(place: Path | Url) -> Iterator[Path]:
    """A path to write to, which becomes `place` if all goes well."""
    try:
        with TemporaryDirectory(
            prefix=".graphgram-", dir=place.parent if isinstance(place, Path) else None
        ) as folder:
            yield (partial := Path(folder, "output"))
            if isinstance(place, Path):
                partial.replace(place)
            else:
                with explained("write", place):
                    place.whole_bucket.backend.put(place.path, partial)
    except OSError as error:
        raise InputError(
            f"{place}: cannot write ({error.strerror or error}). Check the space and permissions."
        ) from None


def write_tables(place: Path | Url, tables: Iterable[pa.Table]) -> None:
    """One or more, end to end."""
    tables, write = (
        iter(tables),
        _write_csv if str(place).lower().endswith(".csv") else _write_parquet,
    )
    first = next(tables)
    with whole_file(place) as path:
        write(path, first.schema, chain([first], tables))


def remove(place: Path | Url) -> None:
    if isinstance(place, Path):
        place.unlink(missing_ok=True)
    else:
        with explained("delete", place), suppress(FileNotFoundError):
            place.whole_bucket.backend.delete(place.path)


def _reads(source: Path | Url, place: Path | Url) -> bool:
    """Whether a file, folder or pattern takes in `place`."""
    inside = str(place).startswith(f"{source}/") or fnmatchcase(str(place), str(source))
    return place == source or (inside and isinstance(place, Path) and place.exists())


def _place(name: str) -> Path | Url:
    return Url.parse(name) or Path(name.removeprefix("file://")).expanduser().resolve()


def _write_parquet(path: Path, schema: pa.Schema, tables: Iterable[pa.Table]) -> None:
    with pq.ParquetWriter(path, schema, compression="zstd") as writer:
        for table in tables:
            writer.write_table(table)


def _write_csv(path: Path, schema: pa.Schema, tables: Iterable[pa.Table]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(
            _as_text(pa.chunked_array([_spread(schema.empty_table()).column_names])).to_pylist()
        )
        for table in tables:
            for rows in spans(len(table), _ROWS_AS_TEXT):
                columns = (_as_text(column).to_pylist() for column in _spread(table[rows]).columns)
                writer.writerows(zip(*columns, strict=True))


def _spread(table: pa.Table) -> pa.Table:
    """With a column for each place in a vector."""
    columns: dict[str, pa.ChunkedArray] = {}
    for name, column in zip(table.column_names, table.columns, strict=True):
        if pa.types.is_fixed_size_list(column.type):
            columns |= {
                f"{name}_{n}": pc.list_element(column, n) for n in range(column.type.list_size)
            }
        else:
            columns[name] = column
    return pa.table(columns)


def _as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    if not pa.types.is_string(column.type):
        return column.cast(pa.string())
    risky = pc.and_not(
        pc.match_substring_regex(column, _FORMULA), pc.match_substring_regex(column, _NUMBER)
    )
    return pc.if_else(risky, pc.binary_join_element_wise("'", column, ""), column)
