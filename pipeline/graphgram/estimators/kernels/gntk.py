"""The graph neural tangent kernel as an estimator."""

from graphgram.estimators.base import GraphKernel, with_constructor


@with_constructor
class GNTKKernel(GraphKernel):
    """The graph neural tangent kernel, which stands for an infinitely wide graph network.

    Kernel regression with it equals training that network by gradient descent (Du et al. 2019).
    It needs no training, but visits every pair of nodes of every pair of graphs.

    Parameters
    ----------
    features : {"auto", "labels", "attributes", "both"}, default="auto"
        What a node starts from. "auto" takes attributes if there are any.
    standardize : bool, default=False
        Scale each attribute to mean 0 and variance 1 over the fitted graphs' nodes.
    blocks : int, default=2
        How many times each node is aggregated with its neighbours.
    layers : int, default=2
        The number of ReLU layers after each aggregation.
    aggregation : {"sum", "mean"}, default="sum"
        How a node and its neighbours become one.
    jumping_knowledge : bool, default=True
        Read out the input and every block, and not only the last block.
    max_nodes : int, default=2000
        Larger graphs are refused.
    normalize : bool, default=True
        Divide by sqrt(k_ii k_jj). False gives the raw values.
    n_jobs : int, optional
        The number of threads. None means one, and -1 means one for each core.

    Examples
    --------
    >>> import networkx as nx
    >>> import graphgram
    >>> graphs = [nx.path_graph(4), nx.path_graph(5), nx.star_graph(4)]
    >>> print(graphgram.GNTKKernel().fit_transform(graphs).round(2))
    [[1.   0.94 0.45]
     [0.94 1.   0.42]
     [0.45 0.42 1.  ]]
    """

    _kind = "gntk"
    features: str = "auto"
    standardize: bool = False
    blocks: int = 2
    layers: int = 2
    aggregation: str = "sum"
    jumping_knowledge: bool = True
    max_nodes: int = 2000
    normalize: bool = True
    n_jobs: int | None = None
