"""Starting a cluster or attaching to one. Each function leaves the means to stop it on `resources`."""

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
from distributed import Client, LocalCluster, Security

from graphgram.compute.settings import ComputeSettings, SlurmSettings, TlsSettings
from graphgram.errors import InputError, suggest

log = logging.getLogger(__name__)

_LOOPBACK = "127.0.0.1"
_WORKER_ENVIRONMENT = "distributed.nanny.pre-spawn-environ"
# Dask's default hands every freed tile back to the system, and faulting it in again makes a read eight times slower.
_KEEP_FREED_TILES = {"MALLOC_TRIM_THRESHOLD_": 64 << 20, "MALLOC_MMAP_THRESHOLD_": 32 << 20}
_SLURM_MEMORY = 2 * 10**9


def connect(settings: ComputeSettings, resources: ExitStack) -> Client:
    # By default the last thousand messages are kept, each with its task's data.
    resources.enter_context(dask.config.set({"distributed.admin.low-level-log-length": 10}))
    # We explain their failures, without the tracebacks.
    for name in (
        "distributed",
        "distributed.client",
        "tornado",
        "tornado.application",
        "dask_jobqueue",
        "asyncio",
    ):
        chatter = logging.getLogger(name)
        resources.callback(chatter.setLevel, chatter.level)
        chatter.setLevel(logging.CRITICAL + 1)
    if settings.scheduler:
        return resources.enter_context(_attach(settings.scheduler, settings.tls))
    cluster = (
        _start_jobs(settings.slurm, settings, resources)
        if settings.slurm
        else _start_local(settings, resources)
    )
    return resources.enter_context(Client(cluster, set_as_default=False))


def _attach(address: str, tls: TlsSettings | None) -> Client:
    security = None
    if tls:
        try:
            ssl.create_default_context(cafile=tls.ca).load_cert_chain(tls.cert, tls.key)
        except OSError as error:
            raise InputError(
                f"compute.tls: cannot use {tls.ca}, {tls.cert} and {tls.key} ({error}). They should be PEM files: "
                "the authority's certificate, this client's, and its key."
            ) from None
        security = Security(
            tls_ca_file=tls.ca,
            tls_client_cert=tls.cert,
            tls_client_key=tls.key,
            require_encryption=True,
        )
    try:
        return Client(address, security=security, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        advice = " and compute.tls" * address.startswith("tls://")
        raise InputError(
            f"compute.scheduler: no Dask scheduler answers at {address} ({error.__cause__ or error}). "
            f"Check the address{advice}, or leave it out to use local workers."
        ) from None


def _start_local(settings: ComputeSettings, resources: ExitStack) -> Any:
    workers = settings.local_workers()
    log.info("starting %d local Dask worker%s", workers, "s" * (workers > 1))
    before, environment = dict(os.environ), dask.config.get(_WORKER_ENVIRONMENT) | _KEEP_FREED_TILES
    resources.enter_context(dask.config.set({_WORKER_ENVIRONMENT: environment}))
    with _deaf_to_ctrl_c():
        cluster = LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            memory_limit=int(settings.memory) if settings.memory else "auto",
            host=_LOOPBACK,
            dashboard_address=f"{_LOOPBACK}:0",
            worker_dashboard_address=f"{_LOOPBACK}:0",
            scheduler_kwargs={"dashboard": False},
            silence_logs=logging.CRITICAL + 1,
        )
        resources.callback(_restore_environment, before)
        return resources.enter_context(cluster)


def _start_jobs(slurm: SlurmSettings, settings: ComputeSettings, resources: ExitStack) -> Any:
    if find_spec("dask_jobqueue") is None:
        raise InputError("compute.slurm needs dask-jobqueue. Install graphgram's 'slurm' extra.")
    if shutil.which("sbatch") is None:
        raise InputError(
            "compute.slurm: there is no sbatch here. Run on a login node, or inside a job."
        )
    if slurm.interface not in (interfaces := psutil.net_if_addrs()):
        raise InputError(
            f"compute.slurm.interface: there is no '{slurm.interface}'. {suggest(slurm.interface, interfaces)}"
        )
    from dask_jobqueue import SLURMCluster

    log.info("submitting %d SLURM job%s", slurm.jobs, "s" * (slurm.jobs > 1))
    (folder := Path(slurm.folder).resolve()).mkdir(mode=0o700, parents=True, exist_ok=True)
    exports = [
        f"export DASK_DISTRIBUTED__NANNY__PRE_SPAWN_ENVIRON__{name}={n}"
        for name, n in _KEEP_FREED_TILES.items()
    ]
    cluster = SLURMCluster(
        job_name="graphgram",
        cores=slurm.workers_per_job,
        processes=slurm.workers_per_job,
        job_cpu=slurm.cores,
        memory=f"{slurm.workers_per_job * int(settings.memory or _SLURM_MEMORY)}B",
        walltime=slurm.walltime,
        queue=slurm.queue,
        account=slurm.account,
        interface=slurm.interface,
        python=sys.executable,
        job_extra_directives=[*slurm.directives, *["--gres=gpu:1"] * slurm.gpu],
        job_script_prologue=[*exports, *slurm.prologue],
        worker_extra_args=[
            "--no-dashboard",
            f"--dashboard-address={_LOOPBACK}:0",
            *["--resources=GPU=1"] * slurm.gpu,
        ],
        security=True,  # Keys made for this run. Other users share the network.
        shared_temp_directory=str(folder),
        log_directory=str(folder),
        scheduler_options={"dashboard": False, "dashboard_address": f"{_LOOPBACK}:0"},
        silence_logs=logging.CRITICAL + 1,
    )
    resources.enter_context(cluster)
    # dask-jobqueue would only submit a refused job again and again.
    trial = subprocess.run(
        ["sbatch", "--test-only"], input=cluster.job_script(), capture_output=True, text=True
    )
    if trial.returncode:
        raise InputError(
            f"compute.slurm: the job was refused ({' '.join(trial.stderr.split())}). Check the settings."
        )
    cluster.adapt(
        minimum_jobs=slurm.jobs, maximum_jobs=slurm.jobs
    )  # Replaces those that reach their walltime.
    return cluster


@contextmanager
def _deaf_to_ctrl_c() -> Iterator[None]:
    """Processes started meanwhile stay so. The driver then stops them in order, with no tracebacks."""
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            stack.callback(
                signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.SIG_IGN)
            )
        yield


def _restore_environment(before: dict[str, str]) -> None:
    """Dask limits its workers' threads through variables that it sets in the parent."""
    for name in dask.config.get(_WORKER_ENVIRONMENT):
        os.environ.pop(name, None)
        if name in before:
            os.environ[name] = before[name]
