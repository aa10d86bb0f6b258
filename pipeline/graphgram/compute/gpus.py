"""Finding out which device each worker really computes on."""

import logging
import socket
from collections import Counter
from typing import TYPE_CHECKING, NamedTuple

from graphgram.errors import InputError
from graphgram.kernels.base import Device
from graphgram.kernels.devices import VISIBLE_GPUS, gpus_for_workers, try_gpu

if TYPE_CHECKING:
    from distributed import Client, Worker

log = logging.getLogger(__name__)

GPU = "GPU"  # The Dask resource by which a worker offers its GPU.

_REMEDY = "Mend it, start it without '--resources GPU=1', or set compute.device to cpu."


class _Report(NamedTuple):
    host: str
    offers_gpu: bool
    has_gpu: bool  # A GPU that is offered has been tried. Any other has only been seen.
    detail: str = ""  # The name of the GPU that is offered, or why it cannot be used.


def examine_devices(client: "Client", device: Device) -> bool:
    """Log each worker's device, and return whether work can be kept for those that offer a GPU."""
    reports: dict[str, _Report] = client.run(_report)
    offered = {worker: report for worker, report in reports.items() if report.offers_gpu}
    _log_others([report for report in reports.values() if not report.offers_gpu])
    for worker, (host, _, has_gpu, detail) in offered.items():
        if has_gpu:
            log.info("the worker %s on %s uses %s", worker, host, detail)
            continue
        problem = f"The worker {worker} on {host} offers a GPU that it cannot use: {detail}."
        if device == "cuda":
            raise InputError(f"{problem} {_REMEDY}")
        log.warning("%s So all workers share all work, each on the device that it has.", problem)

    users = Counter(report.detail for report in offered.values() if report.has_gpu)
    for name, count in users.items():
        if count > 1:
            log.warning("%d workers share %s. Give each its own in %s.", count, name, VISIBLE_GPUS)
    return bool(offered) and all(report.has_gpu for report in offered.values())


def require_gpu() -> None:
    """Refuse work that was kept for a GPU, on a worker that joined later and cannot use its own."""
    has_gpu, detail = try_gpu()
    if not has_gpu:
        raise InputError(
            f"The worker on {socket.gethostname()} offers a GPU that it cannot use: {detail}. "
            f"{_REMEDY} Then run again: finished work is kept."
        )


def _report(dask_worker: "Worker") -> _Report:
    host = socket.gethostname()
    if dask_worker.state.total_resources.get(GPU, 0) >= 1:
        return _Report(host, True, *try_gpu())
    return _Report(host, offers_gpu=False, has_gpu=bool(gpus_for_workers("auto")))


def _log_others(reports: list[_Report]) -> None:
    for report, count in Counter(reports).items():
        workers = f"{count} workers" if count > 1 else "1 worker"
        if report.has_gpu:
            log.warning(
                "%s on %s can see a GPU without offering it as a Dask resource, and may take its "
                "memory. To prevent that, start CPU workers with %s set to an empty string.",
                workers,
                report.host,
                VISIBLE_GPUS,
            )
        else:
            log.info("the CPU serves %s on %s", workers, report.host)
