"""What a store has recorded, loaded again to serve its own graphs and those that come later."""
