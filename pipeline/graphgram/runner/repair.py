"""A repair: lost files come back from their copies or the sources, and the rest is computed."""

from functools import partial

from graphgram.config import Config
from graphgram.runner.completion import complete_store
from graphgram.runner.publishing import publish
from graphgram.runner.rereading import reread_lost_files
from graphgram.runner.runner import hold
from graphgram.runner.verify import find_faults
from graphgram.store import backups, journal, manifest_file
from graphgram.store.manifest import IngestedManifest, Manifest
from graphgram.store.objects import Fault, Objects
from graphgram.store.tables import is_intact


def repair_store(config: Config) -> list[Fault]:
    """Mend the store under its own settings, and return what was bad.

    The settings of an unfinished run are not on record, so only repeating that run can finish it.
    In such a store the bad files are only removed.
    """
    store = Objects.at(config.store_uri)
    manifest_file.load_either(journal.view(store))  # Taking the lease would create a store.
    with hold(store, config.compute) as runner:
        context, manifest = runner.context(config), runner.manifest
        intact = partial(is_intact, context.objects)
        faults = find_faults(context.objects, manifest, context.executor)
        if faults:
            backups.recover(context.objects, manifest.irreplaceable_files())
            dataset = manifest.dataset
            if "ingest" in manifest.finished:
                dataset = reread_lost_files(context, IngestedManifest.of(store, manifest), faults)
            kept = [one for one in manifest.kept if all(map(intact, one.parts))]
            repairing = manifest.repairing or manifest.complete
            runner.record(dataset=dataset, kept=kept, repairing=repairing)
            _delete_still_bad(context.objects, runner.manifest, faults)
        if runner.manifest.repairing:
            complete_store(runner, config, in_place=True)
            publish(runner, config)
        return faults


def _delete_still_bad(objects: Objects, manifest: Manifest, faults: list[Fault]) -> None:
    """A stage computes what is missing, but would not notice a tile that is only damaged."""
    recorded = [*manifest.files(), *map(backups.copy_of, manifest.irreplaceable_files())]
    recorded += manifest_file.page_files(manifest)
    by_path = {file.path: file for file in recorded}
    for path, _ in faults:
        is_mended = path in (manifest_file.PATH, manifest_file.COPY) or (
            path in by_path and is_intact(objects, by_path[path])
        )
        if not is_mended:
            objects.delete(path)
