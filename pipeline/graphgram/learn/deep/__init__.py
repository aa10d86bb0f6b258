"""Training Deep MMD-GK (Sun and Fan 2024). `lesson` and `checkpoint` do without torch."""
