"""The cores and memory that this process may use, within a container's limits if it is in one."""

from contextlib import suppress
from pathlib import Path

import psutil

_CGROUP = Path("/sys/fs/cgroup")


def usable_cores() -> int:
    """Return the number of cores that the CPU affinity and the cgroup's quota allow."""
    from joblib import cpu_count  # This is slow to load.

    return cpu_count()


def usable_memory() -> int:
    """Return the bytes of memory that the machine and the cgroup's hard limit allow.

    Dask's `memory_limit` would not do. It also counts reservations and soft limits, which a
    process may exceed, so a run that fits would be refused.
    """
    limits = [psutil.virtual_memory().total]
    for name in ("memory.max", "memory/memory.limit_in_bytes"):
        with suppress(OSError, ValueError):  # A cgroup with no limit has "max" here.
            limits.append(int((_CGROUP / name).read_text()))
    return min(limit for limit in limits if limit > 0)
