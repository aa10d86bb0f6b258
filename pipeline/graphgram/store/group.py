"""The Zarr group around the tiles: its arrays' metadata, and the ids as coordinates."""

import warnings
from collections.abc import Mapping

import numpy as np
import zarr
from zarr.codecs import BytesCodec, Crc32cCodec
from zarr.errors import ZarrUserWarning
from zarr.storage import ObjectStore

from graphgram.store.manifest import Dataset
from graphgram.store.objects import Objects
from graphgram.store.shards import read_column
from graphgram.store.tiles import COMBINED, GROUP, RECEIPTS, TiledMatrix

RETIRED = "retired"
_DIMENSIONS = ("id", "other_id")
_IDS_PER_CHUNK = 8192


def arrange(objects: Objects, dataset: Dataset, matrices: Mapping[str, TiledMatrix]) -> None:
    """Make the group hold exactly `matrices`.

    A base kernel that leaves the stack is retired under its key, not deleted, and so comes back
    without computing if it is asked for again, under any name.
    """
    store = ObjectStore(objects.below(GROUP))
    group = zarr.open_group(store, mode="a", use_consolidated=False)
    for name in objects.folders(GROUP) - set(_DIMENSIONS):
        key = _key_of(group, name)
        if name not in matrices or key != matrices[name].key:
            _retire(objects, name, key if name != COMBINED else None)
    for matrix in matrices.values():
        _declare(group, matrix)
        objects.move_all(f"{RETIRED}/{matrix.key}/c", f"{GROUP}/{matrix.name}/c")
        objects.move_all(f"{RETIRED}/{matrix.key}/{RECEIPTS}", f"{RECEIPTS}/{matrix.name}")
        objects.delete_all(f"{RETIRED}/{matrix.key}")
    for dimension in _DIMENSIONS:
        if _key_of(group, dimension) != dataset.key:
            _write_ids(objects, group, dimension, dataset)
    # xarray warns when this is absent, and zarr when it is written.
    with warnings.catch_warnings(action="ignore", category=ZarrUserWarning):
        zarr.consolidate_metadata(store)


def _key_of(group: zarr.Group, name: str) -> object:
    array = group.get(name)
    return None if array is None else array.attrs.get("key")


def _retire(objects: Objects, name: str, key: object) -> None:
    if key:
        objects.move_all(f"{RECEIPTS}/{name}", f"{RETIRED}/{key}/{RECEIPTS}")
        objects.move_all(f"{GROUP}/{name}/c", f"{RETIRED}/{key}/c")
    objects.delete_all(f"{RECEIPTS}/{name}")
    objects.delete_all(f"{GROUP}/{name}")


def _declare(group: zarr.Group, matrix: TiledMatrix) -> None:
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
            attributes={"key": matrix.key},
        )
    elif array.shape != matrix.shape:
        array.resize(matrix.shape)


def _write_ids(objects: Objects, group: zarr.Group, dimension: str, dataset: Dataset) -> None:
    objects.delete_all(f"{GROUP}/{dimension}")
    array = group.create_array(
        dimension, shape=(dataset.graphs,), chunks=(_IDS_PER_CHUNK,), dtype=str, dimension_names=[dimension]
    )
    written = 0
    for ids in read_column(objects, dataset.shards, "id"):
        array[written : written + len(ids)] = ids.to_numpy(zero_copy_only=False)
        written += len(ids)
    array.attrs["key"] = dataset.key
