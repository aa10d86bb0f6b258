"""Finding the format of each file in a listing, and opening the sources that the files make."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import PurePosixPath
from typing import NamedTuple

from graphgram.errors import InputError, name_some
from graphgram.readers.edge_tables import EdgeTables
from graphgram.readers.empty import has_no_record
from graphgram.readers.errors import UnmetSettingError, UnrecognisedError
from graphgram.readers.files import File
from graphgram.readers.gin import GinText
from graphgram.readers.graph6 import Graph6Text
from graphgram.readers.graph_files import (
    EdgeListFiles,
    GexfFiles,
    GmlFiles,
    GraphmlFiles,
    GxlFiles,
    JsonFiles,
    PlainEdgeLists,
)
from graphgram.readers.graph_rows import JsonLines, ParquetGraphs, Shards
from graphgram.readers.gspan import GspanText
from graphgram.readers.karateclub import KarateClubJson
from graphgram.readers.listing import Listing, with_archives_opened
from graphgram.readers.matrices import MatrixFiles
from graphgram.readers.mol2 import Mol2File
from graphgram.readers.ogb import OgbDataset
from graphgram.readers.sdf import SdfFile
from graphgram.readers.settings import SourceSettings
from graphgram.readers.smiles import SmilesLines, SmilesTable
from graphgram.readers.source import Source
from graphgram.readers.tu import TUDataset

# The formats with the surest signs come first. Tables and bare lists have the weakest.
FORMATS: Sequence[type[Source]] = (
    TUDataset,
    OgbDataset,
    Shards,
    GraphmlFiles,
    GexfFiles,
    GxlFiles,
    GmlFiles,
    SdfFile,
    Mol2File,
    Graph6Text,
    GspanText,
    JsonFiles,
    KarateClubJson,
    SmilesLines,
    JsonLines,
    ParquetGraphs,
    GinText,
    EdgeListFiles,
    EdgeTables,
    SmilesTable,
    MatrixFiles,
    PlainEdgeLists,
)

_DOCUMENTATION = re.compile(
    r"(readme|licen[cs]e|citation|release_v\d+)(\.(txt|rst|cff|bib))?|.*\.md", re.IGNORECASE
)
_SPREADSHEETS = (".xls", ".ods")
_ARCHIVES = (".7z", ".rar")
_CONTAINERS = (".tar", ".tgz", ".xlsx", ".xlsm")
_PICKLES = (".pt", ".pkl", ".pickle", ".gpickle")
# For each suffix that is never read, what such a file is and what to do with it.
_UNSUPPORTED = (
    dict.fromkeys(_SPREADSHEETS, "a spreadsheet. Save it as .xlsx or CSV")
    | dict.fromkeys(_ARCHIVES, "an archive other than zip or tar. Unpack it")
    | dict.fromkeys(_CONTAINERS, "inside an archive. Unpack that")
    | dict.fromkeys(_PICKLES, "a pickle, which could run code. Load it yourself, and use as_graphs")
)


class Discovery(NamedTuple):
    """The sources in a listing, and the files that belong to none of them."""

    sources: list[Source]
    unread: list[File]  # These are in no known format, or lie beside a whole dataset.
    empty: Sequence[File] = ()


def discover(listing: Listing, settings: SourceSettings) -> Discovery:
    """Return the sources in the order of the files.

    In a folder that has other sources, a tar or a workbook is likely to be a copy of those.
    """
    has_containers = any(f.member is None and f.suffix in _CONTAINERS for f in listing.files)
    if has_containers:
        with suppress(UnrecognisedError):
            return _offer_to_each_format(listing, settings)
        listing = with_archives_opened(listing)
    return _offer_to_each_format(listing, settings)


def _offer_to_each_format(listing: Listing, settings: SourceSettings) -> Discovery:
    left = list(dict.fromkeys(listing.files))
    if len(listing.files) > 1:
        left = [file for file in left if not _DOCUMENTATION.fullmatch(file.name)]
    # The files of a dataset belong together, and one of them may well be empty.
    is_dataset = any(
        kind.recognises(file, settings) for kind in (TUDataset, OgbDataset) for file in left
    )
    empty = [] if is_dataset else [file for file in left if has_no_record(file, settings)]
    left = _without(left, empty)
    if empty and not left:
        return Discovery([], [], empty)

    sources: list[Source] = []
    for kind in FORMATS:
        if settings.format not in ("auto", kind.format):
            continue
        if kind.is_last_resort and sources and listing.folder:
            continue
        files = [
            file
            for file in left
            if file.suffix not in _UNSUPPORTED and kind.recognises(file, settings)
        ]
        opened = kind.open_all(files, settings) if files else []
        left = _not_used_by(opened, left)
        # A format that was named is also given the files that it does not recognise.
        if left and kind.takes_any_file(settings) and not listing.folder:
            opened = kind.open_all([*files, *left], settings)
            left = _not_used_by(opened, left)
        sources += opened
        if opened and kind.fills_folder and listing.folder:
            return _only_dataset(listing, opened, left)

    # A workbook may well have other sheets beside those that are read.
    read_paths = {file.path for source in sources for file in source.files}
    named = [file for file in left if file.member is None or file.path not in read_paths]
    if named and not listing.folder:
        raise _unrecognised_file(named[0], settings)
    if not sources:
        raise _unrecognised_folder(listing, left, settings)
    places = {file: place for place, file in enumerate(listing.files)}
    sources.sort(key=lambda source: min(places.get(file, len(places)) for file in source.files))
    return Discovery(sources, left, empty)


def _without(files: list[File], others: list[File]) -> list[File]:
    unwanted = set(others)
    return [file for file in files if file not in unwanted]


def _only_dataset(listing: Listing, datasets: list[Source], others: list[File]) -> Discovery:
    """Return a folder's one dataset. Other files within its own folder are not worth a warning."""
    if len(datasets) > 1:
        names = name_some(source.name for source in datasets)
        raise InputError(
            f"{listing.folder}: holds {len(datasets)} datasets ({names}). "
            "Give one of them, or name each to read them as one collection."
        )
    home = PurePosixPath(datasets[0].files[0].folder)
    if home.name in ("raw", "graphs"):
        home = home.parent
    outside = [file for file in others if not PurePosixPath(file.folder).is_relative_to(home)]
    return Discovery(datasets, outside)


def _not_used_by(sources: Sequence[Source], files: list[File]) -> list[File]:
    groups = (group for s in sources for group in (s.files, s.further_files, s.ignored))
    used = {_absolute(file) for group in groups for file in group}
    return [file for file in files if _absolute(file) not in used]


def _absolute(file: File) -> File:
    return file._replace(path=file.path.absolute())


def _unrecognised_folder(
    listing: Listing, files: list[File], settings: SourceSettings
) -> InputError:
    if not files:
        return InputError(f"{listing.folder}: there is no file of graphs in it. Check the path.")
    if len(files) == 1:
        return _unrecognised_file(files[0], settings)
    if settings.format == "auto":
        problem = "in no format that graphgram reads"
    else:
        problem = f"not '{settings.format}'"
    return UnrecognisedError(
        f"{listing.folder}: its files ({name_some(file.name for file in files)}) are {problem}. "
        "Check the path, or give a file to learn more."
    )


def _unrecognised_file(file: File, settings: SourceSettings) -> InputError:
    if file.suffix in _UNSUPPORTED:
        return UnrecognisedError(f"{file}: this is {_UNSUPPORTED[file.suffix]}.")
    if file.suffix == ".npy":
        return UnrecognisedError(
            f"{file}: it holds no adjacency matrices. Give a .npy file of the shape (graphs, "
            "nodes, nodes)."
        )
    if not file.head().strip():
        return InputError(
            f"{file}: the file is empty, so there are no molecules or graphs in it. "
            "Check how it was made."
        )
    if settings.format != "auto":
        return UnrecognisedError(
            f"{file}: this is no part of a dataset in the format '{settings.format}'. "
            "Give its folder."
        )
    if EdgeListFiles.recognises(file, settings):
        return UnrecognisedError(
            f"{file}: it lists edges, with columns that may say which graph each is of. If one "
            "does, set source.id_column. If all are of one graph, set source.format to 'edgelist'."
        )
    if EdgeTables.recognises(file, settings) and not SmilesTable.recognises(file, settings):
        return UnrecognisedError(
            f"{file}: no table of edges goes with it. Give both tables, or their folder."
        )
    if SmilesTable.may_be(file):
        # Opening it as a table of SMILES says best what is missing.
        try:
            SmilesTable(file, settings)
        except UnmetSettingError as error:
            return error
        except InputError as error:
            return UnrecognisedError(str(error))
    return UnrecognisedError(
        f"{file}: neither its name nor its content tells its format. If it is one of "
        f"{', '.join(dict.fromkeys(kind.format for kind in FORMATS))}, set source.format."
    )
