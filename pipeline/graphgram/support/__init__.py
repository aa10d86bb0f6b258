"""Small helpers that know nothing of graphs, kernels or stores."""
