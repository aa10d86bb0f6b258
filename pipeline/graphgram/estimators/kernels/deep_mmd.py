"""Deep MMD-GK as an estimator."""

from typing import Any, ClassVar, Self

import numpy as np

from graphgram.errors import InputError
from graphgram.estimators.base import with_constructor
from graphgram.estimators.kernels.mmd import MMDKernel
from graphgram.learn.deep.state import TrainingState

_MISSING = ("nan", "<NA>")  # How NumPy and pandas print a missing value.


@with_constructor
class DeepMMDKernel(MMDKernel):
    """MMD between node vectors from a graph network, which `fit` trains.

    Deep MMD-GK (Sun and Fan 2024) is `MMDKernel` with a learned linear map and a LeakyReLU at each
    level. Training needs the ``torch`` extra, and `transform` does not.

    Parameters
    ----------
    features : {"auto", "labels", "attributes", "both", "structure"}, default="auto"
        What a node starts from: its one-hot label, its attributes, or both. "auto" takes attributes
        if there are any. "structure" is as for `MMDKernel`.
    standardize : bool, default=False
        Scale each attribute to mean 0 and variance 1 over the fitted graphs' nodes.
    levels : int, default=2
        The number of layers.
    bandwidths : float or sequence of float, default=(0.01, 0.1, 1.0, 10.0, 100.0)
        The values of h in exp(-|z - z'|^2 / h), which compares two node vectors.
    reduce : {"max", "mean"}, default="max"
        How the bandwidths' d2 become one. "max" is published, but only "mean" gives a positive
        semidefinite kernel.
    distance : {"squared", "root"}, default="squared"
        "root" gives exp(-gamma sqrt(d2)), as the authors' code does.
    gamma : float, default=10.0
        How quickly the similarity falls with the distance.
    max_nodes : int, default=100000
        A larger graph is refused.
    device : {"auto", "cpu", "cuda"}, default="auto"
        Where to compute. "auto" uses a GPU if there is one and the work repays it.
    n_jobs : int, optional
        The number of threads. None means one, and -1 means one for each core.
    width : int or "auto", default="auto"
        The width of each layer. "auto" is the width of the input, up to 128.
    loss : {"ucl", "scl", "kl"}, default="ucl"
        "scl" contrasts the classes in `y`. "ucl" contrasts the most similar pairs of a batch with
        the least similar. "kl" draws each row of similarities towards a sharpened copy.
    alpha : float, default=1.0
        The weight of the negative pairs in "scl" and "ucl".
    share : float, default=0.33
        The share, up to 0.5, that "ucl" takes as positive pairs, and again as negative ones.
    share_of : {"pairs", "graphs"}, default="pairs"
        Whether that is a share of the batch's pairs or of its graphs.
    reverse_kl : bool, default=False
        For "kl", use KL(p || q) in place of KL(q || p).
    fixed_target : bool, default=False
        For "kl", let no gradient pass through the target p.
    epochs : int, default=300
        The number of epochs. With 0, the seeded starting weights are kept.
    epoch_size : int, default=8192
        The most graphs that an epoch draws.
    batch_size : int, default=128
        The most graphs in a batch.
    learning_rate : float, default=0.01
        The learning rate of Adam.
    seed : int, default=0
        Seeds the starting weights and the batches.

    Attributes
    ----------
    layers_ : list of ndarray
        The weight matrix of each layer.
    loss_curve_ : ndarray
        The mean loss in each epoch.

    Examples
    --------
    >>> import networkx as nx
    >>> import graphgram
    >>> graphs = [make(n) for make in (nx.path_graph, nx.star_graph) for n in (4, 5, 6)]
    >>> classes = ["path"] * 3 + ["star"] * 3
    >>> kernel = graphgram.DeepMMDKernel(loss="scl", epochs=10, width=4).fit(graphs, classes)
    >>> bool(kernel.loss_curve_[-1] < kernel.loss_curve_[0])
    True
    >>> kernel.transform([nx.star_graph(5)]).shape
    (1, 6)
    """

    _kind = "deep-mmd"
    # These two of MMDKernel's parameters do not apply, so the constructor does not take them.
    embedding: ClassVar[None] = None  # type: ignore[misc]
    relative_bandwidths: ClassVar[bool] = False  # type: ignore[misc]
    weights: ClassVar[bool] = False  # type: ignore[misc]
    directed: ClassVar[bool] = False  # type: ignore[misc]
    weight_unit: ClassVar[float] = 1.0  # type: ignore[misc]
    gamma: float = 10.0
    width: int | str = "auto"
    loss: str = "ucl"
    alpha: float = 1.0
    share: float = 0.33
    share_of: str = "pairs"
    reverse_kl: bool = False
    fixed_target: bool = False
    epochs: int = 300
    epoch_size: int = 8192
    batch_size: int = 128
    learning_rate: float = 0.01
    seed: int = 0

    def fit(self, X: Any, y: Any = None) -> Self:
        """Train the network, and encode the graphs that later graphs will be compared with.

        Parameters
        ----------
        X : Graphs or sequence of graphs
            Anything that `as_graphs` takes.
        y : sequence, optional
            Each graph's class. Only the loss "scl" looks at it, and does not train on a graph
            whose class is None or NaN.

        Returns
        -------
        self
        """
        super().fit(X, y)
        state = TrainingState.from_checkpoint(self._fitted.checkpoint)
        self.layers_ = state.layers
        self.loss_curve_ = np.array(state.loss_curve)
        return self

    def _classes(self, y: Any, count: int) -> list[object] | None:
        if self.loss != "scl" or y is None:
            return None
        classes = np.asarray(y, dtype=object)
        if classes.shape != (count,):
            raise InputError(
                f"y has shape {classes.shape}, but should hold a class for each of the "
                f"{count:,} graphs."
            )
        return [None if _is_missing(name) else name for name in classes.tolist()]

    def _settings(self) -> dict[str, Any]:
        # The estimator has no setting `train`, since `y` says which graphs have a class.
        train = "all" if self.loss == "scl" else None
        return super()._settings() | {"train": train}


def _is_missing(name: object) -> bool:
    return not isinstance(name, str) and str(name) in _MISSING
