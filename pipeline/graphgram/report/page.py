"""The report: one HTML file that needs no network."""

import re
from collections import Counter
from functools import cache
from importlib.resources import files
from pathlib import PurePosixPath
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import yaml
from jinja2 import Environment, PackageLoader, StrictUndefined
from jinja2.utils import htmlsafe_json_dumps
from rich.filesize import decimal

from graphgram.report import figures, terminal
from graphgram.report.clusters import SIGNIFICANT, Clusters
from graphgram.report.drawings import MOST_NODES
from graphgram.report.explorer import LEADING, Explorer, compact_json
from graphgram.report.gallery import Gallery
from graphgram.report.sampling import MOST_KERNELS, ReportSample
from graphgram.report.summary import summarise
from graphgram.report.usage_table import usage_table
from graphgram.store.manifest import CompleteManifest
from graphgram.store.objects import Objects
from graphgram.store.records import LOCATIONS
from graphgram.store.tables import read_parts

_MOST_BYTES = 9_500_000  # Plotly, the figures, the drawings and the table share this much.
_MOST_PARTS_READ = 8
_MOST_FINDINGS = 5
_FEWEST_MEASURED = 5
_MOST_CLASSES = 15
_MOST_CLUSTERS = 20
_MOST_REJECTS = 10


class _Enriched(NamedTuple):
    name: str  # This is the class, and the next three are about the clusters enriched in it.
    clusters: int
    share_of_class: float
    share_of_graphs: float
    in_other_classes: int
    classes: int  # How many classes have any enriched cluster.
    first: list[dict[str, Any]]


class _ConfusionTable(NamedTuple):
    clusters: list[int]
    rows: dict[str, list[int]]  # For each class, its number of graphs in each of the clusters.
    partial: bool  # Whether small classes or clusters were left out.


def render(objects: Objects, manifest: CompleteManifest) -> bytes:
    """Return the report of a complete store, as UTF-8 HTML."""
    dataset, combination, clustering = manifest.dataset, manifest.combination, manifest.clustering
    summary = summarise(objects, manifest)
    clusters = Clusters.read(objects, manifest, _MOST_PARTS_READ)
    table = clusters.statistics()
    leading = table["cluster"][:LEADING].to_pylist()
    sample = ReportSample.of(clusters, leading)
    rejects = []
    if dataset.rejected:
        rejects = next(read_parts(objects, dataset.rejects))[:_MOST_REJECTS].to_pylist()
    plots = _figures(clusters, leading, sample, summary)
    plotly = (files("plotly") / "package_data/plotly.min.js").read_text("utf-8")
    bytes_left = _MOST_BYTES - len(plotly) - len(htmlsafe_json_dumps(plots, compact_json))
    gallery = Gallery.of(objects, manifest, leading, bytes_left // 3)
    bytes_left -= sum(len(drawing.svg) for card in gallery.cards for drawing in card.drawings)
    explorer = Explorer.of(clusters, table, sample.mapped, bytes_left)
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
        gallery=gallery,
        explorer=explorer._asdict(),
        palette=[figures.colour_of(style) for style in range(figures.STYLE_COUNT + 1)],
        graphs_read=len(clusters.of_graph),
        enriched=_enriched(clusters, table),
        extremes=_extremes(table),
        most_nodes=MOST_NODES,
        confusion=_confusion_table(clusters, leading) if clusters.classes[1] else None,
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
    environment.policies["json.dumps_function"] = compact_json
    environment.filters |= {
        "show": format,
        "bytes": decimal,
        "short": figures.shortened,
        "colour": figures.colour_of,
        "settings": terminal.describe_settings,
        "usage_table": usage_table,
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
    clusters: Clusters, leading: list[int], sample: ReportSample, summary: dict[str, Any]
) -> dict[str, figures.Figure]:
    """Return each figure under the id of the element that shows it."""
    manifest = clusters.manifest
    combination, clustering = manifest.combination, manifest.clustering
    heat_map_clusters = clusters.at(sample.in_heat_map).tolist()
    points, mapped = sample.points, sample.mapped
    largest_weights = dict(Counter(combination.weights).most_common(MOST_KERNELS))
    stage_seconds = summary["last_run"]["seconds"] or {"none": 0}
    plots = {
        "map-cluster": figures.map_of_groups(
            points, mapped, clusters.at(mapped).tolist(), leading, "cluster"
        ),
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
    (codes, names), places = clusters.classes, np.searchsorted(clusters.positions, mapped)
    if names:
        classes = [names[code] if code >= 0 else None for code in codes[places].tolist()]
        commonest = Counter(filter(None, classes)).most_common(figures.STYLE_COUNT)
        styled = [name for name, _ in commonest]  # The rare ones are then drawn on top.
        plots["map-class"] = figures.map_of_groups(points, mapped, classes, styled, "class")
    elif clusters.targets is not None and np.isfinite(clusters.targets[places]).any():
        plots["map-class"] = figures.map_of_targets(points, mapped, clusters.targets[places])
    if len(clustering.eigenvalues) > 1:
        plots["eigenvalues"] = figures.eigenvalues(clustering.eigenvalues, len(clustering.numbers))
    return plots


def _enriched(clusters: Clusters, table: pa.Table) -> _Enriched | None:
    """Describe the clusters that are enriched in the class of the most notable one."""
    if "p_value" not in table.column_names:
        return None
    significant = table.filter(pc.field("p_value") < SIGNIFICANT)
    if not len(significant):
        return None
    codes, names = clusters.classes
    name = significant["class"][0].as_py()
    of_class = significant.filter(pc.field("class") == name)
    in_class = np.count_nonzero(codes == names.index(name))
    return _Enriched(
        name=name,
        clusters=len(of_class),
        share_of_class=pc.sum(of_class["count"]).as_py() / in_class,
        share_of_graphs=pc.sum(of_class["size"]).as_py() / clusters.manifest.dataset.graphs,
        in_other_classes=len(significant) - len(of_class),
        classes=pc.count_distinct(significant["class"]).as_py(),
        first=significant[:_MOST_FINDINGS].to_pylist(),
    )


def _extremes(table: pa.Table) -> list[dict[str, Any]]:
    """Return the clusters with the highest and the lowest median target, of those not too small."""
    if "median" not in table.column_names:
        return []
    by_median = table.filter(pc.field("measured") >= _FEWEST_MEASURED).sort_by("median")
    return by_median.take([len(by_median) - 1, 0]).to_pylist() if len(by_median) > 1 else []


def _confusion_table(clusters: Clusters, leading: list[int]) -> _ConfusionTable:
    """Tabulate the largest classes against the leading clusters."""
    numbers, classes, counts = clusters.counts
    names, shown = clusters.classes[1], sorted(leading[:_MOST_CLUSTERS])
    largest = np.argsort(-np.bincount(classes, counts), kind="stable")[:_MOST_CLASSES]
    rows = {
        names[code]: np.bincount(numbers, counts * (classes == code), shown[-1] + 1)[shown]
        for code in sorted(largest, key=names.__getitem__)
    }
    partial = len(shown) < len(clusters.manifest.clustering.numbers) or len(rows) < len(names)
    return _ConfusionTable(shown, {n: row.astype(int).tolist() for n, row in rows.items()}, partial)
