"""The experiments behind docs/reproduction.md. Each part has `jobs`, `tables` and `missed_targets`."""
