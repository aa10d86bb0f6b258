"""The recipe that a store was built with, and the settings that its user gave."""

from collections.abc import Sequence
from typing import Any

from graphgram.config import Config
from graphgram.config.recipes import Profile, RecipeName, has_named_nodes
from graphgram.graphs import Contents
from graphgram.readers import Sources
from graphgram.store.manifest import Manifest
from graphgram.store.objects import Objects
from graphgram.store.records import Dataset, Shard
from graphgram.store.shards import read_column, read_graphs_at
from graphgram.support.arrays import spread_sample

_GRAPHS_FOR_NAMES = 16


def recorded_config(manifest: Manifest) -> Config:
    """Return the settings of the store's last finished run, those of its recipe included."""
    return Config.parse(manifest.settings | {"recipe": manifest.recipe})


def given_settings(manifest: Manifest) -> dict[str, Any]:
    """Return the store's settings for learning, without those that only its recipe supplied."""
    if manifest.given is not None:
        return manifest.given
    # Before there were recipes, only a user could move a setting from its default.
    changed = Config.parse(manifest.settings).model_dump(mode="json", exclude_defaults=True)
    return Config.parse(changed).given()


def built_with(manifest: Manifest, sources: Sources, given: Config) -> RecipeName | None:
    """Return the recipe that a run inherits from the store, which it does on the same sources."""
    if manifest.dataset is None or not _has_same_sources(manifest.dataset, sources):
        return None
    # A first run that never finished has built nothing, so it must not bind another config.
    if manifest.provisional and given.kernels is not None:
        return None
    return recorded_config(manifest).recipe


def _has_same_sources(dataset: Dataset, sources: Sources) -> bool:
    """Files that have moved are the same sources, and so are files that have been edited."""
    return set(sources.settings.paths) == set(dataset.sources) or sources.key == dataset.origin


def profile_of(objects: Objects, shards: Sequence[Shard], contents: Contents) -> Profile:
    nodes = largest = 0
    for column in read_column(objects, shards, "nodes"):
        sizes = column.to_numpy()
        nodes += int(sizes.sum())
        largest = max(largest, int(sizes.max()))
    graphs = sum(shard.graphs for shard in shards)
    return Profile(contents, graphs, nodes / graphs, largest)


def whole_profile(objects: Objects, dataset: Dataset) -> Profile:
    """Return the profile with what only the recipe `auto` looks at."""
    profile = profile_of(objects, dataset.shards, dataset.contents)
    named_nodes = False
    if dataset.node_labels and not dataset.has_structures:
        positions = spread_sample(slice(0, dataset.graphs), _GRAPHS_FOR_NAMES, seed=0)
        named_nodes = has_named_nodes(read_graphs_at(objects, dataset.shards, positions))
    return profile._replace(edges=dataset.edge_counts, named_nodes=named_nodes)
