"""Commands, logging and exit codes. Heavy imports wait inside the commands, to keep --help quick."""

import io
import json
import logging
import os
import signal
import sys
import time
from typing import Annotated

import typer

from graphgram import __version__
from graphgram.errors import GraphgramError, StoreBusyError, StoreError

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"graphgram {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    """Gram matrices, learned kernel weights and clusters for large graph collections."""


@app.command(epilog="Example: graphgram run MUTAG.zip --store out --clusters 2")
def run(
    sources: Annotated[
        list[str] | None, typer.Argument(metavar="[SOURCE]...", help="Files, folders, zips, globs or tu:NAME.")
    ] = None,
    store: Annotated[
        str | None,
        typer.Option(metavar="URI", help="Where to write. Default: SOURCE's name, with .graphgram."),
    ] = None,
    config: Annotated[str | None, typer.Option(metavar="FILE", help="A YAML file of settings.")] = None,
    clusters: Annotated[
        str | None, typer.Option(metavar="K", help="How many clusters, or 'auto' (the default).")
    ] = None,
    overrides: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Override a setting. Repeatable.")
    ] = None,
) -> None:
    """Go from files to clusters. Repeating the command resumes it."""
    from graphgram.cli.launch import launch
    from graphgram.cli.summary import describe
    from graphgram.collection import Collection

    overrides = [*(overrides or []), *([f"cluster.k={clusters}"] if clusters is not None else [])]
    written = launch(sources or [], store, config, overrides)
    print(describe(Collection(written).summary(), in_full=False))  # The log has just shown the warnings.


@app.command(epilog="Example: graphgram inspect out --json")
def inspect(
    store: Annotated[str, typer.Argument(metavar="STORE")],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, for programs.")] = False,
) -> None:
    """Summarise a store. If it is incomplete, exit with 4 while a run is at work, and otherwise 3."""
    from graphgram.cli.summary import describe
    from graphgram.collection import Collection

    summary = Collection(store).summary()
    print(json.dumps(summary, indent=2) if as_json else describe(summary))
    if not summary["complete"]:
        raise typer.Exit((StoreBusyError if summary["running"] else StoreError).exit_code)


@app.command(epilog="Example: graphgram evaluate out")
def evaluate(
    store: Annotated[str, typer.Argument(metavar="STORE")],
    seeds: Annotated[int, typer.Option(metavar="N", help="Clusterings of each kernel.")] = 5,
    repeats: Annotated[int, typer.Option(metavar="N", help="Cross-validations of each; 0 skips the SVM.")] = 3,
    sample: Annotated[int, typer.Option(metavar="N", help="The most graphs to use, held in memory.")] = 2048,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, for programs.")] = False,
) -> None:
    """Score each kernel and each combination against the graphs' classes. The store is not changed."""
    from graphgram.cli.evaluation import tabulate
    from graphgram.collection import Collection

    evaluation = Collection(store).evaluate(seeds=seeds, repeats=repeats, sample=sample)
    print(json.dumps(evaluation, indent=2) if as_json else tabulate(evaluation))


class _LogLines(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        level = f"{record.levelname.lower()}: " if record.levelno > logging.INFO else ""
        # sys.stderr is looked up each time, because a progress bar swaps it to keep its place.
        print(f"{time.strftime('%H:%M:%S')} {level}{record.getMessage()}", file=sys.stderr, flush=True)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Ids and paths may hold what the locale cannot.
    logger = logging.getLogger("graphgram")
    logger.handlers, logger.propagate = [_LogLines()], False
    logger.setLevel(logging.INFO)
    # Unwinding stops the workers and frees the store, which the default action would not.
    signal.signal(signal.SIGTERM, _stop)
    signal.signal(signal.SIGINT, _stop)
    try:
        app(prog_name="graphgram")
    except GraphgramError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(error.exit_code)


def _stop(number: int, frame: object) -> None:
    os.write(sys.stderr.fileno(), b"\nStopping. Finished work is kept: repeat the command to resume.\n")
    sys.exit(128 + number)
