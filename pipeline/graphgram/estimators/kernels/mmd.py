"""MMD-GK as an estimator."""

from collections.abc import Sequence

from graphgram.estimators.base import GraphKernel, with_constructor


@with_constructor
class MMDKernel(GraphKernel):
    """The maximum mean discrepancy (MMD) between two graphs' node vectors, as a kernel.

    MMD-GK (Sun and Fan 2024) smooths the nodes' features over the edges, and treats each graph as
    the set of its node vectors. The kernel is exp(-gamma d2), where d2 is the squared MMD between
    two such sets. It suits real attributes, and gives graded similarity between neighbourhoods.
    Where graphs have no node labels, a node's label is its degree.

    Parameters
    ----------
    features : {"auto", "labels", "attributes", "both"}, default="auto"
        What a node starts from: its one-hot label, its attributes, or both. "auto" takes attributes
        if there are any.
    standardize : bool, default=False
        Scale each attribute to mean 0 and variance 1 over the fitted graphs' nodes.
    levels : int, default=2
        How many times the features are smoothed.
    bandwidths : float or sequence of float, default=(0.01, 0.1, 1.0, 10.0, 100.0)
        The values of h in exp(-|z - z'|^2 / h), which compares two node vectors.
    reduce : {"max", "mean"}, default="max"
        How the bandwidths' d2 become one. "max" is published, but only "mean" gives a positive
        semidefinite kernel.
    distance : {"squared", "root"}, default="squared"
        "root" gives exp(-gamma sqrt(d2)), as the authors' code does.
    gamma : float, default=1.0
        How quickly the similarity falls with the distance.
    device : {"auto", "cpu", "cuda"}, default="auto"
        Where to compute. "auto" uses a GPU if there is one and the work repays it.
    n_jobs : int, optional
        The number of threads. None means one, and -1 means one for each core.

    Examples
    --------
    >>> import networkx as nx
    >>> import graphgram
    >>> kernel = graphgram.MMDKernel(levels=1).fit([nx.path_graph(4), nx.star_graph(4)])
    >>> print(kernel.transform([nx.path_graph(5)]).round(2))
    [[0.94 0.32]]
    """

    _kind = "mmd"
    features: str = "auto"
    standardize: bool = False
    levels: int = 2
    bandwidths: float | Sequence[float] = (0.01, 0.1, 1.0, 10.0, 100.0)
    reduce: str = "max"
    distance: str = "squared"
    gamma: float = 1.0
    device: str = "auto"
    n_jobs: int | None = None
