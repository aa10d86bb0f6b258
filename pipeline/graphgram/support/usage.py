"""Measuring what some work takes: memory, the workers' time, and bytes of the store."""

import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar

import psutil
from pydantic import BaseModel

_SECONDS_BETWEEN_SAMPLES = 0.05


class Usage(BaseModel):
    peak_memory: int = 0  # This is the resident size of the process that measured.
    worker_peak_memory: int = 0  # This is the largest of any one worker.
    worker_seconds: float = 0.0
    bytes_read: int = 0
    bytes_written: int = 0


_current = ContextVar[Usage | None]("usage", default=None)
_one_count_at_a_time = threading.Lock()


@contextmanager
def measuring() -> Iterator[Usage]:
    """Yield the usage of the work in this block. It is complete when the block has ended."""
    usage, process, stop = Usage(), psutil.Process(), threading.Event()

    def sample() -> None:
        usage.peak_memory = max(usage.peak_memory, process.memory_info().rss)

    # The system's own peak covers a process's whole life, and so cannot tell stages apart.
    def keep_sampling() -> None:
        while not stop.wait(_SECONDS_BETWEEN_SAMPLES):
            sample()

    sampler = threading.Thread(target=keep_sampling, name="graphgram-memory", daemon=True)
    sampler.start()
    token = _current.set(usage)
    try:
        yield usage
    finally:
        _current.reset(token)
        stop.set()
        sampler.join()
        sample()


def measured_threads(count: int) -> ThreadPoolExecutor:
    """Return a pool whose reads and writes count towards the caller's usage."""
    return ThreadPoolExecutor(count, initializer=_current.set, initargs=(_current.get(),))


def note_bytes(read: int = 0, written: int = 0) -> None:
    if usage := _current.get():
        with _one_count_at_a_time:
            usage.bytes_read += read
            usage.bytes_written += written


def note_task(task: Usage, seconds: float) -> None:
    """Count what a worker measured for one task."""
    if usage := _current.get():
        usage.worker_peak_memory = max(usage.worker_peak_memory, task.peak_memory)
        usage.worker_seconds += seconds
        note_bytes(task.bytes_read, task.bytes_written)
