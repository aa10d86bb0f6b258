"""What the clusters that graphgram starts have in common."""

import logging
from typing import Any

from graphgram.compute.settings import ComputeSettings

LOOPBACK = "127.0.0.1"
# Dask's default hands every freed tile back to the system, and faulting it in again makes a read
# eight times slower.
KEEP_FREED_TILES = {"MALLOC_TRIM_THRESHOLD_": 64 << 20, "MALLOC_MMAP_THRESHOLD_": 32 << 20}
SILENT = logging.CRITICAL + 1


def dashboard_options(settings: ComputeSettings) -> dict[str, Any]:
    """Return the scheduler's options. It serves HTTP even with no dashboard, so on loopback."""
    return {
        "dashboard": settings.dashboard,
        "dashboard_address": f"{LOOPBACK}:{settings.dashboard_port or 0}",
    }
