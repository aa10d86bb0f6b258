"""Deep MMD-GK (Sun and Fan 2024). Only training needs torch: `kernel` imports without it."""
