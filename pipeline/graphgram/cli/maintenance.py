"""The commands that keep a store sound.

Heavy imports wait inside the commands, to keep --help quick.
"""

from typing import Annotated

import typer

from graphgram.cli import options
from graphgram.cli.console import show_result
from graphgram.errors import StoreError

app = typer.Typer()


@app.command(epilog="Example: graphgram verify out --repair")
def verify(
    store: options.StoreArgument,
    repair: Annotated[
        bool, typer.Option("--repair", help="Rebuild the files that are missing or damaged.")
    ] = False,
    config: options.Config = None,
    overrides: options.Overrides = None,
    log_format: options.LogFormat = "text",
) -> None:
    """Check a store for missing or damaged files.

    Every file is checked against its checksum. The exit code is 3 if a file is bad or the store is
    incomplete.
    """
    from graphgram.config import load_config
    from graphgram.runner import repair_store, verify_store
    from graphgram.store import journal, manifest_file
    from graphgram.store.objects import Objects

    settings = load_config([], store, config, overrides or [], needs_source=False)
    faults = repair_store(settings) if repair else verify_store(settings)
    for fault in faults:
        print(f"{fault.path} {fault.problem}")

    count = "1 bad file" if len(faults) == 1 else f"{len(faults):,} bad files"
    manifest, _ = manifest_file.load_either(journal.view(Objects.at(store)))
    if not manifest.complete:
        if repair:
            state = f"{count} removed"
        elif faults:
            state = f"{count}, which --repair removes"
        else:
            state = "nothing bad so far"
        raise StoreError(f"{store} is incomplete, with {state}. Repeat the run to finish it.")
    if faults and not repair:
        raise StoreError(
            f"{store} has {count}. 'graphgram verify {store} --repair' rebuilds what is bad."
        )
    print(f"{store}: {count} rebuilt" if faults else f"{store}: every file is sound")


@app.command(epilog="Example: graphgram restore out")
def restore(
    store: options.StoreArgument,
    config: options.Config = None,
    overrides: options.Overrides = None,
    log_format: options.LogFormat = "text",
) -> None:
    """Bring back the collection that a run replaced.

    It comes back with the same clusters. The present collection is kept, so a second restore
    undoes the first.
    """
    from graphgram.config import load_config
    from graphgram.runner import restore_previous

    restore_previous(load_config([], store, config, overrides or [], needs_source=False))
    show_result(store)


@app.command("gc", epilog="Example: graphgram gc out --dry-run")
def gc(
    store: options.StoreArgument,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Count the files without removing them.")
    ] = False,
    log_format: options.LogFormat = "text",
) -> None:
    """Remove the files that the store no longer needs.

    They include any collection that a run replaced, which can then no longer be restored. Work
    that can be resumed stays.
    """
    from rich.filesize import decimal

    from graphgram.runner import collect_garbage
    from graphgram.store.objects import Objects

    found = collect_garbage(Objects.at(store), dry_run)
    verb = "would remove" if dry_run else "removed"
    print(f"{store}: {verb} {found.files:,} files, {decimal(found.size)}")
    if found.removed_previous:
        print(f"They include the {found.removed_previous.graphs:,} graphs that a run replaced.")
    if found.spared_previous:
        print(
            f"The {found.spared_previous.graphs:,} graphs that a run replaced are kept until "
            "that run is finished."
        )
    if found.spared_change:
        print(
            "An unfinished append or restore is kept in staging/. Repeat it to finish it; any "
            "other run or append drops it."
        )
