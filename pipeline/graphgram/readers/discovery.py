"""Which sources the files of a listing make."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from graphgram.errors import InputError, name_some
from graphgram.readers.edge_tables import EdgeTables
from graphgram.readers.files import File
from graphgram.readers.gin import GinText
from graphgram.readers.graph_files import GmlFiles, GraphmlFiles
from graphgram.readers.graph_rows import JsonLines, ParquetGraphs, Shards
from graphgram.readers.karateclub import KarateClubJson
from graphgram.readers.listing import Listing
from graphgram.readers.ogb import OgbDataset
from graphgram.readers.sdf import SdfFile
from graphgram.readers.settings import SourceSettings
from graphgram.readers.smiles import SmilesTable
from graphgram.readers.source import Source
from graphgram.readers.tu import TUDataset

# The surest signs come first. A table of SMILES has the weakest.
FORMATS: Sequence[type[Source]] = (
    *(TUDataset, OgbDataset, Shards),
    *(
        GraphmlFiles,
        GmlFiles,
        SdfFile,
        KarateClubJson,
        JsonLines,
        ParquetGraphs,
        GinText,
        EdgeTables,
        SmilesTable,
    ),
)

_PAPERWORK = re.compile(
    r"(readme|licen[cs]e|citation|release_v\d+)(\.(txt|rst|cff|bib))?|.*\.md", re.IGNORECASE
)
_OTHER_KINDS = {
    (".xlsx", ".xlsm", ".xls", ".ods"): "a spreadsheet. Save the sheet as CSV",
    (
        ".tar",
        ".tgz",
        ".bz2",
        ".xz",
        ".7z",
        ".rar",
        ".zst",
    ): "an archive other than zip or gzip. Unpack it",
    (
        ".pt",
        ".pkl",
        ".pickle",
        ".gpickle",
    ): "a pickle, which could run code. Load it yourself, and use as_graphs",
}


class Found(NamedTuple):
    sources: list[Source]
    unread: list[File]  # In no known format, or beside a whole dataset.


def discover(listing: Listing, settings: SourceSettings) -> Found:
    left = dict.fromkeys(
        file
        for file in listing.files
        if len(listing.files) == 1 or not _PAPERWORK.fullmatch(file.name)
    )
    sources: list[Source] = []
    for kind in FORMATS:
        if settings.format not in ("auto", kind.format):
            continue
        forced = settings.format == kind.format and not listing.folder and not kind.fills_folder
        files = [file for file in left if not _other_kind(file) and kind.recognises(file, settings)]
        opened = kind.open_all(files, settings) if files else []
        left = _without(left, opened)
        # Under a format that was named, files that it does not recognise are given to it too.
        if forced and left:
            opened = kind.open_all([*files, *left], settings)
            left = _without(left, opened)
        sources += opened
        if opened and kind.fills_folder and listing.folder:
            return _one_dataset(listing, opened, list(left))

    if not listing.folder and left:
        raise _unknown(next(iter(left)), settings)
    if not sources:
        if len(left) == 1:
            raise _unknown(next(iter(left)), settings)
        if not left:
            raise InputError(f"{listing.folder}: there is no file of graphs in it. Check the path.")
        seen = f"its files ({name_some(file.name for file in left)}) are"
        wanted = (
            "in no format that graphgram reads"
            if settings.format == "auto"
            else f"not '{settings.format}'"
        )
        raise InputError(
            f"{listing.folder}: {seen} {wanted}. Check the path, or give a file to learn more."
        )
    places = {file: place for place, file in enumerate(listing.files)}
    sources.sort(key=lambda source: min(places.get(file, len(places)) for file in source.files))
    return Found(sources, list(left))


def _one_dataset(listing: Listing, datasets: list[Source], others: list[File]) -> Found:
    if len(datasets) > 1:
        raise InputError(
            f"{listing.folder}: holds {len(datasets)} datasets ({name_some(source.name for source in datasets)}). "
            "Give one of them, or name each to read them as one collection."
        )
    home = PurePosixPath(datasets[0].files[0].folder)
    home = home.parent if home.name in ("raw", "graphs") else home
    return Found(
        datasets, [file for file in others if not PurePosixPath(file.folder).is_relative_to(home)]
    )


def _without(files: dict[File, None], sources: Sequence[Source]) -> dict[File, None]:
    used = {
        file._replace(path=file.path.absolute())
        for source in sources
        for file in (*source.files, *source.ignored)
    }
    return {file: None for file in files if file._replace(path=file.path.absolute()) not in used}


def _other_kind(file: File) -> str | None:
    return next(
        (advice for suffixes, advice in _OTHER_KINDS.items() if file.suffix in suffixes), None
    )


def _unknown(file: File, settings: SourceSettings) -> InputError:
    if advice := _other_kind(file):
        return InputError(f"{file}: this is {advice}.")
    if not file.head().strip():
        return InputError(
            f"{file}: the file is empty, so there are no molecules or graphs in it. Check how it was made."
        )
    if settings.format != "auto":
        return InputError(
            f"{file}: this is no part of a dataset in the format '{settings.format}'. Give its folder."
        )
    if EdgeTables.recognises(file, settings) and not SmilesTable.recognises(file, settings):
        return InputError(
            f"{file}: no table of edges goes with it. Give both tables, or their folder."
        )
    if SmilesTable.may_be(file):
        SmilesTable(file, settings)  # It knows best what is missing.
    return InputError(
        f"{file}: neither its name nor its content tells its format. If it is one of "
        f"{', '.join(kind.format for kind in FORMATS)}, set source.format."
    )
