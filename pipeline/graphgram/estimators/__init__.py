"""scikit-learn estimators over the pipeline's own kernels and learning code."""

from graphgram.estimators.clustering import SpectralClustering
from graphgram.estimators.combination import UMKL, UMKLG, AverageMKL, SparseUMKL
from graphgram.estimators.graph_clustering import GraphClustering
from graphgram.estimators.kernel_features import KernelFeatures
from graphgram.estimators.kernels.contrastive import GraphCLKernel, InfoGraphKernel
from graphgram.estimators.kernels.core import CoreKernel
from graphgram.estimators.kernels.counting import (
    EdgeHistogramKernel,
    GraphletKernel,
    RandomWalkKernel,
    ShortestPathKernel,
    VertexHistogramKernel,
)
from graphgram.estimators.kernels.deep_mmd import DeepMMDKernel
from graphgram.estimators.kernels.external import PrecomputedKernel, VectorKernel
from graphgram.estimators.kernels.fingerprints import AtomPairKernel, ECFPKernel, TorsionKernel
from graphgram.estimators.kernels.gntk import GNTKKernel
from graphgram.estimators.kernels.graph_hopper import GraphHopperKernel
from graphgram.estimators.kernels.matching import PyramidMatchKernel, WassersteinWLKernel
from graphgram.estimators.kernels.mmd import MMDKernel
from graphgram.estimators.kernels.neighborhoods import (
    NeighborhoodHashKernel,
    NSPDKernel,
    PropagationKernel,
)
from graphgram.estimators.kernels.weisfeiler_lehman import (
    MinMaxKernel,
    TanimotoKernel,
    WeisfeilerLehmanKernel,
    WeisfeilerLehmanOAKernel,
)

__all__ = [
    "UMKL",
    "UMKLG",
    "AtomPairKernel",
    "AverageMKL",
    "CoreKernel",
    "DeepMMDKernel",
    "ECFPKernel",
    "EdgeHistogramKernel",
    "GNTKKernel",
    "GraphCLKernel",
    "GraphClustering",
    "GraphHopperKernel",
    "GraphletKernel",
    "InfoGraphKernel",
    "KernelFeatures",
    "MMDKernel",
    "MinMaxKernel",
    "NSPDKernel",
    "NeighborhoodHashKernel",
    "PrecomputedKernel",
    "PropagationKernel",
    "PyramidMatchKernel",
    "RandomWalkKernel",
    "ShortestPathKernel",
    "SparseUMKL",
    "SpectralClustering",
    "TanimotoKernel",
    "TorsionKernel",
    "VectorKernel",
    "VertexHistogramKernel",
    "WassersteinWLKernel",
    "WeisfeilerLehmanKernel",
    "WeisfeilerLehmanOAKernel",
]
