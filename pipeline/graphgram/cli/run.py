"""The commands that take graphs. Heavy imports wait inside them, to keep --help quick."""

import json
from typing import Annotated

import typer

from graphgram.cli import options
from graphgram.cli.screens import show
from graphgram.errors import InputError

app = typer.Typer()


@app.command(epilog="Example: graphgram run MUTAG.zip --store out --clusters 2")
def run(
    sources: options.Sources = None,
    store: options.NewStore = None,
    config: options.Config = None,
    clusters: options.Clusters = None,
    overrides: options.Overrides = None,
    log_format: options.LogFormat = "text",
) -> None:
    """Go from files to clusters. Repeating the command resumes it."""
    from graphgram.cli.launch import launch_run

    _show(launch_run(sources or [], store, config, _with(overrides, "cluster.k", clusters)))


@app.command(epilog="Example: graphgram plan molecules.smi --clusters 20")
def plan(
    sources: options.Sources = None,
    store: options.NewStore = None,
    config: options.Config = None,
    clusters: options.Clusters = None,
    overrides: options.Overrides = None,
    as_json: options.Json = False,
    log_format: options.LogFormat = "text",
) -> None:
    """Estimate a run's mode, disk, memory and time from a sample. Exit with 2 if it would not fit."""
    from graphgram.cli.forecast import describe
    from graphgram.config import load_config
    from graphgram.planning.forecast import forecast

    found = forecast(
        load_config(sources or [], store, config, _with(overrides, "cluster.k", clusters))
    )
    print(json.dumps(found, indent=2) if as_json else describe(found))
    if found["obstacle"]:
        raise InputError(f"{found['store']}: {found['obstacle']}")


@app.command(epilog="Example: graphgram append tonight.smi --store out")
def append(
    sources: options.Sources = None,
    store: options.Store = None,
    config: options.Config = None,
    refit: Annotated[
        bool, typer.Option("--refit", help="Learn everything again, keeping cluster numbers.")
    ] = False,
    clusters: Annotated[
        str | None, typer.Option(metavar="K", help="With --refit, how many clusters.")
    ] = None,
    allow_empty: Annotated[
        bool, typer.Option("--allow-empty", help="Accept a folder or pattern with no file.")
    ] = False,
    overrides: options.Overrides = None,
    log_format: options.LogFormat = "text",
) -> None:
    """Add graphs to a store, all or none. Those that it has already are left out."""
    from graphgram.cli.launch import launch_append

    _show(
        launch_append(
            sources or [],
            store,
            config,
            _with(overrides, "cluster.k", clusters),
            refit,
            allow_empty,
        )
    )


@app.command(epilog="Example: graphgram assign new.smi --store out --out clusters.csv")
def assign(
    sources: options.Sources = None,
    *,
    store: options.Store = None,
    out: options.Out,
    config: options.Config = None,
    overrides: options.Overrides = None,
    log_format: options.LogFormat = "text",
) -> None:
    """Give other graphs their clusters, and flag those unlike any stored one. The store is not changed."""
    from graphgram.cli.launch import launch_query

    done = launch_query("assign", sources or [], store, config, overrides or [], out)
    print(
        f"{done['out']}: {done['graphs']:,} assigned, {done['novel']:,} of them novel; {done['rejected']:,} rejected"
    )


@app.command(epilog="Example: graphgram neighbors new.smi --store out --out nearest.csv -k 5")
def neighbors(
    sources: options.Sources = None,
    *,
    store: options.Store = None,
    out: options.Out,
    k: Annotated[
        int | None,
        typer.Option("-k", "--k", metavar="N", help="How many. Default: as in the store."),
    ] = None,
    config: options.Config = None,
    overrides: options.Overrides = None,
    log_format: options.LogFormat = "text",
) -> None:
    """Find the stored graphs nearest to other graphs. The store is not changed."""
    from graphgram.cli.launch import launch_query

    done = launch_query(
        "neighbors", sources or [], store, config, _with(overrides, "neighbors.k", k), out
    )
    print(f"{done['out']}: the neighbours of {done['graphs']:,}; {done['rejected']:,} rejected")


def _with(overrides: list[str] | None, key: str, value: object) -> list[str]:
    return [*(overrides or []), *([] if value is None else [f"{key}={value}"])]


def _show(store: str) -> None:
    from graphgram.report.screen import result_rows
    from graphgram.serving.collection import Collection

    show(result_rows(Collection(store).summary()))
