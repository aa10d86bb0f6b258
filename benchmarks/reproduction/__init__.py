"""The experiments behind docs/reproduction.md.

Each part is a module with the functions `jobs`, `tables` and `missed_targets`.
"""
