"""scikit-learn estimators over the pipeline's own kernels and learning code."""

from graphgram.estimators.clustering import GraphClustering, SpectralClustering
from graphgram.estimators.combination import UMKLG
from graphgram.estimators.kernels import (
    EdgeHistogramKernel,
    GraphletKernel,
    MinMaxKernel,
    MMDKernel,
    PrecomputedKernel,
    PyramidMatchKernel,
    RandomWalkKernel,
    ShortestPathKernel,
    TanimotoKernel,
    VectorKernel,
    VertexHistogramKernel,
    WassersteinWLKernel,
    WeisfeilerLehmanKernel,
    WeisfeilerLehmanOAKernel,
)

__all__ = [
    "UMKLG",
    "EdgeHistogramKernel",
    "GraphClustering",
    "GraphletKernel",
    "MMDKernel",
    "MinMaxKernel",
    "PrecomputedKernel",
    "PyramidMatchKernel",
    "RandomWalkKernel",
    "ShortestPathKernel",
    "SpectralClustering",
    "TanimotoKernel",
    "VectorKernel",
    "VertexHistogramKernel",
    "WassersteinWLKernel",
    "WeisfeilerLehmanKernel",
    "WeisfeilerLehmanOAKernel",
]
