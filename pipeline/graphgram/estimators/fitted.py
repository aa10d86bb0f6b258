"""A kernel with the features of its training graphs, compared a tile at a time in memory."""

import math
import warnings
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa

from graphgram.errors import GraphgramWarning, InputError
from graphgram.estimators.feature_maps import FeatureMap, feature_map
from graphgram.estimators.threads import thread_count, threads_for
from graphgram.graphs import EdgeCounts, Graphs
from graphgram.kernels.base import Device, Kernel
from graphgram.kernels.checked import compare_checked, encode_checked
from graphgram.kernels.edge_use import unused_edge_warnings
from graphgram.kernels.trainable import Checkpoint, Trainable, TrainingJob
from graphgram.readers.edgeless import comparable_contents
from graphgram.support.arrays import Floats, spans

_LARGEST_TILE = 1024
_SMALLEST_TILE = 32
_MIRROR_ROWS = 64  # A strip of this height stays in the cache while it is transposed.


class FittedKernel:
    """A kernel that is fitted to some graphs, and trained on them if it needs that.

    Features are lists with a table for each tile of graphs. Matrices are float32, as members x
    graphs x fitted graphs.
    """

    def __init__(
        self,
        kernel: Kernel,
        graphs: Graphs,
        device: Device,
        n_jobs: int | None,
        classes: list[object] | None = None,
    ) -> None:
        kernel = kernel.fit([graphs])
        self.checkpoint = Checkpoint({})  # It stays empty unless the kernel is trained.
        if isinstance(kernel, Trainable):
            kernel.check(graphs)
            job = TrainingJob.of(kernel, graphs.ids, graphs.digests(), classes)
            self.checkpoint = job.train_in_memory(graphs, device)
            kernel = job.trained_kernel(self.checkpoint)
        self.kernel = kernel
        self.ids = graphs.ids.copy()
        self._device = device
        self.labels = np.unique([] if graphs.node_labels is None else graphs.node_labels)
        self._contents = graphs.contents
        self._edge_count = len(graphs.edges)
        self.features = self.encode(graphs, n_jobs)

    def encode(self, graphs: Graphs, n_jobs: int | None) -> list[pa.Table]:
        """Return the features of some graphs, or refuse them if they are of another kind."""
        contents = comparable_contents(graphs, self._contents, self._edge_count)
        if contents != self._contents and not self.kernel.by_id:
            raise InputError(
                f"The kernel was fitted on graphs with {self._contents}, but these have "
                f"{graphs.contents}. Give both the same kinds of data."
            )
        self.kernel.check(graphs)
        tiles = spans(len(graphs), _tile_size(len(graphs), thread_count(n_jobs)))
        with threads_for(n_jobs) as threads:
            return threads.gather(lambda rows: encode_checked(self.kernel, graphs[rows]), tiles)

    @cached_property
    def feature_map(self) -> FeatureMap:
        """The function from encoded graphs to their explicit features."""
        return feature_map(self.kernel, self.features)

    def gram(self, n_jobs: int | None) -> Floats:
        """Return the fitted graphs' similarities to one another."""
        return self.compare(self.features, n_jobs)

    def compare(self, features: list[pa.Table], n_jobs: int | None) -> Floats:
        """Return the similarities of some encoded graphs to the fitted ones."""
        is_gram = features is self.features
        rows = _tile_spans(features)
        columns = _tile_spans(self.features)
        shape = (len(self.kernel.members()), rows[-1].stop, columns[-1].stop)
        matrices = np.empty(shape, np.float32)

        def fill_tile(tile: tuple[int, int]) -> None:
            i, j = tile
            corner = (rows[i].start, columns[j].start)
            block = compare_checked(
                self.kernel, features[i], self.features[j], self._device, corner
            )
            matrices[:, rows[i], columns[j]] = block
            if is_gram and i != j:
                mirror = matrices[:, columns[j], rows[i]]
                for strip in spans(block.shape[1], _MIRROR_ROWS):
                    mirror[:, :, strip] = block[:, strip].swapaxes(1, 2)

        tiles = [(i, j) for i in range(len(rows)) for j in range(len(columns))]
        if is_gram:
            tiles = [(i, j) for i, j in tiles if i <= j]
        with threads_for(n_jobs) as threads:
            threads.gather(fill_tile, tiles)
        return matrices


def warn_of_unused_edges(graphs: Graphs, kernels: Sequence[Kernel]) -> None:
    if all(kernel.by_id for kernel in kernels):
        return  # The user has compared the graphs elsewhere.
    uses_weights = any(kernel.uses_weights for kernel in kernels)
    uses_direction = any(kernel.uses_direction for kernel in kernels)
    for message in unused_edge_warnings(EdgeCounts.of(graphs), uses_weights, uses_direction):
        advice = "To do without, pass edge_weights=False or directed=False to as_graphs."
        warnings.warn(f"{message} {advice}", GraphgramWarning, stacklevel=3)


def _tile_size(graph_count: int, threads: int) -> int:
    """Return a size that gives each of several threads about two tiles."""
    if threads == 1:
        return _LARGEST_TILE
    size = math.ceil(graph_count / (2 * threads))
    return min(max(size, _SMALLEST_TILE), _LARGEST_TILE)


def _tile_spans(features: list[pa.Table]) -> list[slice]:
    """Return the range of graphs that each tile holds."""
    graph_count = sum(len(tile) for tile in features)
    return list(spans(graph_count, len(features[0])))
