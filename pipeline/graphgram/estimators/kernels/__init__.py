"""An estimator for each kind of kernel. docs/kernels.md explains the kernels in full."""
