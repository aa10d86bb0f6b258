"""Labelled lines and questions on a terminal."""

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
