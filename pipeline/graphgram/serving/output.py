"""Files that the user names, written whole or not at all. Tables are CSV, Parquet or SDF."""

import csv
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager, suppress
from fnmatch import fnmatchcase
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from graphgram.errors import InputError
from graphgram.serving.structures import write_sdf
from graphgram.support.arrays import spans
from graphgram.support.remote import Url, explained, is_on_the_web

_TABLE_SUFFIXES = (".csv", ".parquet", ".sdf")
_CSV_ROWS_AT_ONCE = 8192
# A spreadsheet runs text that starts like this, full-width signs included, unless it is a number.
_FORMULA = r"^(\s*[=+\-@\x{FF1D}\x{FF0B}\x{FF0D}\x{FF20}]|[\t\r\n])"
_NUMBER = r"^[+-]?[.,]?\d[\d.,]*([eE][+-]?\d+)?$"


def check_output(
    name: str,
    sources: Iterable[str],
    store: Path | Url,
    suffixes: tuple[str, ...] = _TABLE_SUFFIXES,
) -> Path | Url:
    """Return the place that `name` stands for, if a file can be written there without harm."""
    place = _resolve(name)
    if not name.lower().endswith(suffixes):
        raise InputError(
            f"{name}: the output's name must end in {' or '.join(suffixes)}, which picks its "
            "format."
        )
    if isinstance(place, Path) and (place.is_dir() or not place.parent.is_dir()):
        problem = "this is a folder" if place.is_dir() else f"there is no folder {place.parent}"
        raise InputError(f"{name}: {problem}. Name a file in an existing folder.")
    stored = (source for source in sources if not is_on_the_web(source))
    is_a_source = any(_includes(_resolve(source), place) for source in stored)
    if is_a_source or str(place).startswith(f"{store}/"):
        raise InputError(
            f"{name}: the output would be written over a source or into the store. Name another "
            "file."
        )
    return place


@contextmanager
def whole_file(place: Path | Url) -> Iterator[Path]:
    """Yield a temporary path to write to. The file becomes `place` if all goes well."""
    beside = place.parent if isinstance(place, Path) else None
    try:
        with TemporaryDirectory(prefix=".graphgram-", dir=beside) as folder:
            temporary = Path(folder, "output")
            yield temporary
            if isinstance(place, Path):
                temporary.replace(place)
            else:
                with explained("write", place):
                    place.whole_bucket.backend.put(place.path, temporary)
    except OSError as error:
        raise InputError(
            f"{place}: cannot write ({error.strerror or error}). Check the space and permissions."
        ) from None


def write_tables(place: Path | Url, tables: Iterable[pa.Table]) -> None:
    """Write one or more tables, end to end, to one file."""
    writers = {"csv": _write_csv, "parquet": _write_parquet, "sdf": write_sdf}
    write = writers[str(place).lower().rpartition(".")[2]]
    remaining = iter(tables)
    first = next(remaining)
    try:
        with whole_file(place) as path:
            write(path, first.schema, chain([first], remaining))
    finally:
        # A generator may hold temporary files, which should not last as long as the traceback.
        if isinstance(remaining, Generator):
            remaining.close()


def remove(place: Path | Url) -> None:
    """Delete a file, if it is there."""
    if isinstance(place, Path):
        place.unlink(missing_ok=True)
    else:
        with explained("delete", place), suppress(FileNotFoundError):
            place.whole_bucket.backend.delete(place.path)


def _includes(source: Path | Url, place: Path | Url) -> bool:
    """Tell whether reading a file, folder or pattern would read `place`."""
    inside = str(place).startswith(f"{source}/") or fnmatchcase(str(place), str(source))
    return place == source or (inside and isinstance(place, Path) and place.exists())


def _resolve(name: str) -> Path | Url:
    return Url.parse(name) or Path(name.removeprefix("file://")).expanduser().resolve()


def _write_parquet(path: Path, schema: pa.Schema, tables: Iterable[pa.Table]) -> None:
    with pq.ParquetWriter(path, schema, compression="zstd") as writer:
        for table in tables:
            writer.write_table(table)


def _write_csv(path: Path, schema: pa.Schema, tables: Iterable[pa.Table]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        header = _spread_vectors(schema.empty_table()).column_names
        writer.writerow(_as_text(pa.chunked_array([header])).to_pylist())
        for table in tables:
            for rows in spans(len(table), _CSV_ROWS_AT_ONCE):
                part = _spread_vectors(table[rows])
                columns = [_as_text(column).to_pylist() for column in part.columns]
                writer.writerows(zip(*columns, strict=True))


def _spread_vectors(table: pa.Table) -> pa.Table:
    """Replace each column of vectors by a column for each of their components."""
    columns: dict[str, pa.ChunkedArray] = {}
    for name, column in zip(table.column_names, table.columns, strict=True):
        if pa.types.is_fixed_size_list(column.type):
            for component in range(column.type.list_size):
                columns[f"{name}_{component}"] = pc.list_element(column, component)
        else:
            columns[name] = column
    return pa.table(columns)


def _as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Return a column as text, with an apostrophe before whatever a spreadsheet would run."""
    if not pa.types.is_string(column.type):
        return column.cast(pa.string())
    risky = pc.and_not(
        pc.match_substring_regex(column, _FORMULA), pc.match_substring_regex(column, _NUMBER)
    )
    return pc.if_else(risky, pc.binary_join_element_wise("'", column, ""), column)
