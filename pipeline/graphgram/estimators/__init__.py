"""scikit-learn estimators over the pipeline's own kernels and learning code."""

from graphgram.estimators.combination import UMKLG
from graphgram.estimators.kernels import MMDKernel, WeisfeilerLehmanKernel

__all__ = ["UMKLG", "MMDKernel", "WeisfeilerLehmanKernel"]
