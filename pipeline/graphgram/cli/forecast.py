"""A forecast, for people."""

from typing import Any

from rich.filesize import decimal


def describe(forecast: dict[str, Any]) -> str:
    count = f"{forecast['graphs']:,} kept, {forecast['rejected']:,} rejected"
    stages = ", ".join(
        f"{stage} {_duration(s)}" for stage, s in forecast["stage_seconds"].items() if s >= 1
    )
    workers = f"{decimal(forecast['worker_memory_bytes'])} a worker, and " * (
        forecast["workers"] != 0
    )
    rows = {
        "store": forecast["store"],
        "graphs": count
        if forecast["counted"]
        else f"about {count}, from a sample of {forecast['sampled']:,}",
        "kernels": ", ".join(forecast["kernels"]),
        "mode": f"{forecast['mode']}: {forecast['reason']}",
        "tiles": f"{forecast['tiles']:,}, of {forecast['tile']:,} graphs a side",
        "disk": decimal(forecast["disk_bytes"]),
        "memory": f"{workers}{decimal(forecast['driver_memory_bytes'])} for the driver",
        "time": f"about {_duration(forecast['seconds'])}{_on(forecast['workers'])}: {stages}",
    }
    return "\n".join(f"{label:<10}{text}" for label, text in rows.items())


def _on(workers: int | None) -> str:
    if workers is None:
        return " on one worker (set compute.workers to the cluster's size)"
    return f" on {workers} worker{'s' * (workers > 1)}" if workers else " in one process"


def _duration(seconds: float) -> str:
    for unit, length in (("days", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:,.1f} {unit}"
    return f"{seconds:.0f} s"
