"""What people do with a clustered collection: pick from it, split it, and compare it."""
