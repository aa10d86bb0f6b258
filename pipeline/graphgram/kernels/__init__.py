"""Graph kernels: each encodes graphs to features and compares blocks of features."""
