"""Learning the weights of a stack of kernels, and the kernel that they combine into."""
