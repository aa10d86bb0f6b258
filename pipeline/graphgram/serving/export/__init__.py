"""A store's tables and kernels, as files for other programs."""
