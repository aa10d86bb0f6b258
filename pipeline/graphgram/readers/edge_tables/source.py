"""Tables of graphs, nodes and edges as one source."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

from graphgram.errors import InputError, name_some, suggest
from graphgram.readers.edge_tables.graphs import (
    ClassColumn,
    EdgeTableSchema,
    assemble_group,
    data_columns,
)
from graphgram.readers.edge_tables.roles import ROLES, Role, open_as, role_of
from graphgram.readers.edge_tables.sorting import RowSorter
from graphgram.readers.errors import UnmetSettingError, UnrecognisedError
from graphgram.readers.features import FeatureColumns
from graphgram.readers.files import File, explained
from graphgram.readers.parts import Job
from graphgram.readers.settings import FEATURE_SETTINGS, SourceSettings
from graphgram.readers.source import Source
from graphgram.readers.tables import InputTable, Row
from graphgram.readers.values import fold_name

_SAMPLE_ROWS = 10_000
_CLASS_NAMES = ("graphclass", "graphlabel", "class", "label", "target", "y")
_SampledGraphs = list[dict[str, list[Any]]]
"""The data columns of a table's first rows, graph by graph."""


class EdgeTables(Source):
    format = "tables"
    description = "tables of nodes and edges"
    settings_used = (
        "id_column",
        "class_column",
        "node_column",
        "source_column",
        "target_column",
        *FEATURE_SETTINGS,
    )
    has_own_ids = True

    def __init__(self, roles: dict[File, Role], settings: SourceSettings) -> None:
        super().__init__(next(file for file in roles if roles[file] == "edges"), settings)
        tables: dict[Role, list[InputTable]] = {role: [] for role in ROLES}
        for file, role in roles.items():
            table = open_as(role, file, settings)
            if tables[role]:
                table = _spelled_like(tables[role][0], table)
            tables[role].append(table)
        self.files = [table.file for group in tables.values() for table in group]
        self.reading = {role: len(group) for role, group in tables.items()}

        samples = {role: _sample(group[0]) if group else [] for role, group in tables.items()}
        class_column = _class_column(samples, settings, self.name)
        if class_column:
            for graph in samples[class_column.role]:
                del graph[class_column.name]
        features = self._choose_features(samples, class_column)
        self._schema = EdgeTableSchema(tables, class_column, features)
        self.columns = features.by_setting
        self.contents = features.contents
        self.notes = _notes(self._schema, samples["graphs"])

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

    def split(self, size: int) -> Iterator[Job]:
        with explained("The temporary folder"), TemporaryDirectory(prefix="graphgram-") as folder:
            sorter = RowSorter(Path(folder), size)
            listed_in = None
            for role, tables in self._schema.tables.items():
                sorter.add(role, tables, listed_in)
                if tables and not listed_in:
                    listed_in = str(tables[0].file)
            for group in sorter.groups():
                yield partial(assemble_group, self._schema, group)

    def _choose_features(
        self, samples: dict[Role, _SampledGraphs], class_column: ClassColumn | None
    ) -> FeatureColumns:
        try:
            return FeatureColumns.choose(
                samples["nodes"], samples["edges"], self.settings, self.name, named=True
            )
        except UnmetSettingError as error:
            # If `class_column` took away a column of labels, that is the setting which is unmet.
            if self.settings.class_column and class_column and class_column.role != "graphs":
                named = map(fold_name, getattr(self.settings, error.setting))
                if fold_name(class_column.name) in named:
                    error.setting = "class_column"
            raise


def _notes(schema: EdgeTableSchema, graphs: _SampledGraphs) -> list[str]:
    notes = list(schema.features.notes)
    if schema.class_column:
        notes.append(f"classes from column {schema.class_column.name}")
    if graphs and graphs[0]:
        notes.append(f"not used, of the graphs: {name_some(graphs[0])}")
    if not schema.tables["nodes"]:
        notes.append("no table of nodes, so a graph has only the nodes of its edges")
    count = len(schema.tables["edges"])
    if count > 1:
        notes.append(f"rows with one graph id make one graph, across {count:,} tables of edges")
    return notes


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


def _class_column(
    samples: dict[Role, _SampledGraphs], settings: SourceSettings, where: str
) -> ClassColumn | None:
    """Return the column that the settings name, or else one with a usual name for classes."""
    given = settings.class_column
    choices = [fold_name(given)] if given else _CLASS_NAMES
    for role, graphs in samples.items():
        names = {fold_name(name): name for name in _column_names(graphs)}
        for name in (names[choice] for choice in choices if choice in names):
            if given or role == "graphs" or _describes_whole_graphs(name, graphs):
                return ClassColumn(role, name)
    if not given:
        return None
    others = [name for graphs in samples.values() for name in _column_names(graphs)]
    advice = suggest(given, others) if others else "Remove the setting."
    raise UnmetSettingError(
        f"{where}: source.class_column is '{given}', but no table has it. {advice}", "class_column"
    )


def _column_names(graphs: _SampledGraphs) -> list[str]:
    return list(graphs[0]) if graphs else []


def _describes_whole_graphs(name: str, graphs: _SampledGraphs) -> bool:
    """Return whether a column of the nodes or edges only repeats a value of their graph."""
    if fold_name(name).startswith("graph"):
        return True
    is_constant = all(len(set(map(str, graph[name]))) == 1 for graph in graphs)
    return is_constant and fold_name(name) != "label" and len(graphs) > 1


def _sample(table: InputTable) -> _SampledGraphs:
    by_graph: dict[str, list[Row]] = {}
    for row in islice(table.rows(), _SAMPLE_ROWS):
        by_graph.setdefault(row.cell(table.places["id_column"]), []).append(row)
    return [data_columns(table, rows) for rows in by_graph.values()]
