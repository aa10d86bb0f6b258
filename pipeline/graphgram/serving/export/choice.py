"""Choosing what to export by its name, and checking that the options suit it."""

from collections.abc import Sequence
from contextlib import suppress
from os import PathLike, fspath
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphgram.errors import InputError, suggest
from graphgram.matrix import KernelMatrix
from graphgram.model.sources import input_paths
from graphgram.readers import files
from graphgram.report.lookup import positions_of
from graphgram.serving import contents
from graphgram.serving.export import kernels, tables
from graphgram.serving.export.join import InputColumns
from graphgram.serving.output import check_output, write_tables
from graphgram.store.manifest import IngestedManifest, Manifest
from graphgram.store.objects import Objects
from graphgram.store.records import LOCATIONS
from graphgram.store.tiles import COMBINED
from graphgram.support.arrays import Ints
from graphgram.support.remote import Url

_Ids = Sequence[str] | None
_Join = bool | Sequence[str | PathLike[str]]


def export(
    objects: Objects, manifest: Manifest, what: str, out: str, ids: _Ids, columns: _Ids, join: _Join
) -> None:
    """Write the kernel or the table called `what`. `Collection.export` describes the options."""
    kernel_names = [COMBINED, *contents.kernel_names(manifest)]
    if what in kernel_names or contents.classic_member(objects, manifest, what):
        if join:
            raise InputError(
                f"'{what}' is a kernel, and only a table can be joined. Leave out --join."
            )
        matrix = contents.open_kernel(objects, manifest, what)
        _export_kernel(objects, IngestedManifest.of(objects, manifest), matrix, out, ids, columns)
    elif what in tables.NAMES or what.startswith(tables.KEPT):
        if columns is not None:
            raise InputError(f"'{what}' is a table, and --columns is for a kernel. Leave it out.")
        _export_table(objects, IngestedManifest.of(objects, manifest), what, out, ids, join)
    else:
        kept = [tables.KEPT + clustering.name for clustering in manifest.kept]
        advice = suggest(what, [*tables.NAMES, *kept, *kernel_names])
        raise InputError(f"{objects.root} has no table or kernel '{what}'. {advice}")


def check_table_output(
    objects: Objects, manifest: IngestedManifest, out: str, other_sources: Sequence[str] = ()
) -> Path | Url:
    """Return the place of a table that the user has named, unless it is one of the sources."""
    place = check_output(out, [*_input_files(manifest), *other_sources], objects.root)
    # The sources may have been named from another folder, so they are also known by their content.
    if isinstance(place, Path) and place.is_file():
        digest = _digest_of(place)
        if any(digest in entry.files for entry in manifest.dataset.inputs):
            raise InputError(
                f"{out}: the output would be written over a source. Name another file."
            )
    return place


def _export_table(
    objects: Objects, manifest: IngestedManifest, name: str, out: str, ids: _Ids, join: _Join
) -> None:
    parts = tables.read_lines(objects, manifest, name)
    moved_sources = _moved_sources(join)
    place = check_table_output(objects, manifest, out, moved_sources)
    key = "representative" if name == "summary" else "id"
    of_rejects = name == "rejects"
    if ids is not None:
        if name == "summary":
            raise InputError(
                "The summary has a line for each cluster, not each graph. Leave out --ids."
            )
        if not of_rejects:
            _positions(objects, manifest, ids)  # This refuses ids that the store does not have.
        wanted = pa.array(ids, pa.string())
        parts = (part.filter(pc.is_in(part[key], wanted)) for part in parts)
    if join:
        input_columns = InputColumns.read(objects, manifest, moved_sources, of_rejects)
        parts = input_columns.beside(parts, out.lower().endswith(".parquet"), key)
    write_tables(place, parts)


def _export_kernel(
    objects: Objects,
    manifest: IngestedManifest,
    matrix: KernelMatrix,
    out: str,
    ids: _Ids,
    column_ids: _Ids,
) -> None:
    inputs = _input_files(manifest)
    place = check_output(out, inputs, objects.root, kernels.SUFFIXES)
    ids_place = check_output(kernels.ids_beside(out), inputs, objects.root, kernels.SUFFIXES)
    rows = _positions(objects, manifest, ids)
    columns = rows if column_ids is None else _positions(objects, manifest, column_ids)
    kernels.write_kernel(objects, manifest.dataset, matrix, rows, columns, place)
    kernels.write_ids(objects, manifest.dataset, rows, ids_place)


def _moved_sources(join: _Join) -> list[str]:
    """Return the paths that `join` gives. With none, the sources are where they were read."""
    if not join or join is True:
        return []
    if isinstance(join, str | PathLike):
        return [fspath(join)]
    return [fspath(path) for path in join]


def _input_files(manifest: IngestedManifest) -> list[str]:
    """Return the files that the kernels read, and the sources."""
    members = manifest.plan.members if manifest.plan else []
    locations = [member.settings.get(key) for member in members for key in LOCATIONS]
    kernel_files = [location for location in locations if isinstance(location, str)]
    return kernel_files + input_paths(manifest.dataset.inputs)


def _digest_of(path: Path) -> str | None:
    with suppress(InputError):
        return files.File(path).digest()
    return None


def _positions(objects: Objects, manifest: IngestedManifest, ids: _Ids) -> Ints:
    """Return the rows of these graphs, or of all if `ids` is None."""
    if ids is None:
        return np.arange(manifest.dataset.graphs)
    if not ids:
        raise InputError("The list of ids is empty. Give at least one.")
    return positions_of(objects, manifest, list(ids))
