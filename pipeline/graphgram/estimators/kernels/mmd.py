"""MMD-GK as an estimator."""

from collections.abc import Sequence

from sklearn.utils.validation import check_is_fitted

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
    features : {"auto", "labels", "attributes", "both", "structure", "edges"}, default="auto"
        What a node starts from: its one-hot label, its attributes, or both. "auto" takes attributes
        if there are any. "structure" describes the node's surroundings by degrees, triangles and
        random walks, and by strengths and in- and out-degrees if `weights` and `directed` ask.
        "edges" has only what those two add. Both are always standardised.
    weights : bool, default=False
        Smooth by the edges' weights. A negative weight subtracts the neighbour's features.
    directed : bool, default=False
        Smooth along the edges' direction.
    weight_unit : float or "auto", default=1.0
        The weight that counts as much as a node's own features. "auto" is the median size of the
        fitted weights, so that their unit does not matter.
    standardize : bool, default=False
        Scale each attribute to mean 0 and variance 1 over the fitted graphs' nodes.
    levels : int, default=2
        How many times the features are smoothed. With 0 they are compared as they are.
    bandwidths : float, sequence of float or "auto", default=(0.01, 0.1, 1.0, 10.0, 100.0)
        The values of h in exp(-|z - z'|^2 / h), which compares two node vectors. "auto" is short
        for (1/8, 1/4, 1/2, 1, 2) with `relative_bandwidths`.
    relative_bandwidths : bool, default=False
        Take `bandwidths` as multiples of the mean squared distance between node vectors, in a
        sample of the fitted graphs.
    reduce : {"max", "mean"}, default="max"
        How the bandwidths' d2 become one. "max" is published, but only "mean" gives a positive
        semidefinite kernel.
    distance : {"squared", "root"}, default="squared"
        "root" gives exp(-gamma sqrt(d2)), as the authors' code does.
    gamma : float or "auto", default=1.0
        How quickly the similarity falls with the distance. "auto" is one over the median distance
        among a sample of the fitted graphs.
    embedding : int, optional
        Approximate the kernel by mean embeddings with this many random Fourier features (Rahimi
        and Recht 2007), such as 2048. The cost is then linear in the graphs' size, and not
        quadratic. None gives the exact kernel.
    seed : int, default=0
        Decides the embedding's random features, and the sample on which scales are measured.
    max_nodes : int, default=100000
        The exact kernel refuses a larger graph. An embedding has no limit.
    device : {"auto", "cpu", "cuda"}, default="auto"
        Where to compute. "auto" uses a GPU if there is one and the work repays it.
    n_jobs : int, optional
        The number of threads. None means one, and -1 means one for each core.

    Attributes
    ----------
    embedding_error_ : float or None
        The embedding's relative error in d2, measured against the exact kernel on a sample of the
        fitted graphs. It is None for the exact kernel.

    Examples
    --------
    >>> import networkx as nx
    >>> import graphgram
    >>> kernel = graphgram.MMDKernel(levels=1).fit([nx.path_graph(4), nx.star_graph(4)])
    >>> print(kernel.transform([nx.path_graph(5)]).round(2))
    [[0.94 0.32]]

    Large graphs with no labels are best compared by their structure, through an embedding.

    >>> graphs = [nx.grid_2d_graph(30, 30), nx.grid_2d_graph(20, 50), nx.balanced_tree(3, 6)]
    >>> kernel = graphgram.MMDKernel(
    ...     features="structure", levels=0, bandwidths="auto", reduce="mean", embedding=2048
    ... )
    >>> print(kernel.fit_transform(graphs)[0] > 0.9)
    [ True  True False]
    >>> kernel.embedding_error_ < 0.05
    True
    """

    _kind = "mmd"
    features: str = "auto"
    weights: bool = False
    directed: bool = False
    weight_unit: float | str = 1.0
    standardize: bool = False
    levels: int = 2
    bandwidths: float | Sequence[float] | str = (0.01, 0.1, 1.0, 10.0, 100.0)
    relative_bandwidths: bool = False
    reduce: str = "max"
    distance: str = "squared"
    gamma: float | str = 1.0
    embedding: int | None = None
    seed: int = 0
    max_nodes: int = 100_000
    device: str = "auto"
    n_jobs: int | None = None

    @property
    def embedding_error_(self) -> float | None:
        """The embedding's measured relative error in d2, or None for the exact kernel."""
        check_is_fitted(self)
        return self._fitted.kernel.state.get("embedding_error")
