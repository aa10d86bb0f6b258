"""Measured beside published, a method to a row and a dataset to a column."""

from collections.abc import Mapping, Sequence
from statistics import fmean

from reproduction.jobs import Row

Published = Mapping[str, Mapping[str, float]]  # By method, then by dataset.


def best(rows: Sequence[Row], method: str, dataset: str, measure: str) -> float | None:
    """Over the method's settings, if it has several."""
    found = [
        row[measure]
        for row in rows
        if (row["method"], row["dataset"]) == (method, dataset) and measure in row
    ]
    return max(found, default=None)


def table(
    title: str,
    rows: Sequence[Row],
    measure: str,
    methods: Sequence[str],
    published: Published | None = None,
    with_mean: bool = False,
) -> str:
    datasets = list(dict.fromkeys(row["dataset"] for row in rows if row["method"] in methods))
    lines = [
        [title, *datasets, *["Mean"] * with_mean],
        ["---", *["--:"] * (len(datasets) + with_mean)],
    ]
    for method in methods:
        ours = [best(rows, method, dataset, measure) for dataset in datasets]
        theirs = [(published or {}).get(method, {}).get(dataset) for dataset in datasets]
        for values in (ours, theirs) if with_mean else ():
            values.append(None if None in values or not values else fmean(values))
        cells = [
            _number(a) + f" ({_number(b)})" * (b is not None)
            for a, b in zip(ours, theirs, strict=True)
        ]
        lines.append([method, *cells])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def by_dataset(datasets: Sequence[str], values: Mapping[str, Sequence[float]]) -> Published:
    return {method: dict(zip(datasets, row, strict=True)) for method, row in values.items()}


def _number(value: float | None) -> str:
    return "" if value is None else f"{value:z.3f}".replace("0.", ".", 1)
