"""Kernel weights as estimators."""

import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from graphgram.errors import GraphgramWarning, InputError
from graphgram.estimators.base import with_constructor
from graphgram.estimators.matrices import as_kernel_matrix, as_similarities
from graphgram.estimators.parameters import cluster_settings, seed_of
from graphgram.estimators.threads import threads_for
from graphgram.graphs import Graphs
from graphgram.learn.weights.combine import (
    DEFAULT_SAMPLE,
    CombineSettings,
    LearningInputs,
    Method,
    learn_weights,
)
from graphgram.learn.weights.graph_vectors import mean_feature_products
from graphgram.matrix.views import calibrate
from graphgram.support.arrays import Floats, Ints


@with_constructor
class _Combiner(BaseEstimator):  # type: ignore[misc]
    _method: ClassVar[Method]
    calibrate: bool = True
    sample: int | str = DEFAULT_SAMPLE
    random_state: Any = 0
    n_jobs: int | None = None

    def fit(self, X: Any, y: Any = None) -> Self:
        return self._fit(X, None)

    def _fit(self, X: Any, vectors: Any) -> Self:
        given = {
            key: value
            for key, value in self.get_params().items()
            if key in CombineSettings.model_fields
        }
        settings = CombineSettings.parse(given | {"method": self._method})
        stack = {
            name: as_kernel_matrix(values, f"Kernel '{name}'") for name, values in _named(X).items()
        }
        size, random = _common_shape(stack.values())[0], check_random_state(self.random_state)
        context = LearningInputs(
            shuffled=random.permutation(size),
            seed=seed_of(self.random_state),
            clusters=cluster_settings(getattr(self, "n_clusters", "auto")),
            products=None if vectors is None else _products_of(vectors, size),
        )
        with threads_for(self.n_jobs) as threads:
            learned = learn_weights(stack, settings, context, threads, threads)
        for message in learned.warnings:
            warnings.warn(message, GraphgramWarning, stacklevel=3)
        self._learned = learned
        self._diagonals = {name: matrix.diagonal() for name, matrix in stack.items()}
        self.weights_ = np.array(list(learned.weights.values()))
        self.loss_ = learned.loss
        self.loss_curve_ = np.array(learned.loss_curve)
        return self

    def transform(self, X: Any) -> Floats:
        """The combined kernel, from the same kernels between any graphs, such as test x train."""
        check_is_fitted(self)
        given, weights, scales = _named(X), self._learned.weights, self._learned.scales
        if len(given) != len(weights) or (
            isinstance(X, Mapping) and given.keys() != weights.keys()
        ):
            raise InputError(
                f"The weights are for the kernels {list(weights)}, but the stack has {list(given)}."
            )
        if not isinstance(X, Mapping):
            given = dict(zip(weights, given.values(), strict=True))
        blocks = {
            name: as_similarities(values, f"Kernel '{name}'") for name, values in given.items()
        }
        combined = np.zeros(_common_shape(blocks.values()))
        for name, block in blocks.items():
            if weights[name]:
                combined += np.float64(weights[name]) * (
                    self._calibrated(name, block, scales[name]) if scales else block
                )
        return combined

    def fit_transform(self, X: Any, y: Any = None, **given: Any) -> Floats:
        return self.fit(X, y, **given).transform(X)

    def _calibrated(self, name: str, block: Floats, scale: float) -> Floats:
        """Calibration needs each graph's similarity to itself, which a block off the diagonal does not show."""
        fitted = self._diagonals[name]
        if block.shape[0] == block.shape[1] and np.allclose(block, block.T):
            return calibrate(block, block.diagonal(), block.diagonal(), scale)
        if not np.allclose(fitted, fitted[0]):
            raise InputError(
                f"Kernel '{name}' has an uneven diagonal, so only its symmetric matrices can be calibrated. "
                "Normalise it, or transform the matrix of all the graphs together and slice the result."
            )
        return calibrate(block, fitted[:1], fitted[:1], scale)


@with_constructor
class UMKLG(_Combiner):
    """Weights for a stack of kernels, learned without labels (Sun and Kok 2025).

    A stack is M x N x N, a sequence of N x N matrices, or a mapping from names to them.
    After `fit`: `weights_` in the stack's order, `loss_` and `loss_curve_`.
    Only the eigengap starts use `n_clusters`.
    """

    _method = "umkl-g"
    power: int = 2
    start: str = "uniform"
    optimizer: str = "published"
    steps: int = 500
    n_clusters: int | str = "auto"


class AverageMKL(_Combiner):
    """Equal weights, with the interface of `UMKLG`."""

    _method = "average"


@with_constructor
class SparseUMKL(_Combiner):
    """Weights that keep common neighbours close (Mariette and Villa-Vialaneix 2018), with the interface of `UMKLG`."""

    _method = "sparse-umkl"
    neighbors: int = 10


@with_constructor
class UMKL(_Combiner):
    """Weights that rebuild each graph from its neighbours (Zhuang et al. 2011), with the interface of `UMKLG`."""

    _method = "umkl"
    neighbors: int = 10
    locality: float = 1.0
    sparsity: float = 0.001

    def fit(self, X: Any, y: Any = None, *, vectors: Any = None) -> Self:
        """`vectors` is an N x d array, or a `Graphs` for their mean propagated features, as the pipeline uses.

        Without it, a graph's vector is its point in the feature space of the kernels' average.
        """
        return self._fit(X, vectors)


def _products_of(vectors: Any, size: int) -> Callable[[Ints], Floats]:
    given = (
        vectors
        if isinstance(vectors, Graphs)
        else as_similarities(vectors, "vectors").astype(float)
    )
    if len(given) != size:
        raise InputError(
            f"vectors: there are {len(given):,}, but the kernels have {size:,} graphs. Give one for each."
        )
    if isinstance(given, Graphs):
        return lambda chosen: mean_feature_products(given[chosen])
    return lambda chosen: given[chosen] @ given[chosen].T


def _named(stack: Any) -> dict[str, Any]:
    if not isinstance(stack, Iterable):
        raise InputError(
            f"A stack is a sequence or mapping of matrices, but this is {stack!r:.80}."
        )
    return {
        str(name): values
        for name, values in (stack.items() if isinstance(stack, Mapping) else enumerate(stack))
    }


def _common_shape(matrices: Iterable[Any]) -> tuple[int, int]:
    if len(shapes := {matrix.shape for matrix in matrices}) != 1:
        raise InputError(
            f"A stack is one or more matrices of one size, but this has shapes {sorted(shapes)}."
        )
    return shapes.pop()
