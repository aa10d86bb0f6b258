"""What is asked for, and whether the options suit it."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphgram.errors import InputError
from graphgram.matrix import KernelMatrix
from graphgram.readers import files
from graphgram.report.lookup import positions_of
from graphgram.serving.export import kernels
from graphgram.serving.export.join import Columns
from graphgram.serving.output import check_output, write_tables
from graphgram.store.manifest import LOCATIONS, File, Manifest
from graphgram.store.objects import Objects
from graphgram.store.tables import read_parts
from graphgram.support.arrays import Ints

Ids = Sequence[str] | None


def export_table(
    objects: Objects,
    manifest: Manifest,
    file: File,
    out: str,
    ids: Ids,
    sources: Sequence[str] | None,
) -> None:
    """Joined with `sources`, unless that is None."""
    assert manifest.dataset, "ingest comes first"
    dataset, of_rejects = manifest.dataset, file == manifest.dataset.rejects
    place, parts = (
        check_output(out, [*_inputs(manifest), *(sources or ())], objects.root),
        read_parts(objects, file),
    )
    # The sources may have been named from another folder.
    if isinstance(place, Path) and place.is_file() and _digest_of(place) in dataset.files:
        raise InputError(f"{out}: the output would be written over a source. Name another file.")
    if ids is not None:
        if not of_rejects:
            _positions(objects, manifest, ids)
        parts = (part.filter(pc.is_in(part["id"], pa.array(ids, pa.string()))) for part in parts)
    if sources is not None:
        columns = Columns.read(objects, manifest, sources or dataset.sources, of_rejects)
        parts = columns.beside(parts, typed=not out.lower().endswith(".csv"))
    write_tables(place, parts)


def export_kernel(
    objects: Objects, manifest: Manifest, matrix: KernelMatrix, out: str, ids: Ids, columns: Ids
) -> None:
    assert manifest.dataset, "ingest comes first"
    dataset, beside = manifest.dataset, kernels.ids_beside(out)
    place, ids_place = (
        check_output(name, _inputs(manifest), objects.root, kernels.SUFFIXES)
        for name in (out, beside)
    )
    rows = _positions(objects, manifest, ids)
    others = rows if columns is None else _positions(objects, manifest, columns)
    kernels.write_kernel(objects, dataset, matrix, rows, others, place)
    kernels.write_ids(objects, dataset, rows, ids_place)


def _inputs(manifest: Manifest) -> list[str]:
    """The sources, and the files that kernels read."""
    settings = [member.settings for member in manifest.plan.members] if manifest.plan else []
    paths = [one[key] for one in settings for key in LOCATIONS if isinstance(one.get(key), str)]
    return paths + (manifest.dataset.sources if manifest.dataset else [])


def _digest_of(path: Path) -> str | None:
    with suppress(InputError):
        return files.File(path).digest()
    return None


def _positions(objects: Objects, manifest: Manifest, ids: Ids) -> Ints:
    assert manifest.dataset, "ingest comes first"
    if ids is not None and not len(ids):
        raise InputError("The list of ids is empty. Give at least one.")
    return (
        np.arange(manifest.dataset.graphs)
        if ids is None
        else positions_of(objects, manifest, list(ids))
    )
