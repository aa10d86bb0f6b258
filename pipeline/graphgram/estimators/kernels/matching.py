"""Estimators for the kernels that match the nodes of one graph with those of another."""

from graphgram.estimators.base import GraphKernel, with_constructor


@with_constructor
class WassersteinWLKernel(GraphKernel):
    """The Wasserstein distance between two graphs' node embeddings, as a kernel.

    The kernel is exp(-lambda W1) between the sets of Weisfeiler-Lehman node embeddings (Togninalli
    et al. 2019). On labels it is quick. On attributes it solves a transport problem for each pair,
    which is slow, and it is not positive semidefinite.

    Parameters
    ----------
    features : {"auto", "labels", "attributes"}, default="auto"
        What the embeddings start from. "auto" takes attributes if there are any.
    standardize : bool, default=False
        Scale each attribute to mean 0 and variance 1 over the fitted graphs' nodes.
    iterations : int, default=3
        The number of rounds of refinement or of averaging.
    edge_labels : bool, default=False
        Colour by the edges' labels too, if there are any. It has no effect on attributes.
    weights : bool, default=False
        Colour by the edges' weights too, each by its bin and its sign. Attributes are averaged
        by weight.
    directed : bool, default=False
        Colour by the edges' direction too. Attributes flow along the edges.
    bins : int, default=4
        The number of bins for weights. Each holds about an equal share of the fitted ones.
    lambda_ : float, default=1.0
        How quickly the similarity falls. Choose it near one over a typical distance.
    max_nodes : int, default=2000
        On attributes, larger graphs are refused.
    n_jobs : int, optional
        The number of threads. None means one, and -1 means one for each core.

    Examples
    --------
    >>> import networkx as nx
    >>> import graphgram
    >>> graphs = [nx.path_graph(4), nx.path_graph(5), nx.star_graph(4)]
    >>> print(graphgram.WassersteinWLKernel(iterations=1).fit_transform(graphs).round(2))
    [[1.   0.86 0.47]
     [0.86 1.   0.45]
     [0.47 0.45 1.  ]]
    """

    _kind = "wwl"
    features: str = "auto"
    standardize: bool = False
    iterations: int = 3
    edge_labels: bool = False
    weights: bool = False
    directed: bool = False
    bins: int = 4
    lambda_: float = 1.0
    max_nodes: int = 2000
    n_jobs: int | None = None


@with_constructor
class PyramidMatchKernel(GraphKernel):
    """The pyramid match of two graphs' nodes, placed by adjacency eigenvectors.

    Nodes match if they fall in the same cell of a grid, and matches in finer grids count for more
    (Nikolentzos et al. 2017). It sees global shape. Where eigenvalues repeat, the value depends on
    the order of the nodes.

    Parameters
    ----------
    dimensions : int, default=6
        The number of eigenvectors.
    levels : int, default=4
        The finest grid cuts each axis into 2^levels cells.
    node_labels : bool, default=True
        Match only nodes with equal labels.
    max_nodes : int, default=6000
        Larger graphs are refused.
    normalize : bool, default=True
        Divide by sqrt(k_ii k_jj). False gives the raw values.
    n_jobs : int, optional
        The number of threads. None means one, and -1 means one for each core.

    Examples
    --------
    >>> import networkx as nx
    >>> import graphgram
    >>> graphs = [nx.path_graph(4), nx.path_graph(6), nx.star_graph(4)]
    >>> print(graphgram.PyramidMatchKernel(dimensions=1).fit_transform(graphs).round(2))
    [[1.   0.26 0.45]
     [0.26 1.   0.05]
     [0.45 0.05 1.  ]]
    """

    _kind = "pyramid-match"
    dimensions: int = 6
    levels: int = 4
    node_labels: bool = True
    max_nodes: int = 6000
    normalize: bool = True
    n_jobs: int | None = None
