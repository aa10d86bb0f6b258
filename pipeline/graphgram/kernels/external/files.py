"""A user's array, read in parts, and the ids of its rows."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from graphgram.errors import InputError
from graphgram.support.arrays import Floats, Ints
from graphgram.support.hashing import digest
from graphgram.support.id_lists import read_id_list


class LabelledArray(NamedTuple):
    values: Any  # A memory map or a Zarr array.
    row_of: dict[str, int]

    def read(self, rows: Ints, columns: Ints | None = None) -> Floats:
        if columns is None:
            columns = np.arange(self.values.shape[1])
        mapped = isinstance(self.values, np.ndarray)
        return np.asarray(
            self.values[np.ix_(rows, columns)] if mapped else self.values.oindex[rows, columns],
            float,
        )


def open_labelled(path: str, ids_path: str | None) -> LabelledArray:
    values = _open_array(Path(path))
    if values.ndim != 2 or not values.size or values.dtype.kind not in "fiub":
        raise InputError(
            f"{path} holds {values.dtype} of shape {values.shape}, but should be a matrix of numbers."
        )
    source = Path(ids_path) if ids_path else _coordinate_of(values, Path(path))
    ids = read_ids(source)
    if len(ids) != values.shape[0]:
        raise InputError(
            f"{source} has {len(ids):,} ids, but {path} has {values.shape[0]:,} rows. Give one id a row."
        )
    row_of: dict[str, int] = {}
    for row, name in enumerate(ids):
        if row_of.setdefault(name, row) != row:
            raise InputError(
                f"{source}: ids {row_of[name] + 1} and {row + 1} are both '{name}'. Make them unique."
            )
    return LabelledArray(values, row_of)


def stamp(path: str, ids_path: str | None) -> str:
    """Changes when either file is written or replaced, and costs far less than reading them."""
    files = [
        file
        for name in (path, ids_path)
        if name
        for file in (Path(name), *sorted(Path(name).rglob("*")))
    ]
    return digest(
        [
            (info.st_ino, info.st_size, info.st_mtime_ns)
            for info in (f.stat() for f in files if f.is_file())
        ]
    )


def _open_array(path: Path) -> Any:
    try:
        if not path.is_dir():
            return np.lib.format.open_memmap(path, mode="r")  # Never unpickles.
        import zarr

        return zarr.open_array(path, mode="r")
    except (OSError, ValueError, KeyError) as error:
        raise InputError(
            f"{path}: cannot read an array there ({error}). Give a .npy file that holds no Python objects, or "
            "the folder of one Zarr array."
        ) from None


def _coordinate_of(values: Any, path: Path) -> Path:
    """The array beside it that xarray would take for the rows' coordinate."""
    if not isinstance(values, np.ndarray):
        names = getattr(values.metadata, "dimension_names", None) or values.attrs.get(
            "_ARRAY_DIMENSIONS"
        )
        if names and names[0] and (path.parent / names[0]).is_dir():
            return path.parent / names[0]
    raise InputError(
        f"{path}: nothing says which graph each row is for. Set 'ids' to a text file with the graphs' ids, "
        "one to a line, in the order of the rows."
    )


def read_ids(path: Path) -> list[str]:
    if path.is_dir() or path.suffix == ".npy":
        ids = np.asarray(_open_array(path)[...])
        if ids.ndim != 1 or ids.dtype.kind == "f":
            raise InputError(
                f"{path} holds {ids.dtype} of shape {ids.shape}, but ids are a list of text or integers."
            )
        return [
            name.decode(errors="replace") if isinstance(name, bytes) else str(name)
            for name in ids.tolist()
        ]
    return read_id_list(str(path), path.read_bytes)
