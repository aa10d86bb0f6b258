"""The earlier unsupervised methods that UMKL-G is compared with, on kernels held in memory."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array, diags_array

from graphgram.learn.weights.simplex import minimise_quadratic
from graphgram.support.arrays import Array, Floats

_MOST_ROUNDS = 20
_SETTLED = 1e-6


def sparse_umkl(kernels: Sequence[Floats], neighbors: int) -> tuple[Floats, list[float]]:
    """Learn weights under which graphs have close rows if many kernels call them neighbours.

    This is sparse UMKL (Mariette and Villa-Vialaneix 2018). Return the weights, and the objective
    at each step.
    """
    votes = (_mutual_neighbours(kernel, neighbors).astype(np.float32) for kernel in kernels)
    consensus = csr_array(sum(votes), dtype=float)
    laplacian = diags_array(consensus.sum(axis=1)) - consensus
    smoothed = (laplacian @ kernel for kernel in kernels)
    form = np.array([[2 * np.vdot(kernel, product) for kernel in kernels] for product in smoothed])
    count = len(kernels)
    return minimise_quadratic(form, np.zeros(count), np.full(count, 1 / count))


def _mutual_neighbours(kernel: Floats, count: int) -> Array:
    """Return whether each two graphs are among each other's `count` nearest.

    Graphs that tie for the last place all count, so that their order does not matter.
    """
    others = kernel.copy()
    np.fill_diagonal(others, -np.inf)
    count = min(count, len(kernel) - 1)
    chosen = others >= np.sort(others, axis=1)[:, -count, None]
    return chosen & chosen.T


class LocalReconstruction:
    """UMKL (Zhuang et al. 2011), which rebuilds each graph's vector from a few others.

    With the combined kernel k and a binary mask D, the objective is the sum over graphs i of

        |x_i - sum_j D_ij k_ij x_j|^2 / 2
        + locality sum_j D_ij k_ij |x_i - x_j|^2
        + sparsity sum_j D_ij

    `products` holds the vectors' dot products. They are scaled, so their units do not matter.
    """

    def __init__(
        self, kernels: Sequence[Floats], products: Floats, locality: float, sparsity: float
    ) -> None:
        self._kernels = kernels
        self._sparsity = sparsity
        self._products = products / (products.diagonal().mean() or 1)
        self._squared_norms = self._products.diagonal()
        squared_distances = self._squared_norms[:, None] + self._squared_norms - 2 * self._products
        self._penalties = locality * squared_distances

    def fit(self, neighbors: int) -> tuple[Floats, list[float]]:
        """Improve the mask and the weights in turn, and keep the last mask as `mask`.

        Return the weights, and the objective after each round.
        """
        weights = np.full(len(self._kernels), 1 / len(self._kernels))
        combined = self._combined(weights)
        mask = np.zeros(self._products.shape, bool)
        curve: list[float] = []
        for _ in range(_MOST_ROUNDS):
            # A greedy mask may not be the best, so a row keeps its old one unless this is better.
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
        """Return each graph's term of the objective."""
        shares = csr_array(combined * mask)
        cost_per_share = self._penalties - self._products + shares @ self._products / 2
        share_costs = (shares * cost_per_share).sum(axis=1)
        return self._squared_norms / 2 + share_costs + self._sparsity * mask.sum(axis=1)

    def _combined(self, weights: Floats) -> Floats:
        terms = (weight * kernel for weight, kernel in zip(weights, self._kernels, strict=True))
        return np.asarray(sum(terms))

    def _greedy_mask(self, combined: Floats, neighbors: int) -> Array:
        """Give each row up to `neighbors` entries, each time the one that lowers its cost most."""
        mask = np.zeros(combined.shape, bool)
        residual_products = self._products.copy()  # What is left of each x_i, times each x_j.
        costs = combined * (combined * self._squared_norms / 2 + self._penalties) + self._sparsity
        np.fill_diagonal(costs, np.inf)
        rows = np.arange(len(combined))
        for _ in range(neighbors):
            changes = costs[rows] - combined[rows] * residual_products[rows]
            improvable = changes.min(axis=1, initial=0) < 0
            best = changes.argmin(axis=1)[improvable]
            rows = rows[improvable]
            mask[rows, best] = True
            costs[rows, best] = np.inf
            residual_products[rows] -= combined[rows, best, None] * self._products[best]
        return mask

    def _best_weights(self, mask: Array, start: Floats) -> Floats:
        """Return the best weights for a fixed mask, for which the objective is quadratic."""
        places = np.nonzero(mask)
        entries = np.array([kernel[places] for kernel in self._kernels], float)
        rebuilt = [
            (csr_array((values, places), mask.shape) @ self._products)[places] for values in entries
        ]
        form = entries @ np.transpose(rebuilt) / 2
        linear = entries @ (self._penalties - self._products)[places]
        weights, _ = minimise_quadratic(form, linear, start)
        return weights
