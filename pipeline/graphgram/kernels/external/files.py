"""A user's array, read in parts, and the ids of its rows."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from graphgram.errors import InputError
from graphgram.support.arrays import Floats, Ints
from graphgram.support.hashing import digest
from graphgram.support.id_lists import read_id_list


class LabelledArray(NamedTuple):
    """A matrix on disk, with the row that belongs to each graph's id."""

    values: Any  # A memory map or a Zarr array.
    row_of: dict[str, int]

    def read(self, rows: Ints, columns: Ints | None = None) -> Floats:
        """Return the given rows in float64, with the given columns or else all of them."""
        if columns is None:
            columns = np.arange(self.values.shape[1])
        if isinstance(self.values, np.ndarray):
            return np.asarray(self.values[np.ix_(rows, columns)], float)
        return np.asarray(self.values.oindex[rows, columns], float)


def open_labelled(path: str, ids_path: str | None) -> LabelledArray:
    """Open a matrix and read its rows' ids, which by default are a Zarr array's coordinate."""
    values = _open_array(Path(path))
    if values.ndim != 2 or not values.size or values.dtype.kind not in "fiub":
        raise InputError(
            f"{path} holds {values.dtype} of shape {values.shape}, but should be a matrix of "
            "numbers."
        )
    source = Path(ids_path) if ids_path else _row_coordinate(values, Path(path))
    ids = read_ids(source)
    if len(ids) != values.shape[0]:
        raise InputError(
            f"{source} has {len(ids):,} ids, but {path} has {values.shape[0]:,} rows. "
            "Give one id a row."
        )
    row_of: dict[str, int] = {}
    for row, name in enumerate(ids):
        if row_of.setdefault(name, row) != row:
            raise InputError(
                f"{source}: ids {row_of[name] + 1} and {row + 1} are both '{name}'. "
                "Make them unique."
            )
    return LabelledArray(values, row_of)


def file_stamp(path: str, ids_path: str | None) -> str:
    """Return a digest that changes when either file is written or replaced, without reading them.

    Either may be a folder, as a Zarr array is, and then every file in it counts.
    """
    roots = [Path(name) for name in (path, ids_path) if name]
    stats = []
    for root in roots:
        for file in [root, *sorted(root.rglob("*"))]:
            if file.is_file():
                stat = file.stat()
                stats.append((stat.st_ino, stat.st_size, stat.st_mtime_ns))
    return digest(stats)


def _open_array(path: Path) -> Any:
    try:
        if not path.is_dir():
            return np.lib.format.open_memmap(path, mode="r")  # This never unpickles.
        import zarr

        return zarr.open_array(path, mode="r")
    except (OSError, ValueError, KeyError) as error:
        raise InputError(
            f"{path}: cannot read an array there ({error}). Give a .npy file that holds no Python "
            "objects, or the folder of one Zarr array."
        ) from None


def _row_coordinate(values: Any, path: Path) -> Path:
    """Return the path of the sibling array that xarray would take for the rows' coordinate."""
    if not isinstance(values, np.ndarray):
        # Zarr v3 names the dimensions in its metadata. For v2, xarray uses an attribute.
        names = getattr(values.metadata, "dimension_names", None)
        if not names:
            names = values.attrs.get("_ARRAY_DIMENSIONS")
        if names and names[0] and (path.parent / names[0]).is_dir():
            return path.parent / names[0]
    raise InputError(
        f"{path}: nothing says which graph each row is for. Set 'ids' to a text file with the "
        "graphs' ids, one to a line, in the order of the rows."
    )


def read_ids(path: Path) -> list[str]:
    """Read ids from a text file with one to a line, a .npy file or a Zarr array."""
    if path.is_dir() or path.suffix == ".npy":
        ids = np.asarray(_open_array(path)[...])
        if ids.ndim != 1 or ids.dtype.kind == "f":
            raise InputError(
                f"{path} holds {ids.dtype} of shape {ids.shape}, but ids are a list of text or "
                "integers."
            )
        return [
            name.decode(errors="replace") if isinstance(name, bytes) else str(name)
            for name in ids.tolist()
        ]
    return read_id_list(str(path), path.read_bytes)
