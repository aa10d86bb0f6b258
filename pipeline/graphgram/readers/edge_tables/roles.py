"""Whether a table lists graphs, nodes or edges."""

import re
from typing import Literal

from graphgram.readers.files import File
from graphgram.readers.settings import SourceSettings
from graphgram.readers.tables import InputTable, WantedColumn, find_by_header, open_table, parquet
from graphgram.readers.values import fold_name

Role = Literal["graphs", "nodes", "edges"]

_GRAPH = ("graphid", "graph", "gid", "graphidx", "graphindex", "graphname", "moleculeid", "molid")
_SOURCE = ("source", "src", "from", "u", "sourceid", "srcid", "sourcenode", "fromnode", "node1")
_TARGET = (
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
_NODE = ("nodeid", "node", "nodeidx", "nodeindex", "vertex", "vertexid", "id", "nodename", "name")
_WANTED: dict[Role, dict[str, WantedColumn]] = {
    "edges": {
        "id_column": WantedColumn(_GRAPH),
        "source_column": WantedColumn(_SOURCE),
        "target_column": WantedColumn(_TARGET),
    },
    "nodes": {"id_column": WantedColumn(_GRAPH), "node_column": WantedColumn(_NODE)},
    "graphs": {"id_column": WantedColumn((*_GRAPH, "id"))},
}
_BY_NAME: dict[Role, str] = {
    "edges": "edges?|edgelist|links",
    "nodes": "nodes?|nodelist|vertices",
    "graphs": "graphs|classes|labels|targets?",
}
_SUFFIXES = (".csv", ".tsv", ".txt", ".parquet", ".pq")


def role_by_name(file: File) -> Role | None:
    """From the last word of its name that tells, or else from its folder's name."""
    folder = file.folder.rpartition("/")[2]
    for word in reversed([folder.lower(), *re.findall("[a-z]+", file.name.lower())]):
        if role := next(
            (role for role, words in _BY_NAME.items() if re.fullmatch(words, word)), None
        ):
            return role
    return None


def role_of(file: File, settings: SourceSettings) -> Role | None:
    if file.suffix not in _SUFFIXES and not parquet.is_parquet(file) and settings.format == "auto":
        return None
    named = role_by_name(file)
    edges, nodes = (find_by_header(file, _WANTED[role], settings) for role in ("edges", "nodes"))
    if not (table := edges or nodes):
        return named
    if (
        not named
        and settings.format == "auto"
        and (settings.smiles_column or "smiles" in fold_name(" ".join(table.names)))
    ):
        return None
    if edges:
        return "edges"
    names_a_graph = named == "graphs" and fold_name(table.names[table.places["node_column"]]) in (
        "id",
        "name",
    )
    return "graphs" if names_a_graph else "edges" if named == "edges" else "nodes"


def open_as(role: Role, file: File, settings: SourceSettings) -> InputTable:
    return open_table(file, _WANTED[role], settings)
