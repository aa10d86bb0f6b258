"""A kernel with the features of its training graphs, compared a tile at a time in memory."""

import numpy as np
import pyarrow as pa

from graphgram.errors import InputError
from graphgram.estimators.threads import thread_count, threads_for
from graphgram.graphs import Graphs
from graphgram.kernels.base import Device, Kernel
from graphgram.kernels.checked import compare_checked
from graphgram.kernels.trainable import Checkpoint, Trainable, TrainingJob
from graphgram.support.arrays import Floats, spans

_TILE, _SMALLEST_TILE = 1024, 32
_MIRROR_ROWS = 64  # A strip that stays in the cache while it is transposed.


class FittedKernel:
    """Matrices come as float32 members x graphs x training graphs."""

    def __init__(
        self,
        kernel: Kernel,
        graphs: Graphs,
        device: Device,
        n_jobs: int | None,
        classes: list[object] | None = None,
    ) -> None:
        kernel = kernel.fit([graphs])
        self.checkpoint = Checkpoint({})
        if isinstance(kernel, Trainable):
            kernel.check(graphs)
            job = TrainingJob.of(kernel, graphs.ids, graphs.digests(), classes)
            self.checkpoint = job.train_in_memory(graphs, device)
            kernel = job.trained_kernel(self.checkpoint)
        self._kernel = kernel
        self._device = device
        self.ids = graphs.ids.copy()
        self._contents = graphs.contents
        self._has_edges = bool(len(graphs.edges))
        self._features = self.encode(graphs, n_jobs)

    def encode(self, graphs: Graphs, n_jobs: int | None) -> list[pa.Table]:
        contents = graphs.contents
        if not (
            self._has_edges and len(graphs.edges)
        ):  # Graphs with no edges cannot show that edges have labels.
            contents = contents._replace(edge_labels=self._contents.edge_labels)
        if contents != self._contents and not self._kernel.by_id:
            raise InputError(
                f"The kernel was fitted on graphs with {self._contents}, but these have {graphs.contents}. "
                "Give both the same kinds of data."
            )
        self._kernel.check(graphs)
        count = thread_count(n_jobs)
        tile = (
            _TILE
            if count == 1
            else int(np.clip(-(-len(graphs) // (2 * count)), _SMALLEST_TILE, _TILE))
        )
        with threads_for(n_jobs) as executor:
            return executor.gather(
                lambda rows: self._kernel.encode(graphs[rows]), spans(len(graphs), tile)
            )

    def gram(self, n_jobs: int | None) -> Floats:
        return self.compare(self._features, n_jobs)

    def compare(self, left: list[pa.Table], n_jobs: int | None) -> Floats:
        right = self._features
        rows, columns = (list(spans(sum(map(len, side)), len(side[0]))) for side in (left, right))
        out = np.empty((len(self._kernel.members()), rows[-1].stop, columns[-1].stop), np.float32)

        def fill(place: tuple[int, int]) -> None:
            i, j = place
            block = compare_checked(
                self._kernel, left[i], right[j], self._device, (rows[i].start, columns[j].start)
            )
            out[:, rows[i], columns[j]] = block
            if left is right and i != j:
                mirror = out[:, columns[j], rows[i]]
                for strip in spans(block.shape[1], _MIRROR_ROWS):
                    mirror[:, :, strip] = block[:, strip].swapaxes(1, 2)

        places = [
            (i, j) for i in range(len(left)) for j in range(i if left is right else 0, len(right))
        ]
        with threads_for(n_jobs) as executor:
            executor.gather(fill, places)
        return out

    def diagonal(self, features: list[pa.Table]) -> Floats:
        """Each graph's similarity to itself, as members x graphs."""
        return np.hstack([self._kernel.diagonal(tile) for tile in features])
