"""Kernels that apply another kernel to several versions of each graph, and add up its values."""
