"""The commands that take graphs. Heavy imports wait inside them, to keep --help quick."""

import json
from typing import Annotated

import typer

from graphgram.cli import options
from graphgram.cli.console import ask, has_terminal, show_result
from graphgram.errors import InputError

app = typer.Typer()


@app.command(epilog="Example: graphgram run MUTAG.zip --store out --clusters 2")
def run(
    sources: options.Sources = None,
    store: options.NewStore = None,
    config: options.Config = None,
    clusters: options.Clusters = None,
    overrides: options.Overrides = None,
    yes: Annotated[
        bool, typer.Option("--yes", "-y", help="Do not ask before replacing the store's graphs.")
    ] = False,
    log_format: options.LogFormat = "text",
) -> None:
    """Go from files to clusters. Repeating the command resumes it.

    A store holds one collection, so other sources replace its graphs. To add to them, use append.
    """
    from graphgram.cli.launch import launch_run
    from graphgram.runner.replacement import asking

    settings = _with(overrides, "cluster.k", clusters)
    with asking(ask if has_terminal() and not yes else None):
        written = launch_run(sources or [], store, config, settings)
    show_result(written)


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

    show_result(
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
