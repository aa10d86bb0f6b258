"""The report's figures, written as Plotly's JSON.

Plotly's Python classes would take longer to load than a small run does.
"""

from base64 import b64encode
from collections.abc import Collection, Mapping, Sequence
from html import escape
from typing import Any

import numpy as np

from graphgram.support.arrays import Floats, Ints

Figure = dict[str, Any]

# These are Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000", "#F0E442")
_BLUE = _COLOURS[0]
_VERMILION = _COLOURS[5]
_GREY = "#BBBBBB"
_SHAPES = ("circle", "diamond", "cross")
# A style is the number of a colour and a shape. Groups beyond the last style are all grey.
STYLE_COUNT = len(_COLOURS) * len(_SHAPES)

_LONGEST_TEXT = 80
_MOST_OUTLINED_CLUSTERS = 40
_MOST_CURVE_POINTS = 1000
_HIDDEN_AXIS = {"visible": False, "constrain": "domain"}


def colour_of(style: int) -> str:
    """Return the colour of a style. A cluster's style is its number."""
    return _COLOURS[style % len(_COLOURS)] if style < STYLE_COUNT else _GREY


def shortened(text: str, longest: int = _LONGEST_TEXT) -> str:
    return text if len(text) <= longest else f"{text[: longest - 1]}…"


def combined_heat_map(values: Floats, clusters: Sequence[int]) -> Figure:
    """Return a large heat map of graphs in order of cluster, with each cluster outlined."""
    figure = heat_map(values, height=470)
    starts = np.flatnonzero(np.diff(clusters, prepend=-1))
    if len(starts) > _MOST_OUTLINED_CLUSTERS:
        return figure
    ends = np.append(starts[1:], len(clusters))
    cluster_axis = {
        "tickvals": ((starts + ends - 1) / 2).tolist(),
        "ticktext": [str(clusters[start]) for start in starts.tolist()],
        "visible": True,
        "showgrid": False,
        "title": {"text": "cluster"},
    }
    outline = {"color": "white", "width": 1}
    layout = figure["layout"]
    layout["xaxis"] |= cluster_axis
    layout["yaxis"] |= cluster_axis
    layout["shapes"] = [
        {"type": "rect", "x0": start, "y0": start, "x1": end, "y1": end, "line": outline}
        for start, end in zip((starts - 0.5).tolist(), (ends - 0.5).tolist(), strict=True)
    ]
    return figure


def heat_map(values: Floats, height: int = 170) -> Figure:
    """Return a heat map of a Gram matrix.

    The colours span most of the values between different graphs. The diagonal would flatten them.
    """
    off_diagonal = values[~np.eye(len(values), dtype=bool)]
    low, high = np.percentile(off_diagonal, [1, 99]).tolist()
    trace = {
        "type": "heatmap",
        "z": _typed_array(values),
        "colorscale": "Cividis",
        "zmin": low,
        "zmax": max(high, low + 1e-6),
        "hovertemplate": "similarity %{z:.3f}<extra></extra>",
        "colorbar": {"thickness": 10, "outlinewidth": 0},
    }
    y_axis = _HIDDEN_AXIS | {"autorange": "reversed", "scaleanchor": "x"}
    return _figure([trace], _HIDDEN_AXIS, y_axis, height=height)


def bars(values: Mapping[str, float], title: str, number_format: str) -> Figure:
    """Return a horizontal bar for each name, labelled with its value."""
    trace = {
        "type": "bar",
        "orientation": "h",
        "x": list(values.values()),
        "marker": {"color": _BLUE},
        "cliponaxis": False,
        "text": [format(value, number_format) for value in values.values()],
        "textposition": "outside",
        "hoverinfo": "skip",
    }
    x_axis = _titled_axis(title, range=[0, 1.15 * max(*values.values(), 1e-3)])
    y_axis = _axis_of_names(values, autorange="reversed")
    return _figure([trace], x_axis, y_axis, height=70 + 30 * len(values))


def loss_curve(losses: Sequence[float], step_name: str) -> Figure:
    """Return the loss at each step, or at evenly spaced steps if there are many."""
    steps = np.unique(np.linspace(0, len(losses) - 1, _MOST_CURVE_POINTS).astype(int)).tolist()
    trace = {
        "x": steps,
        "y": [losses[step] for step in steps],
        "mode": "lines" if len(steps) > 1 else "markers",
        "line": {"color": _BLUE},
        "hovertemplate": step_name + " %{x}: %{y:.5g}<extra></extra>",
    }
    return _figure([trace], _titled_axis(step_name), _titled_axis("loss"), height=250)


def agreement(names: Sequence[str], correlations: Floats) -> Figure:
    """Return a heat map of the correlations between kernels."""
    trace = {
        "type": "heatmap",
        "z": _typed_array(correlations),
        "colorscale": "Cividis",
        "zmin": 0,
        "zmax": 1,
        "texttemplate": "%{z:.2f}",
        "showscale": False,
        "hoverinfo": "skip",
    }
    x_axis = _axis_of_names(names, autorange=True)
    y_axis = _axis_of_names(names, autorange="reversed")
    return _figure([trace], x_axis, y_axis, height=130 + 32 * len(names))


def eigenvalues(values: Sequence[float], k: int) -> Figure:
    """Return a plot of the eigenvalues, with a line after the first `k`.

    The first is left out, because it is always 1 and would squeeze the rest.
    """
    numbers = list(range(2, len(values) + 1))
    trace = {
        "x": numbers,
        "y": values[1:],
        "mode": "markers",
        "marker": {"size": 9, "color": [_BLUE if number <= k else _GREY for number in numbers]},
        "hovertemplate": "%{x}: %{y:.4g}<extra></extra>",
    }
    line = {
        "type": "line",
        "x0": k + 0.5,
        "x1": k + 0.5,
        "yref": "paper",
        "y0": 0,
        "y1": 1,
        "line": {"color": _VERMILION, "dash": "dash"},
    }
    label = {
        "x": k + 0.5,
        "y": 1,
        "yref": "paper",
        "text": f"k = {k}",
        "showarrow": False,
        "xanchor": "left",
        "xshift": 4,
    }
    x_axis = _titled_axis("number", dtick=1 + len(values) // 15)
    y_axis = _titled_axis("eigenvalue")
    return _figure([trace], x_axis, y_axis, height=280, shapes=[line], annotations=[label])


def cluster_sizes(sizes: Sequence[int]) -> Figure:
    """Return a bar for each cluster, from the largest down, or for evenly spaced ones of many."""
    falling = sorted(filter(None, sizes), reverse=True)
    step = 1 + len(falling) // _MOST_CURVE_POINTS
    trace = {
        "type": "bar",
        "x": list(range(1, len(falling) + 1, step)),
        "y": falling[::step],
        "marker": {"color": _BLUE},
        "hovertemplate": "%{y:,} graphs<extra></extra>",
    }
    x_axis = _titled_axis("clusters, from the largest", dtick=1 + len(falling) // 8)
    return _figure([trace], x_axis, _titled_axis("graphs"), height=280, bargap=0.1 * (step == 1))


def map_of_groups(
    points: Floats, positions: Ints, groups: list[Any], styled: Sequence[Any], title: str
) -> Figure:
    """Return a scatter plot in which each `styled` group has a style, and the rest are grey."""
    styles = {group: style for style, group in enumerate(styled[:STYLE_COUNT])}
    of_point = np.array([styles.get(group, STYLE_COUNT) for group in groups])
    # The grey points come first, so that the others are drawn over them.
    legend = {STYLE_COUNT: "other"} | {style: _safe_text(name) for name, style in styles.items()}
    traces = []
    for style, name in legend.items():
        if (rows := of_point == style).any():
            shape = _SHAPES[style // len(_COLOURS) % len(_SHAPES)]
            marker = {"color": colour_of(style), "symbol": shape}
            traces.append(_points(points[rows], positions[rows], marker) | {"name": name})
    return _map(traces, showlegend=True, legend={"title": {"text": title}, "font": {"size": 11}})


def map_of_targets(points: Floats, positions: Ints, targets: Floats) -> Figure:
    known = np.isfinite(targets)
    low, high = np.percentile(targets[known], [2, 98]).tolist()
    marker = {"color": targets[known].tolist(), "colorscale": "Cividis", "cmin": low, "cmax": high}
    return _map([_points(points[known], positions[known], marker | {"showscale": True})])


def _points(points: Floats, positions: Ints, marker: dict[str, Any]) -> dict[str, Any]:
    """The page's script shows the graph under the pointer, which it finds by its position."""
    x, y = points.T.astype(float).round(3).tolist()
    return {
        "x": x,
        "y": y,
        "mode": "markers",
        "marker": marker | {"size": 7, "opacity": 0.8},
        "customdata": positions.tolist(),
        "hoverinfo": "none",
    }


def _map(traces: list[dict[str, Any]], **layout: Any) -> Figure:
    axis = {"showticklabels": False, "showgrid": False, "showline": True, "mirror": True}
    return _figure(traces, axis, axis, height=540, hovermode="closest", **layout)


def _safe_text(value: object) -> str:
    """Shorten and escape a value, since Plotly reads tags in any text."""
    return escape(shortened(str(value)), quote=False)


def _titled_axis(title: str, **options: Any) -> dict[str, Any]:
    return {"title": {"text": title}, **options}


def _axis_of_names(names: Collection[str], autorange: str | bool) -> dict[str, Any]:
    return {
        "tickvals": list(range(len(names))),
        "ticktext": [_safe_text(name) for name in names],
        "autorange": autorange,
    }


def _typed_array(square: Floats) -> dict[str, str]:
    """Encode a square matrix in Plotly's compact binary form."""
    data = b64encode(square.astype("<f4").tobytes()).decode()
    return {"dtype": "f4", "shape": f"{len(square)},{len(square)}", "bdata": data}


def _figure(
    traces: list[dict[str, Any]], x_axis: dict[str, Any], y_axis: dict[str, Any], **layout: Any
) -> Figure:
    axis_defaults = {"automargin": True, "zeroline": False, "linecolor": _GREY}
    defaults = {
        "margin": {"l": 8, "r": 8, "t": 8, "b": 8},
        "showlegend": False,
        "font": {"family": "system-ui, sans-serif"},
        "xaxis": axis_defaults | x_axis,
        "yaxis": axis_defaults | y_axis,
    }
    return {"data": traces, "layout": defaults | layout}
