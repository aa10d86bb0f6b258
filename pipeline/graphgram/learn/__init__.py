"""Learning without labels over kernel matrices: weights, clusters, and scores against classes."""
