"""Starting a cluster or attaching to one. Closing `resources` undoes what a function did."""

import logging
import os
import signal
import ssl
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import dask.config
from distributed import Client, LocalCluster, Nanny, Security

from graphgram.compute.executor import lent_client
from graphgram.compute.gpus import GPU
from graphgram.compute.options import KEEP_FREED_TILES, LOOPBACK, SILENT, dashboard_options
from graphgram.compute.settings import ComputeSettings, TlsSettings
from graphgram.compute.slurm import start_slurm
from graphgram.errors import InputError
from graphgram.kernels.devices import VISIBLE_GPUS, gpus_for_workers
from graphgram.support.machine import usable_memory

log = logging.getLogger(__name__)

_WORKER_ENVIRONMENT = "distributed.nanny.pre-spawn-environ"
_SILENCED_LOGGERS = (
    "distributed",
    "distributed.client",
    "tornado",
    "tornado.application",
    "dask_jobqueue",
    "asyncio",
)


def connect(settings: ComputeSettings, resources: ExitStack) -> Client:
    """Return a client of the cluster that `settings` describe, starting it if need be."""
    # By default the last thousand messages are kept, each with its task's data.
    resources.enter_context(dask.config.set({"distributed.admin.low-level-log-length": 10}))
    # We explain these libraries' failures ourselves, without the tracebacks.
    for name in _SILENCED_LOGGERS:
        logger = logging.getLogger(name)
        resources.callback(logger.setLevel, logger.level)
        logger.setLevel(SILENT)
    lent = lent_client.get()
    if lent and settings.scheduler:
        return lent
    if settings.scheduler:
        return resources.enter_context(_attach(settings.scheduler, settings.tls))
    if settings.slurm:
        cluster = start_slurm(settings.slurm, settings, resources)
    else:
        cluster = _start_local(settings, resources)
    if settings.dashboard:
        port = cluster.scheduler_info["services"]["dashboard"]
        log.info("Dask's dashboard is at http://%s:%d/status", LOOPBACK, port)
    return resources.enter_context(Client(cluster, set_as_default=False))


def _attach(address: str, tls: TlsSettings | None) -> Client:
    security = _load_certificates(tls) if tls else None
    try:
        return Client(address, security=security, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        reason = error.__cause__ or error
        suspects = "the address and compute.tls" if address.startswith("tls://") else "the address"
        raise InputError(
            f"compute.scheduler: no Dask scheduler answers at {address} ({reason}). "
            f"Check {suspects}, or leave it out to use local workers."
        ) from None


def _load_certificates(tls: TlsSettings) -> Security:
    try:
        ssl.create_default_context(cafile=tls.ca).load_cert_chain(tls.cert, tls.key)
    except OSError as error:
        raise InputError(
            f"compute.tls: cannot use {tls.ca}, {tls.cert} and {tls.key} ({error}). "
            "They should be PEM files: the authority's certificate, this client's, and its key."
        ) from None
    return Security(
        tls_ca_file=tls.ca,
        tls_client_cert=tls.cert,
        tls_client_key=tls.key,
        require_encryption=True,
    )


class _LocalWorker(Nanny):
    """The first workers each see one of `gpus` and offer it. The others see none."""

    def __init__(self, scheduler: str, name: int, gpus: list[str], **options: Any) -> None:
        if name < len(gpus):
            options |= {"env": {VISIBLE_GPUS: gpus[name]}, "resources": {GPU: 1}}
        elif gpus:
            options |= {"env": {VISIBLE_GPUS: ""}}
        super().__init__(scheduler, name=name, **options)


def _start_local(settings: ComputeSettings, resources: ExitStack) -> Any:
    workers = settings.local_workers()
    log.info("starting %d local Dask %s", workers, "workers" if workers > 1 else "worker")
    original_environment = dict(os.environ)
    worker_environment = dask.config.get(_WORKER_ENVIRONMENT) | KEEP_FREED_TILES
    resources.enter_context(dask.config.set({_WORKER_ENVIRONMENT: worker_environment}))
    with _ignoring_ctrl_c():
        cluster = LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            processes=True,
            worker_class=_LocalWorker,
            gpus=gpus_for_workers(settings.device),
            memory_limit=int(settings.memory or usable_memory() // workers),
            host=LOOPBACK,
            worker_dashboard_address=f"{LOOPBACK}:0",
            scheduler_kwargs=dashboard_options(settings),
            silence_logs=SILENT,
        )
        resources.callback(_restore_environment, original_environment)
        return resources.enter_context(cluster)


@contextmanager
def _ignoring_ctrl_c() -> Iterator[None]:
    """Make the processes that start within this block ignore Ctrl-C for good.

    The driver then stops them in order, with no tracebacks.
    """
    if threading.current_thread() is not threading.main_thread():
        yield  # Only the main thread may set a signal's handler.
        return
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)


def _restore_environment(original: dict[str, str]) -> None:
    """Reset the variables that Dask sets in this process to limit its workers' threads."""
    for name in dask.config.get(_WORKER_ENVIRONMENT):
        os.environ.pop(name, None)
        if name in original:
            os.environ[name] = original[name]
