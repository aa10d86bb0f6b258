"""The report: one HTML file that needs no network."""

import re
from collections import Counter
from functools import cache
from importlib.resources import files
from pathlib import PurePosixPath
from typing import Any, NamedTuple

import yaml
from jinja2 import Environment, PackageLoader, StrictUndefined
from jinja2.utils import htmlsafe_json_dumps
from rich.filesize import decimal

from graphgram.report import figures, terminal
from graphgram.report.drawings import MOST_NODES
from graphgram.report.gallery import Gallery
from graphgram.report.sampling import MOST_KERNELS, ReportSample
from graphgram.report.summary import summarise
from graphgram.store.manifest import CompleteManifest
from graphgram.store.objects import Objects
from graphgram.store.records import LOCATIONS
from graphgram.store.tables import read_parts

_MOST_BYTES = 9_000_000  # Plotly, the figures and the drawings share this much.
_MOST_CLASSES = 15
_MOST_CLUSTERS = 20
_MOST_REJECTS = 10


class _ConfusionTable(NamedTuple):
    clusters: list[int]
    rows: dict[str, list[int]]  # For each class, its number of graphs in each of the clusters.
    partial: bool  # Whether small classes or clusters were left out.


def render(objects: Objects, manifest: CompleteManifest) -> bytes:
    """Return the report of a complete store, as UTF-8 HTML."""
    dataset, combination, clustering = manifest.dataset, manifest.combination, manifest.clustering
    summary = summarise(objects, manifest)
    sample = ReportSample.of(objects, manifest)
    rejects = []
    if dataset.rejected:
        rejects = next(read_parts(objects, dataset.rejects))[:_MOST_REJECTS].to_pylist()
    plots = _figures(manifest, sample, summary)
    plotly = (files("plotly") / "package_data/plotly.min.js").read_text("utf-8")
    bytes_left = _MOST_BYTES - len(plotly) - len(htmlsafe_json_dumps(plots))
    settings = yaml.safe_dump(
        _with_bare_names(manifest.settings),
        allow_unicode=True,
        sort_keys=False,
        default_flow_style=None,
    )
    template = _templates().get_template("report.html")
    html = template.render(
        _without_folders(summary),
        title=PurePosixPath(summary["store"]).name,
        figures=plots,
        sample=sample,
        gallery=Gallery.of(objects, manifest, bytes_left),
        most_nodes=MOST_NODES,
        confusion=_confusion_table(sample.confusion) if sample.confusion else None,
        combination=combination,
        clustering=clustering,
        networks=manifest.networks,
        rejects=rejects,
        settings=settings,
        plotly=plotly,
    )
    return html.encode(errors="replace")


def render_rows(rows: terminal.Rows) -> str:
    """Return labelled lines as an HTML table, for a notebook."""
    return _templates().get_template("notebook.html").render(rows=rows)


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined
    )
    environment.filters |= {
        "show": format,
        "bytes": decimal,
        "short": figures.shortened,
        "colour": figures.colour_of,
        "settings": terminal.describe_settings,
        "input_lines": terminal.describe_input,
    }
    return environment


def _without_folders(summary: dict[str, Any]) -> dict[str, Any]:
    """Strip the folders from a summary, since a page that is passed on need not reveal them."""
    # PurePosixPath turns the "://" of a URL into ":/", which is undone here.
    folders = {
        str(PurePosixPath(path).parent).replace(":/", "://") + "/" for path in summary["sources"]
    }
    longest_first = sorted(folders - {"./", "//"}, key=len, reverse=True)
    any_folder = "|".join(map(re.escape, longest_first))
    pattern = re.compile(rf"(?<!\S)({any_folder})")
    return summary | {
        "sources": [pattern.sub("", source) for source in summary["sources"]],
        "warnings": [pattern.sub("", warning) for warning in summary["warnings"]],
        "members": _with_bare_names(summary["members"]),
    }


def _with_bare_names(settings: Any, key: str = "") -> Any:
    """Return nested settings with each location cut down to its last component."""
    if isinstance(settings, dict):
        return {inner: _with_bare_names(value, inner) for inner, value in settings.items()}
    if isinstance(settings, list):
        return [_with_bare_names(value, key) for value in settings]
    if key in LOCATIONS and isinstance(settings, str):
        return PurePosixPath(settings).name
    return settings


def _figures(
    manifest: CompleteManifest, sample: ReportSample, summary: dict[str, Any]
) -> dict[str, figures.Figure]:
    """Return each figure under the id of the element that shows it."""
    combination, clustering = manifest.combination, manifest.clustering
    heat_map_clusters = sample.in_heat_map["cluster"].to_pylist()
    largest_weights = dict(Counter(combination.weights).most_common(MOST_KERNELS))
    stage_seconds = summary["last_run"]["seconds"] or {"none": 0}
    plots = {
        "map-cluster": figures.collection_map(sample.points, sample.mapped, "cluster"),
        "combined": figures.combined_heat_map(sample.combined, heat_map_clusters),
        "sizes": figures.cluster_sizes(clustering.sizes),
        "weights": figures.bars(largest_weights, "weight", ".3f"),
        "agreement": figures.agreement(list(sample.bases), sample.agreement),
        "stages": figures.bars(stage_seconds, "seconds", ",.2f"),
    }
    for number, values in enumerate(sample.bases.values()):
        plots[f"base-{number}"] = figures.heat_map(values)
    for number, network in enumerate(manifest.networks.values()):
        if network.loss_curve:
            plots[f"training-{number}"] = figures.loss_curve(network.loss_curve, "epoch")
    if len(combination.loss_curve) > 1:
        plots["loss"] = figures.loss_curve(combination.loss_curve, "step")
    if sample.confusion:
        plots["map-class"] = figures.collection_map(sample.points, sample.mapped, "class")
    if len(clustering.eigenvalues) > 1:
        plots["eigenvalues"] = figures.eigenvalues(clustering.eigenvalues, len(clustering.numbers))
    return plots


def _confusion_table(counts: Counter[tuple[str, int]]) -> _ConfusionTable:
    """Tabulate the largest classes against the largest clusters."""
    class_sizes = Counter[str]()
    cluster_sizes = Counter[int]()
    for (name, cluster), count in counts.items():
        class_sizes[name] += count
        cluster_sizes[cluster] += count
    clusters = sorted(cluster for cluster, _ in cluster_sizes.most_common(_MOST_CLUSTERS))
    classes = sorted(name for name, _ in class_sizes.most_common(_MOST_CLASSES))
    rows = {name: [counts[name, cluster] for cluster in clusters] for name in classes}
    partial = len(clusters) < len(cluster_sizes) or len(classes) < len(class_sizes)
    return _ConfusionTable(clusters, rows, partial)
