"""The graphlet kernel (Shervashidze et al. 2009)."""

from graphgram.kernels.graphlet.kernel import Graphlet

__all__ = ["Graphlet"]
