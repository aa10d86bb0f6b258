"""A kernel's explicit features, as a step of a scikit-learn pipeline."""

from typing import Any, Self

from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.utils.validation import check_is_fitted

from graphgram.errors import InputError
from graphgram.estimators.base import GraphKernel


class KernelFeatures(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """A transformer that gives a kernel's explicit features, in place of its similarities.

    A linear model on these costs time and memory linear in the number of graphs, where a Gram
    matrix is quadratic. The kernel's `embed` method says what the features are.

    Parameters
    ----------
    kernel : kernel estimator
        One that counts things, or an `MMDKernel` with an `embedding`.

    Attributes
    ----------
    kernel_ : kernel estimator
        A fitted copy of `kernel`.

    Examples
    --------
    >>> import networkx as nx
    >>> from sklearn.pipeline import make_pipeline
    >>> from sklearn.svm import LinearSVC
    >>> import graphgram
    >>> graphs = [make(n) for make in (nx.path_graph, nx.cycle_graph) for n in (4, 5, 6)]
    >>> features = graphgram.KernelFeatures(graphgram.WeisfeilerLehmanKernel())
    >>> model = make_pipeline(features, LinearSVC()).fit(graphs, ["path"] * 3 + ["ring"] * 3)
    >>> model.predict([nx.cycle_graph(9)]).tolist()
    ['ring']
    """

    def __init__(self, kernel: GraphKernel) -> None:
        self.kernel = kernel

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit a copy of the kernel, which settles the features' columns.

        Parameters
        ----------
        X, y
            As for the kernel's `fit`.
        """
        if not isinstance(self.kernel, GraphKernel):
            raise InputError(
                f"kernel: got {self.kernel!r:.80}, but it should be one of graphgram's kernel "
                "estimators, such as WeisfeilerLehmanKernel()."
            )
        self.kernel_ = clone(self.kernel).fit(X, y)
        return self

    def transform(self, X: Any) -> Any:
        """Return a row of features for each graph.

        Parameters
        ----------
        X : Graphs or sequence of graphs
            Graphs with the same kinds of labels and attributes as the fitted ones.
        """
        check_is_fitted(self)
        return self.kernel_.embed(X)

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Fit, and return the fitted graphs' features. Each graph is encoded once.

        Parameters
        ----------
        X, y
            As for the kernel's `fit`.
        """
        fitted = self.fit(X, y).kernel_._fitted
        return fitted.feature_map(fitted.features)
