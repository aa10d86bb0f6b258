"""Bringing back the collection that a run replaced."""

from graphgram.config import Config
from graphgram.errors import InputError
from graphgram.runner.completion import complete_store
from graphgram.runner.publishing import publish
from graphgram.runner.replacement import warn_of_returning
from graphgram.runner.runner import existing_store, hold
from graphgram.store import previous
from graphgram.store.manifest import IngestedManifest
from graphgram.support.hashing import digest


def restore_previous(config: Config) -> None:
    """Exchange the store's collection for the one before it, all at once.

    The graphs, the model and the results come back as they were, and the features and tiles are
    computed again. A collection whose first run never finished comes back unfinished.
    """
    store = existing_store(config)
    with hold(store, config.compute) as runner:
        present = runner.manifest
        if present.previous is None or present.dataset is None:
            raise InputError(
                f"{store.root} has no collection to bring back: no run has replaced one, or 'gc' "
                "has removed it since. Run the collection's sources again."
            )
        kept = previous.load(runner.objects, present.previous)
        restored = IngestedManifest.of(store, kept.updated(finished=["ingest"]))
        key = digest("restore", present.dataset.key, present.previous.generation)
        with runner.change(key) as change:
            previous.clear_graphs(change)
            displaced = previous.set_aside(change, present, present.dataset)
            previous.clear_results(change)
            previous.bring_back(change, present.previous, restored)
            runner.record(**dict(restored) | {"previous": displaced})
            if not restored.provisional:
                complete_store(runner, config, in_place=False)
            warn_of_returning(store, present.dataset, runner.objects, restored.dataset)
            change.commit()
        if runner.manifest.complete:
            publish(runner, config)
