"""An evaluation, for people."""

from typing import Any

from graphgram.learn.evaluation.svm import FOLDS

_MEASURES = ("acc", "nmi", "ari", "svm")
_GROUPS = {
    "kernels": "Kernels",
    "combinations": "Combinations ('combined' is the run's own)",
    "baselines": "Baselines",
    "chosen_with_classes": "Best single kernel, chosen with the classes: no unsupervised result",
}


def tabulate(evaluation: dict[str, Any]) -> str:
    measures = _MEASURES if evaluation["repeats"] else _MEASURES[:-1]
    width = max(len(_label(row)) for group in _GROUPS for row in evaluation[group])
    lines = [
        f"{evaluation['store']}: {evaluation['scored']:,} graphs in {evaluation['classes']:,} classes",
        f"Mean (standard deviation) of {evaluation['classes']:,} clusters over {evaluation['seeds']} seeds"
        + f", and of an SVM over {evaluation['repeats']} nested {FOLDS}-fold cross-validations"
        * ("svm" in measures),
        "",
        (" " * (width + 2) + "".join(f"   {measure.upper():<13}" for measure in measures)).rstrip(),
    ]
    for group, title in _GROUPS.items():
        lines += [title] if evaluation[group] else []
        for row in evaluation[group]:
            cells = (
                f"  {row[measure]['mean']:z6.3f} ({row[measure]['std']:.3f})"
                for measure in measures
            )
            lines.append(f"  {_label(row):<{width}}{''.join(cells)}")
    return "\n".join(lines + [f"note: {note}" for note in evaluation["notes"]])


def _label(row: dict[str, Any]) -> str:
    return f"by {row['chosen_by'].upper()}: {row['name']}" if "chosen_by" in row else row["name"]
