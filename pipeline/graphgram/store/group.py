"""The Zarr group around the chunks: its arrays' metadata, and the ids as coordinates.

Zarr encodes them in memory, and they reach the store as any other object does.
"""

import json
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import zarr
from zarr.codecs import BytesCodec, Crc32cCodec
from zarr.errors import ZarrUserWarning
from zarr.storage import MemoryStore

from graphgram.store.arrays import planned_arrays
from graphgram.store.catalogue import Catalogue
from graphgram.store.chunks import GROUP, RECEIPTS, ArraySpec
from graphgram.store.factor import FACTOR
from graphgram.store.manifest import PlannedManifest
from graphgram.store.objects import Fault, Objects, checksum
from graphgram.store.records import Dataset
from graphgram.store.tiles import COMBINED, DIMENSIONS
from graphgram.support.hashing import digest

RETIRED = "retired"
_IDS_PER_CHUNK = 8192
_FIELDS_THAT_MATTER = (
    "node_type",
    "shape",
    "data_type",
    "chunk_grid",
    "codecs",
    "dimension_names",
    "attributes",
)


def arrange(objects: Objects, manifest: PlannedManifest) -> None:
    """Make the group hold exactly the arrays that the manifest plans, with sound metadata.

    A base kernel that leaves the stack is retired, not deleted. While the graphs and the tile
    size stay the same, it comes back without computing, under any name.
    """
    specs = {array.spec.name: array.spec for array in planned_arrays(objects, manifest)}
    grid = grid_key(manifest.plan.blocks)
    _remove_unplanned(objects, specs, grid)

    stale = _stale_coordinates(objects, manifest)
    if stale:
        _write_ids(objects, stale, manifest.dataset)
    id_keys = {name: _ids_key(objects, name, manifest) for name in DIMENSIONS}
    for path, content in _metadata(objects, manifest, id_keys).items():
        objects.put_if_changed(f"{GROUP}/{path}", content)

    for spec in specs.values():
        retired = retired_folder(grid, spec.key)
        objects.move_all(f"{retired}/c", spec.chunks)
        objects.move_all(f"{retired}/{RECEIPTS}", spec.receipts)
        objects.delete_all(retired)


def check_metadata(objects: Objects, manifest: PlannedManifest) -> list[Fault]:
    """Find what would mislead a plain Zarr reader. graphgram itself does not depend on it."""
    id_keys = {name: _attributes(objects, name).get("key") for name in DIMENSIONS}
    faults = [
        objects.fault_at(f"{GROUP}/{path}")
        for path, expected in _metadata(objects, manifest, id_keys).items()
        if _meaning(objects.find(f"{GROUP}/{path}")) != _meaning(expected)
    ]
    for name in _stale_coordinates(objects, manifest):
        faults.append(Fault(f"{GROUP}/{name}/zarr.json", "does not match its ids"))
    return faults


def grid_key(blocks: Sequence[str]) -> str:
    """Return a digest of the graphs and of how they are cut into strips."""
    return digest(blocks)


def retired_folder(grid: str, key: str) -> str:
    return f"{RETIRED}/{grid}/{key}"


def _remove_unplanned(objects: Objects, specs: Mapping[str, ArraySpec], grid: str) -> None:
    for name in objects.folders(GROUP) - set(DIMENSIONS):
        found = _attributes(objects, name)
        # Receipts decide which tiles are good, so an array that has lost its metadata keeps them.
        if name in specs and (not found or found.get("key") == specs[name].key):
            continue
        if found.get("grid") == grid and name not in (COMBINED, FACTOR):
            retired = retired_folder(grid, found["key"])
            objects.move_all(f"{RECEIPTS}/{name}", f"{retired}/{RECEIPTS}")
            objects.move_all(f"{GROUP}/{name}/c", f"{retired}/c")
        objects.delete_all(f"{RECEIPTS}/{name}")
        objects.delete_all(f"{GROUP}/{name}")
    for other in objects.folders(RETIRED) - {grid}:
        objects.delete_all(f"{RETIRED}/{other}")


def _metadata(
    objects: Objects, manifest: PlannedManifest, id_keys: Mapping[str, Any]
) -> dict[str, bytes]:
    """Return the content that each `zarr.json` should have, by its path in the group."""
    files: dict[str, Any] = {}
    group = zarr.create_group(MemoryStore(files))
    for array in planned_arrays(objects, manifest):
        _declare(group, array.spec, grid_key(manifest.plan.blocks))
    for name, key in id_keys.items():
        _declare_ids(group, name, manifest.dataset.graphs).attrs["key"] = key
    # xarray warns when consolidated metadata is absent, and zarr when it is written.
    with warnings.catch_warnings(action="ignore", category=ZarrUserWarning):
        zarr.consolidate_metadata(group.store)
    return {path: content.to_bytes() for path, content in files.items()}


def _meaning(metadata: bytes | None) -> Any:
    """Return the fields that every version of Zarr writes alike, or None if it is unreadable."""

    def fields_of(node: dict[str, Any]) -> Any:
        children = (node.get("consolidated_metadata") or {}).get("metadata", {})
        own = [node.get(key) for key in _FIELDS_THAT_MATTER]
        return own, {name: fields_of(child) for name, child in children.items()}

    try:
        return fields_of(json.loads(metadata or ""))
    except (ValueError, AttributeError):
        return None


def _stale_coordinates(objects: Objects, manifest: PlannedManifest) -> list[str]:
    return [
        name
        for name in DIMENSIONS
        if _attributes(objects, name).get("key") != _ids_key(objects, name, manifest)
    ]


def _attributes(objects: Objects, name: str) -> dict[str, str]:
    """Return an array's attributes, or none if its metadata is unreadable."""
    try:
        return dict(json.loads(objects.find(f"{GROUP}/{name}/zarr.json") or "")["attributes"])
    except (ValueError, KeyError, TypeError):
        return {}


def _declare(group: zarr.Group, spec: ArraySpec, grid: str) -> None:
    group.create_array(
        spec.name,
        shape=spec.shape,
        chunks=spec.chunk,
        dtype="float32",
        fill_value=np.nan,
        serializer=BytesCodec(endian="little"),
        compressors=Crc32cCodec(),
        dimension_names=spec.dimensions,
        attributes={"key": spec.key, "grid": grid},
    )


def _declare_ids(group: zarr.Group, name: str, size: int) -> Any:
    return group.create_array(
        name, shape=(size,), chunks=(_IDS_PER_CHUNK,), dtype=str, dimension_names=[name]
    )


def _write_ids(objects: Objects, names: Sequence[str], dataset: Dataset) -> None:
    files: dict[str, Any] = {}
    array = _declare_ids(zarr.create_group(MemoryStore(files)), "id", dataset.graphs)
    written = set()
    for number, chunk in enumerate(Catalogue.in_runs(objects, dataset.shards, _IDS_PER_CHUNK)):
        array.blocks[number] = chunk.ids.to_numpy(zero_copy_only=False)
        data = files.pop(f"id/c/{number}").to_bytes()
        for name in names:
            objects.put_if_changed(f"{GROUP}/{name}/c/{number}", data)
        written.add(str(number))
    for name in names:
        present = {path for path, _ in objects.list(f"{GROUP}/{name}/c")}
        for path in present - written:
            objects.delete(f"{GROUP}/{name}/c/{path}")


def _ids_key(objects: Objects, name: str, manifest: PlannedManifest) -> str:
    """The key covers the chunks as they are now, since Zarr would read a lost one as empty ids."""
    folder = f"{GROUP}/{name}/c"
    chunks = {path: checksum(objects.get(f"{folder}/{path}")) for path, _ in objects.list(folder)}
    return digest(manifest.dataset.key, chunks)
