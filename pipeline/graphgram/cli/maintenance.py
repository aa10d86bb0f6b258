"""The commands that keep a store sound. Heavy imports wait inside them, to keep --help quick."""

from typing import Annotated

import typer

from graphgram.cli import options
from graphgram.errors import StoreError

app = typer.Typer()


@app.command(epilog="Example: graphgram verify out --repair")
def verify(
    store: options.StoreArgument,
    repair: Annotated[
        bool, typer.Option("--repair", help="Compute again what is bad, and only that.")
    ] = False,
    config: options.Config = None,
    overrides: options.Overrides = None,
    log_format: options.LogFormat = "text",
) -> None:
    """Check every file against the manifest and its checksum. Exit with 3 if one is bad, or the store incomplete."""
    from graphgram.config import load_config
    from graphgram.serving.collection import Collection
    from graphgram.stages.sequence import verify_all

    faults = verify_all(load_config([], store, config, overrides or [], needs_source=False), repair)
    for fault in faults:
        print(f"{fault.path} {fault.problem}")
    count = f"{len(faults):,} bad file{'s' * (len(faults) != 1)}"
    if not Collection(store).complete:
        done = (
            f"{count} removed"
            if repair
            else f"{count}, which --repair removes"
            if faults
            else "nothing bad so far"
        )
        raise StoreError(f"{store} is incomplete, with {done}. Repeat the run to finish it.")
    if faults and not repair:
        raise StoreError(
            f"{store} has {count}. 'graphgram verify {store} --repair' rebuilds what is bad."
        )
    print(f"{store}: {count} rebuilt" if faults else f"{store}: every file is sound")


@app.command("gc", epilog="Example: graphgram gc out --dry-run")
def collect_garbage(
    store: options.StoreArgument,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only count.")] = False,
    log_format: options.LogFormat = "text",
) -> None:
    """Remove the files that the manifest does not refer to. Work that can be resumed stays."""
    from rich.filesize import decimal

    from graphgram.stages.garbage import collect
    from graphgram.store.objects import Objects

    found = collect(Objects.at(store), dry_run)
    print(
        f"{store}: {'would remove' if dry_run else 'removed'} {found.files:,} files, {decimal(found.size)}"
    )
    if found.spared_append:
        print(
            "An unfinished append is kept in staging/. Repeat it to finish it; any other run or append drops it."
        )
