"""The spectral embedding of a kernel matrix, from products with it alone."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from graphgram.learn.clustering.eigensolver import Eigenpairs, leading_eigenpairs
from graphgram.matrix import KernelMatrix
from graphgram.support.arrays import Floats, Ints, with_fixed_signs
from graphgram.support.executors import Executor
from graphgram.support.progress import track

_DISCONNECTED = 1 - 1e-6  # Each connected group has one eigenvalue above this.
_TELEPORT_SHARE = 0.01  # As a share of the mean degree.
_WEIGHTLESS = 1e-9


class SpectralEmbedding(NamedTuple):
    points: Floats  # One row for each member of the affinity.
    column_values: Floats  # The eigenvalue of each column.
    spectrum: Floats  # Those eigenvalues and the next, which show the gap.
    teleport: float  # What was added to each degree, to link groups that were disconnected.
    passes: int
    warnings: list[str]


@dataclass(frozen=True)
class Affinity:
    """The matrix D^-1/2 K D^-1/2 over `members`, without the diagonal. D holds their degrees."""

    matrix: KernelMatrix
    diagonal: Floats
    members: Ints
    degrees: Floats
    executor: Executor

    def embed(self, most: int, choose_k: Callable[[Floats], int], seed: int) -> SpectralEmbedding:
        """Embed the members in as many dimensions, up to `most`, as `choose_k` picks."""
        size = len(self.members)
        teleport = 0.0
        warnings = []
        pairs = self._eigenpairs(most, choose_k, seed, teleport)
        passes = pairs.passes
        k = choose_k(pairs.values)
        groups = int(np.sum(pairs.values > _DISCONNECTED))
        if groups == len(pairs.values):
            # Any k of these eigenvectors would do. Weak links between all graphs single out the
            # largest groups.
            k = groups - 1
            teleport = _TELEPORT_SHARE * float(self.degrees.mean())
            pairs = self._eigenpairs(most, lambda _: k, seed, teleport)
            passes += pairs.passes
            warnings.append(
                f"The graphs fall into more than {k} disconnected groups with no similarity "
                "between them, so some clusters hold unrelated groups. Ask for more clusters, or "
                "use a kernel under which more graphs are similar."
            )
        elif groups > 1:
            warnings.append(
                f"The graphs fall into {groups} disconnected groups with no similarity between "
                "them, and separating those takes the first clusters. If some are just a few "
                "unusual graphs, ask for more clusters."
            )
        elif k < size and pairs.values[1] < 1e-9 - 1 / (size - 1):
            # The trace is zero, so only equal similarities bring the second eigenvalue this low.
            k = 1
            warnings.append(
                "All graphs are equally similar, so all are in one cluster. Try other kernels."
            )
        if not pairs.converged:
            warnings.append(
                f"Spectral clustering had not settled after {pairs.passes} passes over the matrix, "
                "so the clusters are approximate. The graphs do not divide clearly into this "
                "number of clusters: try another."
            )

        values = pairs.values[:k]
        points = with_fixed_signs(pairs.vectors[:, :k] / np.sqrt(self.degrees + teleport)[:, None])
        # With the diagonal put back, a vector that only tells equal graphs apart has no weight in
        # the kernel.
        kept = np.abs(values + self.diagonal[self.members] @ points**2) > _WEIGHTLESS
        return SpectralEmbedding(
            points[:, kept], values[kept], pairs.values, teleport, passes, warnings
        )

    def _eigenpairs(
        self, most: int, choose_k: Callable[[Floats], int], seed: int, teleport: float
    ) -> Eigenpairs:
        """Solve with `teleport` added to each degree, as links spread evenly over all graphs."""
        size = len(self.members)
        root_degrees = np.sqrt(self.degrees + teleport)[:, None]

        def multiply(block: Floats) -> Floats:
            scaled = np.zeros((len(self.diagonal), block.shape[1]))
            scaled[self.members] = block / root_degrees
            product = self.matrix.matmat(scaled, self.executor) - self.diagonal[:, None] * scaled
            advance(1)
            teleported = teleport * scaled.sum(axis=0) / size
            return (product[self.members] + teleported) / root_degrees

        def tolerances(values: Floats) -> Floats:
            # Pairs past the kth only have to place the gap.
            tight = np.arange(len(values)) < choose_k(values)
            return np.where(tight, 1e-6, 1e-3) * max(abs(values[1]), 1 / size)

        count = min(size, most + 1)
        rng = np.random.default_rng(seed)
        with track("cluster: passes") as advance:
            return leading_eigenpairs(multiply, root_degrees[:, 0], count, tolerances, rng)
