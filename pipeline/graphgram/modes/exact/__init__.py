"""The exact mode, which stores every kernel as an N x N matrix of tiles."""
