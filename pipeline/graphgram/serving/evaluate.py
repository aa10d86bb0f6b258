"""Scoring a store's kernels, and every way to combine them, against its classes.

Nothing is written to the store.
"""

from collections.abc import Iterator, Mapping
from contextlib import closing
from functools import partial
from itertools import product
from typing import Any, NamedTuple, get_args

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveInt

from graphgram.errors import InputError, name_some
from graphgram.graphs import Graphs
from graphgram.learn.clustering.clusters import ClusterSettings
from graphgram.learn.evaluation.regression import regression_scores
from graphgram.learn.evaluation.scorer import KernelScorer, Scores, best_of
from graphgram.learn.evaluation.svm import FOLDS
from graphgram.learn.weights import combine
from graphgram.learn.weights.graph_vectors import mean_feature_products
from graphgram.matrix import Dense, LowRank
from graphgram.modes import matrix_of
from graphgram.serving.participants import choose_participants, describe_participants
from graphgram.store.catalogue import Catalogue
from graphgram.store.manifest import CombinedManifest
from graphgram.store.objects import Objects
from graphgram.store.shards import as_targets, read_column, read_column_at, read_graphs_at
from graphgram.store.tiles import COMBINED
from graphgram.support.arrays import Floats, Ints
from graphgram.support.executors import Threads
from graphgram.support.machine import usable_cores
from graphgram.support.progress import track
from graphgram.support.settings import Settings


class EvaluateSettings(Settings):
    seeds: PositiveInt
    repeats: NonNegativeInt
    sample: int = Field(ge=FOLDS)


class _Way(NamedTuple):
    """A way to combine kernels."""

    method: str
    calibrate: bool

    @property
    def name(self) -> str:
        return f"{self.method}, calibrated" if self.calibrate else self.method


def evaluate(
    objects: Objects, manifest: CombinedManifest, settings: EvaluateSettings
) -> dict[str, Any]:
    """Return the scores of the kernels, their combinations and the baselines, with notes."""
    seed = manifest.combination.settings["seed"]
    if manifest.dataset.real_targets:
        targets = as_targets(read_column(objects, manifest.dataset.shards, "class"))
        if targets is not None:
            return _evaluate_regression(objects, manifest, settings, targets)
    participants = choose_participants(objects, manifest, settings.sample, seed)
    supervised = [name for name, network in manifest.networks.items() if network.used_classes]
    left_out = [*supervised, COMBINED] if participants.too_many_seen else []
    kernels, kernel_notes = _read_kernels(objects, manifest, participants.rows, left_out)
    stack = {name: values for name, values in kernels.items() if name != COMBINED}
    ways, way_notes = _ways_to_combine(stack)
    graphs = read_graphs_at(objects, manifest.dataset.shards, participants.rows)

    with (
        closing(Threads(usable_cores())) as threads,
        track("evaluate: kernels", len(kernels) + len(ways)) as advance,
    ):
        scorer = KernelScorer(
            participants.classes,
            participants.scored,
            _seeds_from(seed, settings.seeds),
            _seeds_from(seed, settings.repeats),
            threads,
        )
        scores = {}
        for name, values in kernels.items():
            scores[name] = scorer.kernel(values)
            advance(1)
        combinations = {}
        if COMBINED in scores:
            combinations[COMBINED] = scores.pop(COMBINED)
        for name, values in _combine(stack, ways, manifest.combination.settings, graphs, scorer):
            combinations[name] = scorer.kernel(values)
            advance(1)
        baselines = {
            "majority class": scorer.majority(),
            "size alone": scorer.size_alone(graphs.node_counts),
        }

    participant_notes = describe_participants(participants, manifest.dataset.graphs, supervised)
    return {
        "store": str(objects.root),
        "task": "classes",
        "graphs": len(participants.rows),
        "scored": int(participants.scored.sum()),
        "classes": scorer.k,
        "seeds": settings.seeds,
        "repeats": settings.repeats,
        "used_classes": supervised,
        "kernels": _as_rows(scores),
        "combinations": _as_rows(combinations),
        "baselines": _as_rows(baselines),
        "chosen_with_classes": best_of(scores),
        "notes": [*participant_notes, *kernel_notes, *way_notes],
    }


def _evaluate_regression(
    objects: Objects, manifest: CombinedManifest, settings: EvaluateSettings, targets: Floats
) -> dict[str, Any]:
    """Score the kernels by how well they predict a real-valued target."""
    seed, dataset = manifest.combination.settings["seed"], manifest.dataset
    shuffled = combine.shuffle_by_content(Catalogue.read(objects, dataset.shards).digests, seed)
    rows = shuffled[np.isfinite(targets[shuffled])][: settings.sample]
    if len(rows) < FOLDS or not targets[rows].var() or not settings.repeats:
        raise InputError(
            f"{objects.root} has a real-valued target. Scoring by regression takes --repeats 1 or "
            f"more, and at least {FOLDS} graphs whose targets are not all equal."
        )
    # A kernel that learned from the targets has seen what it would be asked to predict.
    supervised = [name for name, network in manifest.networks.items() if network.used_classes]
    left_out = [*supervised, COMBINED] if supervised else []
    kernels, notes = _read_kernels(objects, manifest, rows, left_out)
    sizes = np.log(read_column_at(objects, dataset.shards, rows, "nodes").to_numpy())[:, None]
    baselines = {
        "the mean": np.zeros((len(rows), len(rows))),
        "size alone": np.exp(-np.square(sizes - sizes.T) / (sizes.var() or 1)),
    }
    combined = {COMBINED: kernels.pop(COMBINED)} if COMBINED in kernels else {}
    score = partial(
        regression_scores, targets=targets[rows], seeds=_seeds_from(seed, settings.repeats)
    )
    if supervised:
        notes.append(f"{name_some(supervised)} learned from the targets, so it is left out.")
    if len(rows) < dataset.graphs:
        notes.append(
            f"Only {len(rows):,} of the {dataset.graphs:,} graphs take part: at most --sample of "
            "those whose target is a plain number."
        )
    groups = {"kernels": kernels, "combinations": combined, "baselines": baselines}
    return {
        "store": str(objects.root),
        "task": "regression",
        "graphs": len(rows),
        "scored": len(rows),
        "repeats": settings.repeats,
        "used_classes": supervised,
        **{
            group: _as_rows({name: score(values) for name, values in matrices.items()})
            for group, matrices in groups.items()
        },
        "notes": notes,
    }


def _read_kernels(
    objects: Objects, manifest: CombinedManifest, rows: Ints, left_out: list[str]
) -> tuple[dict[str, Floats], list[str]]:
    """Return each kernel's values among the graphs at `rows`, and notes for the user."""
    kernels = {}
    notes = []
    for name in [*manifest.combination.weights, COMBINED]:
        if name in left_out:
            continue
        matrix = matrix_of(objects, manifest, name)
        kernels[name] = matrix.take(rows, rows)
        if name == COMBINED and isinstance(matrix, LowRank):
            np.maximum(kernels[name], 0, out=kernels[name])
            notes.append(
                f"'{COMBINED}' is the low-rank approximation, with any negative entry taken as 0."
            )
    return kernels, notes


def _ways_to_combine(stack: Mapping[str, Floats]) -> tuple[list[_Way], list[str]]:
    """Return the ways in which these kernels can be combined, and notes for the user."""
    ways = []
    if len(stack) > 1:
        ways = [_Way(*way) for way in product(get_args(combine.Method), (True, False))]
    negative = [name for name, values in stack.items() if values.min() < 0]
    if not negative:
        return ways, []
    note = (
        f"{name_some(negative)}: negative entries, so clustered and combined only with calibration."
    )
    return [way for way in ways if way.calibrate], [note]


def _combine(
    stack: Mapping[str, Floats],
    ways: list[_Way],
    recorded: Mapping[str, Any],
    graphs: Graphs,
    scorer: KernelScorer,
) -> Iterator[tuple[str, Floats]]:
    """Yield the name of each way, and the kernel that it makes of the stack.

    The weights are learned again on these graphs, with the run's other settings. Of the classes,
    only their number is used.
    """
    run_settings = dict(recorded)
    seed = run_settings.pop("seed")
    if run_settings["sample"] == "all":
        run_settings["sample"] = len(graphs)
    matrices = {name: Dense(values) for name, values in stack.items()}
    inputs = combine.LearningInputs(
        np.arange(len(graphs)),
        seed,
        ClusterSettings(k=scorer.k),
        lambda chosen: mean_feature_products(graphs[chosen]),
    )
    everything = slice(0, len(graphs))
    for way in ways:
        settings = combine.CombineSettings(**(run_settings | way._asdict()))
        learned = combine.learn_weights(matrices, settings, inputs, scorer.threads, scorer.threads)
        combined = combine.combined_matrix(matrices, learned.weights, learned.scales)
        yield way.name, combined.block(everything, everything)


def _seeds_from(first: int, count: int) -> list[int]:
    return [(first + offset) % 2**32 for offset in range(count)]


def _as_rows(scores_by_name: Mapping[str, Scores]) -> list[dict[str, Any]]:
    return [{"name": name, **scores} for name, scores in scores_by_name.items()]
