"""The cores and memory that this process may use, within a container's limits if it is in one.

The libraries are slow to load, so each is imported on first use. The numerical code must not
import this module, because it reaches Dask.
"""


def usable_cores() -> int:
    """Return the number of cores that the CPU affinity and the cgroup's quota allow."""
    from joblib import cpu_count

    return cpu_count()


def usable_memory() -> int:
    """Return the bytes of memory that the machine and the cgroup's limits allow.

    This is also the amount that Dask divides among its local workers.
    """
    from distributed.system import memory_limit

    return memory_limit()
