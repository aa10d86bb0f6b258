"""Workers in the jobs of a real SLURM."""

import json
import os
import socket
import subprocess
from pathlib import Path

import psutil
import pytest

import graphgram
from running import COMMAND, QUICK, everything, flags, is_incomplete, run, wait_until
from services import ROOT, Server, execute, free_port, need_root, program

pytestmark = pytest.mark.slow


@pytest.fixture
def slurm(tmp_path):
    """One node. Yields the environment in which SLURM's commands reach it."""
    need_root()
    host, munge = socket.gethostname().partition(".")[0], tmp_path / "munge.socket"
    (tmp_path / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
    (tmp_path / "slurm.conf").write_text(f"""
        ClusterName=test
        SlurmctldHost={host}(127.0.0.1)
        SlurmctldPort={free_port()}
        SlurmdPort={free_port()}
        CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
        AuthInfo=socket={munge}
        StateSaveLocation={tmp_path}/state
        SlurmdSpoolDir={tmp_path}/spool
        SlurmctldPidFile={tmp_path}/controller.pid
        SlurmdPidFile={tmp_path}/node.pid
        ProctrackType=proctrack/linuxproc
        TaskPlugin=task/none
        SelectType=select/cons_tres
        SelectTypeParameters=CR_CPU
        SchedulerParameters=batch_sched_delay=0
        SlurmdParameters=config_overrides
        ReturnToService=2
        NodeName={host} NodeAddr=127.0.0.1 CPUs=4 RealMemory=16000
        PartitionName=all Nodes=ALL Default=YES
    """)
    (key := tmp_path / "munge.key").write_bytes(os.urandom(64))
    env = {"SLURM_CONF": str(tmp_path / "slurm.conf")}
    files = [
        f"--key-file={key}",
        f"--socket={munge}",
        f"--pid-file={tmp_path}/munge.pid",
        f"--seed-file={tmp_path}/seed",
    ]
    with Server(tmp_path / "munge", program("munged"), "--foreground", "--force", *files):
        wait_until(munge.exists)
        with (
            Server(tmp_path / "controller", program("slurmctld"), "-D", env=env),
            Server(tmp_path / "node", program("slurmd"), "-D", env=env),
        ):
            env = (
                os.environ
                | env
                | {"PATH": f"{Path(program('graphgram')).parent}:{os.environ['PATH']}"}
            )
            wait_until(lambda: "idle" in execute("sinfo", env=env))
            try:
                yield env
            finally:
                execute("scancel", "--partition=all", env=env)


def test_the_sbatch_example_runs_on_workers_that_it_submits(slurm, source, clean, out, tmp_path):
    env = slurm | {"INTERFACE": "lo", "JOBS": "2", "CORES": "1"}
    arguments = ["run", source, "--store", out, *flags(QUICK)]
    execute(
        "sbatch",
        "--output=driver.log",
        ROOT / "deploy/graphgram.sbatch",
        *arguments,
        env=env,
        cwd=tmp_path,
    )
    wait_until(lambda: not execute("squeue", "--noheader", env=env), seconds=200)
    log = [
        line for line in (tmp_path / "driver.log").read_text().splitlines() if line.startswith("{")
    ]
    assert "submitting 2 SLURM jobs" in [json.loads(line)["message"] for line in log]
    assert everything(graphgram.open(out)) == clean
    assert any(
        "Registered to" in path.read_text() for path in tmp_path.glob("graphgram-slurm/*.err")
    )

    with pytest.raises(
        AssertionError, match=r"error: compute\.slurm: the job was refused.*partition"
    ):
        execute(
            *COMMAND,
            *arguments,
            *flags({"compute.slurm": {"interface": "lo", "queue": "absent"}}),
            env=env,
            cwd=tmp_path,
        )


@pytest.mark.campaign
def test_a_job_of_several_workers_is_replaced_at_its_walltime(slurm, source, out, tmp_path):
    settings = {"gram.tile": 4}
    jobs = {"compute.slurm": {"interface": "lo", "jobs": 1, "cores": 4}, "compute.wait": 120}
    command = [*COMMAND, "run", source, "--store", out, *flags(QUICK | settings | jobs)]
    env = slurm | {"SQUEUE_STATES": "RUNNING"}
    options = {"env": env, "cwd": tmp_path, "stderr": subprocess.PIPE, "text": True}
    with psutil.Popen(command, **options) as driver:
        try:
            wait_until(lambda: any(out.glob("receipts/*/*/*")))
            driver.suspend()  # Otherwise the run would end before its job.
            assert is_incomplete(out)
            job = execute("squeue", "--noheader", "--format=%i", env=slurm).strip()
            execute("scontrol", "update", f"JobId={job}", "TimeLimit=1", env=slurm)
            wait_until(lambda: not execute("squeue", "--noheader", env=slurm), seconds=200)
            driver.resume()
            _, log = driver.communicate(timeout=200)
        finally:
            if driver.poll() is None:
                driver.kill()
    assert driver.returncode == 0, log
    assert f"SLURM job {job} has ended, and is replaced" in log
    assert "JobState=TIMEOUT" in execute("scontrol", "show", "job", job, env=slurm)
    assert everything(graphgram.open(out)) == everything(run(source, tmp_path / "local", settings))
