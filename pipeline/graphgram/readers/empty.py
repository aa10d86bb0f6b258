"""Telling the files that certainly have no record, as an export leaves them on a quiet night.

Any doubtful file is left to its format, which explains what is wrong with it.
"""

import re
from itertools import islice

from graphgram.readers.errors import EmptyFileError
from graphgram.readers.files import File
from graphgram.readers.settings import SourceSettings
from graphgram.readers.smiles.head import SMI_SUFFIXES
from graphgram.readers.tables import parquet

_TABLES = (".csv", ".tsv", ".tab", *SMI_SUFFIXES)
# In these formats a file holds any number of graphs. In the others it is one, or part of a dataset.
_COLLECTIONS = (*_TABLES, ".sdf", ".sd", ".mol2", ".g6", ".s6", ".json", ".jsonl", ".ndjson")
_LONGEST = 4096  # `File.head` returns all of a file that has no more characters than this.
_HEADER = re.compile(r"[^\n\\]+")  # A backslash may be a line's end that was written as text.


def has_no_record(file: File, settings: SourceSettings) -> bool:
    if file.suffix in (".parquet", ".pq") and parquet.is_parquet(file):
        names = parquet.column_names(file)
        is_known = "edge_index" in names or _names_molecules(names, settings)
        return is_known and not list(islice(parquet.rows(file), 1))
    if file.suffix not in _COLLECTIONS or len(text := file.head()) > _LONGEST:
        return False
    if file.suffix in _TABLES and _HEADER.fullmatch(text.strip()):
        cells = re.split(r"[,;|\t]" if file.suffix not in SMI_SUFFIXES else r"[,;|\s]", text)
        return _names_molecules(cells[:1] if file.suffix in SMI_SUFFIXES else cells, settings)
    return _is_blank(text)


def refusal(file: File) -> EmptyFileError:
    """Return the error for such a file, when there is no other to read."""
    if _is_blank(file.head()):
        problem = "the file is empty, so there are no molecules or graphs in it"
        return EmptyFileError(f"{file}: {problem}. Check how it was made.")
    return EmptyFileError(
        f"{file}: there are no molecules or graphs in it, only a header. Check how it was made."
    )


def _is_blank(text: str) -> bool:
    return "".join(text.split()) in ("", "[]")


def _names_molecules(cells: list[str], settings: SourceSettings) -> bool:
    names = [cell.strip().strip('"') for cell in cells]
    is_usual = any(re.fullmatch(r"[\w -]*smiles[\w -]*|inchi", name.lower()) for name in names)
    return is_usual or settings.smiles_column in names
