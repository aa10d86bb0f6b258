"""Summaries as labelled lines, for a terminal or a notebook."""

from typing import Any

from rich.filesize import decimal

from graphgram.errors import name_some
from graphgram.graphs import Contents
from graphgram.readers.repeats import NUMBERED_NOTE
from graphgram.report.usage_table import usage_in_brief, usage_lines
from graphgram.store.records import MOST_CLASSES_COUNTED
from graphgram.store.tiles import COMBINED

Rows = list[tuple[str, str]]  # Each row is a label, which may be empty, and a line of text.

_MOST_SIZES = 12
_MOST_KERNELS = 8
_MOST_INPUT_LINES = 10
_CASES = {"groups": "distinct groups", "continuum": "series cut from a continuum"}
_EDGE_CHANGES = {
    "one_way_edges": "edges listed in one direction count for both",
    "self_loops_dropped": "self loops dropped",
    "repeats_dropped": "parallel edges merged",
}


def store_rows(summary: dict[str, Any], /) -> Rows:
    """Return what `inspect` shows of a store."""
    return [
        *_heading_rows(summary, brief=False),
        ("stages", _describe_stages(summary)),
        *_recipe_rows(summary),
        *_mode_rows(summary),
        *_section("kernels", _kernel_table(summary)),
        *_section("embedded", _describe_embeddings(summary)),
        *_outcome_rows(summary),
        *_section("usage", usage_in_brief(summary["last_run"])),
        *_warning_rows(summary["warnings"]),
    ]


def result_rows(summary: dict[str, Any]) -> Rows:
    """Return what a run ends with. Its log has just shown the stages and the warnings."""
    weights = summary["weights"] or {}
    heaviest_first = sorted(weights, key=weights.__getitem__, reverse=True)
    lines = [f"{weights[name]:.3f}  {name}" for name in heaviest_first]
    return [
        *_heading_rows(summary, brief=True),
        *_recipe_rows(summary),
        *_mode_rows(summary),
        *_section("weights", _truncated(lines, _MOST_KERNELS)),
        *_outcome_rows(summary),
    ]


def usage_rows(summary: dict[str, Any], /) -> Rows:
    """Return what `inspect --usage` shows."""
    lines = usage_lines(summary["last_run"])
    return _section("usage", lines or ["none was recorded; the next run or append records it"])


def kernel_rows(kernel: dict[str, Any], /) -> Rows:
    """Return what `inspect --kernel` shows."""
    rows = [("kernel", f"{kernel['name']}: {kernel['kind']}")]
    settings = [f"{key}: {_format_setting(value)}" for key, value in kernel["settings"].items()]
    rows += _section("settings", settings)
    weights = kernel.get("weights") or {}
    rows += _section("weights", [f"{weight:.3f}  {name}" for name, weight in weights.items()])
    if kernel.get("weight") is not None:
        rows.append(("weight", f"{kernel['weight']:.4f}"))
    if kernel.get("values"):
        values = kernel["values"]
        spread = f"mean {values['mean']:.4g}, standard deviation {values['deviation']:.3g}"
        rows.append(("values", f"{values['least']:.4g} to {values['greatest']:.4g}, {spread}"))
        rows.append(("", f"between different graphs, among {values['graphs']:,}"))
    if kernel.get("scale"):
        meaning = "the median squared distance, by which it is calibrated"
        rows.append(("scale", f"{kernel['scale']:.4g}, {meaning}"))
    if kernel.get("embedding_error") is not None:
        rows.append(("embedded", _describe_embedding(kernel)))
    if kernel["bytes"]:
        rows.append(("disk", decimal(kernel["bytes"])))
    else:
        rows.append(("disk", "none: it is computed when it is asked for"))
    return rows + _warning_rows(kernel["warnings"])


def graph_rows(graph: dict[str, Any], /) -> Rows:
    """Return what `inspect --graph` shows."""
    if graph.get("reject"):
        reject = graph["reject"]
        return [
            ("graph", graph["id"]),
            ("rejected", f"{reject['file']}, line {reject['line']}: {reject['reason']}"),
        ]
    size = f"{graph['nodes']:,} nodes, {graph['edges']:,} edges"
    rows = [("graph", f"{graph['id']} (row {graph['row']:,}): {size}")]
    if graph["class"] is not None:
        rows.append(("class", graph["class"]))
    if graph["cluster"] is not None:
        representative = graph["representatives"][0]
        lines = [
            f"{graph['cluster']}, of {graph['cluster_size']:,} graphs",
            f"similarity {graph['similarity']:.3f} to its representative, {representative}",
        ]
        if graph["outlier"]:
            lines.append("an outlier, which did not shape the clusters")
        rows += _section("cluster", lines)
    nearest = [f"{neighbor['similarity']:.3f}  {neighbor['id']}" for neighbor in graph["neighbors"]]
    return rows + _section("nearest", nearest)


def describe_input(facts: dict[str, Any]) -> list[str]:
    """Describe a summary's `input`: its size, its classes and what reading it changed."""
    formats = ", ".join(facts["formats"])
    contents = Contents(facts["node_labels"], facts["node_attributes"], facts["edge_labels"])
    lines = [f"{formats}: {facts['nodes']:,} nodes, {_describe_edges(facts)}; {contents}"]
    if facts["twins"]:
        lines.append(facts["twins"])
    if facts["real_targets"]:
        lines.append("real-valued targets, which 'graphgram evaluate' scores by regression")
    elif facts["classes"]:
        lines.append(_describe_classes(facts["classes"], facts["without_class"]))
    lines += [f"{facts[key]:,} {change}" for key, change in _EDGE_CHANGES.items() if facts[key]]
    return lines + facts["notes"]


def _describe_edges(facts: dict[str, Any]) -> str:
    counts = {kind: facts[f"{kind}_edges"] for kind in ("weighted", "directed")}
    kinds = ", ".join(f"{count:,} {kind}" for kind, count in counts.items() if count)
    return f"{facts['edges']:,} edges" + (f" ({kinds})" if kinds else "")


def describe_settings(member: dict[str, Any]) -> str:
    """Return a kernel's kind and settings on one line, leaving out the settings that are off."""
    words = [member["kind"]]
    for key, value in member["settings"].items():
        if value is True:
            words.append(key)
        elif value is not None and value is not False:
            words.append(f"{key}={_format_setting(value)}")
    return " ".join(words)


def _describe_classes(count: int, without_class: int) -> str:
    text = f"{count:,}"
    if count == MOST_CLASSES_COUNTED:
        text += " or more"
    text += " classes" if count > 1 else " class"
    if without_class:
        text += f"; {without_class:,} graphs have none"
    return text


def _heading_rows(summary: dict[str, Any], *, brief: bool) -> Rows:
    """Return the rows for the store's state, any run that holds it, and its input."""
    rows = [("store", f"{summary['store']} ({_describe_state(summary)})")]
    heartbeat = summary["heartbeat"]
    if heartbeat:
        process = f"process {heartbeat['process']} on {heartbeat['host']}"
        activity = heartbeat["progress"] or heartbeat["stage"] or "starting"
        label = "running" if summary["running"] else "died"
        rows.append((label, f"{process}, {heartbeat['seconds_ago']:,.0f} s ago, at {activity}"))
    if summary["input"]:
        counts = f"{summary['graphs']:,} kept, {summary['rejected']:,} rejected"
        if summary["rejected"] and not brief:
            counts += " ('graphgram export STORE rejects --out FILE' says why)"
        rows.append(("graphs", counts))
        lines = describe_input(summary["input"])
        if brief:  # A run shows only the notes that may come as a surprise.
            surprises = (summary["input"]["twins"] or NUMBERED_NOTE, NUMBERED_NOTE)
            lines = [lines[0], *(line for line in lines if line.startswith(surprises))]
        rows += _section("input", _truncated(lines, _MOST_INPUT_LINES))
    return rows


def _describe_state(summary: dict[str, Any]) -> str:
    if summary["complete"]:
        return "complete"
    stage = next(stage for stage, state in summary["stages"].items() if state != "done")
    if summary["running"]:
        return f"a run is at {stage}"
    return f"incomplete: stopped at {stage}; repeat the run to finish"


def _describe_stages(summary: dict[str, Any]) -> str:
    """List each stage with its time in the last run, or else with its state."""
    seconds = summary["last_run"]["seconds"] if summary["last_run"] else {}
    parts = []
    for stage, state in summary["stages"].items():
        if state == "done" and stage in seconds:
            parts.append(f"{stage} {seconds[stage]:,.1f} s")
        else:
            parts.append(f"{stage} {state}")
    return ", ".join(parts)


def _recipe_rows(summary: dict[str, Any]) -> Rows:
    return [("recipe", summary["recipe"])] if summary["recipe"] else []


def _mode_rows(summary: dict[str, Any]) -> Rows:
    text = summary["mode"]
    if not text:
        return []
    factor = summary["low_rank"]
    if factor:
        if COMBINED in summary["array_bytes"]:
            text += ", with a factor for k-means"
        text += f": rank {factor['rank']:,} from {factor['landmarks']:,} landmarks"
        text += f", error {factor['error']:.2%}"
    disk = decimal(sum(summary["array_bytes"].values()))
    return [("mode", f"{text}; {disk} of arrays")]


def _kernel_table(summary: dict[str, Any]) -> list[str]:
    """Return the lines of an aligned table of the kernels, with the heaviest first."""
    members = summary["members"]
    if not members:
        return []
    table = [("name", "weight", "values", "disk", "settings")]
    for name in sorted(members, key=lambda name: members[name]["weight"] or 0, reverse=True):
        member = members[name]
        weight = value_range = "-"
        if member["values"]:
            weight = f"{member['weight']:.3f}"
            value_range = f"{member['values']['least']:.2f} to {member['values']['greatest']:.2f}"
        disk = decimal(member["bytes"]) if member["bytes"] else "-"
        table.append((name, weight, value_range, disk, describe_settings(member)))
    most_lines = 1 + _MOST_KERNELS
    widths = [max(map(len, column)) for column in zip(*table[:most_lines], strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in table]
    return _truncated(lines, most_lines)


def _describe_embeddings(summary: dict[str, Any]) -> list[str]:
    lines = [
        f"{name}: {_describe_embedding(member)}"
        for name, member in summary["members"].items()
        if member["embedding_error"] is not None
    ]
    return _truncated(lines, _MOST_KERNELS)


def _describe_embedding(member: dict[str, Any]) -> str:
    return f"error {member['embedding_error']:.1%} in d2, against the exact kernel on a sample"


def _outcome_rows(summary: dict[str, Any]) -> Rows:
    """Return the rows for the clusters, the neighbours, the scores and the last run."""
    rows = []
    if summary["cluster_sizes"]:
        rows.append(("clusters", _describe_clusters(summary["cluster_sizes"])))
        rows += [("", line) for line in _describe_clustering(summary["clustering"])]
    if summary["earlier_clusterings"]:
        names = ", ".join(summary["earlier_clusterings"])
        rows.append(("earlier", f"{names}; 'graphgram compare STORE NAME' shows what has changed"))
    search = summary["neighbors"]
    if search:
        count = min(search["k"], summary["graphs"] - 1)
        quality = "exact" if search["recall"] is None else f"recall {search['recall']:.3f}"
        if search["recall_new"] is not None:
            quality += f" ({search['recall_new']:.3f} for the last append's graphs)"
        rows.append(("neighbors", f"{count} for each graph, {quality}" if count else "none listed"))
    if summary["scores"]:
        scores = [f"{name.upper()} {value:.4f}" for name, value in summary["scores"].items()]
        rows.append(("scores", "  ".join(scores)))
    if summary["used_classes"]:
        trained = ", ".join(summary["used_classes"])
        rows.append(("classes", f"used to train {trained}; scores count only the other graphs"))
    if summary["last_run"]:
        rows.append(("last run", _describe_run(summary["last_run"])))
    appended = summary["appended_since_fit"]
    if appended:
        text = f"{appended:,} graphs since the weights and clusters were learned"
        rows.append(("appended", text))
    if summary["removed"]:
        rows.append(("removed", f"{summary['removed']:,} graphs"))
    replaced = summary["previous"]
    if replaced:
        text = f"{replaced['graphs']:,} graphs from {name_some(replaced['sources'])}"
        rows.append(("replaced", f"{text}; 'graphgram restore' brings them back, until 'gc'"))
    return rows


def _describe_clusters(sizes: list[int]) -> str:
    sizes = [size for size in sizes if size]  # A refit may leave numbers unused.
    shown = [f"{size:,}" for size in sizes[:_MOST_SIZES]]
    if len(sizes) > _MOST_SIZES:
        shown.append("...")
    return f"{len(sizes):,}, with sizes {' / '.join(shown)}"


def _describe_clustering(facts: dict[str, Any]) -> list[str]:
    """Say how the number of clusters was chosen, and how far the clusters can be trusted."""
    lines = []
    if facts["similarity"]:
        line = f"by a threshold of {facts['similarity']:g} on the similarity to their centres"
        if facts["recall"] is not None:
            line += f"; the search found {facts['recall']:.1%} of such pairs"
        lines.append(line)
    if facts["case"]:
        line = _CASES[facts["case"]]
        if facts["other_k"]:
            line += f"; other good values of k: {', '.join(map(str, facts['other_k']))}"
        lines.append(line)
    if facts["stability"] is not None:
        lines.append(
            f"they explain {facts['size_explained']:.0%} of the variance in size; "
            f"ARI {facts['stability']:.2f} with another seed's"
        )
    return lines


def _describe_run(run: dict[str, Any]) -> str:
    text = f"{sum(run['seconds'].values()):,.1f} s"
    if "gram" in run["seconds"]:
        text += f", {run['tiles_computed']:,} tiles computed, {run['tiles_reused']:,} reused"
    return text


def _format_setting(value: Any) -> str:
    if isinstance(value, dict):  # This is a framework's base kernel.
        settings = {key: inner for key, inner in value.items() if key != "kind"}
        return f"({describe_settings({'kind': value['kind'], 'settings': settings})})"
    if isinstance(value, list):
        return ",".join(map(_format_setting, value))
    if isinstance(value, float):
        return f"{value:g}"
    if isinstance(value, bool):
        return str(value).lower()
    return str(value)


def _warning_rows(warnings: list[str]) -> Rows:
    return [("warning", warning) for warning in warnings]


def _truncated(lines: list[str], most: int) -> list[str]:
    if len(lines) <= most:
        return lines
    return [*lines[:most], f"and {len(lines) - most:,} more, which --json lists"]


def _section(label: str, lines: list[str]) -> Rows:
    """Return lines as rows, of which only the first carries the label."""
    return [(label if position == 0 else "", line) for position, line in enumerate(lines)]
