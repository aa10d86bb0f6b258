"""`DeepMMD.node_vectors`, as a differentiable function of the layers."""

from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor

from graphgram.graphs import Graphs
from graphgram.kernels.mmd.vectors import propagation_matrix
from graphgram.learn.deep.kernel import NEGATIVE_SLOPE, DeepMMD
from graphgram.learn.deep.sparse import sparse_product


def node_vectors(
    kernel: DeepMMD, layers: Sequence[Tensor], graphs: Graphs, on_host: bool
) -> Tensor:
    """Return the last layer's vector for each node. With `on_host`, SciPy does sparse products."""
    multiply = partial(sparse_product, on_host=on_host)
    smooth = propagation_matrix(graphs)
    vectors = _activate(multiply(smooth @ kernel.inputs(graphs), layers[0]))
    for layer in layers[1:]:
        vectors = _activate(multiply(smooth, vectors @ layer))
    return vectors


def _activate(vectors: Tensor) -> Tensor:
    return torch.nn.functional.leaky_relu(vectors, NEGATIVE_SLOPE)
