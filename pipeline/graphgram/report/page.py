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

from graphgram.report import figures, screen
from graphgram.report.drawings import MOST_NODES
from graphgram.report.gallery import Gallery
from graphgram.report.sampling import MOST_KERNELS, Sample
from graphgram.report.summary import summarise
from graphgram.store.manifest import LOCATIONS, Manifest
from graphgram.store.objects import Objects
from graphgram.store.tables import read_parts

_MOST_BYTES = 9_000_000  # Of the figures and drawings.
_MOST_CLASSES, _MOST_CLUSTERS, _MOST_REJECTS = 15, 20, 10


class _Confusion(NamedTuple):
    clusters: list[int]
    rows: dict[str, list[int]]
    partial: bool


def render(objects: Objects, manifest: Manifest) -> bytes:
    dataset, combination, clustering = manifest.dataset, manifest.combination, manifest.clustering
    assert dataset and combination and clustering, "the store is complete"  # noqa: PT018
    summary, sample = summarise(objects, manifest), Sample.of(objects, manifest)
    rejects = (
        next(read_parts(objects, dataset.rejects))[:_MOST_REJECTS].to_pylist()
        if dataset.rejected
        else []
    )
    drawn, plotly = (
        _figures(manifest, sample, summary),
        (files("plotly") / "package_data/plotly.min.js").read_text("utf-8"),
    )
    page = _templates().get_template("report.html")
    return page.render(
        _without_folders(summary),
        title=PurePosixPath(summary["store"]).name,
        figures=drawn,
        sample=sample,
        gallery=Gallery.of(
            objects, manifest, _MOST_BYTES - len(plotly) - len(htmlsafe_json_dumps(drawn))
        ),
        most_nodes=MOST_NODES,
        confusion=_confusion(sample.confusion) if sample.confusion else None,
        combination=combination,
        clustering=clustering,
        networks=manifest.networks,
        rejects=rejects,
        settings=yaml.safe_dump(
            _with_bare_names(manifest.settings),
            allow_unicode=True,
            sort_keys=False,
            default_flow_style=None,
        ),
        plotly=plotly,
    ).encode(errors="replace")


def render_rows(rows: screen.Rows) -> str:
    return _templates().get_template("notebook.html").render(rows=rows)


@cache
def _templates() -> Environment:
    found = Environment(
        loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined
    )
    found.filters |= {
        "show": format,
        "bytes": decimal,
        "short": figures.shortened,
        "colour": figures.colour_of,
    }
    found.filters |= {"settings": screen.describe_settings, "input_lines": screen.describe_input}
    return found


def _without_folders(summary: dict[str, Any]) -> dict[str, Any]:
    """A page that is passed on need not say where its maker keeps things."""
    folders = {
        str(PurePosixPath(path).parent).replace(":/", "://") + "/" for path in summary["sources"]
    }
    longest_first = sorted(folders - {"./", "//"}, key=len, reverse=True)
    pattern = re.compile(rf"(?<!\S)({'|'.join(map(re.escape, longest_first))})")
    texts = {
        key: [pattern.sub("", text) for text in summary[key]] for key in ("sources", "warnings")
    }
    return summary | texts | {"members": _with_bare_names(summary["members"])}


def _with_bare_names(settings: Any, key: str = "") -> Any:
    if isinstance(settings, dict):
        return {inner: _with_bare_names(value, inner) for inner, value in settings.items()}
    if isinstance(settings, list):
        return [_with_bare_names(value, key) for value in settings]
    return (
        PurePosixPath(settings).name if key in LOCATIONS and isinstance(settings, str) else settings
    )


def _figures(
    manifest: Manifest, sample: Sample, summary: dict[str, Any]
) -> dict[str, figures.Figure]:
    assert manifest.combination and manifest.clustering, "the store is complete"  # noqa: PT018
    combination, clustering = manifest.combination, manifest.clustering
    found = {
        "map-cluster": figures.collection_map(sample.points, sample.mapped, "cluster"),
        "combined": figures.combined_heat_map(sample.combined, sample.heat["cluster"].to_pylist()),
        "sizes": figures.cluster_sizes(clustering.sizes),
        "weights": figures.bars(
            dict(Counter(combination.weights).most_common(MOST_KERNELS)), "weight", ".3f"
        ),
        "agreement": figures.agreement(list(sample.bases), sample.agreement),
        "stages": figures.bars(summary["last_run"]["seconds"] or {"none": 0}, "seconds", ",.2f"),
    }
    found |= {
        f"base-{n}": figures.heat_map(values) for n, values in enumerate(sample.bases.values())
    }
    for n, network in enumerate(manifest.networks.values()):
        found |= (
            {f"training-{n}": figures.curve(network.loss_curve, "epoch")}
            if network.loss_curve
            else {}
        )
    if len(combination.loss_curve) > 1:
        found["loss"] = figures.curve(combination.loss_curve, "step")
    if sample.confusion:
        found["map-class"] = figures.collection_map(sample.points, sample.mapped, "class")
    if len(clustering.eigenvalues) > 1:
        found["eigenvalues"] = figures.eigenvalues(clustering.eigenvalues, len(clustering.numbers))
    return found


def _confusion(counts: Counter[tuple[str, int]]) -> _Confusion:
    by_class, by_cluster = Counter[str](), Counter[int]()
    for (name, cluster), count in counts.items():
        by_class[name] += count
        by_cluster[cluster] += count
    clusters = sorted(cluster for cluster, _ in by_cluster.most_common(_MOST_CLUSTERS))
    classes = sorted(name for name, _ in by_class.most_common(_MOST_CLASSES))
    rows = {name: [counts[name, cluster] for cluster in clusters] for name in classes}
    return _Confusion(
        clusters, rows, len(clusters) < len(by_cluster) or len(classes) < len(by_class)
    )
