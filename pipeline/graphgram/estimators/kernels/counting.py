"""Estimators for the kernels that count labels, paths, subgraphs or walks."""

from graphgram.estimators.base import GraphKernel, with_constructor


@with_constructor
class VertexHistogramKernel(GraphKernel):
    """The cosine of two graphs' histograms of node labels.

    This baseline ignores structure (Sugiyama and Borgwardt 2015). Where graphs have no node labels,
    a node's label is its degree.

    Parameters
    ----------
    normalize : bool, default=True
        Divide by sqrt(k_ii k_jj). False gives the raw values.
    n_jobs : int, optional
        The number of threads. None means one, and -1 means one for each core.

    Examples
    --------
    >>> import networkx as nx
    >>> import graphgram
    >>> graphs = [nx.path_graph(4), nx.path_graph(5), nx.star_graph(4)]
    >>> print(graphgram.VertexHistogramKernel().fit_transform(graphs).round(2))
    [[1.   0.98 0.69]
     [0.98 1.   0.54]
     [0.69 0.54 1.  ]]
    """

    _kind = "vertex"
    normalize: bool = True
    n_jobs: int | None = None


@with_constructor
class EdgeHistogramKernel(GraphKernel):
    """The cosine of two graphs' histograms of edge labels.

    This baseline ignores structure (Sugiyama and Borgwardt 2015). Unlabelled edges all share one
    label. A graph with no edges has similarity 1 to others like it, and 0 to the rest.

    Parameters
    ----------
    node_labels : bool, default=False
        Tell edges apart by their ends' labels too. Where those name the same nodes in every graph,
        this is the cosine of the two adjacency matrices.
    weights : bool, default=False
        Count an edge as much as it weighs. Negative weights are counted apart from positive ones.
    directed : bool, default=False
        With `node_labels`, tell an edge from its reverse.
    normalize : bool, default=True
        Divide by sqrt(k_ii k_jj). False gives the raw values.
    n_jobs : int, optional
        The number of threads. None means one, and -1 means one for each core.

    Examples
    --------
    >>> import networkx as nx
    >>> import graphgram
    >>> ethane = nx.Graph([(0, 1, {"label": "single"})])
    >>> propene = nx.Graph([(0, 1, {"label": "double"}), (1, 2, {"label": "single"})])
    >>> print(graphgram.EdgeHistogramKernel().fit_transform([ethane, propene]).round(2))
    [[1.   0.71]
     [0.71 1.  ]]
    """

    _kind = "edge"
    node_labels: bool = False
    weights: bool = False
    directed: bool = False
    normalize: bool = True
    n_jobs: int | None = None


@with_constructor
class ShortestPathKernel(GraphKernel):
    """The cosine of two graphs' counts of shortest paths.

    It counts (label, label, distance) over the connected pairs of nodes (Borgwardt and Kriegel
    2005), and so sees long-range structure. Where graphs have no node labels, a node's label is its
    degree.

    Parameters
    ----------
    node_labels : bool, default=True
        Use the labels at a path's ends. False counts distances alone.
    weights : bool, default=False
        Take the edges' weights as their lengths. Negative ones are refused.
    directed : bool, default=False
        Follow edges in their direction only.
    resolution : float or "auto", default="auto"
        With `weights`, distances are rounded to multiples of this. "auto" is 1 if the fitted
        lengths are whole numbers up to 16, and otherwise half their median.
    max_nodes : int, default=20000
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
    >>> print(graphgram.ShortestPathKernel().fit_transform(graphs).round(2))
    [[1.   0.71 0.  ]
     [0.71 1.   0.  ]
     [0.   0.   1.  ]]
    """

    _kind = "shortest-path"
    node_labels: bool = True
    weights: bool = False
    directed: bool = False
    resolution: float | str = "auto"
    max_nodes: int = 20_000
    normalize: bool = True
    n_jobs: int | None = None


@with_constructor
class GraphletKernel(GraphKernel):
    """The cosine of two graphs' frequencies of small induced subgraphs.

    Subgraphs are counted by isomorphism class, disconnected ones included (Shervashidze et al.
    2009). It ignores labels, and suits small graphs: in large sparse ones the empty subgraph
    dominates.

    Parameters
    ----------
    size : int, default=4
        The number of nodes in a subgraph, from 3 to 8. Sizes 3 and 4 are counted exactly, and
        larger ones are sampled.
    samples : int, default=2000
        The number of subgraphs sampled from each graph.
    seed : int, default=0
        Seeds the samples, together with each graph's edges.
    max_steps : float, default=1e11
        At size 4, a graph that could take more steps to count is refused.
    normalize : bool, default=True
        Divide by sqrt(k_ii k_jj). False gives the raw values.
    n_jobs : int, optional
        The number of threads. None means one, and -1 means one for each core.

    Examples
    --------
    >>> import networkx as nx
    >>> import graphgram
    >>> graphs = [nx.path_graph(4), nx.path_graph(5), nx.star_graph(4)]
    >>> print(graphgram.GraphletKernel(size=3).fit_transform(graphs).round(2))
    [[1.   0.94 0.59]
     [0.94 1.   0.45]
     [0.59 0.45 1.  ]]
    """

    _kind = "graphlet"
    size: int = 4
    samples: int = 2000
    seed: int = 0
    max_steps: float = 1e11
    normalize: bool = True
    n_jobs: int | None = None


@with_constructor
class RandomWalkKernel(GraphKernel):
    """The normalised count of the walks that two graphs have in common.

    Walks are weighted by their length t (Gaertner et al. 2003). Without labels the kernel is quick,
    and often nearly flat. With labels it builds a product graph for each pair.

    Parameters
    ----------
    series : {"exponential", "geometric"}, default="exponential"
        The weight of a walk: lambda^t / t!, or lambda^t.
    lambda_ : float, default=0.1
        The decay. For the geometric series, lambda times a graph's squared spectral radius must be
        at most 0.999.
    node_labels : bool, default=False
        Count only the pairs of walks whose nodes have the same labels.
    edge_labels : bool, default=False
        Count only the pairs of walks whose edges have the same labels.
    max_steps : float, default=1e8
        With labels, a graph is refused if the square of its nodes plus twice its edges is more.
    normalize : bool, default=True
        Divide by sqrt(k_ii k_jj). False gives the raw values.
    n_jobs : int, optional
        The number of threads. None means one, and -1 means one for each core.

    Examples
    --------
    >>> import networkx as nx
    >>> import graphgram
    >>> graphs = [nx.path_graph(4), nx.complete_graph(6)]
    >>> print(graphgram.RandomWalkKernel().fit_transform(graphs).round(2))
    [[1.   0.55]
     [0.55 1.  ]]
    """

    _kind = "random-walk"
    series: str = "exponential"
    lambda_: float = 0.1
    node_labels: bool = False
    edge_labels: bool = False
    max_steps: float = 1e8
    normalize: bool = True
    n_jobs: int | None = None
