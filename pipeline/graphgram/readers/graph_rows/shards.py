"""The Parquet shards of a store, as docs/store.md describes them."""

import json
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import PurePosixPath
from typing import Any, Self

import numpy as np
import pyarrow as pa

from graphgram.errors import InputError
from graphgram.graphs import Contents
from graphgram.readers.files import File
from graphgram.readers.parts import Job, Part
from graphgram.readers.records import BadRecord, ParsedGraph, Parser, Record, assemble
from graphgram.readers.settings import SourceSettings
from graphgram.readers.source import Source
from graphgram.readers.tables import parquet
from graphgram.readers.values import as_text, class_name
from graphgram.support.atom_codes import Form

_MANIFEST = "manifest.json"
_REQUIRED = {"id", "nodes", "sources", "targets"}
_STRUCTURE = {"smiles", "atom_codes", "node_labels", "edge_labels"}


class Shards(Source):
    format = "shards"
    description = "graphgram's shards"
    fills_folder = True
    declares_direction = True
    has_own_ids = True

    def __init__(self, files: Sequence[File], settings: SourceSettings) -> None:
        super().__init__(files[0], settings)
        self.files = files
        names = parquet.column_names(files[0])
        missing = _REQUIRED.difference(names)
        if missing:
            raise InputError(
                f"{files[0]}: this is no shard, as it has no column '{min(missing)}'. "
                "Check source.format."
            )
        first_row = next(parquet.rows(files[0]), None)
        vectors = None
        if first_row and "node_attributes" in names:
            vectors = first_row.cells[names.index("node_attributes")]
        self.contents = Contents(
            node_labels="node_labels" in names,
            node_attributes=np.size(vectors[0]) if vectors else 0,
            edge_labels="edge_labels" in names,
        )
        self.has_structures = all(_STRUCTURE.issubset(parquet.column_names(f)) for f in files)

    @classmethod
    def recognises(cls, file: File, settings: SourceSettings) -> bool:
        if file.name == _MANIFEST:
            return '"format": "graphgram"' in file.head()
        return (
            file.suffix == ".parquet"
            and parquet.is_parquet(file)
            and _REQUIRED.issubset(parquet.column_names(file))
        )

    @classmethod
    def open_all(cls, files: Sequence[File], settings: SourceSettings) -> list[Self]:
        """Return a source for each store's manifest, or else one for all the loose shards."""
        manifests = [file for file in files if file.name == _MANIFEST]
        # A store also holds manifests of its own: a spare copy, a staged one and a replaced one.
        manifests = [file for file in manifests if not _is_inside_any(file, manifests)]
        if not manifests:
            return [cls(files, settings)]
        return [cls(_listed_in(manifest), settings) for manifest in manifests]

    def split(self, size: int) -> Iterator[Job]:
        parse = partial(_parse, self.contents, self.has_structures)
        for file in self.files:
            line = 1
            for batch in parquet.batches(file, size):
                yield partial(
                    _assemble, batch, str(file), line, parse, self.contents, self.settings.directed
                )
                line += len(batch)


def _is_inside_any(file: File, manifests: Sequence[File]) -> bool:
    above = PurePosixPath(file.folder).parents
    return any(PurePosixPath(manifest.folder) in above for manifest in manifests)


def _listed_in(manifest: File) -> list[File]:
    """Return the shards that a store's manifest lists."""
    if manifest.beside("journal.json"):
        raise InputError(
            f"{manifest}: the store is in the middle of a change, so its shards are a mixture of "
            "old and new. Wait for its run to end, or finish it with 'graphgram verify --repair'."
        )
    try:
        entries = json.loads(manifest.text())["dataset"]["shards"]
        shards = [shard for entry in entries for shard in _shards_in(manifest, entry)]
        paths = [PurePosixPath(shard["path"]) for shard in shards]
    except (ValueError, TypeError, KeyError, RecursionError):
        paths = []
    files = [manifest.beside(f"graphs/{path.name}") for path in paths]
    if not paths or None in files:
        raise InputError(
            f"{manifest}: the store lacks some or all of its graphs. "
            "Repeat its run, or use its sources."
        )
    return list(filter(None, files))


def _shards_in(manifest: File, entry: Any) -> Any:
    """Return the shards for which an entry stands: itself, or those in a page of a long list."""
    if "page" not in entry:
        return [entry]
    page = manifest.beside(f"manifest-pages/{PurePosixPath(entry['page']['path']).name}")
    return json.loads(page.text() if page else "")


def _assemble(
    batch: pa.RecordBatch,
    file: str,
    first_line: int,
    parse: Parser,
    contents: Contents,
    directed: bool | None,
) -> Part:
    columns = parquet.to_python(batch, file)
    rows = (dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True))
    records = (
        Record(file, line, as_text(row.get("id")), row) for line, row in enumerate(rows, first_line)
    )
    return assemble(records, parse, contents, directed)


def _parse(contents: Contents, has_structures: bool, record: Record) -> ParsedGraph:
    row = record.content
    width = contents.node_attributes
    node_labels = node_attributes = edge_labels = None
    try:
        nodes = int(row["nodes"])
        edges = np.array([row["sources"], row["targets"]], np.int64).T
        if contents.node_labels:
            node_labels = np.array(row["node_labels"], np.int64).reshape(nodes)
        if width:
            node_attributes = np.array(row["node_attributes"], float).reshape(nodes, width)
        if contents.edge_labels:
            edge_labels = np.array(row["edge_labels"], np.int64).reshape(len(edges))
        own_class = class_name(row.get("class"))
        graph = ParsedGraph(nodes, edges, node_labels, node_attributes, edge_labels, own_class)
        if not has_structures:
            return _with_edge_data(graph, row.get("edge_weights"), row.get("edge_directions"))
        codes = np.array(row["atom_codes"], np.int64).reshape(nodes, len(Form))
        return graph._replace(smiles=_required_text(row["smiles"]), atom_codes=codes)
    except (KeyError, TypeError, ValueError, OverflowError):
        raise BadRecord(
            "its columns do not agree with each other, or with the first shard's"
        ) from None


def _with_edge_data(graph: ParsedGraph, weights: Any, directions: Any) -> ParsedGraph:
    """List each edge once if it is the same both ways, and otherwise once for each direction."""
    if weights is None and directions is None:
        return graph
    shape = graph.edges.shape
    runs = np.ones(shape, bool) if directions is None else np.array(directions, bool).reshape(shape)
    values = np.array(runs if weights is None else weights, float).reshape(shape)
    is_directed = ~runs.all(axis=1) | (values[:, 0] != values[:, 1])
    runs[:, 1] &= is_directed
    edges = runs.nonzero()[0]
    return graph._replace(
        edges=np.column_stack([graph.edges[runs], graph.edges[:, ::-1][runs]]),
        edge_labels=None if graph.edge_labels is None else np.asarray(graph.edge_labels)[edges],
        edge_weights=values[runs],
        directed=is_directed[edges],
    )


def _required_text(cell: object) -> str:
    if not isinstance(cell, str) or not cell:
        raise ValueError("The cell holds no text.")
    return cell
