"""A kernel on a user's per-graph embeddings."""

from typing import Any, Literal

import numpy as np
import pyarrow as pa
from pydantic import PositiveFloat

from graphgram.graphs import Graphs
from graphgram.kernels.base import Device
from graphgram.kernels.external.base import ExternalKernel, row_groups
from graphgram.kernels.external.files import LabelledArray
from graphgram.support.arrays import Floats, from_lists, to_lists


class Embeddings(ExternalKernel):
    """exp(-gamma |x - y|^2), or the cosine of x and y."""

    kind = "vectors"

    metric: Literal["rbf", "cosine"] = "rbf"
    gamma: PositiveFloat | Literal["auto"] = "auto"

    def encode(self, graphs: Graphs) -> pa.Table:
        vectors = self._array.read(self._rows_of(graphs))
        if self.metric == "rbf":
            # Centring changes no distance, and keeps the products in `compare` from cancelling.
            vectors -= self.state["mean"]
        else:
            norms = np.linalg.norm(vectors, axis=1, keepdims=True)
            # A zero vector gets an axis of its own, so that it has similarity 1 to others like it
            # and 0 to the rest.
            vectors = np.hstack([vectors / np.where(norms > 0, norms, 1), norms == 0])
        offsets = np.arange(len(graphs) + 1) * vectors.shape[1]
        return pa.table({"vector": to_lists(offsets, vectors.ravel())})

    def compare(self, a: pa.Table, b: pa.Table, device: Device = "cpu") -> Floats:
        left = from_lists(a["vector"])[1].reshape(len(a), -1)
        right = left if a is b else from_lists(b["vector"])[1].reshape(len(b), -1)
        block = left @ right.T
        if self.metric == "rbf":
            squares = np.square(left).sum(axis=1)[:, None] + np.square(right).sum(axis=1)
            distances = squares - 2 * block
            distances[distances < 1e-14 * squares] = 0  # Anything so small is rounding error.
            gamma = self.state["gamma"] if self.gamma == "auto" else self.gamma
            block = np.exp(-gamma * distances)
        return block.astype(np.float32)[None]

    def _fit_array(self, array: LabelledArray) -> dict[str, Any]:
        if self.metric == "cosine":
            return {}
        size = array.values.shape[0]
        mean = np.sum([array.read(rows).sum(axis=0) for rows in row_groups(array)], axis=0) / size
        squares = sum(np.square(array.read(rows) - mean).sum() for rows in row_groups(array))
        variance = squares / size
        # The mean squared distance between two rows is twice their variance.
        return {"mean": mean.tolist(), "gamma": float(0.5 / variance) if variance else 1.0}
