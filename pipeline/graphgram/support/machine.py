"""The cores and memory that this process may use, within a container's limits if it is in one."""

import os
from contextlib import suppress
from pathlib import Path

_CGROUP = Path("/sys/fs/cgroup")


def usable_cores() -> int:
    cores = (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )
    match _limits("cpu.max") or _limits("cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"):
        case [quota, period]:
            return min(cores, -(-quota // period))
    return cores


def usable_memory() -> int:
    installed = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    return min([installed, *_limits("memory.max"), *_limits("memory/memory.limit_in_bytes")])


def _limits(*files: str) -> list[int]:
    """The numbers in these files, or none if they set no limit, which cgroups write as 'max' or -1."""
    with suppress(OSError, ValueError):
        numbers = [int(word) for file in files for word in (_CGROUP / file).read_text().split()]
        return numbers if min(numbers) > 0 else []
    return []
