"""A process gets only its share of the machine, as its cgroup sets it."""

import builtins
import os
from types import SimpleNamespace

import psutil
import pytest

from graphgram.support import machine

CGROUP = "/sys/fs/cgroup/"
CPU_V1 = {"cpu/cpu.cfs_period_us": "100000\n"}


@pytest.fixture
def limit(tmp_path, monkeypatch):
    """Pretend to have 64 cores and 1 MB. Return a function that writes the cgroup's files."""
    # joblib is loaded first, so that what it notes on loading is of the real machine.
    machine.usable_cores()

    def redirected(function):
        def call(path, *arguments, **options):
            if isinstance(path, str) and path.startswith(CGROUP):
                path = tmp_path / path.removeprefix(CGROUP)
            return function(path, *arguments, **options)

        return call

    monkeypatch.setattr(machine, "_CGROUP", tmp_path)
    monkeypatch.setattr(builtins, "open", redirected(open))
    monkeypatch.setattr(os.path, "exists", redirected(os.path.exists))
    monkeypatch.setattr(os, "cpu_count", lambda: 128)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64))
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=1_000_000))
    monkeypatch.delenv("LOKY_MAX_CPU_COUNT", raising=False)

    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(text)

    return write


@pytest.mark.parametrize(
    ("files", "cores", "memory"),
    [
        ({}, 64, 1_000_000),
        ({"cpu.max": "max 100000\n", "memory.max": "max\n"}, 64, 1_000_000),
        ({"cpu.max": "150000 100000\n", "memory.max": "4096\n"}, 2, 4096),
        ({"cpu.max": "9900000 100000\n", "memory.max": "2000000\n"}, 64, 1_000_000),
        ({"memory.low": "1024\n", "memory.high": "2048\n", "memory.max": "4096\n"}, 64, 4096),
        ({"memory/memory.soft_limit_in_bytes": "1024\n"}, 64, 1_000_000),
        (CPU_V1 | {"cpu/cpu.cfs_quota_us": "-1\n"}, 64, 1_000_000),
        (
            CPU_V1 | {"cpu/cpu.cfs_quota_us": "50000\n", "memory/memory.limit_in_bytes": "4096\n"},
            1,
            4096,
        ),
    ],
)
def test_a_container_has_only_its_share(limit, files, cores, memory):
    limit(files)
    assert (machine.usable_cores(), machine.usable_memory()) == (cores, memory)
