"""Starting or joining the workers that serve a store."""

import os
import socket
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from importlib.util import find_spec
from uuid import uuid4

from graphgram.compute.admission import Admission
from graphgram.compute.executor import DaskExecutor
from graphgram.compute.settings import ComputeSettings
from graphgram.errors import InputError, StoreError
from graphgram.kernels.devices import check_device
from graphgram.store import manifest_file
from graphgram.store.objects import SCRATCH, Objects
from graphgram.support.executors import IN_PROCESS, Executor, LocalFirst
from graphgram.support.machine import usable_cores

_SECONDS_TO_START = 4.0  # Local workers take about so long to load the libraries and to stop.


def seconds_not_worth_a_cluster() -> float:
    """Return how much work it takes for a worker on each core to make up for their start."""
    return _SECONDS_TO_START / (1 - 1 / max(usable_cores(), 2))


def check_compute(compute: ComputeSettings) -> None:
    """Refuse what this machine lacks. A remote cluster's devices are examined later."""
    if compute.dashboard and find_spec("bokeh") is None:
        raise InputError("compute.dashboard needs bokeh. Install graphgram's 'dashboard' extra.")
    if compute.dashboard_port:
        try:
            socket.create_server(("127.0.0.1", compute.dashboard_port)).close()
        except OSError as error:
            raise InputError(
                f"compute.dashboard_port: {os.strerror(error.errno or 0)}. Choose another port."
            ) from None
    if not compute.is_remote:
        check_device(compute.device)


@contextmanager
def workers_for(objects: Objects, compute: ComputeSettings, writing: bool) -> Iterator[Executor]:
    """Yield the executor. The workers of another cluster are first checked to reach the store."""
    if not compute.is_remote:
        executor = IN_PROCESS if compute.workers == 0 else DaskExecutor(compute)
        if compute.on_demand:
            executor = LocalFirst(executor, seconds_not_worth_a_cluster())
        with closing(executor):
            yield executor
        return
    # A file of this run's own tells the store from a copy of it.
    marker = f"{SCRATCH}/{uuid4().hex}" if writing else manifest_file.PATH
    if writing:
        objects.put(marker, b"")
    admission = Admission(partial(_check_reach, objects, marker, writing))
    with closing(DaskExecutor(compute, admission)) as cluster:
        cluster.examine_workers()
        yield cluster


def _check_reach(objects: Objects, marker: str, writing: bool) -> None:
    """Check, on a worker, that it can read the store and, if need be, write to it."""
    if not objects.has(marker):
        raise StoreError(f"It does not find {objects.root / marker}.")
    if writing:
        # Each worker has a file of its own, as GCS allows one write a second to an object.
        objects.put(f"{marker}-{uuid4().hex}", b"")
