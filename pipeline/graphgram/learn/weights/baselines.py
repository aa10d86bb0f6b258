"""The earlier unsupervised combinations that UMKL-G is compared with, on kernels held in memory."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array, diags_array

from graphgram.learn.weights.simplex import minimise_quadratic
from graphgram.support.arrays import Array, Floats

_MOST_ROUNDS = 20
_SETTLED = 1e-6


def sparse_umkl(kernels: Sequence[Floats], neighbors: int) -> tuple[Floats, list[float]]:
    """Weights under which the kernels' common neighbours have close rows (Mariette and Villa-Vialaneix 2018)."""
    votes = csr_array(
        sum(_mutual_neighbours(kernel, neighbors).astype(np.float32) for kernel in kernels),
        dtype=float,
    )
    laplacian = diags_array(votes.sum(axis=1)) - votes
    smoothed = (laplacian @ kernel for kernel in kernels)
    form = np.array([[2 * np.vdot(kernel, product) for kernel in kernels] for product in smoothed])
    return minimise_quadratic(form, np.zeros(len(kernels)), np.full(len(kernels), 1 / len(kernels)))


def _mutual_neighbours(kernel: Floats, count: int) -> Array:
    """Graphs that tie for the last place all count, so that their order does not matter."""
    others = kernel.copy()
    np.fill_diagonal(others, -np.inf)
    chosen = others >= np.sort(others, axis=1)[:, -min(count, len(kernel) - 1), None]
    return chosen & chosen.T


class LocalReconstruction:
    """UMKL (Zhuang et al. 2011): each graph's vector is rebuilt from a few others, weighted by the kernel.

    With a binary mask D, the objective is the sum over graphs i of
    |x_i - sum_j D_ij k_ij x_j|^2 / 2 + locality sum_j D_ij k_ij |x_i - x_j|^2 + sparsity sum_j D_ij.
    """

    def __init__(
        self, kernels: Sequence[Floats], products: Floats, locality: float, sparsity: float
    ) -> None:
        """`products` holds the vectors' dot products, which are scaled so that their units do not matter."""
        self._kernels, self._sparsity = kernels, sparsity
        self._products = products / (products.diagonal().mean() or 1)
        self._norms = self._products.diagonal()
        self._penalties = locality * (self._norms[:, None] + self._norms - 2 * self._products)

    def fit(self, neighbors: int) -> tuple[Floats, list[float]]:
        """Alternates between the mask and the weights. Returns the weights, and the objective after each round."""
        weights, curve = np.full(len(self._kernels), 1 / len(self._kernels)), list[float]()
        combined, mask = self._combined(weights), np.zeros(self._products.shape, bool)
        for _ in range(_MOST_ROUNDS):
            # Greedy masks are not the best ones, so a row keeps its old one unless the new is better.
            greedy = self._greedy_mask(combined, neighbors)
            better = self.row_costs(combined, greedy) < self.row_costs(combined, mask)
            mask = np.where(better[:, None], greedy, mask)
            weights = self._best_weights(mask, weights)
            combined = self._combined(weights)
            curve.append(float(self.row_costs(combined, mask).sum()))
            if len(curve) > 1 and curve[-2] - curve[-1] <= _SETTLED * curve[-2]:
                break
        self.mask = mask
        return weights, curve

    def row_costs(self, combined: Floats, mask: Array) -> Floats:
        shares = csr_array(combined * mask)
        linear = self._penalties - self._products + shares @ self._products / 2
        return self._norms / 2 + (shares * linear).sum(axis=1) + self._sparsity * mask.sum(axis=1)

    def _combined(self, weights: Floats) -> Floats:
        return np.asarray(
            sum(weight * kernel for weight, kernel in zip(weights, self._kernels, strict=True))
        )

    def _greedy_mask(self, combined: Floats, neighbors: int) -> Array:
        mask, residual_products = np.zeros(combined.shape, bool), self._products.copy()
        costs = combined * (combined * self._norms / 2 + self._penalties) + self._sparsity
        np.fill_diagonal(costs, np.inf)
        rows = np.arange(len(combined))
        for _ in range(neighbors):
            changes = costs[rows] - combined[rows] * residual_products[rows]
            gains = changes.min(axis=1, initial=0) < 0
            rows, best = rows[gains], changes.argmin(axis=1)[gains]
            mask[rows, best], costs[rows, best] = True, np.inf
            residual_products[rows] -= combined[rows, best, None] * self._products[best]
        return mask

    def _best_weights(self, mask: Array, start: Floats) -> Floats:
        places = np.nonzero(mask)
        entries = np.array([kernel[places] for kernel in self._kernels], float)
        rebuilt = [
            (csr_array((values, places), mask.shape) @ self._products)[places] for values in entries
        ]
        linear = entries @ (self._penalties - self._products)[places]
        return minimise_quadratic(entries @ np.transpose(rebuilt) / 2, linear, start)[0]
