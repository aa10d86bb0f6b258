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
    classes = evaluation["classes"]
    measures = list(_CLUSTER_MEASURES)
    legend = f"Mean (standard deviation) of {classes:,} clusters over {evaluation['seeds']} seeds"
    repeats = evaluation["repeats"]
    if repeats:
        measures.append("svm")
        legend += f", and of an SVM over {repeats} nested {FOLDS}-fold cross-validations"

    width = max(len(_label(row)) for group in _GROUP_TITLES for row in evaluation[group])
    headings = "".join(f"   {measure.upper():<13}" for measure in measures)
    lines = [
        f"{evaluation['store']}: {evaluation['scored']:,} graphs in {classes:,} classes",
        legend,
        "",
        " " * (width + 2) + headings.rstrip(),
    ]
    for group, title in _GROUP_TITLES.items():
        if evaluation[group]:
            lines.append(title)
        for row in evaluation[group]:
            cells = "".join(_cell(row[measure]) for measure in measures)
            lines.append(f"  {_label(row):<{width}}{cells}")
    lines += [f"note: {note}" for note in evaluation["notes"]]
    return "\n".join(lines)


def _label(row: dict[str, Any]) -> str:
    if "chosen_by" in row:
        return f"by {row['chosen_by'].upper()}: {row['name']}"
    return row["name"]


def _cell(score: dict[str, float]) -> str:
    return f"  {score['mean']:z6.3f} ({score['std']:.3f})"
