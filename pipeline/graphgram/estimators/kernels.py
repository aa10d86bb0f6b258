"""An estimator for each kernel. docs/kernels.md explains the settings."""

from collections.abc import Sequence
from os import PathLike

from graphgram.estimators.base import GraphKernel, with_constructor


@with_constructor
class MMDKernel(GraphKernel):
    """exp(-gamma d2), where d2 is the squared MMD between two graphs' level-L node vectors (Sun and Fan 2024)."""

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


@with_constructor
class VertexHistogramKernel(GraphKernel):
    """The cosine of the histograms of node labels."""

    _kind = "vertex"
    n_jobs: int | None = None


@with_constructor
class EdgeHistogramKernel(GraphKernel):
    """The cosine of the histograms of edge labels."""

    _kind = "edge"
    n_jobs: int | None = None


@with_constructor
class _ColourKernel(GraphKernel):
    iterations: int = 3
    node_labels: bool = True
    edge_labels: bool = False
    n_jobs: int | None = None


class WeisfeilerLehmanKernel(_ColourKernel):
    """The cosine of Weisfeiler-Lehman colour counts over rounds 0 to `iterations` (Shervashidze et al. 2011)."""

    _kind = "wl"


class WeisfeilerLehmanOAKernel(_ColourKernel):
    """The normalised sum of the minima of Weisfeiler-Lehman colour counts (Kriege et al. 2016)."""

    _kind = "wl-oa"


class MinMaxKernel(_ColourKernel):
    """The sum of the minima of Weisfeiler-Lehman colour counts, over the sum of their maxima."""

    _kind = "minmax"


class TanimotoKernel(_ColourKernel):
    """The Weisfeiler-Lehman colours that both graphs have, over those that either has."""

    _kind = "tanimoto"


@with_constructor
class ShortestPathKernel(GraphKernel):
    """The cosine of the counts of (label, label, distance) over pairs of nodes (Borgwardt and Kriegel 2005)."""

    _kind = "shortest-path"
    node_labels: bool = True
    max_nodes: int = 20_000
    n_jobs: int | None = None


@with_constructor
class GraphletKernel(GraphKernel):
    """The cosine of the frequencies of induced subgraphs on `size` nodes (Shervashidze et al. 2009)."""

    _kind = "graphlet"
    size: int = 4
    samples: int = 2000
    seed: int = 0
    max_steps: float = 1e11
    n_jobs: int | None = None


@with_constructor
class RandomWalkKernel(GraphKernel):
    """The normalised count of common walks, weighted by length (Gaertner et al. 2003)."""

    _kind = "random-walk"
    series: str = "exponential"
    lambda_: float = 0.1
    n_jobs: int | None = None


@with_constructor
class WassersteinWLKernel(GraphKernel):
    """exp(-lambda W1) between the graphs' sets of Weisfeiler-Lehman node embeddings (Togninalli et al. 2019)."""

    _kind = "wwl"
    features: str = "auto"
    standardize: bool = False
    iterations: int = 3
    edge_labels: bool = False
    lambda_: float = 1.0
    max_nodes: int = 2000
    n_jobs: int | None = None


@with_constructor
class PyramidMatchKernel(GraphKernel):
    """The pyramid match of the nodes' adjacency-eigenvector embeddings (Nikolentzos et al. 2017)."""

    _kind = "pyramid-match"
    dimensions: int = 6
    levels: int = 4
    node_labels: bool = True
    max_nodes: int = 6000
    n_jobs: int | None = None


@with_constructor
class PrecomputedKernel(GraphKernel):
    """A stored Gram matrix, looked up by the graphs' ids."""

    _kind = "precomputed"
    path: str | PathLike[str]
    ids: str | PathLike[str] | None = None
    normalize: bool = False
    n_jobs: int | None = None


@with_constructor
class VectorKernel(GraphKernel):
    """An RBF or cosine kernel on stored embeddings, looked up by the graphs' ids."""

    _kind = "vectors"
    path: str | PathLike[str]
    ids: str | PathLike[str] | None = None
    metric: str = "rbf"
    gamma: float | str = "auto"
    n_jobs: int | None = None
