"""Kernels on the vectors of a graph network that is trained by contrast, with no classes."""
