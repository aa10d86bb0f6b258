"""`DeepMMD.node_vectors`, as a differentiable function of the layers."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from graphgram.graphs import Graphs
from graphgram.kernels.mmd.vectors import smoothing
from graphgram.learn.deep.kernel import NEGATIVE_SLOPE, DeepMMD


def node_vectors(
    kernel: DeepMMD, layers: Sequence[Tensor], graphs: Graphs, on_host: bool
) -> Tensor:
    step = smoothing(graphs)
    multiply: Callable[[csr_array, Tensor], Tensor] = _InSciPy.apply if on_host else _on_device
    vectors = _activate(multiply(step @ kernel.inputs(graphs), layers[0]))
    for layer in layers[1:]:
        vectors = _activate(multiply(step, vectors @ layer))
    return vectors


def _activate(vectors: Tensor) -> Tensor:
    return torch.nn.functional.leaky_relu(vectors, NEGATIVE_SLOPE)


def _on_device(matrix: csr_array, dense: Tensor) -> Tensor:
    entries = matrix.tocoo()
    places = torch.from_numpy(np.array(entries.coords, np.int64))
    return (
        torch.sparse_coo_tensor(places, entries.data, entries.shape, check_invariants=False).to(
            dense
        )
        @ dense
    )


class _InSciPy(torch.autograd.Function):
    """The same product, several times quicker on the CPU."""

    @staticmethod
    def forward(ctx: Any, matrix: csr_array, dense: Tensor) -> Tensor:
        ctx.matrix = matrix
        return torch.from_numpy(matrix @ dense.detach().numpy())

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[None, Tensor]:
        return None, torch.from_numpy(ctx.matrix.T @ gradient.numpy())
