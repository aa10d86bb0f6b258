"""The core framework as an estimator."""

from typing import Any

from graphgram.estimators.base import GraphKernel, with_constructor


@with_constructor
class CoreKernel(GraphKernel):
    """The sum of another kernel over two graphs' k-cores.

    A k-core is the largest subgraph in which every node has at least k neighbours. Comparing each
    pair of them gives dense parts more weight (Nikolentzos et al. 2018).

    Parameters
    ----------
    base : str, dict or kernel estimator, default="shortest-path"
        The kernel that compares two cores, such as ``WeisfeilerLehmanKernel()``. Its values are
        added up before they are normalised.
    normalize : bool, default=True
        Divide by sqrt(k_ii k_jj). False gives the raw values.
    n_jobs : int, optional
        The number of threads. None means one, and -1 means one for each core.

    Examples
    --------
    >>> import networkx as nx
    >>> import graphgram
    >>> graphs = [nx.path_graph(4), nx.path_graph(5), nx.star_graph(4)]
    >>> print(graphgram.CoreKernel(base="wl").fit_transform(graphs).round(2))
    [[1.   0.61 0.17]
     [0.61 1.   0.15]
     [0.17 0.15 1.  ]]
    """

    _kind = "core"
    base: str | dict[str, Any] | GraphKernel = "shortest-path"
    normalize: bool = True
    n_jobs: int | None = None
