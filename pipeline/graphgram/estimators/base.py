"""What every kernel estimator shares."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self, TypeVar, dataclass_transform

from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from graphgram.errors import InputError
from graphgram.estimators.fitted import FittedKernel
from graphgram.kernels.devices import check_device
from graphgram.kernels.registry import kernel_class
from graphgram.readers.objects import as_graphs
from graphgram.support.arrays import Array, Floats

_Estimator = TypeVar("_Estimator")


@dataclass_transform(kw_only_default=True, eq_default=False)
def with_constructor(estimator: type[_Estimator]) -> type[_Estimator]:
    """Writes the constructor that scikit-learn asks for: keywords that are only stored."""
    return dataclass(estimator, kw_only=True, repr=False, eq=False)


class GraphKernel(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """One member of a kernel: `transform` gives float32 similarities to the graphs seen by `fit`."""

    _kind: ClassVar[str]
    n_jobs: int | None

    def fit(self, X: Any, y: Any = None) -> Self:
        device: Any = getattr(self, "device", "cpu")
        check_device(device)
        kernel = kernel_class(self._kind).parse(self._settings())
        if len(kernel.members()) > 1:
            raise InputError(f"{kernel.swept}: an estimator is one kernel, so give a single value.")
        graphs = as_graphs(X)
        self._fitted = FittedKernel(
            kernel, graphs, device, self.n_jobs, self._classes(y, len(graphs))
        )
        return self

    def transform(self, X: Any) -> Floats:
        """Similarities, as len(X) x the fitted graphs."""
        check_is_fitted(self)
        return self._fitted.compare(self._fitted.encode(as_graphs(X), self.n_jobs), self.n_jobs)[0]

    def fit_transform(self, X: Any, y: Any = None) -> Floats:
        """The Gram matrix, with each pair computed once."""
        return self.fit(X, y)._fitted.gram(self.n_jobs)[0]

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The fitted graphs' ids, which name the columns of `transform`."""
        check_is_fitted(self)
        return self._fitted.ids

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(
            self, "_fitted"
        )  # The usual test would take the setting `lambda_` for a result.

    def _classes(self, y: Any, count: int) -> list[object] | None:
        """What the kernel may see of `y`."""
        return None

    def _settings(self) -> dict[str, Any]:
        """As a config would give them."""
        return {
            key.removesuffix("_"): v
            for key, v in self.get_params().items()
            if key not in ("n_jobs", "device")
        }
