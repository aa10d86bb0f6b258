"""The lines that `graphgram plan` prints."""

from typing import Any

from rich.filesize import decimal


def format_forecast(forecast: dict[str, Any]) -> str:
    """Return a forecast as labelled lines."""
    graphs = f"{forecast['graphs']:,} kept, {forecast['rejected']:,} rejected"
    if not forecast["counted"]:
        graphs = f"about {graphs}, from a sample of {forecast['sampled']:,}"

    memory = f"{decimal(forecast['driver_memory_bytes'])} for the driver"
    if forecast["workers"] != 0:
        memory = f"{decimal(forecast['worker_memory_bytes'])} a worker, and {memory}"

    stages = ", ".join(
        f"{stage} {_duration(seconds)}"
        for stage, seconds in forecast["stage_seconds"].items()
        if seconds >= 1
    )
    rows = {
        "store": forecast["store"],
        "graphs": graphs,
        "recipe": forecast["recipe"],
        "kernels": ", ".join(forecast["kernels"]),
        "mode": f"{forecast['mode']}: {forecast['reason']}",
        "tiles": f"{forecast['tiles']:,}, of {forecast['tile']:,} graphs a side",
        "disk": decimal(forecast["disk_bytes"]),
        "memory": memory,
        "time": f"about {_duration(forecast['seconds'])} {_where(forecast['workers'])}: {stages}",
    }
    return "\n".join(f"{label:<10}{text}" for label, text in rows.items())


def _where(workers: int | None) -> str:
    """Say where the work would run. `workers` is None for a cluster of unknown size."""
    if workers is None:
        return "on one worker (set compute.workers to the cluster's size)"
    if workers == 0:
        return "in one process"
    return "on 1 worker" if workers == 1 else f"on {workers} workers"


def _duration(seconds: float) -> str:
    for unit, length in (("days", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:,.1f} {unit}"
    return f"{seconds:.0f} s"
