"""How each format with a file for each graph is recognised and parsed."""

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Self

from graphgram.readers.choosing import Conventions
from graphgram.readers.columns import AMOUNT_WORDS
from graphgram.readers.files import File
from graphgram.readers.graph_files import edge_lists
from graphgram.readers.graph_files.class_lists import LISTS_IN_A_FOLDER
from graphgram.readers.graph_files.gml import GML_START, parse_gml
from graphgram.readers.graph_files.json_formats import parse_json
from graphgram.readers.graph_files.source import FileParser, GraphFiles
from graphgram.readers.graph_files.xml_formats import parse_gexf, parse_graphml, parse_gxl
from graphgram.readers.settings import FEATURE_SETTINGS, SourceSettings
from graphgram.readers.values import fold_name

_NAMED_BY_LABEL = Conventions(sorts_columns=True, label_is_name=True)
_JSON_GRAPH = re.compile(
    r'\s*[\[{].*"(nodes|links|edges)"\s*:\s*\[|\s*\{\s*"features"\s*:', re.DOTALL
)
_WORD_EDGES = re.compile(r"[\s/_.-]*\[?edges\]?$", re.IGNORECASE)
_TABLE_SUFFIXES = (".csv", ".tsv", ".txt")
_EDGE_COLUMNS = {"", "type", "directed", "id", "label", "timeset", "kind", *AMOUNT_WORDS.split()}


class _XmlFiles(GraphFiles):
    @classmethod
    def recognises(cls, file: File, settings: SourceSettings) -> bool:
        if file.suffix == f".{cls.format}":
            return True
        head = file.head()
        return head.lstrip().startswith("<") and f"<{cls.format}" in head


class GraphmlFiles(_XmlFiles):
    format = "graphml"
    description = "GraphML"

    def parser(self) -> FileParser:
        return parse_graphml


class GexfFiles(_XmlFiles):
    format = "gexf"
    description = "GEXF"
    conventions = _NAMED_BY_LABEL

    def parser(self) -> FileParser:
        return parse_gexf


class GxlFiles(_XmlFiles):
    format = "gxl"
    description = "GXL"

    def parser(self) -> FileParser:
        return parse_gxl


class GmlFiles(GraphFiles):
    format = "gml"
    description = "GML"
    conventions = _NAMED_BY_LABEL

    @classmethod
    def recognises(cls, file: File, settings: SourceSettings) -> bool:
        return file.suffix == ".gml" or GML_START.search(file.head()) is not None

    def parser(self) -> FileParser:
        return parse_gml


class JsonFiles(GraphFiles):
    format = "json"
    description = "node-link or graph2vec JSON"

    @classmethod
    def recognises(cls, file: File, settings: SourceSettings) -> bool:
        head = file.head()
        is_a_graph = _JSON_GRAPH.match(head) is not None
        return is_a_graph and '"edge_index"' not in head and '"smiles"' not in head.lower()

    def parser(self) -> FileParser:
        return parse_json


class EdgeListFiles(GraphFiles):
    """Lists whose suffix or header shows what they are. A table of nodes may lie beside each."""

    format = "edgelist"
    description = "edge lists"
    settings_used = ("node_column", "source_column", "target_column", *FEATURE_SETTINGS)
    conventions = _NAMED_BY_LABEL
    declares_direction = False

    def __init__(self, files: Sequence[File], settings: SourceSettings) -> None:
        beside = {file: _table_of_nodes(file) for file in files}
        self._node_tables = {file: nodes for file, nodes in beside.items() if nodes}
        node_tables = set(self._node_tables.values())
        super().__init__([file for file in files if file not in node_tables], settings)
        self.files = [*self.files, *self._node_tables.values()]
        for file in self._node_tables:  # The word is no part of the graph's name.
            self._ids[file] = _WORD_EDGES.sub("", self._ids[file]) or Path(file.folder).name

    @classmethod
    def recognises(cls, file: File, settings: SourceSettings) -> bool:
        if file.suffix in (".edgelist", ".edges", ".el", ".ncol"):
            return True
        if not (file.suffix in _TABLE_SUFFIXES or file.is_piped) or settings.id_column:
            return False
        if settings.format == cls.format:
            return file.name not in LISTS_IN_A_FOLDER
        head = file.head()
        header = edge_lists.edge_header(head, settings)
        return bool(header and not header.has_graph_column and "smiles" not in head.lower())

    @classmethod
    def open_all(cls, files: Sequence[File], settings: SourceSettings) -> list[Self]:
        """Leave alone a single table with other columns, as one may say which graph a row is of."""
        is_table = files[0].suffix in _TABLE_SUFFIXES or files[0].is_piped
        if len(files) == 1 and is_table and settings.format == "auto":
            header = edge_lists.edge_header(files[0].head(), settings)
            if header:
                others = (name for n, name in enumerate(header.names) if n not in header.places)
                if not _EDGE_COLUMNS.issuperset(map(fold_name, others)):
                    return []
        return super().open_all(files, settings)

    def parser(self) -> FileParser:
        return partial(edge_lists.parse_edge_list, self.settings)

    def text_of(self, file: File) -> str:
        nodes = self._node_tables.get(file)
        return file.text() + (edge_lists.NODES_FOLLOW + nodes.text() if nodes else "")


class PlainEdgeLists(EdgeListFiles):
    """Text files with two whole numbers on each line. With three, one could be a graph's id."""

    is_last_resort = True

    @classmethod
    def recognises(cls, file: File, settings: SourceSettings) -> bool:
        if not (file.suffix in _TABLE_SUFFIXES or file.is_piped):
            return False
        rows = edge_lists.bare_rows(file.head())
        return bool(rows) and all(
            len(row.cells) == 2 and row.cell(0).isdecimal() and row.cell(1).isdecimal()
            for row in rows
        )


def _table_of_nodes(edges: File) -> File | None:
    """Return the file whose name has "nodes" where this one's has "edges"."""
    stem = edges.name[: len(edges.name) - len(edges.suffix)]  # The suffix may be in capitals.
    name = stem.replace("edges", "nodes").replace("Edges", "Nodes").replace("EDGES", "NODES")
    name += edges.name[len(stem) :]
    return edges.beside(name) if name != edges.name else None
