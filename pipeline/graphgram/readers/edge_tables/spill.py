"""Rows in any order, sorted into runs of graphs through temporary files."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from graphgram.errors import InputError
from graphgram.readers import limits
from graphgram.readers.ids import IdIndex
from graphgram.readers.tables import InputTable
from graphgram.readers.values import as_text

_ROWS_AT_A_TIME = 1 << 15


class Spill:
    """Graphs are numbered as they first appear. A row is kept as its graph, its table, its line and its cells."""

    def __init__(self, folder: Path, size: int) -> None:
        self._folder, self._size, self._ids = folder, size, IdIndex()

    def add(self, role: str, tables: Sequence[InputTable], known_from: str | None) -> None:
        """With `known_from`, a graph that those tables did not list is an error."""
        counts = np.zeros(0, np.int64)
        for position, table in enumerate(tables):
            rows, graph_column = table.rows(), table.places["id_column"]
            while block := list(islice(rows, _ROWS_AT_A_TIME)):
                ids, before = [row.cell(graph_column) for row in block], len(self._ids)
                graphs = self._ids.number(ids)
                counts = np.pad(counts, (0, len(self._ids) - len(counts))) + np.bincount(
                    graphs, minlength=len(self._ids)
                )
                if "" in ids:
                    raise _damaged(
                        table,
                        block[ids.index("")].line,
                        "the graph id is empty. Give every row one.",
                    )
                if known_from and (unknown := graphs >= before).any():
                    problem = f"{known_from} has no graph '{ids[unknown.argmax()]}'. Check that both are complete."
                    raise _damaged(table, block[unknown.argmax()].line, problem)
                most = int(counts[graphs].max())
                if excess := limits.oversize(*((0, most) if role == "edges" else (most, 0))):
                    raise _damaged(table, block[counts[graphs].argmax()].line, excess)

                by_run = defaultdict(list)
                for graph, row in zip(graphs.tolist(), block, strict=True):
                    by_run[graph // self._size].append((graph, position, *row))
                for run, found in by_run.items():
                    with (self._folder / f"{run}.{role}").open("a") as file:
                        print(json.dumps(found, default=as_text), file=file)

    def runs(self) -> Iterator[dict[str, str]]:
        """For each run of graphs, each role's rows, as lines of JSON lists."""
        for run in range(-(-len(self._ids) // self._size)):
            paths = {role: self._folder / f"{run}.{role}" for role in ("graphs", "nodes", "edges")}
            yield {role: path.read_text() if path.exists() else "" for role, path in paths.items()}


def _damaged(table: InputTable, line: int, problem: str) -> InputError:
    return InputError(f"{table.file}, line {line}: {problem}")
