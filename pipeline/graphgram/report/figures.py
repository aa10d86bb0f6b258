"""The report's figures, in Plotly's JSON. Its Python classes would take longer to load than a small run does."""

from base64 import b64encode
from collections import Counter
from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

import numpy as np
import pyarrow as pa

from graphgram.support.arrays import Floats

Figure = dict[str, Any]

# Okabe and Ito's colours, which colour-blind readers can tell apart. Shapes multiply them.
_COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000", "#F0E442")
_SHAPES = ("circle", "diamond", "cross")
_BLUE, _GREY = _COLOURS[0], "#BBBBBB"
_LONGEST_TEXT, _MOST_BOUNDARIES, _MOST_POINTS_OF_A_CURVE = 80, 40, 1000
_HIDDEN = {"visible": False, "constrain": "domain"}


def colour_of(cluster: int) -> str:
    return _COLOURS[cluster % len(_COLOURS)] if cluster < len(_COLOURS) * len(_SHAPES) else _GREY


def shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_TEXT else f"{text[: _LONGEST_TEXT - 1]}…"


def combined_heat_map(values: Floats, clusters: Sequence[int]) -> Figure:
    starts = np.flatnonzero(np.diff(clusters, prepend=-1))
    ends = np.append(starts[1:], len(clusters))
    figure = heat_map(values, height=470)
    if len(starts) <= _MOST_BOUNDARIES:
        labels = {
            "tickvals": ((starts + ends - 1) / 2).tolist(),
            "ticktext": [str(clusters[n]) for n in starts.tolist()],
        }
        for axis in ("xaxis", "yaxis"):
            figure["layout"][axis] |= labels | {
                "visible": True,
                "showgrid": False,
                "title": {"text": "cluster"},
            }
        figure["layout"]["shapes"] = [
            {
                "type": "rect",
                "x0": a,
                "y0": a,
                "x1": b,
                "y1": b,
                "line": {"color": "white", "width": 1},
            }
            for a, b in zip((starts - 0.5).tolist(), (ends - 0.5).tolist(), strict=True)
        ]
    return figure


def heat_map(values: Floats, height: int = 170) -> Figure:
    """The colours span most of the values between different graphs, which the diagonal would flatten."""
    low, high = np.percentile(values[~np.eye(len(values), dtype=bool)], [1, 99]).tolist()
    trace = {
        "type": "heatmap",
        "z": _packed(values),
        "colorscale": "Cividis",
        "zmin": low,
        "zmax": max(high, low + 1e-6),
    }
    trace |= {
        "hovertemplate": "similarity %{z:.3f}<extra></extra>",
        "colorbar": {"thickness": 10, "outlinewidth": 0},
    }
    return _figure(
        [trace], _HIDDEN, _HIDDEN | {"autorange": "reversed", "scaleanchor": "x"}, height=height
    )


def bars(values: Mapping[str, float], title: str, form: str) -> Figure:
    trace = {
        "type": "bar",
        "orientation": "h",
        "x": [*values.values()],
        "marker": {"color": _BLUE},
        "cliponaxis": False,
    }
    trace |= {"text": [format(value, form) for value in values.values()], "textposition": "outside"}
    across = {"title": {"text": title}, "range": [0, 1.15 * max(*values.values(), 1e-3)]}
    return _figure(
        [trace | {"hoverinfo": "skip"}],
        across,
        _named(values, "reversed"),
        height=70 + 30 * len(values),
    )


def curve(values: Sequence[float], across: str) -> Figure:
    steps = np.unique(np.linspace(0, len(values) - 1, _MOST_POINTS_OF_A_CURVE).astype(int)).tolist()
    trace = {
        "x": steps,
        "y": [values[n] for n in steps],
        "mode": "lines" if len(steps) > 1 else "markers",
    }
    trace |= {
        "line": {"color": _BLUE},
        "hovertemplate": f"{across} %{{x}}: %{{y:.5g}}<extra></extra>",
    }
    return _figure([trace], {"title": {"text": across}}, {"title": {"text": "loss"}}, height=250)


def agreement(names: Sequence[str], values: Floats) -> Figure:
    trace = {"type": "heatmap", "z": _packed(values), "colorscale": "Cividis", "zmin": 0, "zmax": 1}
    trace |= {"texttemplate": "%{z:.2f}", "showscale": False, "hoverinfo": "skip"}
    return _figure(
        [trace], _named(names, True), _named(names, "reversed"), height=130 + 32 * len(names)
    )


def eigenvalues(values: Sequence[float], k: int) -> Figure:
    """Less the first, which is always 1, and would squeeze the rest."""
    numbers = list(range(2, len(values) + 1))
    marker = {"size": 9, "color": [_BLUE if n <= k else _GREY for n in numbers]}
    trace = {"x": numbers, "y": values[1:], "mode": "markers", "marker": marker}
    trace["hovertemplate"] = "%{x}: %{y:.4g}<extra></extra>"
    cut = {"type": "line", "x0": k + 0.5, "x1": k + 0.5, "yref": "paper", "y0": 0, "y1": 1}
    cut |= {"line": {"color": _COLOURS[5], "dash": "dash"}}
    label = {
        "x": k + 0.5,
        "y": 1,
        "yref": "paper",
        "text": f"k = {k}",
        "showarrow": False,
        "xanchor": "left",
        "xshift": 4,
    }
    across = {"title": {"text": "number"}, "dtick": 1 + len(values) // 15}
    return _figure(
        [trace],
        across,
        {"title": {"text": "eigenvalue"}},
        height=280,
        shapes=[cut],
        annotations=[label],
    )


def cluster_sizes(sizes: Sequence[int]) -> Figure:
    trace = {
        "type": "bar",
        "y": sizes,
        "marker": {"color": list(map(colour_of, range(len(sizes))))},
    }
    trace["hovertemplate"] = "cluster %{x}: %{y:,} graphs<extra></extra>"
    across = {"title": {"text": "cluster"}, "dtick": 1 + len(sizes) // 20}
    return _figure([trace], across, {"title": {"text": "graphs"}}, height=280)


def collection_map(points: Floats, table: pa.Table, by: str) -> Figure:
    groups, ids = table[by].to_pylist(), table["id"].to_pylist()
    most = len(_COLOURS) * len(_SHAPES)
    common = [group for group, _ in Counter(groups).most_common(most + 1) if group is not None][
        :most
    ]
    styles = (
        {g: g for g in set(groups) if g < most}
        if by == "cluster"
        else {g: n for n, g in enumerate(sorted(common))}
    )
    traces = []
    for style, group in [(most, None), *sorted((style, group) for group, style in styles.items())]:
        if rows := [row for row, own in enumerate(groups) if styles.get(own, most) == style]:
            marker = {
                "color": colour_of(style),
                "symbol": _SHAPES[style // len(_COLOURS) % len(_SHAPES)],
                "size": 6,
            }
            texts = [
                f"{_text(ids[n])}<br>{by} {_text('none' if groups[n] is None else groups[n])}"
                for n in rows
            ]
            traces.append(
                {
                    "x": points[rows, 0].round(4).tolist(),
                    "y": points[rows, 1].round(4).tolist(),
                    "mode": "markers",
                }
                | {
                    "name": "other" if group is None else _text(group),
                    "marker": marker | {"opacity": 0.75},
                }
                | {"text": texts, "hoverinfo": "text"}
            )
    axis = {
        "showticklabels": False,
        "showgrid": False,
        "zeroline": False,
        "showline": True,
        "mirror": True,
    }
    return _figure(
        traces,
        axis,
        axis,
        height=470,
        showlegend=True,
        legend={"title": {"text": by}},
        hovermode="closest",
    )


def _text(value: object) -> str:
    """Plotly reads tags in any text."""
    return escape(shortened(str(value)), quote=False)


def _named(names: Any, autorange: str | bool) -> dict[str, Any]:
    return {
        "tickvals": list(range(len(names))),
        "ticktext": list(map(_text, names)),
        "autorange": autorange,
    }


def _packed(values: Floats) -> dict[str, str]:
    data = b64encode(values.astype("<f4").tobytes()).decode()
    return {"dtype": "f4", "shape": f"{len(values)},{len(values)}", "bdata": data}


def _figure(
    traces: list[dict[str, Any]], across: dict[str, Any], up: dict[str, Any], **layout: Any
) -> Figure:
    axis = {"automargin": True, "zeroline": False, "linecolor": _GREY}
    common = {
        "margin": dict.fromkeys("lrtb", 8),
        "showlegend": False,
        "font": {"family": "system-ui, sans-serif"},
    }
    return {
        "data": traces,
        "layout": common | {"xaxis": axis | across, "yaxis": axis | up} | layout,
    }
