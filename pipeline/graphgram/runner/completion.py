"""Computing whatever a store lacks, from its own graphs and under its own settings."""

from functools import partial
from pathlib import Path
from typing import Any

from graphgram.config import Config
from graphgram.context import Ingested
from graphgram.model.sources import working_folder
from graphgram.planning.preparation import Prepared, prepare
from graphgram.runner.runner import Outcome, Runner
from graphgram.runner.sequence import run_stages
from graphgram.store.manifest import IngestedManifest, Manifest
from graphgram.store.records import LOCATIONS


def complete_store(runner: Runner, given: Config, in_place: bool) -> None:
    """Run every stage, under the store's own settings."""
    config = own_config(runner.manifest, given)
    prepared = runner.run_stage("ingest", partial(_ingest, runner, config, in_place))
    run_stages(runner, config, prepared, keep_numbers=True, given=None)


def own_config(manifest: Manifest, given: Config) -> Config:
    """Return the store's settings. Of `given`, only those with no bearing on the results count."""
    return Config.parse(_recorded_settings(manifest)).model_copy(update=given.execution_settings)


def _ingest(runner: Runner, config: Config, in_place: bool) -> Outcome[Prepared]:
    context = runner.context(config)
    manifest = IngestedManifest.of(runner.objects, runner.manifest)
    graphs = Ingested(manifest.dataset)
    # A run with other settings may have changed the plan, and then been cut short.
    keep_grid = manifest.dataset.is_edited or manifest.neighbors is not None
    prepared = prepare(
        context, graphs, manifest, unchecked=[], keep_grid=keep_grid, in_place=in_place
    )
    return Outcome(prepared, f"{manifest.dataset.graphs:,} graphs, from the store")


def _recorded_settings(manifest: Manifest) -> dict[str, Any]:
    """Return the store's settings, with the kernels' files named so that they are found.

    The stack is the recorded one, since this version's recipe might choose another.
    """
    folder = manifest.working_folder
    entries = manifest.settings.get("kernels") or manifest.stack
    if entries and folder is not None and folder != working_folder():
        entries = [_from_folder(folder, entry) for entry in entries]
    return manifest.settings | {"recipe": manifest.recipe, "kernels": entries}


def _from_folder(folder: str, entry: Any) -> Any:
    if not isinstance(entry, dict):
        return entry
    found = {
        key: str(Path(folder, entry[key]))
        for key in LOCATIONS
        if isinstance(entry.get(key), str) and Path(folder, entry[key]).exists()
    }
    return entry | found
