"""The spectral embedding of a kernel matrix, from products with it alone."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from graphgram.learn.clustering.eigensolver import Eigenpairs, leading_eigenpairs
from graphgram.matrix import KernelMatrix
from graphgram.support.arrays import Floats, Ints
from graphgram.support.executors import Executor
from graphgram.support.progress import track

_DISCONNECTED = 1 - 1e-6
_TELEPORT = 0.01
_WEIGHTLESS = 1e-9


class Embedding(NamedTuple):
    points: Floats  # One row for each member of the affinity.
    values: Floats  # The eigenvalue of each column.
    spectrum: Floats  # Those and the next, which show the gap.
    teleport: float
    passes: int
    warnings: list[str]


@dataclass(frozen=True)
class Affinity:
    """D^-1/2 K D^-1/2 over `members`, without the diagonal."""

    matrix: KernelMatrix
    diagonal: Floats
    members: Ints
    degrees: Floats
    executor: Executor

    def embed(self, most: int, choose_k: Callable[[Floats], int], seed: int) -> Embedding:
        """In as many dimensions, up to `most`, as `choose_k` picks from the eigenvalues."""
        size, teleport, notes = len(self.members), 0.0, []
        pairs = self._eigenpairs(most, choose_k, seed, teleport)
        k, passes = choose_k(pairs.values), pairs.passes
        groups = int(np.sum(pairs.values > _DISCONNECTED))
        if groups == len(pairs.values):
            # Any k of these eigenvectors would do. Weak links between all graphs single out the largest groups.
            k, teleport = groups - 1, _TELEPORT * float(self.degrees.mean())
            pairs = self._eigenpairs(most, lambda _: k, seed, teleport)
            passes += pairs.passes
            notes.append(
                f"The affinity is disconnected into more than {k} groups with no similarity between them, so "
                "some clusters hold unrelated groups. Ask for more clusters, or use a broader kernel."
            )
        elif groups > 1:
            notes.append(
                f"The affinity is disconnected: {groups} groups have no similarity to each other, which "
                "decides the first clusters. If some are just a few odd graphs, ask for more clusters."
            )
        elif k < size and pairs.values[1] < 1e-9 - 1 / (size - 1):
            # The trace is zero, so only equal similarities can bring the second eigenvalue this low.
            k = 1
            notes.append(
                "All graphs are equally similar, so all are in one cluster. Try other kernels."
            )
        if not pairs.converged:
            notes.append(
                f"The eigenvectors had not settled after {pairs.passes} passes, so the clusters are "
                "approximate. There is no clear gap at this number of clusters: try another."
            )

        points, values = (
            pairs.vectors[:, :k] / np.sqrt(self.degrees + teleport)[:, None],
            pairs.values[:k],
        )
        points *= np.sign(points[np.abs(points).argmax(axis=0), np.arange(k)])
        # With the diagonal put back, a vector that only tells equal graphs apart has no weight in the kernel.
        kept = np.abs(values + self.diagonal[self.members] @ points**2) > _WEIGHTLESS
        return Embedding(points[:, kept], values[kept], pairs.values, teleport, passes, notes)

    def _eigenpairs(
        self, most: int, choose_k: Callable[[Floats], int], seed: int, teleport: float
    ) -> Eigenpairs:
        """With `teleport` added to each degree, spread evenly over all graphs."""
        roots = np.sqrt(self.degrees + teleport)[:, None]

        def multiply(block: Floats) -> Floats:
            scaled = np.zeros((len(self.diagonal), block.shape[1]))
            scaled[self.members] = block / roots
            product = self.matrix.matmat(scaled, self.executor) - self.diagonal[:, None] * scaled
            advance(1)
            return (product[self.members] + teleport * scaled.sum(axis=0) / len(block)) / roots

        def tolerances(values: Floats) -> Floats:
            # Pairs past the kth only have to place the gap.
            tight = np.arange(len(values)) < choose_k(values)
            return np.where(tight, 1e-6, 1e-3) * max(abs(values[1]), 1 / len(roots))

        with track("cluster: passes") as advance:
            count = min(len(roots), most + 1)
            return leading_eigenpairs(
                multiply, roots[:, 0], count, tolerances, np.random.default_rng(seed)
            )
