"""The low-rank mode, which stores only a factor of the combined kernel, and an index of it."""
