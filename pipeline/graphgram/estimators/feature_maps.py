"""Turning a kernel's own features into rows of a matrix, for linear models."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from graphgram.errors import InputError
from graphgram.kernels.base import CosineKernel, Kernel
from graphgram.kernels.frameworks.base import Framework, Layers
from graphgram.kernels.histograms import Overlap
from graphgram.kernels.mixing import hash_rows
from graphgram.kernels.mmd.kernel import MMD
from graphgram.kernels.vector_table import vectors_of
from graphgram.learn.contrastive.kernels import ContrastiveKernel
from graphgram.support.arrays import Floats, Ints, from_lists, owners, take_runs

FeatureMap = Callable[[Sequence[pa.Table]], Any]


class _Entries(NamedTuple):
    """The entries of some graphs' histograms."""

    graphs: Ints
    keys: Ints
    counts: Floats
    overlap: Overlap


def feature_map(kernel: Kernel, fitted: Sequence[pa.Table]) -> FeatureMap:
    """Return the map from tiles of features to one matrix, or refuse a kernel that has none."""
    if isinstance(kernel, ContrastiveKernel):
        return _vectors
    if isinstance(kernel, MMD) and kernel.embedding:
        return partial(_mean_embeddings, kernel, kernel.embedding)
    if isinstance(kernel, CosineKernel):
        return _HistogramMap(kernel, pa.concat_tables(fitted))
    raise _no_features(kernel)


def _vectors(tiles: Sequence[pa.Table]) -> Floats:
    return np.vstack([vectors_of(tile) for tile in tiles], dtype=np.float32)


def _mean_embeddings(kernel: MMD, width: int, tiles: Sequence[pa.Table]) -> Floats:
    """Return rows whose squared distance is the mean of d2 over the bandwidths."""
    embedding = kernel.embedded_in(width)
    means = np.vstack([np.hstack(list(embedding.planes_of(tile))) for tile in tiles])
    return means * np.float32((embedding.divisor * embedding.planes) ** -0.5)


class _HistogramMap:
    """Gives a column to each key that a fitted graph has.

    For a sum of minima, a key has a column for each of its fitted counts, which holds the part of
    a graph's count that lies between that one and the next lower.
    """

    def __init__(self, kernel: CosineKernel, fitted: pa.Table) -> None:
        self._kernel = kernel
        entries = _entries(kernel, fitted)
        self._keys, numbers = np.unique(entries.keys, return_inverse=True)
        # Normalised, graphs with no features match one another, which takes a column of its own.
        has_empty = len(np.unique(entries.graphs)) < len(fitted)
        self._normalises = kernel.normalize and entries.overlap != Overlap.RATIO
        self._marks_empty = self._normalises and has_empty
        self._width = len(self._keys)
        if entries.overlap == Overlap.MINIMUM:
            keys, tops = np.unique(np.column_stack([numbers, entries.counts]), axis=0).T
            self._first_columns = np.searchsorted(keys, np.arange(len(self._keys) + 1))
            self._bottoms = np.roll(tops, 1)
            self._bottoms[self._first_columns[:-1]] = 0
            self._heights = tops - self._bottoms
            self._width = len(tops)

    def __call__(self, tiles: Sequence[pa.Table]) -> csr_array:
        table = pa.concat_tables(tiles)
        rows, keys, counts, overlap = _entries(self._kernel, table)
        squares = counts if overlap == Overlap.MINIMUM else counts**2
        own = np.bincount(rows, squares, minlength=len(table))

        is_known = np.isin(keys, self._keys)
        rows, values = rows[is_known], counts[is_known]
        columns: Ints = np.searchsorted(self._keys, keys[is_known])
        if overlap == Overlap.MINIMUM:
            offsets, columns = take_runs(self._first_columns, columns)
            entries, heights = owners(offsets), self._heights[columns]
            rows = rows[entries]
            values = np.clip(values[entries] - self._bottoms[columns], 0, heights) / heights**0.5
        if self._normalises:
            values = values / np.sqrt(own[rows])
        if self._marks_empty:
            empty = np.flatnonzero(own == 0)
            rows = np.append(rows, empty)
            columns = np.append(columns, np.full(len(empty), self._width))
            values = np.append(values, np.ones(len(empty)))

        kept = values != 0
        # scikit-learn's linear models take only 32-bit indices.
        places = rows[kept].astype(np.int32), columns[kept].astype(np.int32)
        shape = len(table), self._width + self._marks_empty
        return csr_array((values[kept], places), shape=shape)


def _entries(kernel: Kernel, table: pa.Table) -> _Entries:
    if isinstance(kernel, Framework):
        layers = Layers.of(table)
        inner = _entries(kernel.base_kernel, layers.features)
        graphs = owners(layers.offsets)[inner.graphs]
        keys = hash_rows(np.column_stack([inner.graphs - layers.offsets[graphs], inner.keys]))
        return inner._replace(graphs=graphs, keys=keys)
    if not isinstance(kernel, CosineKernel) or "counts" not in table.column_names:
        raise _no_features(kernel)
    offsets, keys = from_lists(table["keys"])
    overlap = getattr(kernel, "overlap", Overlap.PRODUCT)
    return _Entries(owners(offsets), keys, from_lists(table["counts"])[1], overlap)


def _no_features(kernel: Kernel) -> InputError:
    return InputError(
        f"With these settings, {kernel.kind} has no explicit features. The kernels that count "
        "things have them, and so does MMDKernel with an 'embedding'. For any other, give the "
        "matrix from 'transform' to a model with kernel='precomputed'."
    )
