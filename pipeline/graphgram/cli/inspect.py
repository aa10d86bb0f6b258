"""The commands that show what a store holds. Heavy imports wait inside them, to keep --help quick."""

import json
from pathlib import Path
from typing import Annotated

import typer

from graphgram.cli import options
from graphgram.cli.console import show
from graphgram.errors import InputError, StoreBusyError, StoreError

app = typer.Typer()


@app.command(epilog="Example: graphgram inspect out --json")
def inspect(
    store: options.StoreArgument,
    kernel: Annotated[
        str | None, typer.Option(metavar="NAME", help="Show one kernel in full.")
    ] = None,
    graph: Annotated[
        str | None, typer.Option(metavar="ID", help="Show one graph's cluster and neighbours.")
    ] = None,
    check: Annotated[
        bool, typer.Option("--check", help="Exit with 4 or 3 for a live or dead append too.")
    ] = False,
    as_json: options.Json = False,
    log_format: options.LogFormat = "text",
) -> None:
    """Summarise a store. If it is incomplete, exit with 4 while a run is at work, and otherwise 3."""
    from graphgram.report import terminal
    from graphgram.serving.collection import Collection

    if kernel is not None and graph is not None:
        raise InputError("--kernel and --graph each show one thing. Give only one of them.")
    found = summary = (opened := Collection(store)).summary()
    rows_of = terminal.store_rows
    if kernel is not None:
        found, rows_of = opened.describe_kernel(kernel), terminal.kernel_rows
    elif graph is not None:
        found, rows_of = opened.describe_graph(graph), terminal.graph_rows
    if as_json:
        print(json.dumps(found, indent=2))
    else:
        show(rows_of(found))
    if not summary["complete"] or (check and (summary["running"] or summary["heartbeat"])):
        raise typer.Exit((StoreBusyError if summary["running"] else StoreError).exit_code)


@app.command(epilog="Example: graphgram report out --out shared.html")
def report(
    store: options.StoreArgument,
    out: Annotated[
        str | None, typer.Option(metavar="FILE", help="Default: report.html in the store.")
    ] = None,
    log_format: options.LogFormat = "text",
) -> None:
    """Write one HTML file that shows the result, and needs no network."""
    from graphgram.serving.collection import Collection

    print(Collection(store).report(out))


@app.command(epilog="Example: graphgram export out clusters --out clusters.csv --join")
def export(
    store: options.StoreArgument,
    what: Annotated[
        str,
        typer.Argument(
            metavar="WHAT",
            help="clusters, neighbors, embedding, representatives, rejects, or a kernel.",
        ),
    ],
    out: Annotated[
        str, typer.Option(metavar="FILE", help=".csv or .parquet; for a kernel, .npy or .libsvm.")
    ],
    join: Annotated[
        bool, typer.Option("--join", help="Add the input's other columns to a table.")
    ] = False,
    source: Annotated[
        list[str] | None,
        typer.Option(metavar="FILE", help="Join with this, if the input has moved. Repeatable."),
    ] = None,
    ids: Annotated[
        str | None, typer.Option(metavar="FILE", help="Only these graphs, an id to a line.")
    ] = None,
    columns: Annotated[
        str | None, typer.Option(metavar="FILE", help="A kernel's columns, if not the same.")
    ] = None,
    log_format: options.LogFormat = "text",
) -> None:
    """Write a table of results, or a kernel, for another program."""
    from graphgram.serving.collection import Collection
    from graphgram.serving.export.kernels import ids_beside, read_ids

    clashes = [(ids, out), (columns, out), (columns, ids_beside(out))]
    if any(
        given and Path(given).resolve() == Path(written).resolve() for given, written in clashes
    ):
        raise InputError(
            f"{out}: the output, or the ids beside it, would be written over your list. Name another file."
        )
    rows, others = (None if file is None else read_ids(file) for file in (ids, columns))
    Collection(store).export(what, out, ids=rows, columns=others, join=source or join)
    print(out)


@app.command(epilog="Example: graphgram evaluate out")
def evaluate(
    store: options.StoreArgument,
    seeds: Annotated[int, typer.Option(metavar="N", help="Clusterings of each kernel.")] = 5,
    repeats: Annotated[
        int, typer.Option(metavar="N", help="Cross-validations of each; 0 skips the SVM.")
    ] = 3,
    sample: Annotated[
        int, typer.Option(metavar="N", help="The most graphs to use, held in memory.")
    ] = 2048,
    as_json: options.Json = False,
    log_format: options.LogFormat = "text",
) -> None:
    """Score each kernel and each combination against the graphs' classes. The store is not changed."""
    from graphgram.cli.evaluation import tabulate
    from graphgram.serving.collection import Collection

    evaluation = Collection(store).evaluate(seeds=seeds, repeats=repeats, sample=sample)
    print(json.dumps(evaluation, indent=2) if as_json else tabulate(evaluation))
