"""Kernel weights as estimators."""

import warnings
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from graphgram.errors import GraphgramWarning, InputError
from graphgram.estimators.base import with_constructor
from graphgram.estimators.diagonals import as_diagonal, infer_diagonals
from graphgram.estimators.matrices import (
    as_kernel_matrix,
    as_named_stack,
    as_similarities,
    common_shape,
)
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
from graphgram.matrix.views import Calibration, Summand, calibrated_sum
from graphgram.support.arrays import Floats, Ints


@with_constructor
class _Combiner(BaseEstimator):  # type: ignore[misc]
    """What every way of learning weights shares."""

    _method: ClassVar[Method]
    calibrate: bool | str = True
    sample: int | str = DEFAULT_SAMPLE
    random_state: Any = 0
    n_jobs: int | None = None

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn a weight for each kernel of a stack.

        Parameters
        ----------
        X : array of shape (M, N, N), or a sequence or mapping of N x N matrices
            The Gram matrices of the same graphs under M kernels. A mapping names them.
        y : ignored
            No classes are used.

        Returns
        -------
        self
        """
        return self._fit(X, vectors=None)

    def transform(
        self, X: Any, *, row_diagonals: Any = None, column_diagonals: Any = None
    ) -> Floats:
        """Return the combined kernel, from the same kernels between any graphs.

        Calibration needs each graph's similarity to itself. The Gram matrix of the fitted graphs,
        alone or with others, shows that on its diagonal. In a test x train block, the test graphs
        are taken to have the fitted graphs' one value, as they do under a normalised kernel. If
        the fitted graphs' values differ, or the block could be read either way, an `InputError`
        is raised unless the diagonals are given.

        Parameters
        ----------
        X : array of shape (M, rows, columns), or a sequence or mapping of matrices
            The kernels, in the order or under the names that `fit` had.
        row_diagonals : array of shape (M, rows), or a sequence or mapping, optional
            Under each kernel, the similarity of each row's graph to itself.
        column_diagonals : array of shape (M, columns), or a sequence or mapping, optional
            The same for the columns. By default they are the fitted graphs.

        Returns
        -------
        ndarray of float64, of shape (rows, columns)
        """
        check_is_fitted(self)
        blocks = {
            name: as_similarities(values, f"Kernel '{name}'")
            for name, values in self._by_fitted_name(X, "the stack").items()
        }
        shape = common_shape(blocks.values())
        calibrations = self._calibrations(blocks, row_diagonals, column_diagonals)
        weights = self._learned.weights
        summands = (
            Summand(weights[name], block, calibrations.get(name))
            for name, block in blocks.items()
            if weights[name]
        )
        return calibrated_sum(summands, shape, np.float64)

    def fit_transform(self, X: Any, y: Any = None, **given: Any) -> Floats:
        """Learn the weights, and return the combined Gram matrix.

        Parameters
        ----------
        X, y, **given
            As for `fit`.

        Returns
        -------
        ndarray of float64, of shape (N, N)
        """
        return self.fit(X, y, **given).transform(X)

    def _fit(self, X: Any, vectors: Any) -> Self:
        parameters = self.get_params()
        given = {key: parameters[key] for key in parameters if key in CombineSettings.model_fields}
        settings = CombineSettings.parse(given | {"method": self._method})
        stack = {
            name: as_kernel_matrix(values, f"Kernel '{name}'")
            for name, values in as_named_stack(X).items()
        }
        size, _ = common_shape(stack.values())
        inputs = LearningInputs(
            shuffled=check_random_state(self.random_state).permutation(size),
            seed=seed_of(self.random_state),
            clusters=cluster_settings(parameters.get("n_clusters", "auto")),
            products=None if vectors is None else _dot_products_of(vectors, size),
        )
        with threads_for(self.n_jobs) as threads:
            learned = learn_weights(stack, settings, inputs, threads, threads)
        for message in learned.warnings:
            warnings.warn(message, GraphgramWarning, stacklevel=3)

        self._learned = learned
        self._diagonals = {name: matrix.diagonal() for name, matrix in stack.items()}
        self.weights_ = np.array(list(learned.weights.values()))
        self.loss_ = learned.loss
        self.loss_curve_ = np.array(learned.loss_curve)
        return self

    def _by_fitted_name(self, stack: Any, what: str) -> dict[str, Any]:
        """Return a stack's entries under the fitted kernels' names. A sequence goes by order."""
        given = as_named_stack(stack)
        names = list(self._learned.weights)
        if isinstance(stack, Mapping):
            if given.keys() == set(names):
                return given
        elif len(given) == len(names):
            return dict(zip(names, given.values(), strict=True))
        raise InputError(f"The weights are for the kernels {names}, but {what} has {list(given)}.")

    def _calibrations(
        self, blocks: Mapping[str, Floats], row_diagonals: Any, column_diagonals: Any
    ) -> dict[str, Calibration]:
        """Return how to calibrate each block that has weight. It is empty without calibration."""
        scales = self._learned.scales
        if scales is None:
            return {}
        weights = self._learned.weights
        fitted = {
            name: self._diagonals[name] for name in blocks if weights[name] and name in scales
        }
        if not fitted:
            return {}
        row_count, column_count = common_shape(blocks.values())

        if row_diagonals is None:
            if column_diagonals is not None:
                raise InputError("column_diagonals needs row_diagonals. Give both.")
            rows = columns = infer_diagonals(blocks, fitted)
        else:
            rows = self._given_diagonals(row_diagonals, row_count, "row_diagonals")
            if column_diagonals is None:
                column_diagonals = self._diagonals
            columns = self._given_diagonals(column_diagonals, column_count, "column_diagonals")
        return {name: Calibration(rows[name], columns[name], scales[name]) for name in fitted}

    def _given_diagonals(self, diagonals: Any, count: int, argument: str) -> dict[str, Floats]:
        return {
            name: as_diagonal(values, count, f"{argument} for kernel '{name}'")
            for name, values in self._by_fitted_name(diagonals, argument).items()
        }


@with_constructor
class UMKLG(_Combiner):
    """Weights for a stack of kernels, learned without known classes by UMKL-G.

    UMKL-G (Sun and Kok 2025) looks for weights under which each row of the combined kernel is close
    to a sharpened copy of itself. A stack is an M x N x N array, a sequence of N x N matrices, or a
    mapping from names to them.

    Parameters
    ----------
    calibrate : bool or "variance", default=True
        Replace each kernel by exp(-r / median(r)), where r = k_ii + k_jj - 2 k_ij, so that none
        wins by its scale alone. Kernels with no structure then get no weight. With "variance",
        each kernel is instead rescaled to vary as much as the others, so that none wins by being
        flat. Use that with the converging optimiser.
    sample : int or "all", default=2048
        The number of graphs that the weights are learned on.
    random_state : int, RandomState or None, default=0
        Seeds the sample and the start.
    n_jobs : int, optional
        The number of threads. None means one, and -1 means one for each core.
    power : {2, 3, 4}, default=2
        The power that sharpens each row.
    start : {"uniform", "dirichlet", "eigengap", "inverse-eigengap"}, default="uniform"
        The weights to start from: equal, random, or by each kernel's Laplacian eigengap.
    optimizer : {"published", "converging"}, default="published"
        The first takes `steps` steps of projected Adam. The second runs to a local minimum, which
        favours flat kernels, so use it with calibration.
    steps : int, default=500
        The most steps that the optimiser takes.
    n_clusters : int or "auto", default="auto"
        Which eigengap the eigengap starts look at. Nothing else uses it.

    Attributes
    ----------
    weights_ : ndarray of shape (M,)
        The weights, in the stack's order. They are not negative, and sum to 1.
    loss_ : float
        UMKL-G's loss at those weights, over all the graphs.
    loss_curve_ : ndarray
        The loss on the sample, at the start and after each step.

    Examples
    --------
    >>> import networkx as nx
    >>> import graphgram
    >>> graphs = [make(n) for make in (nx.cycle_graph, nx.star_graph) for n in (4, 5, 6, 7)]
    >>> kernels = [graphgram.VertexHistogramKernel(), graphgram.ShortestPathKernel()]
    >>> stack = [kernel.fit_transform(graphs) for kernel in kernels]
    >>> model = graphgram.UMKLG().fit(stack)
    >>> model.weights_.round(2).tolist()
    [0.08, 0.92]
    >>> model.transform(stack).shape
    (8, 8)

    The weights also serve new graphs, as a test x train block.

    >>> new = [nx.cycle_graph(9)]
    >>> model.transform([kernel.transform(new) for kernel in kernels]).shape
    (1, 8)
    """

    _method = "umkl-g"
    power: int = 2
    start: str = "uniform"
    optimizer: str = "published"
    steps: int = 500
    n_clusters: int | str = "auto"


class AverageMKL(_Combiner):
    """Equal weights for a stack of kernels.

    This is the baseline that learned weights should beat. It takes stacks as `UMKLG` does.

    Parameters
    ----------
    calibrate : bool or "variance", default=True
        Replace each kernel by exp(-r / median(r)), where r = k_ii + k_jj - 2 k_ij, so that none
        wins by its scale alone. Kernels with no structure then get no weight.
    sample : int or "all", default=2048
        The number of graphs that calibration looks at.
    random_state : int, RandomState or None, default=0
        Seeds the sample.
    n_jobs : int, optional
        The number of threads. None means one, and -1 means one for each core.

    Attributes
    ----------
    weights_ : ndarray of shape (M,)
        The weights, in the stack's order. They are not negative, and sum to 1.
    loss_ : float
        UMKL-G's loss at those weights, over all the graphs.
    loss_curve_ : ndarray
        Empty, since nothing is optimised.

    Examples
    --------
    >>> import networkx as nx
    >>> import graphgram
    >>> graphs = [make(n) for make in (nx.cycle_graph, nx.star_graph) for n in (4, 5, 6, 7)]
    >>> kernels = [graphgram.VertexHistogramKernel(), graphgram.ShortestPathKernel()]
    >>> stack = [kernel.fit_transform(graphs) for kernel in kernels]
    >>> graphgram.AverageMKL().fit(stack).weights_.tolist()
    [0.5, 0.5]
    """

    _method = "average"


@with_constructor
class SparseUMKL(_Combiner):
    """Weights for a stack of kernels that keep common neighbours close.

    Sparse UMKL (Mariette and Villa-Vialaneix 2018) counts the kernels in which two graphs are
    neighbours, and looks for a combination in which such graphs have similar rows. It takes stacks
    as `UMKLG` does.

    Parameters
    ----------
    calibrate : bool or "variance", default=True
        Replace each kernel by exp(-r / median(r)), where r = k_ii + k_jj - 2 k_ij, so that none
        wins by its scale alone. Kernels with no structure then get no weight.
    sample : int, default=2048
        The number of graphs that the weights are learned on.
    random_state : int, RandomState or None, default=0
        Seeds the sample.
    n_jobs : int, optional
        The number of threads. None means one, and -1 means one for each core.
    neighbors : int, default=10
        How many of a graph's most similar graphs count as its neighbours.

    Attributes
    ----------
    weights_ : ndarray of shape (M,)
        The weights, in the stack's order. They are not negative, and sum to 1.
    loss_ : float
        UMKL-G's loss at those weights, over all the graphs.
    loss_curve_ : ndarray
        The method's own objective at each step.

    Examples
    --------
    >>> import networkx as nx
    >>> import graphgram
    >>> graphs = [make(n) for make in (nx.cycle_graph, nx.star_graph) for n in (4, 5, 6, 7)]
    >>> kernels = [graphgram.VertexHistogramKernel(), graphgram.ShortestPathKernel()]
    >>> stack = [kernel.fit_transform(graphs) for kernel in kernels]
    >>> graphgram.SparseUMKL(neighbors=3).fit(stack).weights_.round(2).tolist()
    [1.0, 0.0]
    """

    _method = "sparse-umkl"
    neighbors: int = 10


@with_constructor
class UMKL(_Combiner):
    """Weights for a stack of kernels under which neighbours rebuild each graph.

    UMKL (Zhuang et al. 2011) gives each graph a vector, and minimises the error of rebuilding it
    from its neighbours' vectors, weighted by the combined kernel. It takes stacks as `UMKLG` does.

    Parameters
    ----------
    calibrate : bool or "variance", default=True
        Replace each kernel by exp(-r / median(r)), where r = k_ii + k_jj - 2 k_ij, so that none
        wins by its scale alone. Kernels with no structure then get no weight.
    sample : int, default=2048
        The number of graphs that the weights are learned on.
    random_state : int, RandomState or None, default=0
        Seeds the sample.
    n_jobs : int, optional
        The number of threads. None means one, and -1 means one for each core.
    neighbors : int, default=10
        The most graphs that rebuild each graph.
    locality : float, default=1.0
        The penalty on the neighbours' weighted squared distances.
    sparsity : float, default=0.001
        The penalty on the number of neighbours.

    Attributes
    ----------
    weights_ : ndarray of shape (M,)
        The weights, in the stack's order. They are not negative, and sum to 1.
    loss_ : float
        UMKL-G's loss at those weights, over all the graphs.
    loss_curve_ : ndarray
        The method's own objective at each step.

    Examples
    --------
    >>> import networkx as nx
    >>> import graphgram
    >>> graphs = [make(n) for make in (nx.cycle_graph, nx.star_graph) for n in (4, 5, 6, 7)]
    >>> kernels = [graphgram.VertexHistogramKernel(), graphgram.ShortestPathKernel()]
    >>> stack = [kernel.fit_transform(graphs) for kernel in kernels]
    >>> model = graphgram.UMKL(neighbors=3).fit(stack, vectors=graphgram.as_graphs(graphs))
    >>> model.weights_.round(2).tolist()
    [0.0, 1.0]
    """

    _method = "umkl"
    neighbors: int = 10
    locality: float = 1.0
    sparsity: float = 0.001

    def fit(self, X: Any, y: Any = None, *, vectors: Any = None) -> Self:
        """Learn a weight for each kernel of a stack.

        Parameters
        ----------
        X : array of shape (M, N, N), or a sequence or mapping of N x N matrices
            The Gram matrices of the same graphs under M kernels. A mapping names them.
        y : ignored
            No classes are used.
        vectors : array of shape (N, d), or Graphs, optional
            A vector for each graph. `Graphs` stand for their mean propagated node features, which
            the pipeline uses. By default, a graph's vector is its point in the feature space of
            the kernels' average.

        Returns
        -------
        self
        """
        return self._fit(X, vectors)


def _dot_products_of(vectors: Any, size: int) -> Callable[[Ints], Floats]:
    """Return a function that gives the dot products between the vectors at some positions."""
    given: Graphs | Floats
    if isinstance(vectors, Graphs):
        given = vectors
    else:
        given = as_similarities(vectors, "vectors").astype(float)
    if len(given) != size:
        raise InputError(
            f"vectors: there are {len(given):,}, but the kernels have {size:,} graphs. "
            "Give one for each."
        )
    if isinstance(given, Graphs):
        return lambda positions: mean_feature_products(given[positions])
    return lambda positions: given[positions] @ given[positions].T
