"""A store's graphs as rows of numbers, whose dot products approximate the combined kernel."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from graphgram.learn.clustering.clusters import first_distinct
from graphgram.learn.weights.combine import shuffle_by_content
from graphgram.learn.weights.combined_kernel import CombinedKernel, Encoded
from graphgram.matrix import nystrom
from graphgram.matrix.low_rank import LowRank
from graphgram.model import parts
from graphgram.model.features import StoredFeatures, stored_features
from graphgram.model.recipe import recorded_config
from graphgram.modes.factor import open_factor
from graphgram.serving.stored_kernel import selected
from graphgram.store.catalogue import Catalogue
from graphgram.store.manifest import CombinedManifest
from graphgram.store.objects import Objects
from graphgram.support.arrays import Floats


class Factor(NamedTuple):
    """The stored graphs' rows, and the way to give other graphs theirs."""

    matrix: LowRank
    kernel: CombinedKernel
    rows_of: Callable[[Encoded], Floats]

    @classmethod
    def of(cls, objects: Objects, manifest: CombinedManifest) -> "Factor":
        """Return the stored factor. A store that has none gets one that is computed on demand."""
        features = stored_features(objects, manifest)
        kernel = features.kernel
        stored = open_factor(objects, manifest.dataset, manifest.plan, manifest.approximation)
        if stored:
            rows_of = partial(parts.factor_rows, objects, stored.approximation, kernel)
            return cls(stored.rows, kernel, rows_of)

        # Graphs that came since the fit take no part, so an append leaves the coordinates alone.
        dataset, config = manifest.dataset, recorded_config(manifest)
        identities = Catalogue.read(objects, dataset.shards).identities
        shuffled = shuffle_by_content(identities[: dataset.fitted or None], config.seed)
        landmarks = features.at(first_distinct(shuffled, identities, config.gram.landmarks))
        projection = nystrom.landmark_projection(kernel.compare(landmarks, landmarks)).matrix
        computed = _ComputedFactor(features, landmarks, projection)
        return cls(computed, kernel, computed.rows_of)


@dataclass(frozen=True)
class _ComputedFactor(LowRank):
    features: StoredFeatures
    landmarks: Encoded
    projection: Floats

    @property
    def shape(self) -> tuple[int, int]:
        return self.features.size, self.features.size

    @property
    def tile(self) -> int:
        return self.features.tile

    @property
    def rank(self) -> int:
        return self.projection.shape[1]

    def rows(self, span: slice) -> Floats:
        return self.rows_of(self.features.rows(span))

    def rows_of(self, graphs: Encoded) -> Floats:
        return self.features.kernel.compare(graphs, self.landmarks) @ self.projection


class FactorRows:
    """An N x r float32 array that reads only the rows that an index touches.

    Get one from `Collection.factor`. The rows take an integer, a slice, or a sequence of positions
    or booleans. `numpy.asarray` reads them all.

    Attributes
    ----------
    shape : tuple of int
        The number of graphs, and the factor's rank.

    Examples
    --------
    >>> import graphgram
    >>> factor = graphgram.open("out").factor
    >>> len(factor), factor[:3, :2].shape
    (12, (3, 2))
    """

    dtype = np.dtype(np.float32)
    ndim = 2

    def __init__(self, matrix: LowRank) -> None:
        self._matrix = matrix
        self.shape = (matrix.shape[0], matrix.rank)

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        return f"<FactorRows {self.shape[0]:,} x {self.shape[1]:,}>"

    def __getitem__(self, index: Any) -> Any:
        row_index, *columns = index if isinstance(index, tuple) else (index,)
        rows = selected(row_index, len(self))
        values = np.empty((0, self.shape[1]), self.dtype)
        if rows.size:
            values = self._matrix.rows_at(rows.ravel())
        return values[(slice(None) if rows.ndim else 0, *columns)]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.asarray(self[:], dtype)
