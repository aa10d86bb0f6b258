"""The commands that take graphs.

Heavy imports wait inside the commands, to keep --help quick.
"""

import json
from typing import Annotated

import typer

from graphgram.cli import options
from graphgram.cli.console import ask, has_terminal, show_result, show_table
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
    """Cluster graphs or molecules, and find their neighbours.

    The results are written to a store. If the run is interrupted, repeat the command to resume it.

    A store holds one collection, so a run on other sources replaces its graphs. To add to them,
    use 'append'.
    """
    from graphgram.cli.launch import launch_run
    from graphgram.runner.replacement import asking

    overrides = _with_option(overrides, "cluster.k", clusters)
    with asking(ask if has_terminal() and not yes else None):
        store_uri = launch_run(sources or [], store, config, overrides)
    show_result(store_uri)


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
    """Estimate the time, memory and disk that a run would need.

    It works from a sample of the graphs, and writes nothing. It also says whether the run would
    store exact matrices or a low-rank approximation. The exit code is 2 if the run would not fit.
    """
    from graphgram.cli.forecast import format_forecast
    from graphgram.config import load_config
    from graphgram.planning.forecast import forecast

    overrides = _with_option(overrides, "cluster.k", clusters)
    estimate = forecast(load_config(sources or [], store, config, overrides))
    print(json.dumps(estimate, indent=2) if as_json else format_forecast(estimate))
    if estimate["obstacle"]:
        raise InputError(f"{estimate['store']}: {estimate['obstacle']}")


@app.command(epilog="Example: graphgram append tonight.smi --store out")
def append(
    sources: options.Sources = None,
    store: options.Store = None,
    config: options.Config = None,
    refit: Annotated[
        bool,
        typer.Option(
            "--refit",
            help="Learn the kernels, weights and clusters again from all the graphs. As many "
            "graphs as possible keep their cluster number.",
        ),
    ] = False,
    clusters: Annotated[
        str | None, typer.Option(metavar="K", help="How many clusters to find. This needs --refit.")
    ] = None,
    allow_empty: Annotated[
        bool,
        typer.Option(
            "--allow-empty", help="Do not fail if there are no files, or only empty ones."
        ),
    ] = False,
    overrides: options.Overrides = None,
    log_format: options.LogFormat = "text",
) -> None:
    """Add graphs to a store.

    Graphs that the store already has under the same id are skipped. If the command fails, none
    are added.
    """
    from graphgram.cli.launch import launch_append

    overrides = _with_option(overrides, "cluster.k", clusters)
    store_uri = launch_append(sources or [], store, config, overrides, refit, allow_empty)
    show_result(store_uri)


@app.command(epilog="Example: graphgram remove --store out --ids withdrawn.txt")
def remove(
    *,
    store: options.Store = None,
    ids: Annotated[
        str,
        typer.Option(
            metavar="FILE", help="A text file with the ids of the graphs to remove, one per line."
        ),
    ],
    config: options.Config = None,
    overrides: options.Overrides = None,
    log_format: options.LogFormat = "text",
) -> None:
    """Remove graphs from a store. The others keep their clusters.

    If the command fails, none are removed. Run 'gc' afterwards to erase them from the store's
    files. Only the 'compute' and 'report' settings apply.
    """
    from graphgram.config import load_config
    from graphgram.runner import remove_graphs
    from graphgram.serving.export.kernels import read_ids

    settings = load_config([], store, config, overrides or [], needs_source=False)
    remove_graphs(settings, read_ids(ids))
    show_result(settings.store_uri)


@app.command(epilog="Example: graphgram assign new.smi --store out --out clusters.csv")
def assign(
    sources: options.Sources = None,
    *,
    store: options.Store = None,
    out: options.PlainOut,
    config: options.Config = None,
    overrides: options.Overrides = None,
    log_format: options.LogFormat = "text",
) -> None:
    """Find the cluster to which each new graph belongs.

    Graphs that are unlike any stored one are flagged as novel. The store is not changed.
    """
    from graphgram.cli.launch import launch_query

    counts = launch_query("assign", sources or [], store, config, overrides or [], out)
    print(
        f"{counts['out']}: {counts['graphs']:,} assigned, {counts['novel']:,} of them novel; "
        f"{counts['rejected']:,} rejected"
    )


@app.command(epilog="Example: graphgram neighbors --smiles 'CC(=O)Nc1ccc(O)cc1' --store out --join")
def neighbors(
    sources: options.Sources = None,
    *,
    store: options.Store = None,
    out: Annotated[
        str | None,
        typer.Option(
            metavar="FILE",
            help="The .csv or .parquet file to write, or with --join an .sdf file. Without it, a "
            "table is printed.",
        ),
    ] = None,
    smiles: Annotated[
        list[str] | None,
        typer.Option(
            metavar="TEXT",
            help="Search with this molecule instead of a file. Repeat the option for several.",
        ),
    ] = None,
    join: Annotated[
        bool,
        typer.Option(
            "--join", help="Add each neighbour's SMILES, and its other columns from the input."
        ),
    ] = False,
    k: Annotated[
        int | None,
        typer.Option(
            "-k",
            "--k",
            metavar="N",
            help="How many neighbours to find for each graph. By default it is the number that "
            "the store was built with.",
        ),
    ] = None,
    config: options.Config = None,
    overrides: options.Overrides = None,
    log_format: options.LogFormat = "text",
) -> None:
    """Find the stored graphs most similar to each given graph.

    The store is not changed.
    """
    from graphgram.cli.launch import launch_query
    from graphgram.config import load_config
    from graphgram.serving import answers, query

    overrides = _with_option(overrides, "neighbors.k", k)
    if smiles and sources:
        raise InputError("Give either sources or --smiles, and not both.")
    settings = load_config(sources or [], store, config, overrides, needs_source=not smiles)
    graphs = query.from_smiles(smiles) if smiles else None
    if out is None:
        show_table(answers.find_neighbors(settings, graphs, join), leave_out=["row"])
        return
    if smiles or join:
        counts = answers.answer_to_file("neighbors", settings, out, graphs, join)
    else:
        counts = launch_query("neighbors", sources or [], store, config, overrides, out)
    print(
        f"{counts['out']}: the neighbours of {counts['graphs']:,}; {counts['rejected']:,} rejected"
    )


def _with_option(overrides: list[str] | None, key: str, value: object) -> list[str]:
    """Return the overrides, and one more for an option that stands for `key`, if it was given."""
    overrides = overrides or []
    if value is None:
        return overrides
    return [*overrides, f"{key}={value}"]
