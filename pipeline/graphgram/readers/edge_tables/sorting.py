"""Sorting rows that come in any order into groups of graphs, through temporary files."""

import json
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from graphgram.readers import limits
from graphgram.readers.edge_tables.roles import ROLES, Role
from graphgram.readers.ids import IdIndex
from graphgram.readers.tables import InputTable, Row
from graphgram.readers.values import as_text
from graphgram.support.arrays import Ints

_ROWS_AT_A_TIME = 1 << 15


class RowSorter:
    """Keeps a file in `folder` for each role and each group of `size` graphs.

    Graphs are numbered as they first appear. A row is kept as its graph's number, its table's
    number, its line and its cells.
    """

    def __init__(self, folder: Path, size: int) -> None:
        self._folder = folder
        self._size = size
        self._ids = IdIndex()

    def add(self, role: Role, tables: Sequence[InputTable], listed_in: str | None) -> None:
        """Sort the tables of one role.

        `listed_in` names the file that has listed the graphs already, if one has. A new graph is
        then an error.
        """
        row_counts = np.zeros(0, np.int64)
        for table_number, table in enumerate(tables):
            rows = table.rows()
            while block := list(islice(rows, _ROWS_AT_A_TIME)):
                graphs = self._number_graphs(table, block, listed_in)
                row_counts = np.pad(row_counts, (0, len(self._ids) - len(row_counts)))
                row_counts += np.bincount(graphs, minlength=len(self._ids))
                _check_sizes(role, table, block, row_counts[graphs])
                self._write(role, table_number, block, graphs)

    def groups(self) -> Iterator[dict[Role, str]]:
        """Yield each group's rows by role, as text with a JSON list of rows on each line."""
        for group in range(math.ceil(len(self._ids) / self._size)):
            paths = {role: self._path(group, role) for role in ROLES}
            yield {role: path.read_text() if path.exists() else "" for role, path in paths.items()}

    def _number_graphs(self, table: InputTable, block: list[Row], listed_in: str | None) -> Ints:
        """Return the number of each row's graph."""
        id_column = table.places["id_column"]
        ids = [row.cell(id_column) for row in block]
        if "" in ids:
            line = block[ids.index("")].line
            raise table.damaged(line, "the graph id is empty. Give every row one.")
        known = len(self._ids)
        graphs = self._ids.number(ids)
        if listed_in and len(self._ids) > known:
            first = (graphs >= known).argmax()
            raise table.damaged(
                block[first].line,
                f"{listed_in} has no graph '{ids[first]}'. Check that both are complete.",
            )
        return graphs

    def _write(self, role: Role, table_number: int, block: list[Row], graphs: Ints) -> None:
        by_group = defaultdict(list)
        for graph, row in zip(graphs.tolist(), block, strict=True):
            by_group[graph // self._size].append((graph, table_number, *row))
        for group, rows in by_group.items():
            with self._path(group, role).open("a") as file:
                print(json.dumps(rows, default=as_text), file=file)

    def _path(self, group: int, role: Role) -> Path:
        return self._folder / f"{group}.{role}"


def _check_sizes(role: Role, table: InputTable, block: list[Row], sizes: Ints) -> None:
    """Raise if a graph is too large. `sizes` counts the rows so far of each row's graph."""
    largest = int(sizes.max())
    if role == "edges":
        problem = limits.size_problem(nodes=0, edges=largest)
    else:
        problem = limits.size_problem(nodes=largest, edges=0)
    if problem:
        raise table.damaged(block[sizes.argmax()].line, problem)
