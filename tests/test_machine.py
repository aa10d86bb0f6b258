import os

import pytest

from graphgram.support import machine

CPU_V1 = {"cpu/cpu.cfs_period_us": "100000\n"}


@pytest.fixture
def limit(tmp_path, monkeypatch):
    monkeypatch.setattr(machine, "_CGROUP", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64))
    monkeypatch.setattr(os, "sysconf", lambda _: 1000)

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
