"""Estimators for the kernels that count Weisfeiler-Lehman colours."""

from typing import Any

from graphgram.estimators.base import GraphKernel, with_constructor


@with_constructor
class _ColourKernel(GraphKernel):
    """The settings of the kernels that count Weisfeiler-Lehman colours."""

    iterations: int = 3
    node_labels: bool = True
    edge_labels: bool = False
    weights: bool = False
    directed: bool = False
    bins: int = 4
    n_jobs: int | None = None


@with_constructor
class WeisfeilerLehmanKernel(_ColourKernel):
    """The cosine of two graphs' counts of Weisfeiler-Lehman colours.

    A node's colour in round h stands for its neighbourhood of depth h, and the counts run over
    rounds 0 to `iterations` (Shervashidze et al. 2011). It is the usual first choice on labelled
    graphs. Where graphs have no node labels, a node's label is its degree.

    Parameters
    ----------
    iterations : int, default=3
        The number of rounds of colour refinement.
    node_labels : bool, default=True
        Start from the nodes' labels. False starts from their degrees, and so sees shape alone.
    edge_labels : bool, default=False
        Colour by the edges' labels too, if there are any.
    weights : bool, default=False
        Colour by the edges' weights too, each by its bin and its sign.
    directed : bool, default=False
        Colour by the edges' direction too.
    bins : int, default=4
        The number of bins for weights. Each holds about an equal share of the fitted ones.
    base : str, dict or kernel estimator, optional
        Compare each round's coloured graphs by this kernel, such as ``ShortestPathKernel()``, in
        place of counting the colours. Its values are added up before they are normalised.
    normalize : bool, default=True
        Divide by sqrt(k_ii k_jj). False gives the raw values.
    n_jobs : int, optional
        The number of threads. None means one, and -1 means one for each core.

    Examples
    --------
    >>> import networkx as nx
    >>> import graphgram
    >>> graphs = [nx.path_graph(4), nx.path_graph(5), nx.star_graph(4)]
    >>> print(graphgram.WeisfeilerLehmanKernel(iterations=1).fit_transform(graphs).round(2))
    [[1.   0.96 0.34]
     [0.96 1.   0.29]
     [0.34 0.29 1.  ]]
    """

    _kind = "wl"
    base: str | dict[str, Any] | GraphKernel | None = None
    normalize: bool = True


@with_constructor
class WeisfeilerLehmanOAKernel(_ColourKernel):
    """The optimal assignment between two graphs' nodes, by Weisfeiler-Lehman colours.

    It is the normalised sum of the minima of the colour counts (Kriege et al. 2016), so common
    colours count for less than in `WeisfeilerLehmanKernel`.

    Parameters
    ----------
    iterations : int, default=3
        The number of rounds of colour refinement.
    node_labels : bool, default=True
        Start from the nodes' labels. False starts from their degrees, and so sees shape alone.
    edge_labels : bool, default=False
        Colour by the edges' labels too, if there are any.
    weights : bool, default=False
        Colour by the edges' weights too, each by its bin and its sign.
    directed : bool, default=False
        Colour by the edges' direction too.
    bins : int, default=4
        The number of bins for weights. Each holds about an equal share of the fitted ones.
    normalize : bool, default=True
        Divide by sqrt(k_ii k_jj). False gives the raw values.
    n_jobs : int, optional
        The number of threads. None means one, and -1 means one for each core.

    Examples
    --------
    >>> import networkx as nx
    >>> import graphgram
    >>> graphs = [nx.path_graph(4), nx.path_graph(5), nx.star_graph(4)]
    >>> print(graphgram.WeisfeilerLehmanOAKernel(iterations=1).fit_transform(graphs).round(2))
    [[1.   0.89 0.22]
     [0.89 1.   0.2 ]
     [0.22 0.2  1.  ]]
    """

    _kind = "wl-oa"
    normalize: bool = True


class MinMaxKernel(_ColourKernel):
    """The min-max similarity of two graphs' counts of Weisfeiler-Lehman colours.

    It is the sum of the counts' minima over the sum of their maxima (Ralaivola et al. 2005). Unlike
    a cosine, it sees a difference in size.

    Parameters
    ----------
    iterations : int, default=3
        The number of rounds of colour refinement.
    node_labels : bool, default=True
        Start from the nodes' labels. False starts from their degrees, and so sees shape alone.
    edge_labels : bool, default=False
        Colour by the edges' labels too, if there are any.
    weights : bool, default=False
        Colour by the edges' weights too, each by its bin and its sign.
    directed : bool, default=False
        Colour by the edges' direction too.
    bins : int, default=4
        The number of bins for weights. Each holds about an equal share of the fitted ones.
    n_jobs : int, optional
        The number of threads. None means one, and -1 means one for each core.

    Examples
    --------
    >>> import networkx as nx
    >>> import graphgram
    >>> graphs = [nx.path_graph(4), nx.path_graph(5), nx.star_graph(4)]
    >>> print(graphgram.MinMaxKernel(iterations=1).fit_transform(graphs).round(2))
    [[1.   0.8  0.12]
     [0.8  1.   0.11]
     [0.12 0.11 1.  ]]
    """

    _kind = "minmax"


class TanimotoKernel(_ColourKernel):
    """The Weisfeiler-Lehman colours that both graphs have, over those that either has.

    For molecules, this is the Tanimoto similarity of circular fingerprints (Ralaivola et al. 2005).
    Each colour counts once, however often it occurs.

    Parameters
    ----------
    iterations : int, default=3
        The number of rounds of colour refinement.
    node_labels : bool, default=True
        Start from the nodes' labels. False starts from their degrees, and so sees shape alone.
    edge_labels : bool, default=False
        Colour by the edges' labels too, if there are any.
    weights : bool, default=False
        Colour by the edges' weights too, each by its bin and its sign.
    directed : bool, default=False
        Colour by the edges' direction too.
    bins : int, default=4
        The number of bins for weights. Each holds about an equal share of the fitted ones.
    n_jobs : int, optional
        The number of threads. None means one, and -1 means one for each core.

    Examples
    --------
    >>> import networkx as nx
    >>> import graphgram
    >>> graphs = [nx.path_graph(4), nx.path_graph(5), nx.star_graph(4)]
    >>> print(graphgram.TanimotoKernel(iterations=1).fit_transform(graphs).round(2))
    [[1.   0.8  0.14]
     [0.8  1.   0.12]
     [0.14 0.12 1.  ]]
    """

    _kind = "tanimoto"
