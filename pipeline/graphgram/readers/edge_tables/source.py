"""From the tables to jobs."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

from graphgram.errors import InputError, suggest
from graphgram.readers.edge_tables.graphs import Layout, assemble_run, columns_of
from graphgram.readers.edge_tables.roles import CLASS_NAMES, GRAPH_CLASS_NAMES, Role, open_as, role_of
from graphgram.readers.edge_tables.spill import Spill
from graphgram.readers.features import Columns, Features
from graphgram.readers.files import File, explained
from graphgram.readers.settings import FEATURE_SETTINGS, SourceSettings
from graphgram.readers.source import Job, Source
from graphgram.readers.tables import Row, Table
from graphgram.readers.values import fold

_SAMPLE_ROWS = 10_000


class EdgeTables(Source):
    format = "tables"
    description = "tables of nodes and edges"
    settings_used = ("id_column", "class_column", "node_column", "source_column", "target_column", *FEATURE_SETTINGS)
    has_own_ids = True

    def __init__(self, roles: dict[File, Role], settings: SourceSettings) -> None:
        super().__init__(next(file for file in roles if roles[file] == "edges"), settings)
        tables: dict[str, list[Table]] = {"graphs": [], "nodes": [], "edges": []}
        for file, role in roles.items():
            tables[role].append(open_as(role, file, settings))
        self.files = [table.file for group in tables.values() for table in group]
        class_column = _class_column(tables, settings, self.name)
        if class_column:
            self.notes.append(f"classes from column {class_column[1]}")
        if not tables["nodes"]:
            self.notes.append("no table of nodes, so a graph has only the nodes of its edges")

        nodes, edges = (_sample(tables[role], class_column and class_column[1]) for role in ("nodes", "edges"))
        features = Features.choose(nodes, edges, settings, self.name, named=True)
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
            raise InputError(
                f"{unknown[0]}: neither its header nor its name says whether it lists nodes or edges. Put 'nodes' or "
                "'edges' in its name, or set source.id_column, node_column, source_column and target_column."
            )
        if "edges" in roles.values():
            return [cls(roles, settings)]
        if settings.format != "auto":
            raise InputError(f"{files[0]}: no table of edges goes with it. Give both tables, or their folder.")
        return []

    def split(self, size: int) -> Iterator[Job]:
        with explained("The temporary folder"), TemporaryDirectory(prefix="graphgram-") as folder:
            spill, known_from = Spill(Path(folder), size), None
            for role, tables in self._layout.tables.items():
                spill.add(role, tables, known_from)
                known_from = known_from or (str(tables[0].file) if tables else None)
            yield from (partial(assemble_run, self._layout, run) for run in spill.runs())


def _class_column(tables: dict[str, list[Table]], settings: SourceSettings, where: str) -> tuple[str, str] | None:
    """The role of the tables that hold the classes, and the column's name."""
    for role, group in tables.items():
        usual = GRAPH_CLASS_NAMES if role == "graphs" else CLASS_NAMES[1:]
        names = {fold(name): name for table in group for name in columns_of(table, [])}
        for wanted in [fold(settings.class_column)] if settings.class_column else usual:
            if wanted in names:
                return role, names[wanted]
    if settings.class_column:
        advice = suggest(settings.class_column, (n for group in tables.values() for t in group for n in t.names))
        raise InputError(f"{where}: source.class_column is '{settings.class_column}', but no table has it. {advice}")
    return None


def _sample(tables: Sequence[Table], class_column: str | None) -> list[Columns]:
    """The columns of the first rows, graph by graph."""
    if not tables:
        return []
    by_graph: dict[str, list[Row]] = {}
    for row in islice(tables[0].rows(), _SAMPLE_ROWS):
        by_graph.setdefault(row.cell(tables[0].columns["id_column"]), []).append(row)
    sample = [columns_of(tables[0], rows) for rows in by_graph.values()]
    return [{name: values for name, values in graph.items() if name != class_column} for graph in sample]
