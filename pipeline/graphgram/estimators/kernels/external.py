"""Estimators for the kernels that look graphs up in a file."""

from os import PathLike

from graphgram.estimators.base import GraphKernel, with_constructor


@with_constructor
class PrecomputedKernel(GraphKernel):
    """A Gram matrix from a file, looked up by the graphs' ids.

    It brings in a kernel that another program computed. Rows are matched with graphs by id, never
    by position, so give the graphs ids with `as_graphs`.

    Parameters
    ----------
    path : str or path
        A ``.npy`` file, or the folder of a Zarr array, that holds a symmetric N x N matrix.
    ids : str or path, optional
        The rows' ids: a text file with one to a line, or a ``.npy`` or Zarr array. By default they
        are the Zarr array's coordinate.
    normalize : bool, default=False
        Divide each entry by sqrt(k_ii k_jj).
    n_jobs : int, optional
        The number of threads. None means one, and -1 means one for each core.

    Examples
    --------
    >>> import networkx as nx
    >>> import numpy as np
    >>> import graphgram
    >>> np.save("values.npy", [[1.0, 0.5, 0.2], [0.5, 1.0, 0.4], [0.2, 0.4, 1.0]])
    >>> np.savetxt("ids.txt", ["a", "b", "c"], fmt="%s")
    >>> graphs = graphgram.as_graphs([nx.path_graph(2), nx.path_graph(3)], ids=["c", "a"])
    >>> kernel = graphgram.PrecomputedKernel(path="values.npy", ids="ids.txt")
    >>> print(kernel.fit_transform(graphs).round(2))
    [[1.  0.2]
     [0.2 1. ]]
    """

    _kind = "precomputed"
    path: str | PathLike[str]
    ids: str | PathLike[str] | None = None
    normalize: bool = False
    n_jobs: int | None = None


@with_constructor
class VectorKernel(GraphKernel):
    """An RBF or cosine kernel on embeddings from a file, looked up by the graphs' ids.

    It brings in a graph network or any other method that gives each graph a vector. Rows are
    matched with graphs by id, never by position, so give the graphs ids with `as_graphs`.

    Parameters
    ----------
    path : str or path
        A ``.npy`` file, or the folder of a Zarr array, that holds an N x d array.
    ids : str or path, optional
        The rows' ids: a text file with one to a line, or a ``.npy`` or Zarr array. By default they
        are the Zarr array's coordinate.
    metric : {"rbf", "cosine"}, default="rbf"
        "rbf" is exp(-gamma |x - y|^2). "cosine" can be negative.
    gamma : float or "auto", default="auto"
        For "rbf". "auto" is one over the mean squared distance between rows.
    n_jobs : int, optional
        The number of threads. None means one, and -1 means one for each core.

    Examples
    --------
    >>> import networkx as nx
    >>> import numpy as np
    >>> import graphgram
    >>> np.save("values.npy", [[1.0, 0.0], [0.0, 1.0], [3.0, 4.0]])
    >>> np.savetxt("ids.txt", ["a", "b", "c"], fmt="%s")
    >>> graphs = graphgram.as_graphs([nx.path_graph(2), nx.path_graph(3)], ids=["c", "a"])
    >>> kernel = graphgram.VectorKernel(path="values.npy", ids="ids.txt", metric="cosine")
    >>> print(kernel.fit_transform(graphs).round(2))
    [[1.  0.6]
     [0.6 1. ]]
    """

    _kind = "vectors"
    path: str | PathLike[str]
    ids: str | PathLike[str] | None = None
    metric: str = "rbf"
    gamma: float | str = "auto"
    n_jobs: int | None = None
