"""Spectral clustering and k-means, from a kernel matrix or from its factor."""
