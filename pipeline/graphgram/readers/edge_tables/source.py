"""Tables of graphs, nodes and edges as one source."""

import shutil
import weakref
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import mkdtemp
from typing import Self

from graphgram.errors import InputError, suggest
from graphgram.readers import fetched
from graphgram.readers.edge_tables.graphs import Tables, data_columns, list_group
from graphgram.readers.edge_tables.roles import ROLES, Role, open_as, role_of
from graphgram.readers.edge_tables.sorting import RowSorter
from graphgram.readers.errors import UnmetSettingError, UnrecognisedError
from graphgram.readers.files import File
from graphgram.readers.node_names import NODE_ID
from graphgram.readers.settings import SourceSettings
from graphgram.readers.streams import explained
from graphgram.readers.summaries import TableSummary
from graphgram.readers.surveyed import Group, Owner, SurveyedSource, first_named
from graphgram.readers.tables import InputTable
from graphgram.readers.values import fold_name

_CLASS_NAMES = ("graphclass", "graphlabel", "class", "label", "target", "y")


class EdgeTables(SurveyedSource):
    format = "tables"
    description = "tables of nodes and edges"
    settings_used = ("node_column", "source_column", "target_column", *SurveyedSource.settings_used)
    has_own_ids = True

    def __init__(self, roles: dict[File, Role], settings: SourceSettings) -> None:
        super().__init__(next(file for file in roles if roles[file] == "edges"), settings)
        tables: Tables = {role: [] for role in ROLES}
        for file, role in roles.items():
            table = open_as(role, file, settings)
            if tables[role]:
                table = _spelled_like(tables[role][0], table)
            tables[role].append(table)
        self._tables = tables
        self._sorters: dict[int, RowSorter] = {}  # By the size of their groups.
        self.files = [table.file for group in tables.values() for table in group]
        self.reading = {role: len(group) for role, group in tables.items()}
        if not tables["nodes"]:
            self.notes.append("no table of nodes, so a graph has only the nodes of its edges")
        if len(tables["edges"]) > 1:
            self.notes.append(
                f"rows with one graph id make one graph, across {len(tables['edges']):,} tables "
                "of edges"
            )

    @classmethod
    def recognises(cls, file: File, settings: SourceSettings) -> bool:
        return role_of(file, settings) is not None

    @classmethod
    def open_all(cls, files: Sequence[File], settings: SourceSettings) -> list[Self]:
        """Return one source for all the tables, or none if no table lists edges."""
        is_forced = settings.format != "auto"
        roles: dict[File, Role] = {}
        for file in files:
            role = role_of(file, settings)
            if role:
                roles[file] = role
            elif is_forced:
                raise UnrecognisedError(
                    f"{file}: neither its header nor its name says whether it lists nodes or "
                    "edges. Put 'nodes' or 'edges' in its name, or set source.id_column, "
                    "node_column, source_column and target_column."
                )
        if "edges" in roles.values():
            return [cls(roles, settings)]
        if is_forced:
            raise UnrecognisedError(
                f"{files[0]}: no table of edges goes with it. Give both tables, or their folder."
            )
        return []

    def groups(self, size: int) -> Iterator[Group]:
        with explained("The temporary folder"):
            if size not in self._sorters:  # The survey's sorted rows serve for the graphs too.
                self._sorters[size] = self._sort(size)
            for group in self._sorters[size].groups():
                yield partial(list_group, self._tables, group)

    def _sort(self, size: int) -> RowSorter:
        folder = Path(mkdtemp(dir=fetched.folder()))
        sorter = RowSorter(folder, size)
        weakref.finalize(sorter, shutil.rmtree, folder, ignore_errors=True)
        listed_in = None
        for role, tables in self._tables.items():
            sorter.add(role, tables, listed_in)
            if tables and not listed_in:
                listed_in = str(tables[0].file)
        return sorter

    def _find_id(self, keys: Sequence[str]) -> str | None:
        return None  # The rows were sorted by it.

    def _find_class(
        self, keys: Sequence[str], nodes: TableSummary, edges: TableSummary
    ) -> tuple[Owner, str | None]:
        """Return the column that the settings name, or else one with a usual name for classes."""
        given = self.settings.class_column
        choices = [fold_name(given)] if given else _CLASS_NAMES
        name = first_named(choices, keys)
        if name:
            return "graphs", name
        tables: dict[Owner, TableSummary] = {"nodes": nodes, "edges": edges}
        for owner, table in tables.items():
            for name in (first_named([choice], table.columns) for choice in choices):
                if name and (given or _describes_whole_graphs(name, table)):
                    return owner, name
        if not given:
            return "graphs", None
        others = [name for name in (*keys, *nodes.columns, *edges.columns) if name != NODE_ID]
        advice = suggest(given, others) if others else "Remove the setting."
        raise UnmetSettingError(
            f"{self.name}: source.class_column is '{given}', but no table has it. {advice}",
            "class_column",
        )

    def _describe_classes(self, key: str | None) -> str | None:
        return key and f"column {key}"


def _spelled_like(first: InputTable, table: InputTable) -> InputTable:
    """Return `table` with its columns spelled as in the first table of the same role."""
    first_names = {fold_name(name): name for name in data_columns(first, [])}
    own_names = {fold_name(name): name for name in data_columns(table, [])}
    if first_names.keys() != own_names.keys():
        raise InputError(
            f"{table.file} has the columns {list(own_names.values())}, but {first.file} has "
            f"{list(first_names.values())}. Give the parts of a table the same columns, or join "
            "them into one."
        )
    return replace(table, names=[first_names.get(fold_name(name), name) for name in table.names])


def _describes_whole_graphs(name: str, table: TableSummary) -> bool:
    """Return whether a column of the nodes or edges only repeats a value of their graph."""
    if fold_name(name).startswith("graph"):
        return True
    column = table.columns[name]
    is_constant = column.constant == column.complete == column.graphs
    return is_constant and fold_name(name) != "label" and table.graphs > 1
