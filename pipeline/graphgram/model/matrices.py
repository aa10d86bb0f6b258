"""A store's kernels as matrices, whichever its mode."""

from dataclasses import dataclass

import numpy as np

from graphgram.learn.weights.combined_kernel import CombinedKernel
from graphgram.matrix import KernelMatrix
from graphgram.model.features import StoredFeatures
from graphgram.model.stack import restore_stack
from graphgram.store.factor import stored_factor
from graphgram.store.manifest import Manifest
from graphgram.store.objects import Objects
from graphgram.store.tiles import COMBINED, stored_matrices
from graphgram.support.arrays import Floats, Ints, spans
from graphgram.support.executors import IN_PROCESS, Executor


@dataclass(frozen=True)
class ComputedMatrix(KernelMatrix):
    """Its entries are computed from the stored features when they are asked for."""

    features: StoredFeatures

    @property
    def shape(self) -> tuple[int, int]:
        return self.features.size, self.features.size

    @property
    def tile(self) -> int:
        return self.features.tile

    def block(self, rows: slice, columns: slice) -> Floats:
        return self.take(np.arange(rows.start, rows.stop), np.arange(columns.start, columns.stop))

    def take(self, rows: Ints, columns: Ints, executor: Executor = IN_PROCESS) -> Floats:
        taken, by_place = np.empty((len(rows), len(columns)), np.float32), np.argsort(columns)
        for some in spans(len(rows), self.tile):
            mine = self.features.at(rows[some])
            for others in (by_place[span] for span in spans(len(columns), self.tile)):
                taken[some, others] = self.features.kernel.compare(
                    mine, self.features.at(columns[others])
                )
        return taken


def matrix_of(objects: Objects, manifest: Manifest, name: str) -> KernelMatrix:
    """A base kernel, or "combined". In low rank the first is exact, and the second the approximation."""
    assert manifest.dataset, "ingest comes first"
    assert manifest.plan, "encode comes first"
    if manifest.plan.mode == "exact":
        return stored_matrices(objects, manifest)[name]
    if name == COMBINED:
        factor = stored_factor(objects, manifest)
        assert factor, "combine comes first"
        return factor
    kernel = CombinedKernel.of(restore_stack(objects, manifest), {name: 1.0})
    return ComputedMatrix(
        StoredFeatures(objects, manifest.dataset.shards, manifest.plan.tile, kernel)
    )
