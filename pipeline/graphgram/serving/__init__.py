"""An opened store: its tables and kernels, queries, exports and evaluation."""
