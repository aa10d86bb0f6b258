"""Kernel weights as an estimator."""

import warnings
from collections.abc import Iterable, Mapping
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from graphgram.arrays import Floats
from graphgram.errors import GraphgramWarning, InputError
from graphgram.estimators.matrices import as_kernel_matrix, as_similarities
from graphgram.estimators.threads import threads_for
from graphgram.learn.combine import DEFAULT_SAMPLE, CombineSettings, learn_weights
from graphgram.matrix.views import calibrate


class UMKLG(BaseEstimator):  # type: ignore[misc]
    """Weights for a stack of kernels, learned without labels (Sun and Kok 2025).

    A stack is M x N x N, a sequence of N x N matrices, or a mapping from names to them.
    After `fit`: `weights_` in the stack's order, `loss_` and `loss_curve_`.
    """

    def __init__(
        self,
        *,
        power: int = 2,
        calibrate: bool = True,
        steps: int = 500,
        sample: int | str = DEFAULT_SAMPLE,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.power = power
        self.calibrate = calibrate
        self.steps = steps
        self.sample = sample
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        settings = CombineSettings.parse({key: getattr(self, key) for key in ("power", "calibrate", "steps", "sample")})
        stack = {name: as_kernel_matrix(values, f"Kernel '{name}'") for name, values in _named(X).items()}
        shuffled = check_random_state(self.random_state).permutation(_common_shape(stack.values())[0])
        with threads_for(self.n_jobs) as threads:
            learned = learn_weights(stack, settings, shuffled, threads, threads)
        for message in learned.warnings:
            warnings.warn(message, GraphgramWarning, stacklevel=2)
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
        if len(given) != len(weights) or (isinstance(X, Mapping) and given.keys() != weights.keys()):
            raise InputError(f"The weights are for the kernels {list(weights)}, but the stack has {list(given)}.")
        if not isinstance(X, Mapping):
            given = dict(zip(weights, given.values(), strict=True))
        blocks = {name: as_similarities(values, f"Kernel '{name}'") for name, values in given.items()}
        combined = np.zeros(_common_shape(blocks.values()))
        for name, block in blocks.items():
            if weights[name]:
                combined += np.float64(weights[name]) * (
                    self._calibrated(name, block, scales[name]) if scales else block
                )
        return combined

    def fit_transform(self, X: Any, y: Any = None) -> Floats:
        return self.fit(X).transform(X)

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


def _named(stack: Any) -> dict[str, Any]:
    if not isinstance(stack, Iterable):
        raise InputError(f"A stack is a sequence or mapping of matrices, but this is {stack!r:.80}.")
    return {str(name): values for name, values in (stack.items() if isinstance(stack, Mapping) else enumerate(stack))}


def _common_shape(matrices: Iterable[Any]) -> tuple[int, int]:
    if len(shapes := {matrix.shape for matrix in matrices}) != 1:
        raise InputError(f"A stack is one or more matrices of one size, but this has shapes {sorted(shapes)}.")
    return shapes.pop()
