"""Labelled lines on a terminal."""

import shutil
import sys
import textwrap

from graphgram.cli.logs import printable

_LABEL = 10


def show(rows: list[tuple[str, str]]) -> None:
    """In a terminal, a table's lines are cut to fit and the rest are wrapped."""
    width, section = (
        max(60, shutil.get_terminal_size().columns) if sys.stdout.isatty() else sys.maxsize,
        "",
    )
    for label, text in rows:
        line, section = f"{label:<{_LABEL}}{printable(text)}", label or section
        if len(line) > width and section == "kernels":
            line = f"{line[: width - 3]}..."
        elif len(line) > width:
            line = textwrap.fill(
                line,
                width,
                subsequent_indent=" " * _LABEL,
                break_long_words=False,
                break_on_hyphens=False,
            )
        print(line)
