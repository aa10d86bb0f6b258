"""What is asked for, and whether the options suit it."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphgram.errors import InputError
from graphgram.matrix import KernelMatrix
from graphgram.model.sources import input_paths
from graphgram.readers import files
from graphgram.report.lookup import positions_of
from graphgram.serving.export import kernels
from graphgram.serving.export.join import InputColumns
from graphgram.serving.output import check_output, write_tables
from graphgram.store.manifest import IngestedManifest
from graphgram.store.objects import Objects
from graphgram.store.records import LOCATIONS, StoredFile
from graphgram.store.tables import read_parts
from graphgram.support.arrays import Ints

Ids = Sequence[str] | None


def export_table(
    objects: Objects,
    manifest: IngestedManifest,
    file: StoredFile,
    out: str,
    ids: Ids,
    sources: Sequence[str] | None,
) -> None:
    """Joined with `sources`, unless that is None."""
    dataset, of_rejects = manifest.dataset, file == manifest.dataset.rejects
    place, parts = (
        check_output(out, [*_inputs(manifest), *(sources or ())], objects.root),
        read_parts(objects, file),
    )
    # The sources may have been named from another folder.
    existing = _digest_of(place) if isinstance(place, Path) and place.is_file() else None
    if any(existing in entry.files for entry in dataset.inputs):
        raise InputError(f"{out}: the output would be written over a source. Name another file.")
    if ids is not None:
        if not of_rejects:
            _positions(objects, manifest, ids)
        parts = (part.filter(pc.is_in(part["id"], pa.array(ids, pa.string()))) for part in parts)
    if sources is not None:
        columns = InputColumns.read(objects, manifest, sources, of_rejects)
        parts = columns.beside(parts, typed=not out.lower().endswith(".csv"))
    write_tables(place, parts)


def export_kernel(
    objects: Objects,
    manifest: IngestedManifest,
    matrix: KernelMatrix,
    out: str,
    ids: Ids,
    columns: Ids,
) -> None:
    dataset, beside = manifest.dataset, kernels.ids_beside(out)
    place, ids_place = (
        check_output(name, _inputs(manifest), objects.root, kernels.SUFFIXES)
        for name in (out, beside)
    )
    rows = _positions(objects, manifest, ids)
    others = rows if columns is None else _positions(objects, manifest, columns)
    kernels.write_kernel(objects, dataset, matrix, rows, others, place)
    kernels.write_ids(objects, dataset, rows, ids_place)


def _inputs(manifest: IngestedManifest) -> list[str]:
    """The sources, and the files that kernels read."""
    settings = [member.settings for member in manifest.plan.members] if manifest.plan else []
    paths = [one[key] for one in settings for key in LOCATIONS if isinstance(one.get(key), str)]
    return paths + input_paths(manifest.dataset.inputs)


def _digest_of(path: Path) -> str | None:
    with suppress(InputError):
        return files.File(path).digest()
    return None


def _positions(objects: Objects, manifest: IngestedManifest, ids: Ids) -> Ints:
    if ids is not None and not len(ids):
        raise InputError("The list of ids is empty. Give at least one.")
    return (
        np.arange(manifest.dataset.graphs)
        if ids is None
        else positions_of(objects, manifest, list(ids))
    )
