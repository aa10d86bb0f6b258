"""From the tables to jobs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

from graphgram.errors import InputError, name_some, suggest
from graphgram.readers.edge_tables.graphs import Layout, assemble_run, columns_of
from graphgram.readers.edge_tables.roles import Role, open_as, role_of
from graphgram.readers.edge_tables.spill import Spill
from graphgram.readers.errors import UnmetSettingError, UnrecognisedError
from graphgram.readers.features import Features
from graphgram.readers.files import File, explained
from graphgram.readers.settings import FEATURE_SETTINGS, SourceSettings
from graphgram.readers.source import Job, Source
from graphgram.readers.tables import InputTable, Row
from graphgram.readers.values import fold_name

_SAMPLE_ROWS = 10_000
_CLASS_NAMES = ("graphclass", "graphlabel", "class", "label", "target", "y")
_Sample = list[dict[str, list[Any]]]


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
        tables: dict[str, list[InputTable]] = {"graphs": [], "nodes": [], "edges": []}
        for file, role in roles.items():
            tables[role].append(_spelled_alike(open_as(role, file, settings), tables[role]))
        self.files = [table.file for group in tables.values() for table in group]
        samples = {role: _sample(group) for role, group in tables.items()}
        if class_column := _class_column(samples, settings, self.name):
            self.notes.append(f"classes from column {class_column[1]}")
            for graph in samples[class_column[0]]:
                del graph[class_column[1]]
        if unused := next(iter(samples["graphs"]), None):
            self.notes.append(f"not used, of the graphs: {name_some(unused)}")
        if not tables["nodes"]:
            self.notes.append("no table of nodes, so a graph has only the nodes of its edges")
        if len(tables["edges"]) > 1:
            self.notes.append(
                f"rows with one graph id make one graph, across {len(tables['edges']):,} tables of edges"
            )

        try:
            features = Features.choose(
                samples["nodes"], samples["edges"], settings, self.name, named=True
            )
        except UnmetSettingError as error:
            # A column that was taken for the classes is no longer there for labels or attributes.
            named = map(fold_name, getattr(settings, error.setting))
            if (
                settings.class_column
                and class_column
                and class_column[0] != "graphs"
                and fold_name(settings.class_column) in named
            ):
                error.setting = "class_column"
            raise
        self.columns = features.columns
        self._layout = Layout(tables, class_column, features)
        self.contents, self.notes = features.contents, [*features.notes, *self.notes]
        self.reading = {role: len(group) for role, group in tables.items()}

    @classmethod
    def recognises(cls, file: File, settings: SourceSettings) -> bool:
        return role_of(file, settings) is not None

    @classmethod
    def open_all(cls, files: Sequence[File], settings: SourceSettings) -> list[Self]:
        roles = {file: role for file in files if (role := role_of(file, settings))}
        if settings.format != "auto" and (unknown := [file for file in files if file not in roles]):
            raise UnrecognisedError(
                f"{unknown[0]}: neither its header nor its name says whether it lists nodes or edges. Put 'nodes' or "
                "'edges' in its name, or set source.id_column, node_column, source_column and target_column."
            )
        if "edges" in roles.values():
            return [cls(roles, settings)]
        if settings.format != "auto":
            raise UnrecognisedError(
                f"{files[0]}: no table of edges goes with it. Give both tables, or their folder."
            )
        return []

    def split(self, size: int) -> Iterator[Job]:
        with explained("The temporary folder"), TemporaryDirectory(prefix="graphgram-") as folder:
            spill, known_from = Spill(Path(folder), size), None
            for role, tables in self._layout.tables.items():
                spill.add(role, tables, known_from)
                known_from = known_from or (str(tables[0].file) if tables else None)
            yield from (partial(assemble_run, self._layout, run) for run in spill.runs())


def _spelled_alike(table: InputTable, earlier: Sequence[InputTable]) -> InputTable:
    """With the names that the first table of its role has for the same columns."""
    if not earlier:
        return table
    first, own = (
        {fold_name(name): name for name in columns_of(one, [])} for one in (earlier[0], table)
    )
    if first.keys() != own.keys():
        raise InputError(
            f"{table.file} has the columns {list(own.values())}, but {earlier[0].file} has {list(first.values())}. "
            "Give the parts of a table the same columns, or join them into one."
        )
    return replace(table, names=[first.get(fold_name(name), name) for name in table.names])


def _class_column(
    samples: dict[str, _Sample], settings: SourceSettings, where: str
) -> tuple[str, str] | None:
    """The role of the tables that hold the classes, and the column's name."""
    for role, graphs in samples.items():
        names = {fold_name(name): name for graph in graphs[:1] for name in graph}
        for wanted in [fold_name(settings.class_column)] if settings.class_column else _CLASS_NAMES:
            if wanted in names and (
                settings.class_column or role == "graphs" or _is_the_graphs(names[wanted], graphs)
            ):
                return role, names[wanted]
    if settings.class_column:
        others = [name for graphs in samples.values() for graph in graphs[:1] for name in graph]
        advice = suggest(settings.class_column, others) if others else "Remove the setting."
        raise UnmetSettingError(
            f"{where}: source.class_column is '{settings.class_column}', but no table has it. {advice}",
            "class_column",
        )
    return None


def _is_the_graphs(name: str, graphs: _Sample) -> bool:
    """Whether a column of the nodes or edges only repeats a value of their graph."""
    constant = all(len(set(map(str, graph[name]))) == 1 for graph in graphs)
    return fold_name(name).startswith("graph") or (
        constant and fold_name(name) != "label" and len(graphs) > 1
    )


def _sample(tables: Sequence[InputTable]) -> _Sample:
    """The columns of the first rows, graph by graph."""
    by_graph: dict[str, list[Row]] = {}
    for row in islice(tables[0].rows(), _SAMPLE_ROWS) if tables else ():
        by_graph.setdefault(row.cell(tables[0].places["id_column"]), []).append(row)
    return [columns_of(tables[0], rows) for rows in by_graph.values()]
