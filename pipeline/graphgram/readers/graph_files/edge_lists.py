"""A list of one graph's edges: bare, as networkx, SNAP and KONECT write it, or with a header."""

import ast
import io
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from graphgram.errors import InputError
from graphgram.readers.edge_tables.roles import GRAPH_NAMES, NODE_NAMES, SOURCE_NAMES, TARGET_NAMES
from graphgram.readers.graph_files.elements import Element, FileGraph
from graphgram.readers.settings import SourceSettings
from graphgram.readers.tables.rows import DELIMITERS, WHITESPACE, Dialect, Row
from graphgram.readers.values import as_number, fold_name, is_missing

NODES_FOLLOW = "\n\0\n"
"""Stands between the text of a table of edges and that of its table of nodes."""

_SAMPLE_ROWS = 50
_COMMENT = re.compile(r"^[ \t]*[#%].*", re.MULTILINE)
_SPACED_COMMENT = re.compile(r"^[ \t]*[#%]+([ \t].*)?$", re.MULTILINE)
_HASHTAG_AS_TARGET = re.compile(r"^[^#%\s,;|]+[ \t,;|]+#\w", re.MULTILINE)
_DELIMITING_COMMA = re.compile(r"\D,|,\D")  # Between digits it may mark decimals.
_UNIX_TIME = re.compile(r"([6-9]|1\d)\d{8}(\d{3}|\.\d+)?")  # From 1989 to 2033.
_DECLARES_ARCS = re.compile(r"^(#\s*directed graph|%\s*asym)\b", re.IGNORECASE | re.MULTILINE)
_NETWORKX_DATA = re.compile(r"\{.*\}[ \t]*$", re.MULTILINE)


class Header(NamedTuple):
    dialect: Dialect
    line: int  # 0 if there is none.
    names: list[str]
    places: list[int]  # Those of the identifying columns.

    @property
    def has_graph_column(self) -> bool:
        return not set(GRAPH_NAMES).isdisjoint(map(fold_name, self.names))


def edge_header(text: str, settings: SourceSettings) -> Header | None:
    """Return the first row that names both ends of an edge."""
    given = (settings.source_column, settings.target_column)
    usual = ((*SOURCE_NAMES, "fromnodeid"), (*TARGET_NAMES, "tonodeid"))
    wanted = [
        [fold_name(name)] if name else names for name, names in zip(given, usual, strict=True)
    ]
    return _find_header(_COMMENT.sub("", text), wanted)


def bare_rows(text: str) -> list[Row]:
    """Return the first rows of a list that has no header."""
    text = _NETWORKX_DATA.sub("", _COMMENT.sub("", text))
    return _first_rows(text, _bare_dialect(text))


def parse_edge_list(settings: SourceSettings, text: str, file: str) -> list[FileGraph]:
    text, has_nodes, nodes_text = text.partition(NODES_FOLLOW)
    graph = FileGraph(1, None, directed=_DECLARES_ARCS.search(text) is not None)
    header = edge_header(text, settings) or _unknown_header(text)
    # A name may start with #. That is believed below a header, or if a target does so too.
    has_tags = header or _HASHTAG_AS_TARGET.search(text)
    skipped = header.line if header else 0
    below = "\n".join(text.split("\n", skipped)[skipped:])
    text = "\n" * skipped + (_SPACED_COMMENT if has_tags else _COMMENT).sub("", below)
    graph.edges = list(_elements(text, header, file) if header else _bare_edges(text, file))
    if has_nodes:
        given = settings.node_column
        header = _find_header(nodes_text, [[fold_name(given)] if given else NODE_NAMES])
        if header is None:
            raise InputError(
                f"{file}: its table of nodes has no column of ids. Set source.node_column."
            )
        graph.nodes = list(_elements(nodes_text, header, f"The nodes of {file}"))
    else:
        graph.add_nodes_of_edges()
    for element in (*graph.edges, *graph.nodes):
        if not all(element.names):
            graph.line, graph.flaw = (
                element.line,
                "the row has an empty cell in the place of a node",
            )
    return [graph]


def _find_header(text: str, wanted: Sequence[Sequence[str]]) -> Header | None:
    for dialect in map(Dialect, DELIMITERS):
        widths: set[int] = set()
        for row in _first_rows(text, dialect)[:5]:  # A header may follow a title.
            names = [name.strip() for name in row.cells]
            folded = list(map(fold_name, names))
            found = [next((n for n in choices if n in folded), None) for choices in wanted]
            # Nodes may be called "from" and "to". Their edge has data, or follows others like it.
            width = sum(map(bool, names))
            has_data = dialect.delimiter == WHITESPACE and (
                _is_number(names[-1]) or names[-1].endswith("}")
            )
            if None not in found and not has_data and width not in widths - {1}:
                return Header(dialect, row.line, names, [folded.index(str(n)) for n in found])
            widths.add(width)
    return None


def _unknown_header(text: str) -> Header | None:
    """Return a first row that has words above columns of numbers, and names no other row's node."""
    rows = bare_rows(text)
    if len(rows) < 2 or len(rows[0].cells) < 2 or _NETWORKX_DATA.search(text):
        return None
    first, *rest = rows
    names = [name.strip() for name in first.cells]
    nodes = {row.cell(place) for row in rest for place in (0, 1)}
    if nodes.intersection(names[:2]) or any(_is_number(n) or is_missing(n) for n in names):
        return None
    numeric = [_are_numbers([row.cell(place) for row in rest]) for place in range(len(names))]
    if not (all(numeric[:2]) or any(numeric[2:])):
        return None
    return Header(_bare_dialect(_COMMENT.sub("", text)), first.line, names, [0, 1])


def _is_number(cell: str) -> bool:
    return as_number(cell, comma=True) is not None


def _are_numbers(cells: Sequence[str]) -> bool:
    return 2 * sum(map(_is_number, cells)) > sum(not is_missing(cell) for cell in cells)


def _elements(text: str, header: Header, file: str) -> Iterator[Element]:
    # One file's Weight is another's weight. Capitals within a name part its words, and so stay.
    keys = [
        name.lower()
        if (name.istitle() or name.isupper()) and name.lower() not in header.names
        else name
        for name in header.names
    ]
    for row in header.dialect.rows(io.StringIO(text), file):
        if row.line <= header.line or row.repeats(header.names):
            continue
        if header.dialect.is_misaligned(row, len(header.names)):
            raise InputError(f"{file}, line {row.line}: {row.misalignment(len(header.names))}")
        others = (
            place for place, name in enumerate(header.names) if name and place not in header.places
        )
        data = {keys[place]: row.cell(place) for place in others}
        yield Element(row.line, tuple(map(_node_name, map(row.cell, header.places))), data)


def _bare_edges(text: str, file: str) -> Iterator[Element]:
    """The third column holds times, weights or labels, as its cells look."""
    lines = text.split("\n")
    text = _NETWORKX_DATA.sub("", text)
    rows = list(_bare_dialect(text).rows(text.split("\n"), file))
    cells = [row.cell(2) for row in rows if not is_missing(row.cell(2))]
    third = "label" if cells and not _are_numbers(cells) else "weight"
    if cells and all(map(_UNIX_TIME.fullmatch, cells)):
        third = "time"
    for row in rows:
        if len(row.cells) < 2:
            raise InputError(
                f"{file}, line {row.line}: expected the two ends of an edge. Correct the line."
            )
        data = {f"column {place}": cell for place, cell in enumerate(row.cells[3:], 4)}
        if row.cell(2):
            data[third] = row.cell(2)
        written = _NETWORKX_DATA.search(lines[row.line - 1])
        if written:
            data |= _literal(written[0], f"{file}, line {row.line}")
        yield Element(row.line, (_node_name(row.cell(0)), _node_name(row.cell(1))), data)


def _literal(text: str, where: str) -> dict[str, str]:
    """Read the dict that networkx writes after an edge. NumPy's numbers come with their type."""
    try:
        return dict(ast.literal_eval(re.sub(r"\bnp\.\w+\(", "(", text)).items())
    except (AttributeError, MemoryError, RecursionError, SyntaxError, TypeError, ValueError):
        raise InputError(
            f"{where}: the edge's data is no dict of plain values. Correct the line."
        ) from None


def _bare_dialect(text: str) -> Dialect:
    """Return the first dialect that splits most of the first rows."""
    for delimiter in ("\t", ";", WHITESPACE, ",", "|"):
        rows = _first_rows(text, Dialect(delimiter))
        split = [row for row in rows if len(row.cells) > 1]
        if delimiter == WHITESPACE:  # Between commas, a name may have spaces in it.
            split = [row for row in split if not _DELIMITING_COMMA.search(" ".join(row.cells[:3]))]
        if 2 * len(split) > len(rows):
            return Dialect(delimiter)
    return Dialect(WHITESPACE)


def _first_rows(text: str, dialect: Dialect) -> list[Row]:
    lines = text[: 1 << 16].split("\n")
    return list(islice(dialect.rows(lines, "", strict=False), _SAMPLE_ROWS))


def _node_name(cell: str) -> str:
    """Whole numbers that passed through NumPy or a data frame may come back as 3.0 or 3e+00."""
    number = as_number(cell) if "." in cell else None
    return str(int(number)) if isinstance(number, float) and number.is_integer() else cell
