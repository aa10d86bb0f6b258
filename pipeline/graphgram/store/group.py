"""The Zarr group around the tiles: its arrays' metadata, and the ids as coordinates."""

import json
import posixpath
import warnings
from collections.abc import Mapping, Sequence

import numpy as np
import zarr
from zarr.codecs import BytesCodec, Crc32cCodec
from zarr.errors import ZarrUserWarning
from zarr.storage import ObjectStore

from graphgram.hashing import digest
from graphgram.store.manifest import Dataset, Plan
from graphgram.store.objects import Objects, checksum
from graphgram.store.shards import read_column
from graphgram.store.tiles import COMBINED, GROUP, RECEIPTS, TiledMatrix

RETIRED = "retired"
_DIMENSIONS = ("id", "other_id")
_IDS_PER_CHUNK = 8192


def arrange(objects: Objects, dataset: Dataset, plan: Plan, matrices: Mapping[str, TiledMatrix]) -> None:
    """Make the group hold exactly `matrices`, with sound metadata.

    A base kernel that leaves the stack is retired, not deleted. While the graphs and the tile size
    stay the same, it comes back without computing, under any name.
    """
    grid = grid_key(plan.blocks)
    for name in objects.folders(GROUP) - set(_DIMENSIONS):
        found = _attributes(objects, name)
        # Receipts decide which tiles are good, so an array that has lost its metadata keeps them.
        if name not in matrices or (found and found.get("key") != matrices[name].key):
            _remove(objects, name, found["key"] if found.get("grid") == grid and name != COMBINED else None, grid)
    for other in objects.folders(RETIRED) - {grid}:
        objects.delete_all(f"{RETIRED}/{other}")

    _attributes(objects, "")
    store = ObjectStore(objects.below(GROUP).backend)
    group = zarr.open_group(store, mode="a", use_consolidated=False)
    for matrix in matrices.values():
        _declare(group, matrix, grid)
        retired = retired_folder(grid, matrix.key)
        objects.move_all(f"{retired}/c", f"{GROUP}/{matrix.name}/c")
        objects.move_all(f"{retired}/{RECEIPTS}", f"{RECEIPTS}/{matrix.name}")
        objects.delete_all(retired)
    for dimension in _DIMENSIONS:
        if _attributes(objects, dimension).get("key") != _ids_key(objects, dimension, dataset):
            _write_ids(objects, group, dimension, dataset)
    # xarray warns when this is absent, and zarr when it is written.
    with warnings.catch_warnings(action="ignore", category=ZarrUserWarning):
        zarr.consolidate_metadata(store)


def grid_key(blocks: Sequence[str]) -> str:
    return digest(blocks)


def retired_folder(grid: str, key: str) -> str:
    return f"{RETIRED}/{grid}/{key}"


def _attributes(objects: Objects, name: str) -> dict[str, str]:
    """Those of an array, or of the group if `name` is empty. Unreadable metadata is deleted, to be written anew."""
    path = posixpath.join(GROUP, name, "zarr.json")
    try:
        return dict(json.loads(objects.find(path) or "")["attributes"])
    except (ValueError, KeyError, TypeError):
        objects.delete(path)
        return {}


def _remove(objects: Objects, name: str, retire_as: str | None, grid: str) -> None:
    if retire_as:
        objects.move_all(f"{RECEIPTS}/{name}", f"{retired_folder(grid, retire_as)}/{RECEIPTS}")
        objects.move_all(f"{GROUP}/{name}/c", f"{retired_folder(grid, retire_as)}/c")
    objects.delete_all(f"{RECEIPTS}/{name}")
    objects.delete_all(f"{GROUP}/{name}")


def _declare(group: zarr.Group, matrix: TiledMatrix, grid: str) -> None:
    array = group.get(matrix.name)
    if not isinstance(array, zarr.Array):
        group.create_array(
            matrix.name,
            shape=matrix.shape,
            chunks=(matrix.tile, matrix.tile),
            dtype="float32",
            fill_value=np.nan,
            serializer=BytesCodec(endian="little"),
            compressors=Crc32cCodec(),
            dimension_names=_DIMENSIONS,
            attributes={"key": matrix.key, "grid": grid},
        )
    elif array.attrs["grid"] != grid:
        array.resize(matrix.shape)
        array.attrs["grid"] = grid


def _write_ids(objects: Objects, group: zarr.Group, dimension: str, dataset: Dataset) -> None:
    objects.delete_all(f"{GROUP}/{dimension}")
    array = group.create_array(
        dimension, shape=(dataset.graphs,), chunks=(_IDS_PER_CHUNK,), dtype=str, dimension_names=[dimension]
    )
    written = 0
    for ids in read_column(objects, dataset.shards, "id"):
        array[written : written + len(ids)] = ids.to_numpy(zero_copy_only=False)
        written += len(ids)
    array.attrs["key"] = _ids_key(objects, dimension, dataset)


def _ids_key(objects: Objects, dimension: str, dataset: Dataset) -> str:
    """Covers the chunks as they are now, since Zarr would read a lost one as empty ids."""
    folder = f"{GROUP}/{dimension}/c"
    return digest(dataset.key, {path: checksum(objects.get(f"{folder}/{path}")) for path, _ in objects.list(folder)})
