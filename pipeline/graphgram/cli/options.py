"""The arguments that several commands share."""

from typing import Annotated

import typer

from graphgram.cli import logs


def _choose_log_format(name: str) -> str:
    if name not in ("text", "json"):
        raise typer.BadParameter("it should be text or json.")
    if name == "json":
        logs.use_json()
    return name


LogFormat = Annotated[
    str,
    typer.Option(
        "--log-format",
        metavar="text|json",
        envvar="GRAPHGRAM_LOG_FORMAT",
        callback=_choose_log_format,
        help="Write the log on standard error as lines of text, or as one JSON object per line.",
    ),
]


Sources = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[SOURCE]...",
        help="The graphs to read: files, folders, zips, glob patterns, or tu:NAME to "
        "download a dataset from TUDataset.",
    ),
]
NewStore = Annotated[
    str | None,
    typer.Option(
        "--store",
        metavar="URI",
        help="The folder or address to write the results to. By default it is a folder named "
        "after the first source, ending in .graphgram.",
    ),
]
Store = Annotated[
    str | None,
    typer.Option(
        "--store", metavar="URI", help="The folder or address of a store that a run has completed."
    ),
]
StoreArgument = Annotated[
    str,
    typer.Argument(
        metavar="STORE", help="The store's folder, or its s3://, gs:// or az:// address."
    ),
]
Config = Annotated[
    str | None, typer.Option("--config", metavar="FILE", help="Read settings from this YAML file.")
]
Clusters = Annotated[
    str | None,
    typer.Option(
        "--clusters",
        metavar="K",
        help="How many clusters to find. The default, 'auto', chooses the number from the data.",
    ),
]
Overrides = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="KEY=VALUE",
        help="Override a setting, as in --set neighbors.k=5. Repeat the option for several.",
    ),
]
Out = Annotated[
    str,
    typer.Option(
        "--out",
        metavar="FILE",
        help="The .csv or .parquet file to write. For molecules it may be .sdf.",
    ),
]
PlainOut = Annotated[
    str, typer.Option("--out", metavar="FILE", help="The .csv or .parquet file to write.")
]
Json = Annotated[
    bool, typer.Option("--json", help="Print the result as JSON, for programs to read.")
]
