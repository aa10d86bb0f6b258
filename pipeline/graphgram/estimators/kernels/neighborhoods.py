"""Estimators for the kernels that know a node by a hash of its surroundings."""

from graphgram.estimators.base import GraphKernel, with_constructor


@with_constructor
class PropagationKernel(GraphKernel):
    """The pairs of nodes that fall in the same random bin, as their features spread.

    In each round, a node takes the mean of its neighbours' distributions of labels, or of their
    attributes. Nodes that are near each other mostly share a bin (Neumann et al. 2016). It is the
    quickest kernel on attributes.

    Parameters
    ----------
    features : {"auto", "labels", "attributes", "both"}, default="auto"
        What a node starts from. "auto" takes attributes if there are any.
    standardize : bool, default=False
        Scale each attribute to mean 0 and variance 1 over the fitted graphs' nodes.
    iterations : int, default=4
        The number of rounds after round 0.
    metric : {"l1", "l2"}, default="l1"
        The distance that the bins follow. On labels, these are the total variation and the
        Hellinger distance.
    label_width : float, default=0.01
        The width of the bins for labels.
    attribute_width : float, default=4.0
        The width of each attribute's bins, in the attributes' own units.
    seed : int, default=0
        Decides the bins. They do not depend on the graphs.
    max_steps : float, default=1e10
        A graph is refused if its rounds, distinct labels and size multiply to more.
    normalize : bool, default=True
        Divide by sqrt(k_ii k_jj). False gives the raw values.
    n_jobs : int, optional
        The number of threads. None means one, and -1 means one for each core.

    Examples
    --------
    >>> import networkx as nx
    >>> import graphgram
    >>> graphs = [nx.path_graph(4), nx.path_graph(5), nx.star_graph(4)]
    >>> print(graphgram.PropagationKernel(iterations=1).fit_transform(graphs).round(2))
    [[1.   0.98 0.34]
     [0.98 1.   0.27]
     [0.34 0.27 1.  ]]
    """

    _kind = "propagation"
    features: str = "auto"
    standardize: bool = False
    iterations: int = 4
    metric: str = "l1"
    label_width: float = 0.01
    attribute_width: float = 4.0
    seed: int = 0
    max_steps: float = 1e10
    normalize: bool = True
    n_jobs: int | None = None


@with_constructor
class NSPDKernel(GraphKernel):
    """The neighbourhood subgraph pairwise distance kernel.

    It counts the pairs of nodes at each distance, each node known by the subgraph around it (Costa
    and De Grave 2010). Every radius and distance counts equally. It suits molecules and other
    sparse, labelled graphs.

    Parameters
    ----------
    radius : int, default=3
        The largest radius of a subgraph.
    distance : int, default=4
        The largest distance between the two nodes.
    edge_labels : bool, default=True
        Use the edges' labels too, if there are any.
    max_steps : float, default=1e10
        A graph that would take more steps is refused.
    normalize : bool, default=True
        Divide by sqrt(k_ii k_jj). False gives the raw values.
    n_jobs : int, optional
        The number of threads. None means one, and -1 means one for each core.

    Examples
    --------
    >>> import networkx as nx
    >>> import graphgram
    >>> graphs = [nx.path_graph(4), nx.path_graph(5), nx.star_graph(4)]
    >>> print(graphgram.NSPDKernel(radius=1, distance=2).fit_transform(graphs).round(2))
    [[1.   0.71 0.11]
     [0.71 1.   0.09]
     [0.11 0.09 1.  ]]
    """

    _kind = "nspd"
    radius: int = 3
    distance: int = 4
    edge_labels: bool = True
    max_steps: float = 1e10
    normalize: bool = True
    n_jobs: int | None = None


@with_constructor
class NeighborhoodHashKernel(GraphKernel):
    """The share of two graphs' nodes whose neighbourhoods have the same hash.

    A label is an array of bits, which each round mixes with the neighbours' by exclusive or. The
    kernel is the mean over the rounds of the nodes that match over all nodes (Hido and Kashima
    2009).

    Parameters
    ----------
    iterations : int, default=3
        The number of rounds.
    count_sensitive : bool, default=False
        Hash how often each label occurs among the neighbours. Otherwise two equal ones cancel.
    bits : int, default=64
        The length of a label. With few bits, unrelated neighbourhoods match by chance.
    seed : int, default=0
        Decides each label's bits.
    n_jobs : int, optional
        The number of threads. None means one, and -1 means one for each core.

    Examples
    --------
    >>> import networkx as nx
    >>> import graphgram
    >>> graphs = [nx.path_graph(4), nx.path_graph(5), nx.star_graph(4)]
    >>> print(graphgram.NeighborhoodHashKernel(iterations=1).fit_transform(graphs).round(2))
    [[1.  0.8 0. ]
     [0.8 1.  0. ]
     [0.  0.  1. ]]
    """

    _kind = "neighborhood-hash"
    iterations: int = 3
    count_sensitive: bool = False
    bits: int = 64
    seed: int = 0
    n_jobs: int | None = None
