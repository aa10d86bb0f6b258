"""Graphs from the rows of a run."""

import json
import re
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from graphgram.readers.features import Features
from graphgram.readers.records import BadRecord, Parsed, Record, assemble
from graphgram.readers.source import Part
from graphgram.readers.tables import InputTable, Row
from graphgram.readers.values import class_name

_INDEX = re.compile(r"|Unnamed: \d+|__index_level_\d+__")  # As pandas writes its row numbers.
_Rows = list[tuple[InputTable, Row]]


class Layout(NamedTuple):
    tables: dict[str, list[InputTable]]  # By role.
    class_column: tuple[str, str] | None
    features: Features


def columns_of(table: InputTable, rows: Sequence[Row]) -> dict[str, list[Any]]:
    """Those that do not say where a row belongs."""
    places = {
        name: n
        for n, name in enumerate(table.names)
        if n not in table.places.values() and not _INDEX.fullmatch(name)
    }
    return {
        name: [row.cells[n] if n < len(row.cells) else None for row in rows]
        for name, n in places.items()
    }


def assemble_run(layout: Layout, run: dict[str, str]) -> Part:
    records: dict[int, Record] = {}
    for role, text in run.items():
        for graph, position, line, cells in (
            row for part in text.splitlines() for row in json.loads(part)
        ):
            table, row = layout.tables[role][position], Row(line, cells)
            if graph not in records:
                name = row.cell(table.places["id_column"])
                records[graph] = Record(str(table.file), line, name, {role: [] for role in run})
            records[graph].content[role].append((table, row))
    return assemble(records.values(), partial(_parse, layout), layout.features.contents)


def _parse(layout: Layout, record: Record) -> Parsed:
    # A row with neither end only says that its graph exists.
    nodes, edges = (
        record.content["nodes"],
        [edge for edge in record.content["edges"] if any(_ends(*edge))],
    )
    numbers: dict[str, int] = {}
    for table, row in nodes:
        if not (name := row.cell(table.places["node_column"])) or name in numbers:
            record.file, record.line = str(table.file), row.line
            raise BadRecord(
                f"the node '{name}' is listed twice" if name else "a node's id is empty"
            )
        numbers[name] = len(numbers)

    ends = []
    for table, row in edges:
        for name in _ends(table, row):
            if name and not layout.tables["nodes"]:
                numbers.setdefault(name.removesuffix(".0"), len(numbers))
            # A column of whole numbers that passed through a data frame may come back as 3.0.
            if (
                number := numbers.get(
                    name, numbers.get(name.removesuffix(".0"), numbers.get(f"{name}.0"))
                )
            ) is None:
                raise Record(str(table.file), row.line, "", None).damaged(
                    f"the edge has the node '{name}', which the graph '{record.id}' does not. An edge cannot join "
                    "two graphs: check the ids, and that the table of nodes is complete."
                )
            ends.append(number)
    found = layout.features.read(record, _columns(nodes), len(numbers), _columns(edges), len(edges))
    return Parsed(
        len(numbers),
        np.array(ends, np.int64).reshape(-1, 2),
        **found,
        class_name=_class(layout, record),
    )


def _ends(table: InputTable, row: Row) -> tuple[str, str]:
    return row.cell(table.places["source_column"]), row.cell(table.places["target_column"])


def _class(layout: Layout, record: Record) -> str | None:
    if not layout.class_column:
        return None
    role, name = layout.class_column
    classes = set(filter(None, map(class_name, _columns(record.content[role]).get(name, []))))
    if len(classes) > 1:
        raise BadRecord(f"its rows give it several classes: {', '.join(sorted(classes)[:3])}")
    return classes.pop() if classes else None


def _columns(rows: _Rows) -> dict[str, list[Any]]:
    if rows and rows[0][0] is rows[-1][0]:
        return columns_of(rows[0][0], [row for _, row in rows])
    each = [columns_of(table, [row]) for table, row in rows]
    return {
        name: [one.get(name, [None])[0] for one in each]
        for name in {name for one in each for name in one}
    }
