"""Labelled lines and questions on a terminal."""

import shutil
import sys
import textwrap
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from graphgram.support.printing import printable

if TYPE_CHECKING:
    import pyarrow as pa

_LABEL_WIDTH = 10
_NARROWEST_TERMINAL = 60


def show(rows: list[tuple[str, str]]) -> None:
    """Print labelled lines. A terminal cuts the table of kernels to fit, and wraps the rest."""
    width = sys.maxsize
    if sys.stdout.isatty():
        width = max(_NARROWEST_TERMINAL, shutil.get_terminal_size().columns)
    section = ""
    for label, text in rows:
        section = label or section  # A row with no label continues the section above.
        line = f"{label:<{_LABEL_WIDTH}}{printable(text)}"
        if len(line) > width and section == "kernels":
            line = f"{line[: width - 3]}..."
        elif len(line) > width:
            line = textwrap.fill(
                line,
                width,
                subsequent_indent=" " * _LABEL_WIDTH,
                break_long_words=False,
                break_on_hyphens=False,
            )
        print(line)


def show_table(tables: Iterable["pa.Table"], leave_out: Sequence[str] = ()) -> None:
    """Print tables with the same columns, under one heading. The first sets the columns' widths."""
    widths: list[int] = []
    for table in tables:
        table = table.drop_columns(list(leave_out))
        lines = [list(map(_as_cell, row.values())) for row in table.to_pylist()]
        if not widths:
            lines.insert(0, list(map(_as_cell, table.column_names)))
            widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        for line in lines:
            print("  ".join(map(str.ljust, line, widths)).rstrip())


def _as_cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.3f}"
    return "" if value is None else printable(" ".join(str(value).splitlines()))


def show_result(store: str) -> None:
    """Print the summary that a run ends with."""
    from graphgram.report.terminal import result_rows
    from graphgram.serving.collection import Collection

    show(result_rows(Collection(store).summary()))


def has_terminal() -> bool:
    """Tell whether a person can see a question and answer it."""
    return all(stream and stream.isatty() for stream in (sys.stdin, sys.stderr))


def ask(question: str) -> bool:
    """Ask on standard error, which leaves the output to programs. Only a yes counts as one."""
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")
