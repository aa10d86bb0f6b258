"""What each stage of the last run took, as a table."""

from typing import Any

from rich.filesize import decimal

_HEADER = ["stage", "driver's peak", "a worker's peak", "worker time", "read", "written"]


def usage_table(last_run: dict[str, Any] | None) -> list[list[str]]:
    """Return the header and a row for each stage, or nothing if the store has no such record."""
    stages = last_run["usage"] if last_run else {}
    rows = [
        [
            stage,
            decimal(usage["peak_memory"]),
            decimal(usage["worker_peak_memory"]) if usage["worker_seconds"] else "-",
            f"{usage['worker_seconds']:,.1f} s" if usage["worker_seconds"] else "-",
            decimal(usage["bytes_read"]),
            decimal(usage["bytes_written"]),
        ]
        for stage, usage in stages.items()
    ]
    return [_HEADER, *rows] if rows else []


def usage_lines(last_run: dict[str, Any] | None) -> list[str]:
    table = usage_table(last_run)
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return [
        "  ".join([stage.ljust(widths[0]), *map(str.rjust, cells, widths[1:])])
        for stage, *cells in table
    ]


def usage_in_brief(last_run: dict[str, Any] | None) -> list[str]:
    """Return one line for all the stages together, or none if the store has no such record."""
    if not (last_run and last_run["usage"]):
        return []
    stages = last_run["usage"].values()
    peak = max(max(usage["peak_memory"], usage["worker_peak_memory"]) for usage in stages)
    read, written = (sum(usage[key] for usage in stages) for key in ("bytes_read", "bytes_written"))
    return [
        f"at most {decimal(peak)} a process, {decimal(read)} read, {decimal(written)} written "
        "(--usage gives each stage)"
    ]
