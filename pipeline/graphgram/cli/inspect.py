"""The commands that show what a store holds.

Heavy imports wait inside the commands, to keep --help quick.
"""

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
        str | None,
        typer.Option(metavar="NAME", help="Show one kernel's settings, weight and values."),
    ] = None,
    graph: Annotated[
        str | None, typer.Option(metavar="ID", help="Show one graph's cluster and neighbours.")
    ] = None,
    usage: Annotated[
        bool,
        typer.Option(
            "--usage",
            help="Show each stage's peak memory, worker time, and bytes read and written.",
        ),
    ] = False,
    check: Annotated[
        bool,
        typer.Option(
            "--check",
            help="Check for unfinished work on a complete store too. Exit with 4 if an append is "
            "running, and with 3 if one has died.",
        ),
    ] = False,
    as_json: options.Json = False,
    log_format: options.LogFormat = "text",
) -> None:
    """Summarise a store, or one of its kernels or graphs.

    If the store is incomplete, the exit code is 4 while a run is writing to it, and otherwise 3.
    """
    from graphgram.report import terminal
    from graphgram.serving.collection import Collection

    if sum([kernel is not None, graph is not None, usage]) > 1:
        raise InputError("--kernel, --graph and --usage each show one thing. Give only one.")
    collection = Collection(store)
    summary = collection.summary()
    if kernel is not None:
        description = collection.describe_kernel(kernel)
        rows = terminal.kernel_rows(description)
    elif graph is not None:
        description = collection.describe_graph(graph)
        rows = terminal.graph_rows(description)
    else:
        description = summary
        rows = terminal.usage_rows(summary) if usage else terminal.store_rows(summary)
    if as_json:
        print(json.dumps(description, indent=2))
    else:
        show(rows)

    has_writer = summary["running"] or summary["heartbeat"]  # It may be alive or dead.
    if not summary["complete"] or (check and has_writer):
        raise typer.Exit(StoreBusyError.exit_code if summary["running"] else StoreError.exit_code)


@app.command(epilog="Example: graphgram report out --out shared.html")
def report(
    store: options.StoreArgument,
    out: Annotated[
        str | None,
        typer.Option(
            metavar="FILE",
            help="The HTML file to write. By default it is report.html in the store.",
        ),
    ] = None,
    log_format: options.LogFormat = "text",
) -> None:
    """Write a report of the results as one HTML file.

    The file opens without a network.
    """
    from graphgram.serving.collection import Collection

    print(Collection(store).report(out))


@app.command(epilog="Example: graphgram export out clusters --out clusters.csv --join")
def export(
    store: options.StoreArgument,
    what: Annotated[
        str,
        typer.Argument(
            metavar="WHAT",
            help="A table (clusters, summary, duplicates, neighbors, representatives, embedding, "
            "factor or rejects), an earlier clustering as clusters@NAME, or the name of a kernel, "
            "such as combined.",
        ),
    ],
    out: Annotated[
        str,
        typer.Option(
            metavar="FILE",
            help="The file to write: .csv, .parquet or .sdf for a table, and .npy or .libsvm "
            "for a kernel.",
        ),
    ],
    join: Annotated[
        bool, typer.Option("--join", help="Add the input's other columns to a table.")
    ] = False,
    source: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FILE",
            help="Take the columns to join from this file, if the input has moved. Repeat the "
            "option for several files.",
        ),
    ] = None,
    ids: Annotated[
        str | None,
        typer.Option(
            metavar="FILE",
            help="A text file with the ids of the graphs to write, one per line. By default all "
            "graphs are written.",
        ),
    ] = None,
    columns: Annotated[
        str | None,
        typer.Option(
            metavar="FILE",
            help="A text file with the ids for a kernel's columns. By default they are the same "
            "as for its rows.",
        ),
    ] = None,
    log_format: options.LogFormat = "text",
) -> None:
    """Write a table of results, or a kernel's matrix, to a file."""
    from graphgram.serving.collection import Collection
    from graphgram.serving.export.kernels import ids_beside, read_ids

    # The ids beside a kernel may replace the list of its rows, as they name the same graphs.
    for id_list, written in [(ids, out), (columns, out), (columns, ids_beside(out))]:
        if id_list and Path(id_list).resolve() == Path(written).resolve():
            raise InputError(
                f"{out}: the output, or the ids beside it, would be written over your list. "
                "Name another file."
            )
    row_ids = None if ids is None else read_ids(ids)
    column_ids = None if columns is None else read_ids(columns)
    Collection(store).export(what, out, ids=row_ids, columns=column_ids, join=source or join)
    print(out)


@app.command(epilog="Example: graphgram evaluate out")
def evaluate(
    store: options.StoreArgument,
    seeds: Annotated[
        int,
        typer.Option(
            metavar="N", help="How many times to cluster each kernel, each with another seed."
        ),
    ] = 5,
    repeats: Annotated[
        int,
        typer.Option(
            metavar="N",
            help="How many times to cross-validate an SVM on each kernel. 0 skips the SVM.",
        ),
    ] = 3,
    sample: Annotated[
        int,
        typer.Option(metavar="N", help="The most graphs to use. Their kernels are held in memory."),
    ] = 2048,
    as_json: options.Json = False,
    log_format: options.LogFormat = "text",
) -> None:
    """Score the kernels against the graphs' known classes.

    A real-valued target is scored by regression instead. Each way to combine the kernels is scored
    too, and so are simple baselines. The store is not changed.
    """
    from graphgram.cli.evaluation import format_evaluation
    from graphgram.serving.collection import Collection

    evaluation = Collection(store).evaluate(seeds=seeds, repeats=repeats, sample=sample)
    print(json.dumps(evaluation, indent=2) if as_json else format_evaluation(evaluation))
