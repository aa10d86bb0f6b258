"""Opening sources that come after a store was built."""

from graphgram.config import Config
from graphgram.errors import StoreError
from graphgram.graphs import Contents
from graphgram.readers import Sources, recorded
from graphgram.store.manifest import Dataset, Manifest
from graphgram.store.objects import Objects


def complete_dataset(objects: Objects, manifest: Manifest) -> Dataset:
    if not (manifest.complete and manifest.dataset):
        raise StoreError(
            f"{objects.root} is incomplete, so it cannot serve other graphs. Repeat the run, or wait for it to end."
        )
    return manifest.dataset


def _reading(objects: Objects, dataset: Dataset, settings: dict) -> recorded.RecordedReading:
    return recorded.RecordedReading(
        str(objects.root),
        settings,
        dataset.columns,
        dataset.qualified,
        dataset.contents,
        dataset.formats,
        dataset.edges,
    )


def open_later(
    config: Config, objects: Objects, manifest: Manifest, with_classes: bool
) -> tuple[Sources, list[str]]:
    reading = _reading(objects, complete_dataset(objects, manifest), manifest.settings["source"])
    return recorded.open_as_recorded(config.source, reading, with_classes)


def check_contents(name: str, contents: Contents, objects: Objects, dataset: Dataset) -> None:
    recorded.check_contents(name, contents, _reading(objects, dataset, {}))
