"""Telling whether a table lists graphs, nodes or edges."""

import re
from typing import Literal

from graphgram.readers.files import File
from graphgram.readers.settings import SourceSettings
from graphgram.readers.tables import InputTable, WantedColumn, find_by_header, open_table, parquet
from graphgram.readers.values import fold_name

Role = Literal["graphs", "nodes", "edges"]
ROLES: tuple[Role, ...] = ("graphs", "nodes", "edges")

# The usual names of each column, folded.
GRAPH_NAMES = (
    "graphid",
    "graph",
    "gid",
    "graphidx",
    "graphindex",
    "graphname",
    "moleculeid",
    "molid",
)
SOURCE_NAMES = (
    "source",
    "src",
    "from",
    "u",
    "sourceid",
    "srcid",
    "sourcenode",
    "fromnode",
    "node1",
)
TARGET_NAMES = (
    "target",
    "dst",
    "to",
    "v",
    "targetid",
    "dstid",
    "dest",
    "destination",
    "targetnode",
    "tonode",
    "node2",
)
NODE_NAMES = (
    "nodeid",
    "node",
    "nodeidx",
    "nodeindex",
    "vertex",
    "vertexid",
    "id",
    "nodename",
    "name",
)
_WANTED: dict[Role, dict[str, WantedColumn]] = {
    "edges": {
        "id_column": WantedColumn(GRAPH_NAMES),
        "source_column": WantedColumn(SOURCE_NAMES),
        "target_column": WantedColumn(TARGET_NAMES),
    },
    "nodes": {"id_column": WantedColumn(GRAPH_NAMES), "node_column": WantedColumn(NODE_NAMES)},
    "graphs": {"id_column": WantedColumn((*GRAPH_NAMES, "id"))},
}
_WORDS_IN_FILE_NAMES: dict[Role, str] = {
    "edges": "edges?|edgelist|links",
    "nodes": "nodes?|nodelist|vertices",
    "graphs": "graphs|classes|labels|targets?",
}
_SUFFIXES = (".csv", ".tsv", ".txt", ".parquet", ".pq")


def role_of(file: File, settings: SourceSettings) -> Role | None:
    """Return what the table lists, judged by its header and its name, or None if neither tells."""
    is_detected = settings.format == "auto"
    if is_detected and not (file.suffix in _SUFFIXES or file.is_piped or parquet.is_parquet(file)):
        return None
    by_name = _role_by_name(file)
    as_edges = find_by_header(file, _WANTED["edges"], settings)
    table = as_edges or find_by_header(file, _WANTED["nodes"], settings)
    if not table:
        return by_name
    # A table of molecules may well have columns such as mol_id and name, or source and target.
    has_smiles = settings.smiles_column or "smiles" in fold_name(" ".join(table.names))
    if has_smiles and is_detected and not by_name:
        return None
    if as_edges or by_name == "edges":
        return "edges"
    # In a table of graphs, a column called id or name belongs to the graph and not to a node.
    node_column = fold_name(table.names[table.places["node_column"]])
    if by_name == "graphs" and node_column in ("id", "name"):
        return "graphs"
    return "nodes"


def _role_by_name(file: File) -> Role | None:
    """Return the role from the last word of the file's name that tells, or else its folder's."""
    folder = file.folder.rpartition("/")[2].removesuffix(".xlsx")
    for word in reversed([folder.lower(), *re.findall("[a-z]+", file.name.lower())]):
        for role, pattern in _WORDS_IN_FILE_NAMES.items():
            if re.fullmatch(pattern, word):
                return role
    return None


def open_as(role: Role, file: File, settings: SourceSettings) -> InputTable:
    return open_table(file, _WANTED[role], settings)
