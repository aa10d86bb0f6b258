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
from graphgram.estimators.matrices import as_kernel_matrix
from graphgram.estimators.threads import threads_for
from graphgram.learn.combine import DEFAULT_SAMPLE, CombineSettings, combined_matrix, learn_weights
from graphgram.matrix import KernelMatrix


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
        stack = _as_stack(X)
        shuffled = check_random_state(self.random_state).permutation(next(iter(stack.values())).shape[0])
        with threads_for(self.n_jobs) as threads:
            learned = learn_weights(stack, settings, shuffled, threads, threads)
        for message in learned.warnings:
            warnings.warn(message, GraphgramWarning, stacklevel=2)
        self._learned = learned
        self.weights_ = np.array(list(learned.weights.values()))
        self.loss_ = learned.loss
        self.loss_curve_ = np.array(learned.loss_curve)
        return self

    def transform(self, X: Any) -> Floats:
        """The combined kernel of a stack of the same kernels, over the same or other graphs."""
        check_is_fitted(self)
        stack, names = _as_stack(X), list(self._learned.weights)
        if len(stack) != len(names) or (isinstance(X, Mapping) and stack.keys() != set(names)):
            raise InputError(f"The weights are for the kernels {names}, but the stack has {list(stack)}.")
        if not isinstance(X, Mapping):
            stack = dict(zip(names, stack.values(), strict=True))
        combined = combined_matrix(stack, self._learned.weights, self._learned.scales)
        everything = slice(0, combined.shape[0])
        return combined.block(everything, everything)

    def fit_transform(self, X: Any, y: Any = None) -> Floats:
        return self.fit(X).transform(X)


def _as_stack(given: Any) -> Mapping[str, KernelMatrix]:
    if not isinstance(given, Iterable):
        raise InputError(f"A stack is a sequence or mapping of N x N matrices, but this is {given!r:.80}.")
    named = given.items() if isinstance(given, Mapping) else enumerate(given)
    stack = {str(name): as_kernel_matrix(values, f"Kernel '{name}'") for name, values in named}
    if len(shapes := {matrix.shape for matrix in stack.values()}) != 1:
        raise InputError(f"A stack is one or more matrices of one size, but this has shapes {sorted(shapes)}.")
    return stack
