"""Starting a cluster or attaching to one. Closing `resources` undoes what a function did."""

import logging
import os
import shutil
import signal
import ssl
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import dask.config
import psutil
from distributed import Client, LocalCluster, Nanny, Security

from graphgram.compute.executor import lent_client
from graphgram.compute.gpus import GPU
from graphgram.compute.settings import ComputeSettings, SlurmSettings, TlsSettings
from graphgram.errors import InputError, suggest
from graphgram.kernels.devices import VISIBLE_GPUS, gpus_for_workers

log = logging.getLogger(__name__)

_LOOPBACK = "127.0.0.1"
_WORKER_ENVIRONMENT = "distributed.nanny.pre-spawn-environ"
# Dask's default hands every freed tile back to the system, and faulting it in again makes a read
# eight times slower.
_KEEP_FREED_TILES = {"MALLOC_TRIM_THRESHOLD_": 64 << 20, "MALLOC_MMAP_THRESHOLD_": 32 << 20}
_DEFAULT_SLURM_MEMORY = 2 * 10**9
_SILENT = logging.CRITICAL + 1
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
        logger.setLevel(_SILENT)
    lent = lent_client.get()
    if lent and settings.scheduler:
        return lent
    if settings.scheduler:
        return resources.enter_context(_attach(settings.scheduler, settings.tls))
    if settings.slurm:
        cluster = _start_slurm(settings.slurm, settings, resources)
    else:
        cluster = _start_local(settings, resources)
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
    worker_environment = dask.config.get(_WORKER_ENVIRONMENT) | _KEEP_FREED_TILES
    resources.enter_context(dask.config.set({_WORKER_ENVIRONMENT: worker_environment}))
    with _ignoring_ctrl_c():
        cluster = LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            processes=True,
            worker_class=_LocalWorker,
            gpus=gpus_for_workers(settings.device),
            memory_limit=int(settings.memory) if settings.memory else "auto",
            host=_LOOPBACK,
            dashboard_address=f"{_LOOPBACK}:0",
            worker_dashboard_address=f"{_LOOPBACK}:0",
            scheduler_kwargs={"dashboard": False},
            silence_logs=_SILENT,
        )
        resources.callback(_restore_environment, original_environment)
        return resources.enter_context(cluster)


def _start_slurm(slurm: SlurmSettings, settings: ComputeSettings, resources: ExitStack) -> Any:
    _check_slurm_is_usable(slurm)
    from dask_jobqueue import SLURMCluster

    log.info("submitting %d SLURM %s", slurm.jobs, "jobs" if slurm.jobs > 1 else "job")
    folder = Path(slurm.folder).resolve()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    exports = [
        f"export DASK_DISTRIBUTED__NANNY__PRE_SPAWN_ENVIRON__{name}={value}"
        for name, value in _KEEP_FREED_TILES.items()
    ]
    directives = list(slurm.directives)
    worker_arguments = ["--no-dashboard", f"--dashboard-address={_LOOPBACK}:0"]
    if slurm.gpu:
        directives.append("--gres=gpu:1")
        worker_arguments.append(f"--resources={GPU}=1")
    else:
        # Where SLURM does not confine devices, a job that was given no GPU would see them all.
        exports.append(f'export {VISIBLE_GPUS}="${{{VISIBLE_GPUS}-}}"')
    job_memory = slurm.workers_per_job * int(settings.memory or _DEFAULT_SLURM_MEMORY)
    cluster = SLURMCluster(
        job_name="graphgram",
        cores=slurm.workers_per_job,
        processes=slurm.workers_per_job,
        job_cpu=slurm.cores,
        memory=f"{job_memory}B",
        walltime=slurm.walltime,
        queue=slurm.queue,
        account=slurm.account,
        interface=slurm.interface,
        python=sys.executable,
        job_extra_directives=directives,
        job_script_prologue=[*exports, *slurm.prologue],
        worker_extra_args=worker_arguments,
        security=True,  # Other users share the network, so keys are made for this run.
        shared_temp_directory=str(folder),
        log_directory=str(folder),
        scheduler_options={"dashboard": False, "dashboard_address": f"{_LOOPBACK}:0"},
        silence_logs=_SILENT,
    )
    resources.enter_context(cluster)
    _check_job_is_accepted(cluster.job_script())
    # Unlike `scale`, this replaces the jobs that reach their walltime.
    cluster.adapt(minimum_jobs=slurm.jobs, maximum_jobs=slurm.jobs)
    return cluster


def _check_slurm_is_usable(slurm: SlurmSettings) -> None:
    if find_spec("dask_jobqueue") is None:
        raise InputError("compute.slurm needs dask-jobqueue. Install graphgram's 'slurm' extra.")
    if shutil.which("sbatch") is None:
        raise InputError(
            "compute.slurm: there is no sbatch here. Run on a login node, or inside a job."
        )
    interfaces = psutil.net_if_addrs()
    if slurm.interface not in interfaces:
        suggestion = suggest(slurm.interface, interfaces)
        raise InputError(f"compute.slurm.interface: there is no '{slurm.interface}'. {suggestion}")


def _check_job_is_accepted(script: str) -> None:
    """Ask SLURM beforehand, since dask-jobqueue would only submit a refused job again and again."""
    trial = subprocess.run(["sbatch", "--test-only"], input=script, capture_output=True, text=True)
    if trial.returncode:
        reason = " ".join(trial.stderr.split())
        raise InputError(f"compute.slurm: the job was refused ({reason}). Check the settings.")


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
