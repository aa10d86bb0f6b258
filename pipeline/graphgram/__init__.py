"""Gram matrices, learned kernel weights and clusters for large graph collections.

The names in `__all__` are the public interface. Everything in the submodules is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from graphgram._version import __version__
from graphgram.errors import (
    GraphgramError,
    GraphgramWarning,
    InputError,
    StoreBusyError,
    StoreError,
)

if TYPE_CHECKING:
    from graphgram.api.running import append, run
    from graphgram.estimators import (
        UMKL,
        UMKLG,
        AtomPairKernel,
        AverageMKL,
        CoreKernel,
        DeepMMDKernel,
        ECFPKernel,
        EdgeHistogramKernel,
        GNTKKernel,
        GraphCLKernel,
        GraphClustering,
        GraphHopperKernel,
        GraphletKernel,
        InfoGraphKernel,
        KernelFeatures,
        MinMaxKernel,
        MMDKernel,
        NeighborhoodHashKernel,
        NSPDKernel,
        PrecomputedKernel,
        PropagationKernel,
        PyramidMatchKernel,
        RandomWalkKernel,
        ShortestPathKernel,
        SparseUMKL,
        SpectralClustering,
        TanimotoKernel,
        TorsionKernel,
        VectorKernel,
        VertexHistogramKernel,
        WassersteinWLKernel,
        WeisfeilerLehmanKernel,
        WeisfeilerLehmanOAKernel,
    )
    from graphgram.graphs import Graphs
    from graphgram.kernels.base import Kernel
    from graphgram.kernels.trainable import Checkpoint, Trainable, TrainingJob
    from graphgram.readers import as_graphs, read_graphs
    from graphgram.serving.collection import Collection, open

__all__ = [
    "UMKL",
    "UMKLG",
    "AtomPairKernel",
    "AverageMKL",
    "Checkpoint",
    "Collection",
    "CoreKernel",
    "DeepMMDKernel",
    "ECFPKernel",
    "EdgeHistogramKernel",
    "GNTKKernel",
    "GraphCLKernel",
    "GraphClustering",
    "GraphHopperKernel",
    "GraphgramError",
    "GraphgramWarning",
    "GraphletKernel",
    "Graphs",
    "InfoGraphKernel",
    "InputError",
    "Kernel",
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
    "StoreBusyError",
    "StoreError",
    "TanimotoKernel",
    "TorsionKernel",
    "Trainable",
    "TrainingJob",
    "VectorKernel",
    "VertexHistogramKernel",
    "WassersteinWLKernel",
    "WeisfeilerLehmanKernel",
    "WeisfeilerLehmanOAKernel",
    "__version__",
    "append",
    "as_graphs",
    "open",
    "read_graphs",
    "run",
]

# These names are loaded on first use, so that `import graphgram` and `graphgram --help` stay quick.
# Any that is not listed here is in `estimators`.
_MODULE_OF = {
    "append": "api.running",
    "run": "api.running",
    "Collection": "serving.collection",
    "open": "serving.collection",
    "Graphs": "graphs",
    "Kernel": "kernels.base",
    "Checkpoint": "kernels.trainable",
    "Trainable": "kernels.trainable",
    "TrainingJob": "kernels.trainable",
    "as_graphs": "readers",
    "read_graphs": "readers",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'graphgram' has no attribute {name!r}")
    module = _MODULE_OF.get(name, "estimators")
    return getattr(import_module(f"graphgram.{module}"), name)


def __dir__() -> list[str]:
    return __all__
