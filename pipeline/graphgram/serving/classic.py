"""The members of `classic`, computed on demand for a store that another recipe built."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from graphgram.config.recipes import classic_stack
from graphgram.kernels.registry import NamedKernel, expand
from graphgram.learn.weights import screen
from graphgram.learn.weights.combine import DEFAULT_SAMPLE, shuffle_by_content
from graphgram.learn.weights.combined_kernel import CombinedKernel, Encoded
from graphgram.model.features import ComputedMatrix, StoredFeatures
from graphgram.model.recipe import profile_of, recorded_config
from graphgram.model.stack import record_members
from graphgram.store.catalogue import Catalogue
from graphgram.store.manifest import PlannedManifest
from graphgram.store.objects import Objects
from graphgram.store.records import Dataset, Shard
from graphgram.store.shards import read_graphs_at, read_shard
from graphgram.support.arrays import Ints


@dataclass(frozen=True)
class _UnstoredFeatures(StoredFeatures):
    """Features that are encoded from the shards whenever they are asked for."""

    def at(self, positions: Ints) -> Encoded:
        graphs = read_graphs_at(self.objects, self.shards, positions - self.first)
        return self.kernel.encode_new(graphs)


@dataclass(frozen=True)
class ClassicMember:
    """One member that the store would have if `classic` had built it."""

    objects: Objects
    manifest: PlannedManifest
    name: str
    unfitted: NamedKernel

    @classmethod
    def find(cls, objects: Objects, manifest: PlannedManifest, name: str) -> Self | None:
        """Return the member of that name, or None if `classic` has none for these graphs."""
        dataset = manifest.dataset
        profile = profile_of(objects, _learned_on(dataset), dataset.contents)
        for kernel in expand(classic_stack(profile)):
            if name in kernel.names:
                return cls(objects, manifest, name, kernel)
        return None

    def matrix(self) -> ComputedMatrix:
        return self._matrix_of(self._fit())

    def describe(self) -> dict[str, Any]:
        """Describe it as a stored member is described. Its values are measured on a sample."""
        kernel = self._fit()
        member = record_members([kernel], self.manifest.plan.tile)[kernel.names.index(self.name)]
        digests = Catalogue.read(self.objects, _learned_on(self.manifest.dataset)).digests
        sampled = shuffle_by_content(digests, recorded_config(self.manifest).seed)[:DEFAULT_SAMPLE]
        sample = self._matrix_of(kernel).take(sampled, sampled)
        return {
            "name": self.name,
            **member.model_dump(include={"kind", "version", "settings"}),
            "weight": 0.0,
            "values": screen.values_of(sample),
            "scale": screen.distance_scale(sample) or 1.0,
            "bytes": 0,
            "embedding_error": None,
            "warnings": [],
        }

    def _fit(self) -> NamedKernel:
        names, kernel = self.unfitted
        batches = (read_shard(self.objects, shard) for shard in _learned_on(self.manifest.dataset))
        return NamedKernel(names, kernel.fit(batches))

    def _matrix_of(self, kernel: NamedKernel) -> ComputedMatrix:
        alone = CombinedKernel.of([kernel], {self.name: 1.0})
        shards, tile = self.manifest.dataset.shards, self.manifest.plan.tile
        return ComputedMatrix(_UnstoredFeatures(self.objects, shards, tile, alone))


def _learned_on(dataset: Dataset) -> list[Shard]:
    """Return the shards that were there at the last fit. An append always starts a new shard."""
    ends = np.cumsum([shard.graphs for shard in dataset.shards])
    return dataset.shards[: np.count_nonzero(ends <= dataset.fitted)]
