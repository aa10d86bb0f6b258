"""Summaries as labelled lines, for a terminal or a notebook."""

from typing import Any

from rich.filesize import decimal

from graphgram.graphs import Contents
from graphgram.store.manifest import MOST_CLASSES_COUNTED

Rows = list[tuple[str, str]]

_MOST_SIZES, _MOST_KERNELS, _MOST_NOTES = 12, 8, 10


def store_rows(summary: dict[str, Any], /) -> Rows:
    """What `inspect` shows."""
    rows = [*_head(summary, _MOST_NOTES), ("stages", _stages(summary)), *_mode(summary)]
    rows += _section("kernels", _kernel_table(summary)) + _results(summary)
    return rows + [("warning", warning) for warning in summary["warnings"]]


def result_rows(summary: dict[str, Any]) -> Rows:
    """What a run ends with. Its log has just shown the stages and the warnings."""
    weights = summary["weights"] or {}
    ranked = [
        f"{weights[name]:.3f}  {name}"
        for name in sorted(weights, key=weights.__getitem__, reverse=True)
    ]
    return (
        _head(summary, 1)
        + _mode(summary)
        + _section("weights", _first(ranked, _MOST_KERNELS))
        + _results(summary)
    )


def kernel_rows(found: dict[str, Any], /) -> Rows:
    rows = [("kernel", f"{found['name']}: {found['kind']}")]
    rows += _section(
        "settings", [f"{key}: {_setting(value)}" for key, value in found["settings"].items()]
    )
    if weights := found.get("weights"):
        rows += _section("weights", [f"{weight:.3f}  {name}" for name, weight in weights.items()])
    if found.get("weight") is not None:
        rows.append(("weight", f"{found['weight']:.4f}"))
    if values := found.get("values"):
        spread = f"mean {values['mean']:.4g}, standard deviation {values['deviation']:.3g}"
        rows.append(("values", f"{values['least']:.4g} to {values['greatest']:.4g}, {spread}"))
        rows.append(("", f"between different graphs, among {values['graphs']:,}"))
    if found.get("scale"):
        rows.append(
            (
                "scale",
                f"{found['scale']:.4g}, the median squared distance, by which it is calibrated",
            )
        )
    rows.append(
        (
            "disk",
            decimal(found["bytes"])
            if found["bytes"]
            else "none: it is computed when it is asked for",
        )
    )
    return rows + [("warning", warning) for warning in found["warnings"]]


def graph_rows(found: dict[str, Any], /) -> Rows:
    if reject := found.get("reject"):
        return [
            ("graph", found["id"]),
            ("rejected", f"{reject['file']}, line {reject['line']}: {reject['reason']}"),
        ]
    rows = [
        (
            "graph",
            f"{found['id']} (row {found['row']:,}): {found['nodes']:,} nodes, {found['edges']:,} edges",
        )
    ]
    rows += [("class", found["class"])] * (found["class"] is not None)
    if found["cluster"] is not None:
        rows.append(("cluster", f"{found['cluster']}, of {found['cluster_size']:,} graphs"))
        rows.append(
            (
                "",
                f"similarity {found['similarity']:.3f} to its representative, {found['representatives'][0]}",
            )
        )
        rows += [("", "an outlier, which did not shape the clusters")] * found["outlier"]
    return rows + _section(
        "nearest", [f"{near['similarity']:.3f}  {near['id']}" for near in found["neighbors"]]
    )


def describe_input(found: dict[str, Any]) -> list[str]:
    contents = Contents(found["node_labels"], found["node_attributes"], found["edge_labels"])
    lines = [
        f"{', '.join(found['formats'])}: {found['nodes']:,} nodes, {found['edges']:,} edges; {contents}"
    ]
    if found["real_targets"]:
        lines.append("real-valued targets, which are stored but not scored against")
    elif count := found["classes"]:
        missing = f"; {found['without_class']:,} graphs have none" * bool(found["without_class"])
        lines.append(
            f"{count:,}{' or more' * (count == MOST_CLASSES_COUNTED)} class{'es' * (count > 1)}{missing}"
        )
    changes = {
        "one_way_edges": "edges listed in one direction count for both",
        "self_loops_dropped": "self loops dropped",
        "repeats_dropped": "repeated edges dropped",
    }
    return (
        lines
        + [f"{found[key]:,} {change}" for key, change in changes.items() if found[key]]
        + found["notes"]
    )


def describe_settings(member: dict[str, Any]) -> str:
    """Less those that are off."""
    shown = {
        key: value
        for key, value in member["settings"].items()
        if value is not None and value is not False
    }
    return " ".join(
        [member["kind"], *(k if v is True else f"{k}={_setting(v)}" for k, v in shown.items())]
    )


def _head(summary: dict[str, Any], input_lines: int) -> Rows:
    rows = [("store", f"{summary['store']} ({_state(summary)})")]
    if beat := summary["heartbeat"]:
        doing = beat["progress"] or beat["stage"] or "starting"
        who = f"process {beat['process']} on {beat['host']}, {beat['seconds_ago']:,.0f} s ago, at {doing}"
        rows.append(("running" if summary["running"] else "died", who))
    if found := summary["input"]:
        hint = " ('graphgram export STORE rejects --out FILE' says why)" * bool(
            summary["rejected"] and input_lines > 1
        )
        rows.append(
            ("graphs", f"{summary['graphs']:,} kept, {summary['rejected']:,} rejected{hint}")
        )
        lines = describe_input(found)
        rows += _section("input", _first(lines, input_lines) if input_lines > 1 else lines[:1])
    return rows


def _state(summary: dict[str, Any]) -> str:
    if summary["complete"]:
        return "complete"
    stage = next(stage for stage, state in summary["stages"].items() if state != "done")
    return (
        f"a run is at {stage}"
        if summary["running"]
        else f"incomplete: stopped at {stage}; repeat the run to finish"
    )


def _stages(summary: dict[str, Any]) -> str:
    seconds = summary["last_run"]["seconds"] if summary["last_run"] else {}
    return ", ".join(
        f"{stage} {f'{seconds[stage]:,.1f} s' if state == 'done' and stage in seconds else state}"
        for stage, state in summary["stages"].items()
    )


def _mode(summary: dict[str, Any]) -> Rows:
    text = summary["mode"]
    if low_rank := summary["low_rank"]:
        text += ", with a factor for k-means" * (text == "exact")
        text += f": rank {low_rank['rank']:,} from {low_rank['landmarks']:,} landmarks, error {low_rank['error']:.2%}"
    return (
        [("mode", f"{text}; {decimal(sum(summary['array_bytes'].values()))} of arrays")]
        if text
        else []
    )


def _kernel_table(summary: dict[str, Any]) -> list[str]:
    table = [("name", "weight", "values", "disk", "settings")]
    for name, member in sorted(
        summary["members"].items(), key=lambda item: -(item[1]["weight"] or 0)
    ):
        values = member["values"]
        learned = (
            (f"{member['weight']:.3f}", f"{values['least']:.2f} to {values['greatest']:.2f}")
            if values
            else "--"
        )
        disk = decimal(member["bytes"]) if member["bytes"] else "-"
        table.append((name, learned[0], learned[1], disk, describe_settings(member)))
    widths = [max(map(len, column)) for column in zip(*table[: 1 + _MOST_KERNELS], strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in table]
    return _first(lines, 1 + _MOST_KERNELS) if summary["members"] else []


def _results(summary: dict[str, Any]) -> Rows:
    rows = []
    if sizes := summary["cluster_sizes"]:
        sizes = list(filter(None, sizes))  # A refit may leave numbers unused.
        shown = " / ".join(f"{size:,}" for size in sizes[:_MOST_SIZES]) + " / ..." * (
            len(sizes) > _MOST_SIZES
        )
        rows.append(("clusters", f"{len(sizes):,}, with sizes {shown}"))
    if search := summary["neighbors"]:
        how = "exact" if search["recall"] is None else f"recall {search['recall']:.3f}"
        rows.append(
            ("neighbors", f"{min(search['k'], summary['graphs'] - 1)} for each graph, {how}")
        )
    if scores := summary["scores"]:
        rows.append(
            ("scores", "  ".join(f"{name.upper()} {value:.4f}" for name, value in scores.items()))
        )
    if supervised := summary["used_classes"]:
        rows.append(
            (
                "classes",
                f"used to train {', '.join(supervised)}; scores count only the other graphs",
            )
        )
    if run := summary["last_run"]:
        tiles = f"{run['tiles_computed']:,} tiles computed, {run['tiles_reused']:,} reused"
        rows.append(
            (
                "last run",
                f"{sum(run['seconds'].values()):,.1f} s"
                + f", {tiles}" * ("gram" in run["seconds"]),
            )
        )
    if since := summary["appended_since_fit"]:
        rows.append(("appended", f"{since:,} graphs since the weights and clusters were learned"))
    return rows


def _setting(value: Any) -> str:
    if isinstance(value, list):
        return ",".join(map(_setting, value))
    return (
        f"{value:g}"
        if isinstance(value, float)
        else str(value).lower()
        if isinstance(value, bool)
        else str(value)
    )


def _first(lines: list[str], most: int) -> list[str]:
    return (
        lines
        if len(lines) <= most
        else [*lines[:most], f"and {len(lines) - most:,} more, which --json lists"]
    )


def _section(label: str, lines: list[str]) -> Rows:
    return [("" if position else label, line) for position, line in enumerate(lines)]
