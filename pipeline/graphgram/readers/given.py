"""Whatever a Python caller gives as graphs: paths, tables or objects.

The pipeline reads only files. So tables and objects are written to temporary ones, a batch at a
time. Those are named by their content, which lets a repeated call resume.
"""

import os
import re
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from hashlib import file_digest
from importlib.util import find_spec
from itertools import chain, islice
from os import PathLike, fspath
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from graphgram.errors import InputError, suggest
from graphgram.graphs import Graphs
from graphgram.readers import fetched
from graphgram.readers.edge_tables.roles import ROLES
from graphgram.readers.in_memory import as_paths
from graphgram.readers.molecules import is_smiles
from graphgram.readers.objects import frames
from graphgram.readers.objects.common import FeatureKeys
from graphgram.readers.objects.converter import Converter, is_one_graph, is_plain_iterable
from graphgram.readers.settings import FEATURE_SETTINGS
from graphgram.readers.values import class_name, record_id
from graphgram.support.arrays import Ints
from graphgram.support.hashing import digest
from graphgram.support.progress import track

AsShard = Callable[[Graphs], pa.Table]

OBJECT_SETTINGS = {*FEATURE_SETTINGS, "directed"}
_GRAPHS_PER_FILE = 1024
_COLUMN_SETTINGS = {"ids": "id_column", "classes": "class_column"}
_POSITIONAL_ID = re.compile(r"#\d+")


@contextmanager
def open_given(
    given: Any, settings: Mapping[str, Any], known_labels: Callable[[], Ints | None]
) -> Iterator["Given"]:
    """Yield the input. Any copy of it is removed afterwards.

    `settings` are those of `source`, with `ids` and `classes` as `as_graphs` takes them.
    """
    with fetched.keeping_copies():
        yield Given(given, settings, known_labels)


def as_one_input(arguments: tuple[Any, ...]) -> Any:
    """Return several arguments, each of them one path, table or graph or a list, as one input."""
    if len(arguments) == 1:
        return arguments[0]
    return as_paths([a] if frames.is_table(a) or is_one_graph(a) else a for a in arguments)


class Given:
    """One input, and the `settings` that are left for the readers of files."""

    def __init__(
        self, given: Any, settings: Mapping[str, Any], known_labels: Callable[[], Ints | None]
    ) -> None:
        self.settings = dict(settings)
        self._paths: list[str] = []
        self._tables: Iterable[tuple[str, Any]] = ()
        self._converter: Converter | None = None
        if isinstance(given, str | PathLike) or frames.is_table(given):
            given = [given]
        first, self._items = _peek(given)

        if isinstance(given, Mapping):
            self._tables = _by_role(given)
        elif isinstance(first, str | PathLike):
            self._paths = list(map(_as_path, self._items))
            _refuse_smiles(self._paths[0])
        elif frames.is_table(first):
            self._tables = ((f"table-{n}", table) for n, table in enumerate(self._items, 1))
            if (
                frames.named_index(first)
                and _has_smiles(first, settings)
                and not settings.get("ids")
            ):
                self.settings.setdefault("id_column", frames.named_index(first))
        else:
            self._converter = self._take_converter(known_labels())
        self._name_columns()

    def all_graphs(self) -> Graphs | None:
        """Return the objects as one batch, or None if the input is files or tables."""
        return self._converter.convert_all(self._items) if self._converter else None

    def paths(self) -> list[str]:
        """Return the names of the files, or of a copy of the tables."""
        if self._paths:
            return self._paths
        with _new_folder() as folder:
            for name, table in self._tables:
                if not frames.is_table(table):
                    raise InputError(f"Expected only tables, but got {table!r:.80} among them.")
                frames.write_parquet(table, folder / f"{name}.parquet")
            name = _named_by_content(folder, "tables")
        files = list(fetched.from_memory(name).iterdir())
        return [f"{name}/{files[0].name}"] if len(files) == 1 else [name]

    def spool(self, as_shard: AsShard, first_source: str | None = None) -> list[str]:
        """Return the names of files that hold the input, whatever its kind.

        Positions make good ids for a store's first graphs alone. So if `first_source` names those
        and these are others, each position is joined to a digest, as a file's line numbers are.
        """
        if self._converter is None:
            return self.paths()
        with _new_folder() as folder, track("graphs converted") as advance:
            for number, graphs in enumerate(self._converter.batches(self._items, _GRAPHS_PER_FILE)):
                pq.write_table(as_shard(_storable(graphs)), folder / f"part-{number:08}.parquet")
                advance(len(graphs))
            name = _named_by_content(folder, "graphs")
        if first_source not in (None, name):
            for file in fetched.from_memory(name).iterdir():
                _qualify_ids(file, name.rpartition("-")[2])
        return [name]

    def _take_converter(self, known_labels: Ints | None) -> Converter:
        keys = FeatureKeys.of(*map(self.settings.get, FEATURE_SETTINGS))
        directed = self.settings.get("directed")
        ids, classes = self.settings.pop("ids", None), self.settings.pop("classes", None)
        # These are now spent. Unset, they also outweigh those of a config file.
        self.settings |= dict.fromkeys(self.settings.keys() & OBJECT_SETTINGS)
        for argument, setting in _COLUMN_SETTINGS.items():
            if self.settings.get(setting):
                raise InputError(
                    f"{setting} is for files and tables. For objects, give {argument}."
                )
        return Converter(keys, directed, ids, classes, known_labels)

    def _name_columns(self) -> None:
        for argument, setting in _COLUMN_SETTINGS.items():
            column = self.settings.pop(argument, None)
            if isinstance(column, str):
                self.settings[setting] = column
            elif column is not None:
                raise InputError(
                    f"{argument}: files and tables bring their own. Give the name of their column."
                )


def _peek(given: Any) -> tuple[Any, Any]:
    """Return the first item of a plain iterable, and something that still gives them all."""
    if not is_plain_iterable(given):
        return None, given
    items = (item for item in given)  # RDKit's suppliers start again whenever `iter` is called.
    first = list(islice(items, 1))
    return next(iter(first), None), chain(first, items)


def _by_role(tables: Mapping[Any, Any]) -> list[tuple[str, Any]]:
    for role in tables:
        if role not in ROLES:
            raise InputError(
                f"A mapping holds the tables of one collection, and has no key {role!r:.80}. "
                f"{suggest(str(role), ROLES)} For graphs by their ids, give the mapping's values, "
                "and its keys as ids."
            )
    if "edges" not in tables:
        raise InputError("A mapping of tables needs one under the key 'edges'. Add it.")
    return list(tables.items())


def _as_path(item: Any) -> str:
    if not isinstance(item, str | PathLike):
        raise InputError(f"Expected only paths, but got {item!r:.80} among them.")
    return fspath(item)


def _refuse_smiles(path: str) -> None:
    if not os.path.lexists(path) and find_spec("rdkit") and is_smiles(path):
        raise InputError(
            f"{path}: no such file or folder. If these are SMILES, give them as a table, such as "
            "pyarrow.table({'smiles': texts}), or as a pandas Series."
        )


def _has_smiles(frame: Any, settings: Mapping[str, Any]) -> bool:
    if frame.ndim == 1 or "smiles_column" in settings:
        return True
    return any("smiles" in str(name).lower() for name in frame.columns)


@contextmanager
def _new_folder() -> Iterator[Path]:
    folder = fetched.from_memory(uuid4().hex)
    try:
        folder.mkdir(parents=True)
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _named_by_content(folder: Path, stem: str) -> str:
    """Move a finished copy to its place, and return its name as a source."""
    hashes = {}
    for path in folder.iterdir():
        with path.open("rb") as file:
            hashes[path.name] = file_digest(file, "blake2b").hexdigest()
    name = f"{fetched.MEMORY}{stem}-{digest(hashes)[:12]}"
    shutil.rmtree(fetched.from_memory(name), ignore_errors=True)
    folder.rename(fetched.from_memory(name))
    return name


def _storable(graphs: Graphs) -> Graphs:
    """Return the graphs with their classes as text, spelled as a file's would be."""
    if graphs.classes is None:
        return graphs
    return replace(graphs, classes=np.array(list(map(class_name, graphs.classes.tolist())), object))


def _qualify_ids(file: Path, prefix: str) -> None:
    table = pq.read_table(file)
    ids = [
        record_id(prefix, int(name[1:])) if _POSITIONAL_ID.fullmatch(name) else name
        for name in table["id"].to_pylist()
    ]
    pq.write_table(table.set_column(0, "id", pa.array(ids, pa.string())), file)
