"""Choosing what each stage must do: keep its stored result, extend it, or fit it anew.

These functions are pure. Each looks at the stored record, the key that the settings now give,
and a function that tells whether a file is intact.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from graphgram.config import LEARNING, Config
from graphgram.model.recipe import recorded_config
from graphgram.store.manifest import Manifest
from graphgram.store.records import (
    Approximation,
    ClusterResult,
    CombineResult,
    Dataset,
    NeighborResult,
    RowResult,
    StoredFile,
)

Record = TypeVar("Record")
IsIntact = Callable[[StoredFile], bool]


@dataclass(frozen=True)
class Keep(Generic[Record]):
    """The stored result is what the settings ask for."""

    stored: Record


@dataclass(frozen=True)
class Extend(Generic[Record]):
    """The stored result lacks only the graphs that were appended since."""

    stored: Record


@dataclass(frozen=True)
class Rebuild(Generic[Record]):
    """Some files of the stored result are lost, and fitting would not give the same again."""

    stored: Record


@dataclass(frozen=True)
class Fit:
    """The result must be made from nothing."""


def for_ingest(
    manifest: Manifest, origin: str, key: str, is_intact: IsIntact
) -> Keep[Dataset] | Fit:
    """Decide for sources whose content is `origin`. `key` covers the shard size too."""
    stored = manifest.dataset
    if stored is None or stored.origin != origin:
        return Fit()
    # Reading these sources again would lose the appended graphs, and bring back the removed ones.
    if stored.is_edited:
        return Keep(stored)
    if stored.key == key and all(map(is_intact, [*stored.shards, stored.rejects])):
        return Keep(stored)
    return Fit()


def must_refit(manifest: Manifest, config: Config, origin: str) -> bool:
    """Tell whether a run on a store's first sources must learn again on the graphs it now has."""
    stored = manifest.dataset
    if stored is None or stored.origin != origin or not stored.is_edited:
        return False
    return changes_clusters(manifest, config)


def changes_clusters(manifest: Manifest, config: Config) -> bool:
    """Tell whether the settings differ from the store's in more than the lists of neighbours."""
    return bool(set(changed_settings(manifest, config)) - {"neighbors"})


def changed_settings(manifest: Manifest, config: Config) -> list[str]:
    """Return the sections of the settings for learning that differ from the store's."""
    recorded, wanted = recorded_config(manifest).learning(), config.learning()
    return [section for section in LEARNING if recorded[section] != wanted[section]]


def for_weights(manifest: Manifest, dataset: Dataset, key: str) -> Keep[CombineResult] | Fit:
    stored = manifest.combination
    if stored and (dataset.frozen or stored.key == key):
        return Keep(stored)
    return Fit()


def for_landmarks(manifest: Manifest, key: str, is_intact: IsIntact) -> Keep[Approximation] | Fit:
    stored = manifest.approximation
    if stored and stored.key == key and all(map(is_intact, stored.files)):
        return Keep(stored)
    return Fit()


def for_clusters(
    manifest: Manifest, dataset: Dataset, key: str, is_intact: IsIntact
) -> Keep[ClusterResult] | Extend[ClusterResult] | Rebuild[ClusterResult] | Fit:
    stored = manifest.clustering
    if stored is None or stored.key != key:
        return Fit()
    if _lacks_appended(stored, dataset):
        return Extend(stored)
    if _is_whole(stored, dataset, is_intact):
        return Keep(stored)
    # Fitting would take in the graphs that came since, or link the graphs by a search whose
    # settings may have changed. Either would give other clusters.
    is_linked = stored.affinity != "dense" and stored.dataset == dataset.key
    if (dataset.frozen or is_linked) and all(map(is_intact, stored.model)):
        return Rebuild(stored)
    return Fit()


def for_neighbors(
    manifest: Manifest, dataset: Dataset, key: str, is_intact: IsIntact
) -> Keep[NeighborResult] | Extend[NeighborResult] | Fit:
    stored = manifest.neighbors
    if stored is None or stored.key != key:
        return Fit()
    if _lacks_appended(stored, dataset):
        return Extend(stored)
    return Keep(stored) if _is_whole(stored, dataset, is_intact) else Fit()


def _lacks_appended(stored: RowResult, dataset: Dataset) -> bool:
    return dataset.frozen and stored.graphs < dataset.graphs


def _is_whole(stored: RowResult, dataset: Dataset, is_intact: IsIntact) -> bool:
    return stored.dataset == dataset.key and all(map(is_intact, stored.files))
