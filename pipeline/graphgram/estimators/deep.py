"""Deep MMD-GK as an estimator."""

from typing import Any, Self

import numpy as np

from graphgram.errors import InputError
from graphgram.estimators.base import with_constructor
from graphgram.estimators.kernels import MMDKernel
from graphgram.learn.deep.state import TrainingState

_MISSING = ("nan", "<NA>")  # As NumPy and pandas print them.


@with_constructor
class DeepMMDKernel(MMDKernel):
    """MMD between node vectors from a graph network, which `fit` trains (Sun and Fan 2024).

    Only the loss "scl" looks at `y`, in which None or NaN marks a graph that it must not train on.
    After `fit`: `layers_`, the weight matrices, and `loss_curve_`, the mean loss in each epoch.
    """

    _kind = "deep-mmd"
    gamma: float = 10.0
    width: int | str = "auto"
    loss: str = "ucl"
    alpha: float = 1.0
    share: float = 0.33
    share_of: str = "pairs"
    reverse_kl: bool = False
    fixed_target: bool = False
    epochs: int = 300
    epoch_size: int = 8192
    batch_size: int = 128
    learning_rate: float = 0.01
    seed: int = 0

    def fit(self, X: Any, y: Any = None) -> Self:
        super().fit(X, y)
        state = TrainingState.from_checkpoint(self._fitted.checkpoint, self.levels)
        self.layers_ = state.layers
        self.loss_curve_ = np.array(state.loss_curve)
        return self

    def _classes(self, y: Any, count: int) -> list[object] | None:
        if self.loss != "scl" or y is None:
            return None
        classes = np.asarray(y, dtype=object)
        if classes.shape != (count,):
            raise InputError(
                f"y has shape {classes.shape}, but should hold a class for each of the {count:,} graphs."
            )
        return [
            None if not isinstance(name, str) and str(name) in _MISSING else name
            for name in classes.tolist()
        ]

    def _settings(self) -> dict[str, Any]:
        return super()._settings() | {"train": "all" if self.loss == "scl" else None}
