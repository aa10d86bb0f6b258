"""A kernel on a user's per-graph embeddings."""

from typing import Any, Literal

import numpy as np
import pyarrow as pa
from pydantic import PositiveFloat

from graphgram.graphs import Graphs
from graphgram.kernels.base import Device
from graphgram.kernels.external.base import ExternalKernel, row_groups
from graphgram.kernels.external.files import LabelledArray
from graphgram.kernels.vector_table import dot_products, gaussians, to_vector_table
from graphgram.support.arrays import Floats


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
        return to_vector_table(vectors)

    def compare(self, a: pa.Table, b: pa.Table, device: Device = "cpu") -> Floats:
        if self.metric == "cosine":
            return dot_products(a, b).astype(np.float32)[None]
        return gaussians(a, b, self.state["gamma"] if self.gamma == "auto" else self.gamma)

    def _fit_array(self, array: LabelledArray) -> dict[str, Any]:
        if self.metric == "cosine":
            return {}
        size = array.values.shape[0]
        mean = np.sum([array.read(rows).sum(axis=0) for rows in row_groups(array)], axis=0) / size
        squares = sum(np.square(array.read(rows) - mean).sum() for rows in row_groups(array))
        variance = squares / size
        # The mean squared distance between two rows is twice their variance.
        return {"mean": mean.tolist(), "gamma": float(0.5 / variance) if variance else 1.0}
