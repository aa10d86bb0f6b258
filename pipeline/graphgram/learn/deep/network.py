"""`DeepMMD.node_vectors`, as a differentiable function of the layers."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from graphgram.graphs import Graphs
from graphgram.kernels.mmd.vectors import propagation_matrix
from graphgram.learn.deep.kernel import NEGATIVE_SLOPE, DeepMMD


def node_vectors(
    kernel: DeepMMD, layers: Sequence[Tensor], graphs: Graphs, on_host: bool
) -> Tensor:
    """Return the last layer's vector for each node. With `on_host`, SciPy does sparse products."""
    multiply: Callable[[csr_array, Tensor], Tensor]
    multiply = _SciPyProduct.apply if on_host else _torch_product
    smooth = propagation_matrix(graphs)
    vectors = _activate(multiply(smooth @ kernel.inputs(graphs), layers[0]))
    for layer in layers[1:]:
        vectors = _activate(multiply(smooth, vectors @ layer))
    return vectors


def _activate(vectors: Tensor) -> Tensor:
    return torch.nn.functional.leaky_relu(vectors, NEGATIVE_SLOPE)


def _torch_product(matrix: csr_array, dense: Tensor) -> Tensor:
    """Return `matrix @ dense`, computed on the device that holds `dense`."""
    entries = matrix.tocoo()
    indices = torch.from_numpy(np.array(entries.coords, np.int64))
    sparse = torch.sparse_coo_tensor(indices, entries.data, entries.shape, check_invariants=False)
    return sparse.to(dense) @ dense


class _SciPyProduct(torch.autograd.Function):
    """The same product as `_torch_product`, several times quicker on the CPU."""

    @staticmethod
    def forward(ctx: Any, matrix: csr_array, dense: Tensor) -> Tensor:
        ctx.matrix = matrix
        return torch.from_numpy(matrix @ dense.detach().numpy())

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[None, Tensor]:
        return None, torch.from_numpy(ctx.matrix.T @ gradient.numpy())
