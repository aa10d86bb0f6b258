"""What every kernel estimator shares."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self, TypeVar, dataclass_transform

from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from graphgram.errors import InputError
from graphgram.estimators.fitted import FittedKernel, warn_of_unused_edges
from graphgram.kernels.devices import check_device
from graphgram.kernels.registry import kernel_class
from graphgram.readers.objects import as_graphs, as_graphs_like
from graphgram.support.arrays import Array, Floats

_Estimator = TypeVar("_Estimator")


@dataclass_transform(kw_only_default=True, eq_default=False)
def with_constructor(estimator: type[_Estimator]) -> type[_Estimator]:
    """Give a class the constructor that scikit-learn asks for: keywords that are only stored."""
    return dataclass(estimator, kw_only=True, repr=False, eq=False)


class GraphKernel(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """One member of a kernel, whose `transform` gives similarities to the fitted graphs."""

    _kind: ClassVar[str]
    n_jobs: int | None

    def fit(self, X: Any, y: Any = None) -> Self:
        """Encode the graphs that later graphs will be compared with.

        Parameters
        ----------
        X : Graphs or sequence of graphs
            Anything that `as_graphs` takes.
        y : ignored
            Accepted so that the estimator fits in a scikit-learn pipeline.

        Returns
        -------
        self
        """
        device: Any = getattr(self, "device", "cpu")
        check_device(device)
        kernel = kernel_class(self._kind).parse(self._settings())
        if len(kernel.members()) > 1:
            raise InputError(f"{kernel.swept}: an estimator is one kernel, so give a single value.")
        graphs = as_graphs(X)
        warn_of_unused_edges(graphs, [kernel])
        classes = self._classes(y, len(graphs))
        self._fitted = FittedKernel(kernel, graphs, device, self.n_jobs, classes)
        return self

    def transform(self, X: Any) -> Floats:
        """Return the similarities of some graphs to the fitted ones.

        Parameters
        ----------
        X : Graphs or sequence of graphs
            Graphs with the same kinds of labels and attributes as the fitted ones.

        Returns
        -------
        ndarray of float32, of shape (len(X), number of fitted graphs)
        """
        check_is_fitted(self)
        features = self._fitted.encode(as_graphs_like(X, self._fitted.labels), self.n_jobs)
        return self._fitted.compare(features, self.n_jobs)[0]

    def fit_transform(self, X: Any, y: Any = None) -> Floats:
        """Fit, and return the Gram matrix. Each pair is computed once.

        Parameters
        ----------
        X, y
            As for `fit`.

        Returns
        -------
        ndarray of float32, of shape (len(X), len(X))
        """
        self.fit(X, y)
        return self._fitted.gram(self.n_jobs)[0]

    def embed(self, X: Any) -> Any:
        """Return some graphs' explicit features, for a linear model.

        The kernels that count things give a sparse matrix, with a column for each thing that a
        fitted graph has. The dot product of a row with a fitted graph's row is the kernel's value.
        Kernels that are ratios, such as `MinMaxKernel` and the fingerprints, give plain counts.

        `MMDKernel` with an `embedding` gives the mean embeddings, whose squared distance is d2.
        `InfoGraphKernel` and `GraphCLKernel` give their networks' vectors.

        Parameters
        ----------
        X : Graphs or sequence of graphs
            Graphs with the same kinds of labels and attributes as the fitted ones.

        Returns
        -------
        scipy.sparse.csr_array or ndarray, with a row for each graph

        Raises
        ------
        InputError
            If the kernel has no explicit features.

        Examples
        --------
        >>> import networkx as nx
        >>> import graphgram
        >>> graphs = [nx.path_graph(4), nx.star_graph(3)]
        >>> kernel = graphgram.VertexHistogramKernel(normalize=False).fit(graphs)
        >>> kernel.embed(graphs).toarray().tolist()  # The counts of the degrees 1, 2 and 3.
        [[2.0, 2.0, 0.0], [3.0, 0.0, 1.0]]
        """
        check_is_fitted(self)
        features = self._fitted.encode(as_graphs_like(X, self._fitted.labels), self.n_jobs)
        return self._fitted.feature_map(features)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return the fitted graphs' ids, which name the columns of `transform`.

        Parameters
        ----------
        input_features : ignored
            Accepted for scikit-learn's sake.

        Returns
        -------
        ndarray of str
        """
        check_is_fitted(self)
        return self._fitted.ids

    def __sklearn_is_fitted__(self) -> bool:
        # scikit-learn's usual test would take the setting `lambda_` for a result.
        return hasattr(self, "_fitted")

    def _classes(self, y: Any, count: int) -> list[object] | None:
        """Return what the kernel may see of `y`, for `count` graphs."""
        return None

    def _settings(self) -> dict[str, Any]:
        """Return the kernel's settings, named as in a config."""
        settings = {
            key.removesuffix("_"): value
            for key, value in self.get_params(deep=False).items()
            if key not in ("n_jobs", "device")
        }
        if isinstance(settings.get("base"), GraphKernel):
            settings["base"] = _as_config_entry(settings["base"])
        return settings


def as_config_entries(kernels: Any) -> list[Any]:
    """Return the kernels as a config lists them. Estimators that share a kind are numbered."""
    if not isinstance(kernels, list | tuple) or not kernels:
        raise InputError(
            f"kernels: got {kernels!r:.80}, but it should be a list of one or more kernels."
        )
    entries = [_as_config_entry(kernel) for kernel in kernels]
    kinds = [entry.get("kind") for entry in entries if isinstance(entry, Mapping)]
    for position, kernel in enumerate(kernels):
        if isinstance(kernel, GraphKernel) and kinds.count(kernel._kind) > 1:
            entries[position]["name"] = f"{kernel._kind}-{position}"
    return entries


def _as_config_entry(kernel: Any) -> Any:
    if isinstance(kernel, str):
        return {"kind": kernel}
    if isinstance(kernel, GraphKernel):
        return {"kind": kernel._kind, **kernel._settings()}
    return kernel
