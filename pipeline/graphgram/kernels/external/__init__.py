"""Kernels from outside methods, whose rows are matched with the graphs by id."""
