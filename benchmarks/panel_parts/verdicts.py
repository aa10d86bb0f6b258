"""The panel's tables, and its targets."""

from collections.abc import Mapping, Sequence
from statistics import fmean

from harness import Targets
from panel_parts import baselines, screening
from panel_parts.recipes import (
    ADDED,
    AUTO,
    AVERAGE,
    CALIBRATED_AVERAGE,
    CLASSIC,
    TRUE_K,
    k_found,
    with_auto_k,
)
from panel_parts.sets import (
    ALL,
    CHOSEN_ON,
    FOR_AUTO_K,
    HELD_OUT,
    PANEL,
    SCREENING,
    SLIDES,
    TARGETS,
    Row,
)

Scores = Mapping[str, Row]  # By set.

_RIVALS = (AUTO, CLASSIC, baselines.SIZE, baselines.HISTOGRAMS)
_VARIANTS = (AVERAGE, CALIBRATED_AVERAGE, *ADDED)
_COUNTS = (TRUE_K, k_found(AUTO), k_found(CLASSIC))
_GROUPS = {"Chosen on": CHOSEN_ON, "Held out": HELD_OUT, "Panel": PANEL, "Slides": SLIDES}


def print_tables(scores: Scores) -> None:
    methods = [*_RIVALS, *_VARIANTS]
    means = {group: _means(scores, names, methods) for group, names in _GROUPS.items()}
    for group in ("Chosen on", "Held out", "Slides"):
        _print_table(f"NMI: {group.lower()}", _rows(scores, _GROUPS[group]), methods)
    _print_table("Mean NMI", means, methods)

    methods = [AUTO, with_auto_k(AUTO), CLASSIC, with_auto_k(CLASSIC)]
    rows = {name: row for name, row in _rows(scores, FOR_AUTO_K).items() if TRUE_K in row}
    rows["Mean"] = _means(rows, FOR_AUTO_K, methods)
    _print_table("NMI with k: auto", rows, [*methods, *_COUNTS])

    methods = [*_RIVALS, baselines.WARD, baselines.BUTINA]
    _print_table("NMI: molecules", _rows(scores, [TARGETS]), methods)
    methods = [AUTO, CLASSIC, screening.FOLDED, screening.UNFOLDED]
    _print_table("BEDROC(20)", _rows(scores, [SCREENING]), methods)


def judge(scores: Scores, targets: Targets) -> None:
    """Print the verdict on each target whose scores are all there."""
    _judge_nmi(scores, targets)
    _judge_auto_k(scores, targets)
    _judge_molecules(scores, targets)
    _judge_weights(scores, targets)


def _judge_nmi(scores: Scores, targets: Targets) -> None:
    for group, least_gain in [("Chosen on", None), ("Held out", None), ("Panel", 0.07)]:
        means = _means(scores, _GROUPS[group], [AUTO, CLASSIC])
        if len(means) == 2:
            gain = means[AUTO] - means[CLASSIC]
            targets.at_least(f"{group}: auto's mean NMI above classic's", gain, least_gain)
    losses = {
        name: row[CLASSIC] - row[AUTO]
        for name, row in _rows(scores, ALL).items()
        if AUTO in row and CLASSIC in row
    }
    if losses:
        worst = max(losses, key=losses.get)
        what = f"The most that auto is below classic in {len(losses)} sets, on {worst}"
        targets.at_most(what, losses[worst], 0.12, ".3f")
    for mean in _means(scores, SLIDES, [AUTO]).values():
        targets.at_least("Slides: auto's mean NMI", mean, 0.065)


def _judge_auto_k(scores: Scores, targets: Targets) -> None:
    means = _means(scores, FOR_AUTO_K, [AUTO, with_auto_k(AUTO)])
    if len(means) == 2:
        share = means[with_auto_k(AUTO)] / means[AUTO]
        targets.at_least("Mean NMI with k: auto, as a share of that with the true k", share, 0.85)


def _judge_molecules(scores: Scores, targets: Targets) -> None:
    row = scores.get(SCREENING, {})
    if AUTO in row:
        ecfp4 = max(row[screening.FOLDED], row[screening.UNFOLDED])
        targets.at_least("BEDROC(20), against the better ECFP4", row[AUTO], ecfp4)
    row = scores.get(TARGETS, {})
    if AUTO in row and baselines.WARD in row:
        targets.at_least(f"NMI on {TARGETS}, against Ward", row[AUTO], row[baselines.WARD])


def _judge_weights(scores: Scores, targets: Targets) -> None:
    means = _means(scores, PANEL, [AUTO, AVERAGE, *ADDED])
    if AVERAGE in means:
        targets.at_least("Panel: UMKL-G against the plain average", means[AUTO], means[AVERAGE])
    for method in ADDED:
        if method in means:
            change = abs(means[method] - means[AUTO])
            targets.at_most(f"Panel: the mean's change {method.lower()}", change, 0.01, ".3f")


def _rows(scores: Scores, names: Sequence[str]) -> dict[str, Row]:
    return {name: scores[name] for name in names if name in scores}


def _means(scores: Scores, names: Sequence[str], methods: Sequence[str]) -> Row:
    """Return the mean of each method that has a score on every one of these sets."""
    return {
        method: fmean(scores[name][method] for name in names)
        for method in methods
        if all(method in scores.get(name, {}) for name in names)
    }


def _print_table(title: str, rows: Scores, methods: Sequence[str]) -> None:
    """Print a Markdown table without its empty rows and columns."""
    columns = [method for method in methods if any(method in row for row in rows.values())]
    if not columns:
        return
    lines = [[title, *columns], ["---", *("--:" for _ in columns)]]
    for name, row in rows.items():
        if row:
            lines.append([name, *(_cell(row, method) for method in columns)])
    print(*(f"| {' | '.join(line)} |" for line in lines), sep="\n", end="\n\n")


def _cell(row: Row, method: str) -> str:
    if method not in row:
        return ""
    if method in _COUNTS:
        return str(row[method])
    return f"{row[method]:.3f}".removeprefix("0")
