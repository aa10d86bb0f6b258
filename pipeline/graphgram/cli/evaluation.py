"""The table that `graphgram evaluate` prints."""

from typing import Any

from graphgram.learn.evaluation.svm import FOLDS

_CLUSTER_MEASURES = ("acc", "nmi", "ari")
_GROUP_TITLES = {
    "kernels": "Kernels",
    "combinations": "Combinations ('combined' is the run's own)",
    "baselines": "Baselines",
    "chosen_with_classes": "Best single kernel, chosen with the classes: no unsupervised result",
}


def format_evaluation(evaluation: dict[str, Any]) -> str:
    """Return the scores as a table with a row for each kernel, followed by the notes."""
    heading, legend, measures = _describe_task(evaluation)
    groups = {group: title for group, title in _GROUP_TITLES.items() if evaluation.get(group)}
    width = max(len(_label(row)) for group in groups for row in evaluation[group])
    headings = "".join(f"   {measure.upper():<13}" for measure in measures)
    lines = [
        f"{evaluation['store']}: {evaluation['scored']:,} graphs {heading}",
        legend,
        "",
        " " * (width + 2) + headings.rstrip(),
    ]
    for group, title in groups.items():
        lines.append(title)
        for row in evaluation[group]:
            cells = "".join(_cell(row[measure]) for measure in measures)
            lines.append(f"  {_label(row):<{width}}{cells}")
    lines += [f"note: {note}" for note in evaluation["notes"]]
    return "\n".join(lines)


def _describe_task(evaluation: dict[str, Any]) -> tuple[str, str, list[str]]:
    """Return the end of the heading, the legend, and the measures."""
    repeats = evaluation["repeats"]
    validations = f"over {repeats} nested {FOLDS}-fold cross-validations"
    if evaluation["task"] == "regression":
        legend = f"Mean (standard deviation) of kernel ridge regression {validations}"
        return "with a real-valued target", legend, ["r2", "rmse"]
    classes, measures = evaluation["classes"], list(_CLUSTER_MEASURES)
    legend = f"Mean (standard deviation) of {classes:,} clusters over {evaluation['seeds']} seeds"
    if repeats:
        measures.append("svm")
        legend += f", and of an SVM {validations}"
    return f"in {classes:,} classes", legend, measures


def _label(row: dict[str, Any]) -> str:
    if "chosen_by" in row:
        return f"by {row['chosen_by'].upper()}: {row['name']}"
    return row["name"]


def _cell(score: dict[str, float]) -> str:
    return f"  {score['mean']:z6.3f} ({score['std']:.3f})"
