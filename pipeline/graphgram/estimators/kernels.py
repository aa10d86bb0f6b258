"""An estimator for each kernel. docs/kernels.md explains the settings."""

from collections.abc import Sequence

from graphgram.estimators.base import GraphKernel


class MMDKernel(GraphKernel):
    """exp(-gamma d2), where d2 is the squared MMD between two graphs' level-L node vectors (Sun and Fan 2024)."""

    _kind = "mmd"

    def __init__(
        self,
        *,
        features: str = "auto",
        standardize: bool = False,
        levels: int = 2,
        bandwidths: float | Sequence[float] = (0.01, 0.1, 1.0, 10.0, 100.0),
        reduce: str = "max",
        distance: str = "squared",
        gamma: float = 1.0,
        device: str = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self.features = features
        self.standardize = standardize
        self.levels = levels
        self.bandwidths = bandwidths
        self.reduce = reduce
        self.distance = distance
        self.gamma = gamma
        self.device = device
        self.n_jobs = n_jobs


class WeisfeilerLehmanKernel(GraphKernel):
    """The cosine of Weisfeiler-Lehman colour counts over rounds 0 to `iterations` (Shervashidze et al. 2011)."""

    _kind = "wl"

    def __init__(self, *, iterations: int = 3, edge_labels: bool = False, n_jobs: int | None = None) -> None:
        self.iterations = iterations
        self.edge_labels = edge_labels
        self.n_jobs = n_jobs
