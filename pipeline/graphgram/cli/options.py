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
        help="Of the log on standard error.",
    ),
]


Sources = Annotated[
    list[str] | None,
    typer.Argument(metavar="[SOURCE]...", help="Files, folders, zips, globs or tu:NAME."),
]
NewStore = Annotated[
    str | None,
    typer.Option(
        "--store", metavar="URI", help="Where to write. Default: SOURCE's name, with .graphgram."
    ),
]
Store = Annotated[str | None, typer.Option("--store", metavar="URI", help="A complete store.")]
StoreArgument = Annotated[
    str, typer.Argument(metavar="STORE", help="A folder, or an s3://, gs:// or az:// address.")
]
Config = Annotated[
    str | None, typer.Option("--config", metavar="FILE", help="A YAML file of settings.")
]
Clusters = Annotated[
    str | None,
    typer.Option("--clusters", metavar="K", help="How many clusters, or 'auto' (the default)."),
]
Overrides = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Override a setting. Repeatable."),
]
Out = Annotated[
    str, typer.Option("--out", metavar="FILE", help="A .csv or .parquet file to write.")
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, for programs.")]
