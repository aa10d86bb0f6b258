"""Listing graphs from the sorted rows of their tables."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from graphgram.readers.edge_tables.roles import Role
from graphgram.readers.node_names import NODE_ID
from graphgram.readers.records import BadRecord, Record
from graphgram.readers.surveyed import ListedGraph
from graphgram.readers.tables import InputTable, Row

Tables = dict[Role, list[InputTable]]

_PANDAS_INDEX = re.compile(r"|Unnamed: \d+|__index_level_\d+__")
_TableRows = list[tuple[InputTable, Row]]


def data_columns(table: InputTable, rows: Sequence[Row]) -> dict[str, list[Any]]:
    """Return the values of the columns that describe the rows, and do not just identify them."""
    places = {
        name: place
        for place, name in enumerate(table.names)
        if place not in table.places.values() and not _PANDAS_INDEX.fullmatch(name)
    }
    return {
        name: [row.cells[place] if place < len(row.cells) else None for row in rows]
        for name, place in places.items()
    }


def list_group(tables: Tables, group: dict[Role, str]) -> Iterator[tuple[Record, ListedGraph]]:
    """Parse one group of graphs from `RowSorter.groups`."""
    records: dict[int, Record] = {}
    for role, text in group.items():
        for block in text.splitlines():
            for graph, table_number, line, cells in json.loads(block):
                table = tables[role][table_number]
                row = Row(line, cells)
                if graph not in records:
                    name = row.cell(table.places["id_column"])
                    rows_by_role: dict[Role, _TableRows] = {role: [] for role in group}
                    records[graph] = Record(str(table.file), line, name, rows_by_role)
                records[graph].content[role].append((table, row))
    for record in records.values():
        try:
            yield record, _list_graph(record, nodes_are_listed=bool(tables["nodes"]))
        except BadRecord as error:
            yield record, ListedGraph(flaw=str(error))


def _list_graph(record: Record, nodes_are_listed: bool) -> ListedGraph:
    nodes = record.content["nodes"]
    # A row with neither end only says that its graph exists.
    edges = [edge for edge in record.content["edges"] if any(_ends(*edge))]
    numbers = _number_nodes(record, nodes)

    ends = []
    for table, row in edges:
        for name in _ends(table, row):
            if not name:
                record.file, record.line = str(table.file), row.line
                raise BadRecord("the row has an empty cell in the place of an edge's end")
            # A column of whole numbers that passed through a data frame may come back as 3.0.
            if not nodes_are_listed:
                numbers.setdefault(name.removesuffix(".0"), len(numbers))
            number = numbers.get(name)
            if number is None:
                number = numbers.get(name.removesuffix(".0"), numbers.get(f"{name}.0"))
            if number is None:
                raise table.damaged(
                    row.line,
                    f"the edge has the node '{name}', which the graph '{record.id}' does not. An "
                    "edge cannot join two graphs: check the ids, and that the table of nodes is "
                    "complete.",
                )
            ends.append(number)
    graph_columns = _columns(record.content["graphs"])
    return ListedGraph(
        nodes=len(numbers),
        edges=np.array(ends, np.int64).reshape(-1, 2),
        node_columns={NODE_ID: list(numbers)} | _columns(nodes),
        edge_columns=_columns(edges),
        data=dict.fromkeys(graph_columns),
        graph_columns=graph_columns,
    )


def _number_nodes(record: Record, nodes: _TableRows) -> dict[str, int]:
    """Return each node's number within its graph, by its id."""
    numbers: dict[str, int] = {}
    for table, row in nodes:
        name = row.cell(table.places["node_column"])
        if not name or name in numbers:
            record.file = str(table.file)
            record.line = row.line
            raise BadRecord(
                f"the node '{name}' is listed twice" if name else "a node's id is empty"
            )
        numbers[name] = len(numbers)
    return numbers


def _ends(table: InputTable, row: Row) -> tuple[str, str]:
    return row.cell(table.places["source_column"]), row.cell(table.places["target_column"])


def _columns(rows: _TableRows) -> dict[str, list[Any]]:
    """Return the data columns of rows that may come from several tables."""
    if not rows:
        return {}
    first_table = rows[0][0]
    last_table = rows[-1][0]
    if first_table is last_table:
        return data_columns(first_table, [row for _, row in rows])
    by_row = [data_columns(table, [row]) for table, row in rows]
    names = dict.fromkeys(name for columns in by_row for name in columns)
    return {name: [columns.get(name, [None])[0] for columns in by_row] for name in names}
