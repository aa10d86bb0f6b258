"""Which files make up a TU dataset."""

import re
from typing import NamedTuple

from graphgram.errors import InputError
from graphgram.readers.files import File

_UNUSED = ("edge_attributes", "graph_attributes")


class Files(NamedTuple):
    indicator: File
    edges: File
    classes: File | None
    node_labels: File | None
    node_attributes: File | None
    edge_labels: File | None


_PARTS = ("graph_indicator", "A", "graph_labels", "node_labels", "node_attributes", "edge_labels")
_NAME = re.compile(rf"(.*)_({'|'.join(_PARTS + _UNUSED)})\.txt")


def stem_of(file: File) -> str | None:
    """The NAME of NAME_A.txt and its like."""
    found = _NAME.fullmatch(file.name)
    if found and found[2] == "A" and not file.beside(f"{found[1]}_graph_indicator.txt"):
        return None  # Any file could be named so.
    return found[1] if found else None


def find_files(one: File) -> tuple[Files, list[File]]:
    """Those of the dataset that `one` belongs to, and those that are not read."""
    stem = stem_of(one)
    indicator, edges, *optional = (one.beside(f"{stem}_{part}.txt") for part in _PARTS)
    if indicator is None or edges is None:
        part, job = (
            ("A", "lists the edges")
            if indicator
            else ("graph_indicator", "gives each node's graph")
        )
        folder = one.folder
        raise InputError(
            f"{folder}/{stem}_{part}.txt: this file, which {job}, is missing. Restore it."
        )
    return Files(indicator, edges, *optional), [
        file for part in _UNUSED if (file := one.beside(f"{stem}_{part}.txt"))
    ]
