"""A SciPy sparse matrix times a tensor, with a gradient for the tensor."""

from typing import Any

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor


def sparse_product(matrix: csr_array, dense: Tensor, on_host: bool) -> Tensor:
    """Return `matrix @ dense`. With `on_host` SciPy computes it, and otherwise torch does."""
    if on_host:
        return _SciPyProduct.apply(matrix, dense)  # type: ignore[no-untyped-call]
    entries = matrix.tocoo()
    indices = torch.from_numpy(np.array(entries.coords, np.int64))
    sparse = torch.sparse_coo_tensor(indices, entries.data, entries.shape, check_invariants=False)
    return sparse.to(dense) @ dense


class _SciPyProduct(torch.autograd.Function):
    """On the CPU this is several times quicker than torch's own product."""

    @staticmethod
    def forward(ctx: Any, matrix: csr_array, dense: Tensor) -> Tensor:
        ctx.matrix = matrix
        return torch.from_numpy(matrix @ dense.detach().numpy())

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[None, Tensor]:
        return None, torch.from_numpy(ctx.matrix.T @ gradient.numpy())
