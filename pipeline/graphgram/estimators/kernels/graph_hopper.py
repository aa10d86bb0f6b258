"""GraphHopper as an estimator."""

from graphgram.estimators.base import GraphKernel, with_constructor


@with_constructor
class GraphHopperKernel(GraphKernel):
    """A comparison of two graphs' shortest paths, node by node.

    For every two shortest paths of equal length, it adds up a kernel on their nodes in turn
    (Feragen et al. 2013). Labels must be equal, and attributes are compared by `node_kernel`.

    Parameters
    ----------
    features : {"auto", "labels", "attributes", "both"}, default="auto"
        What a node starts from. "auto" takes attributes if there are any.
    standardize : bool, default=False
        Scale each attribute to mean 0 and variance 1 over the fitted graphs' nodes.
    node_kernel : {"gaussian", "linear"}, default="gaussian"
        exp(-gamma |x - y|^2), or the dot product, which is far quicker.
    gamma : float or "auto", default="auto"
        "auto" is one over the number of attributes, which suits standardised ones.
    max_nodes : int, default=2000
        Larger graphs are refused.
    max_diameter : int, default=100
        A graph with a longer shortest path is refused.
    normalize : bool, default=True
        Divide by sqrt(k_ii k_jj). False gives the raw values.
    n_jobs : int, optional
        The number of threads. None means one, and -1 means one for each core.

    Examples
    --------
    >>> import networkx as nx
    >>> import graphgram
    >>> graphs = [nx.path_graph(4), nx.path_graph(5), nx.star_graph(4)]
    >>> print(graphgram.GraphHopperKernel().fit_transform(graphs).round(2))
    [[1.   0.91 0.32]
     [0.91 1.   0.21]
     [0.32 0.21 1.  ]]
    """

    _kind = "graph-hopper"
    features: str = "auto"
    standardize: bool = False
    node_kernel: str = "gaussian"
    gamma: float | str = "auto"
    max_nodes: int = 2000
    max_diameter: int = 100
    normalize: bool = True
    n_jobs: int | None = None
