"""Scores of clusters and kernels against known classes."""
