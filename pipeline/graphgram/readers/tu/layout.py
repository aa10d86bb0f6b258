"""Which files make up a TU dataset."""

from pathlib import Path
from typing import NamedTuple

from graphgram.errors import InputError, name_some
from graphgram.readers.files import File, list_files

_INDICATOR = "_graph_indicator.txt"
_DEPTH = 3  # reaches NAME/raw/NAME_A.txt, where PyTorch Geometric keeps it


class Files(NamedTuple):
    indicator: File
    edges: File
    classes: File | None
    node_labels: File | None
    node_attributes: File | None
    edge_labels: File | None


def find_files(path: Path) -> Files:
    """The one dataset in a folder or zip archive."""
    if path.is_file() and path.suffix.lower() == ".txt":
        raise InputError(f"{path}: a TU dataset is several files. Give the folder or zip that holds them.")
    files = {str(file).removesuffix(".gz"): file for file in list_files(path, _DEPTH)}
    stems = [name.removesuffix(_INDICATOR) for name in files if name.endswith(_INDICATOR)]
    if not stems:
        raise InputError(
            f"{path}: holds no TU dataset, as no file is named NAME{_INDICATOR}. "
            "To read a SMILES table, give the path of the table itself, plain or gzipped."
        )
    if len(stems) > 1:
        raise InputError(
            f"{path}: holds {len(stems)} TU datasets ({name_some(stems)}). Give each as a folder or zip of its own."
        )
    [stem] = stems
    if f"{stem}_A.txt" not in files:
        raise InputError(f"{stem}_A.txt: this file, which lists the edges, is missing. Restore it.")
    return Files(
        indicator=files[stem + _INDICATOR],
        edges=files[f"{stem}_A.txt"],
        classes=files.get(f"{stem}_graph_labels.txt"),
        node_labels=files.get(f"{stem}_node_labels.txt"),
        node_attributes=files.get(f"{stem}_node_attributes.txt"),
        edge_labels=files.get(f"{stem}_edge_labels.txt"),
    )
