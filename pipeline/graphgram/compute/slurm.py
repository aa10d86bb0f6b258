"""Workers in SLURM jobs, each of which is replaced when it ends."""

import logging
import os
import shutil
import subprocess
import sys
import threading
from contextlib import ExitStack, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import psutil

from graphgram.compute.gpus import GPU
from graphgram.compute.options import KEEP_FREED_TILES, LOOPBACK, SILENT, dashboard_options
from graphgram.compute.settings import ComputeSettings, SlurmSettings
from graphgram.errors import InputError, suggest
from graphgram.kernels.devices import VISIBLE_GPUS

log = logging.getLogger(__name__)

_DEFAULT_SLURM_MEMORY = 2 * 10**9
_DEATHS_ALLOWED = 3  # This is Dask's default for one task.
_SHORTEST_PAUSE = 2.0
_LONGEST_PAUSE = 60.0


def start_slurm(slurm: SlurmSettings, settings: ComputeSettings, resources: ExitStack) -> Any:
    _check_slurm_is_usable(slurm)
    from dask_jobqueue import SLURMCluster

    log.info("submitting %d SLURM %s", slurm.jobs, "jobs" if slurm.jobs > 1 else "job")
    folder = Path(slurm.folder).resolve()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    exports = [
        f"export DASK_DISTRIBUTED__NANNY__PRE_SPAWN_ENVIRON__{name}={value}"
        for name, value in KEEP_FREED_TILES.items()
    ]
    directives = list(slurm.directives)
    worker_arguments = ["--no-dashboard", f"--dashboard-address={LOOPBACK}:0"]
    if slurm.gpu:
        directives.append("--gres=gpu:1")
        worker_arguments.append(f"--resources={GPU}=1")
    else:
        # Where SLURM does not confine devices, a job that was given no GPU would see them all.
        exports.append(f'export {VISIBLE_GPUS}="${{{VISIBLE_GPUS}-}}"')
    job_memory = slurm.workers_per_job * int(settings.memory or _DEFAULT_SLURM_MEMORY)
    # At a walltime, a task may be passed from each dying worker to the next, and is not to blame.
    deaths = _DEATHS_ALLOWED + slurm.jobs * slurm.workers_per_job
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
        scheduler_options=dashboard_options(settings) | {"allowed_failures": deaths},
        silence_logs=SILENT,
    )
    resources.enter_context(cluster)
    if reason := _refusal_of(cluster.job_script()):
        raise InputError(f"compute.slurm: the job was refused ({reason}). Check the settings.")
    cluster.scale(jobs=slurm.jobs)
    stop = threading.Event()
    keeper = threading.Thread(target=_keep_jobs, args=[cluster, slurm, stop], daemon=True)
    keeper.start()
    resources.callback(keeper.join)
    resources.callback(stop.set)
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


def _refusal_of(script: str) -> str | None:
    """Return why SLURM would refuse a job, which dask-jobqueue does not pass on."""
    trial = subprocess.run(["sbatch", "--test-only"], input=script, capture_output=True, text=True)
    return " ".join(trial.stderr.split()) or "no reason given" if trial.returncode else None


def _keep_jobs(cluster: Any, slurm: SlurmSettings, stop: threading.Event) -> None:
    """Submit a job for each that has ended. Dask's `adapt` misses those with several workers.

    SLURM is asked only while workers are missing, and ever less often. That spares the controller
    during a long wait in the queue, or if every job fails as it starts.
    """
    pause = _SHORTEST_PAUSE
    while not stop.wait(pause):
        if len(cluster.scheduler.workers) >= slurm.jobs * slurm.workers_per_job:
            pause = _SHORTEST_PAUSE
            continue
        pause = min(1.5 * pause, _LONGEST_PAUSE)
        ended = _ended_jobs(dict(cluster.workers))
        for job in ended.values():
            if job.job_id:  # Otherwise it was never accepted.
                log.info(
                    "SLURM job %s has ended, and is replaced; see %s", job.job_id, slurm.folder
                )
            elif reason := _refusal_of(cluster.job_script()):
                log.warning(f"SLURM refuses a job ({reason}). It will be submitted again.")
        with suppress(OSError, RuntimeError):  # The next round tries again.
            cluster.sync(cluster.scale_down, list(ended))
            cluster.scale(jobs=slurm.jobs)


def _ended_jobs(jobs: dict[str, Any]) -> dict[str, Any]:
    """Return the jobs that have left the queue, or none if SLURM does not answer."""
    command = ["squeue", "--noheader", "--all", f"--user={os.getuid()}", "--format=%i"]
    # A user's SQUEUE_STATES and the like would hide jobs that are still there.
    env = {name: value for name, value in os.environ.items() if not name.startswith("SQUEUE_")}
    try:
        queued = subprocess.run(
            command, env=env, capture_output=True, text=True, check=True, timeout=_LONGEST_PAUSE
        ).stdout.split()
    except (OSError, subprocess.SubprocessError):
        return {}
    return {name: job for name, job in jobs.items() if job.job_id not in queued}
