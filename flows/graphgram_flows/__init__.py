"""Prefect flows for graphgram. The four flows are the public interface."""

import graphgram_flows.environment  # noqa: F401  # This must come before Prefect is imported.
from graphgram_flows.pipeline import append, assign, neighbors, run

__all__ = ["append", "assign", "neighbors", "run"]
