"""The `compute` group of settings."""

from math import inf
from typing import Annotated, Self

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from graphgram.kernels.base import Device
from graphgram.kernels.devices import gpus_for_workers
from graphgram.support.machine import usable_cores, usable_memory
from graphgram.support.settings import Bytes, Settings

# These are the bytes that a run on a million molecules needs, with some to spare.
_DRIVER_MEMORY = 1_000_000_000
_WORKER_MEMORY = 1_250_000_000


class TlsSettings(Settings):
    """The paths of the PEM files that a client needs to reach a scheduler over TLS."""

    ca: str
    cert: str
    key: str


class SlurmSettings(Settings):
    """The SLURM jobs in which workers are started."""

    # The scheduler listens on this interface. It has no default, because only the user knows
    # which network is private.
    interface: str
    jobs: PositiveInt = 2
    cores: PositiveInt = 1
    gpu: bool = False
    walltime: str = "04:00:00"
    queue: str | None = None
    account: str | None = None
    directives: tuple[str, ...] = ()
    prologue: tuple[str, ...] = ()
    folder: str = "graphgram-slurm"

    @property
    def workers_per_job(self) -> int:
        return 1 if self.gpu else self.cores


class ComputeSettings(Settings):
    """Where the work runs: on local workers, on a running cluster, or in SLURM jobs."""

    workers: NonNegativeInt | None = None
    memory: Annotated[Bytes, Field(gt=0)] | None = None
    scheduler: str | None = None
    tls: TlsSettings | None = None
    slurm: SlurmSettings | None = None
    wait: PositiveFloat | None = None
    device: Device = "auto"
    dashboard: bool = False
    dashboard_port: Annotated[int, Field(gt=0, lt=1 << 16)] | None = None

    @model_validator(mode="after")
    def _one_cluster(self) -> Self:
        if self.scheduler and self.slurm:
            raise ValueError(
                "'scheduler' attaches to a cluster and 'slurm' starts one. Give only one of them."
            )
        if self.tls and not (self.scheduler or "").startswith("tls://"):
            raise ValueError(
                "'tls' is for a 'scheduler' whose address starts with tls://. "
                "Give one, or remove it."
            )
        if self.dashboard_port and not self.dashboard:
            raise ValueError("'dashboard_port' does nothing alone. Set 'dashboard' to true.")
        if self.dashboard and (self.scheduler or (self.workers == 0 and not self.slurm)):
            raise ValueError(
                "'dashboard' is for workers that graphgram starts. A 'scheduler' serves its own, "
                "and with no workers there is none. Remove it."
            )
        return self

    @property
    def is_remote(self) -> bool:
        """Whether the workers are not this machine's own."""
        return bool(self.scheduler or self.slurm)

    def local_workers(self, operations: float = inf) -> int:
        """Return how many workers to start on this machine: one for each core, or for each GPU.

        There are fewer if memory is short. A job of few `operations` does not wait for the driver
        to count the GPUs.
        """
        if self.workers is not None:
            return self.workers
        fitting = (usable_memory() - _DRIVER_MEMORY) // int(self.memory or _WORKER_MEMORY)
        return max(1, min(usable_cores(), fitting), len(gpus_for_workers(self.device, operations)))

    @property
    def on_demand(self) -> bool:
        """Whether local workers start only once there is enough to do."""
        return self.workers is None and not (self.memory or self.is_remote or self.dashboard)

    @property
    def seconds_to_wait(self) -> float:
        """How long to wait when there is no worker. A queue can take much longer than a pod."""
        return self.wait or (86_400 if self.slurm else 300)
