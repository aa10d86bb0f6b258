"""The program: its commands, signals and exit codes."""

import atexit
import gc
import io
import logging
import signal
import sys
from typing import Annotated

import typer

from graphgram import __version__
from graphgram.cli import inspect, jobs, logs, maintenance, options, run
from graphgram.errors import GraphgramError

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for commands in (run, inspect, jobs, maintenance):
    app.add_typer(commands.app)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"graphgram {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
    log_format: options.LogFormat = "text",
) -> None:
    """Find the clusters in a collection of graphs or molecules, and each one's nearest neighbours.

    Start with 'graphgram run FILE'. It writes its results to a folder called a store, which the
    other commands use. 'graphgram COMMAND --help' explains a command.
    """


def main() -> None:
    """Run the command line. An error that explains itself is printed without a traceback."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Ids and paths may hold characters that the locale cannot encode.
        sys.stdout.reconfigure(errors="backslashreplace")
    # Otherwise the garbage collector spends a second on the libraries' own objects, as they load
    # and again at exit.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    logs.start()
    # Unwinding stops the workers and frees the store, which the default action would not.
    signal.signal(signal.SIGTERM, _exit_on_signal)
    signal.signal(signal.SIGINT, _exit_on_signal)
    try:
        app(prog_name="graphgram")
    except GraphgramError as error:
        fields = {"exit_code": error.exit_code}
        logging.getLogger("graphgram").error(str(error), extra={"fields": fields})
        sys.exit(error.exit_code)


def _exit_on_signal(number: int, frame: object) -> None:
    logs.write_from_signal("Stopping. Finished work is kept: repeat the command to resume.")
    sys.exit(128 + number)
