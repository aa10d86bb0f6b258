"""Finding the files that make up a TU dataset."""

import re
from typing import NamedTuple

from graphgram.errors import InputError
from graphgram.readers.files import File

_OTHER_PARTS = ("edge_attributes", "graph_attributes")


class TUFiles(NamedTuple):
    """The files of one dataset, in the order of `_PARTS`."""

    indicator: File
    edges: File
    classes: File | None
    node_labels: File | None
    node_attributes: File | None
    edge_labels: File | None


class WeightColumn(NamedTuple):
    """Where the edges' weights are."""

    file: File
    column: int  # From 0.


_PARTS = ("graph_indicator", "A", "graph_labels", "node_labels", "node_attributes", "edge_labels")
_NAME = re.compile(rf"(.*)_({'|'.join(_PARTS + _OTHER_PARTS)})\.txt")


def stem_of(file: File) -> str | None:
    """Return the NAME of NAME_A.txt and its like, or None for any other file."""
    match = _NAME.fullmatch(file.name)
    if not match:
        return None
    stem, part = match.groups()
    if part == "A" and not file.beside(f"{stem}_graph_indicator.txt"):
        return None  # Any file could be named so.
    return stem


def find_files(one: File) -> tuple[TUFiles, dict[str, File]]:
    """Return the main files of the dataset that `one` belongs to, and the others by their part."""
    stem = stem_of(one)

    def missing(part: str, purpose: str) -> InputError:
        return InputError(
            f"{one.folder}/{stem}_{part}.txt: this file, which {purpose}, is missing. Restore it."
        )

    indicator, edges, *optional = (one.beside(f"{stem}_{part}.txt") for part in _PARTS)
    if indicator is None:
        raise missing("graph_indicator", "gives each node's graph")
    if edges is None:
        raise missing("A", "lists the edges")
    others = {part: one.beside(f"{stem}_{part}.txt") for part in _OTHER_PARTS}
    return TUFiles(indicator, edges, *optional), {part: f for part, f in others.items() if f}
