"""Tables of measured beside published scores, with a method to a row and a dataset to a column."""

from collections.abc import Mapping, Sequence
from statistics import fmean

from reproduction.jobs import Row

Published = Mapping[str, Mapping[str, float]]  # By method, then by dataset.


def best(rows: Sequence[Row], method: str, dataset: str, measure: str) -> float | None:
    """Return a method's best score over its settings, or None if it was not measured."""
    scores = [
        row[measure]
        for row in rows
        if row["method"] == method and row["dataset"] == dataset and measure in row
    ]
    return max(scores, default=None)


def table(
    title: str,
    rows: Sequence[Row],
    measure: str,
    methods: Sequence[str],
    published: Published | None = None,
    with_mean: bool = False,
) -> str:
    """Return a Markdown table of one measure, with any published score in brackets."""
    datasets = list(dict.fromkeys(row["dataset"] for row in rows if row["method"] in methods))
    columns = [*datasets, "Mean"] if with_mean else datasets
    lines = [[title, *columns], ["---", *("--:" for _ in columns)]]
    for method in methods:
        published_scores = (published or {}).get(method, {})
        ours = [best(rows, method, dataset, measure) for dataset in datasets]
        theirs = [published_scores.get(dataset) for dataset in datasets]
        if with_mean:
            ours.append(_mean_if_complete(ours))
            theirs.append(_mean_if_complete(theirs))
        lines.append([method, *map(_cell, ours, theirs)])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def by_dataset(datasets: Sequence[str], values: Mapping[str, Sequence[float]]) -> Published:
    """Name each method's scores, which are listed in the order of `datasets`."""
    return {method: dict(zip(datasets, row, strict=True)) for method, row in values.items()}


def _mean_if_complete(scores: list[float | None]) -> float | None:
    if not scores or None in scores:
        return None
    return fmean(scores)


def _cell(measured: float | None, published: float | None) -> str:
    if published is None:
        return _number(measured)
    return f"{_number(measured)} ({_number(published)})"


def _number(value: float | None) -> str:
    """Return a score with three decimals and no leading zero."""
    return "" if value is None else f"{value:z.3f}".replace("0.", ".", 1)
