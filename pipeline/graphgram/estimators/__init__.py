"""scikit-learn estimators over the pipeline's own kernels and learning code."""

from graphgram.estimators.clustering import GraphClustering, SpectralClustering
from graphgram.estimators.combination import UMKL, UMKLG, AverageMKL, SparseUMKL
from graphgram.estimators.deep import DeepMMDKernel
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
    "UMKL",
    "UMKLG",
    "AverageMKL",
    "DeepMMDKernel",
    "EdgeHistogramKernel",
    "GraphClustering",
    "GraphletKernel",
    "MMDKernel",
    "MinMaxKernel",
    "PrecomputedKernel",
    "PyramidMatchKernel",
    "RandomWalkKernel",
    "ShortestPathKernel",
    "SparseUMKL",
    "SpectralClustering",
    "TanimotoKernel",
    "VectorKernel",
    "VertexHistogramKernel",
    "WassersteinWLKernel",
    "WeisfeilerLehmanKernel",
    "WeisfeilerLehmanOAKernel",
]
