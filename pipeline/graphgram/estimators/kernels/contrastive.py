"""InfoGraph and GraphCL as estimators."""

from collections.abc import Sequence

import numpy as np
from sklearn.utils.validation import check_is_fitted

from graphgram.estimators.base import GraphKernel, with_constructor
from graphgram.support.arrays import Floats


@with_constructor
class _ContrastiveKernel(GraphKernel):
    """The settings of the network and of its training."""

    features: str = "auto"
    standardize: bool = False
    levels: int = 3
    width: int = 32
    gamma: float = 1.0
    epochs: int = 20
    epoch_size: int = 8192
    batch_size: int = 128
    learning_rate: float = 0.01
    seed: int = 0
    device: str = "auto"
    n_jobs: int | None = None

    @property
    def loss_curve_(self) -> Floats:
        """The mean loss in each epoch."""
        check_is_fitted(self)
        return np.array(self._fitted.checkpoint.loss_curve)


class InfoGraphKernel(_ContrastiveKernel):
    """A Gaussian kernel on the graphs' vectors from InfoGraph, which `fit` trains with no classes.

    The network learns to tell a graph's own nodes from those of other graphs (Sun et al. 2020).
    Training needs the ``torch`` extra, and `transform` does not.

    Parameters
    ----------
    features : {"auto", "labels", "attributes", "both"}, default="auto"
        What a node starts from. "auto" takes attributes if there are any.
    standardize : bool, default=False
        Scale each attribute to mean 0 and variance 1 over the fitted graphs' nodes.
    levels : int, default=3
        How many times each node is added up with its neighbours.
    width : int, default=32
        The width of each level. A graph's vector has `levels` times as many entries.
    gamma : float, default=1.0
        The kernel is exp(-gamma |x - y|^2), in units of the vectors' mean squared distance.
    epochs : int, default=20
        The number of epochs.
    epoch_size : int, default=8192
        The most graphs that an epoch draws.
    batch_size : int, default=128
        The most graphs in a batch.
    learning_rate : float, default=0.01
        The learning rate of Adam.
    seed : int, default=0
        Seeds the starting weights and the batches.
    device : {"auto", "cpu", "cuda"}, default="auto"
        Where to train. "auto" uses a GPU if there is one.
    n_jobs : int, optional
        The number of threads. None means one, and -1 means one for each core.

    Attributes
    ----------
    loss_curve_ : ndarray
        The mean loss in each epoch.

    Examples
    --------
    >>> import networkx as nx
    >>> import graphgram
    >>> graphs = [make(n) for make in (nx.path_graph, nx.star_graph) for n in (4, 5, 6)]
    >>> kernel = graphgram.InfoGraphKernel(levels=2, width=8).fit(graphs)
    >>> kernel.transform([nx.star_graph(5)]).argmax().item()
    4
    >>> kernel.embed(graphs).shape
    (6, 16)
    """

    _kind = "infograph"


@with_constructor
class GraphCLKernel(_ContrastiveKernel):
    """A Gaussian kernel on the graphs' vectors from GraphCL, which `fit` trains with no classes.

    The network learns to match two damaged copies of each graph (You et al. 2020). Training needs
    the ``torch`` extra, and `transform` does not.

    Parameters
    ----------
    features : {"auto", "labels", "attributes", "both"}, default="auto"
        What a node starts from. "auto" takes attributes if there are any.
    standardize : bool, default=False
        Scale each attribute to mean 0 and variance 1 over the fitted graphs' nodes.
    levels : int, default=3
        How many times each node is added up with its neighbours.
    width : int, default=32
        The width of each level. A graph's vector has `levels` times as many entries.
    gamma : float, default=1.0
        The kernel is exp(-gamma |x - y|^2), in units of the vectors' mean squared distance.
    epochs : int, default=20
        The number of epochs.
    epoch_size : int, default=8192
        The most graphs that an epoch draws.
    batch_size : int, default=128
        The most graphs in a batch.
    learning_rate : float, default=0.01
        The learning rate of Adam.
    seed : int, default=0
        Seeds the starting weights and the batches.
    device : {"auto", "cpu", "cuda"}, default="auto"
        Where to train. "auto" uses a GPU if there is one.
    n_jobs : int, optional
        The number of threads. None means one, and -1 means one for each core.
    augmentations : str or sequence of str, default=("nodes", "subgraph")
        Each copy of a batch is damaged in one of these ways. "nodes" drops nodes, "edges" moves
        edges, "features" masks nodes' features, and "subgraph" keeps a connected part.
    share : float, default=0.2
        How much of a graph is damaged.
    temperature : float, default=0.2
        What the loss divides the cosines by.

    Attributes
    ----------
    loss_curve_ : ndarray
        The mean loss in each epoch.

    Examples
    --------
    >>> import networkx as nx
    >>> import graphgram
    >>> graphs = [make(n) for make in (nx.path_graph, nx.star_graph) for n in (4, 5, 6)]
    >>> kernel = graphgram.GraphCLKernel(levels=2, width=8).fit(graphs)
    >>> kernel.transform([nx.star_graph(5)]).argmax().item()
    4
    >>> kernel.embed(graphs).shape
    (6, 16)
    """

    _kind = "graphcl"
    augmentations: str | Sequence[str] = ("nodes", "subgraph")
    share: float = 0.2
    temperature: float = 0.2
