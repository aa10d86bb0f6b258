"""A finished store's kernels, and every way to combine them, scored against its classes. Nothing is written."""

from collections.abc import Iterator, Mapping
from contextlib import closing
from itertools import product
from typing import Any, get_args

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveInt

from graphgram.errors import InputError, name_some
from graphgram.graphs import Graphs
from graphgram.learn.clustering.clusters import ClusterSettings
from graphgram.learn.evaluation.scorer import KernelScorer, best_of
from graphgram.learn.evaluation.svm import FOLDS
from graphgram.learn.weights import combine
from graphgram.learn.weights.graph_vectors import mean_feature_products
from graphgram.matrix import Dense, LowRank
from graphgram.modes import matrix_of
from graphgram.store.manifest import CombinedManifest
from graphgram.store.networks import read_classes
from graphgram.store.objects import Objects
from graphgram.store.shards import Catalogue, read_graphs_at
from graphgram.store.tiles import COMBINED
from graphgram.support.arrays import Floats, Ints
from graphgram.support.executors import Threads
from graphgram.support.machine import usable_cores
from graphgram.support.progress import track
from graphgram.support.settings import Settings

_COMBINATIONS = list(product(get_args(combine.Method), (True, False)))


class EvaluateSettings(Settings):
    seeds: PositiveInt
    repeats: NonNegativeInt
    sample: int = Field(ge=FOLDS)


def evaluate(
    objects: Objects, manifest: CombinedManifest, settings: EvaluateSettings
) -> dict[str, Any]:
    shards, combining = manifest.dataset.shards, dict(manifest.combination.settings)
    seed, notes = combining.pop("seed"), []
    classes, seen = read_classes(objects, manifest.dataset, manifest.networks)
    shuffled = combine.shuffle_by_content(Catalogue.read(objects, shards).digests, seed)
    chosen = shuffled[classes[shuffled] >= 0][: settings.sample]
    real_targets = "its classes are real numbers" if manifest.dataset.real_targets else None
    if obstacle := real_targets or _obstacle(classes[classes >= 0]):
        raise InputError(
            f"{objects.root} cannot be evaluated: {obstacle}. Run it from a source with classes "
            "(source.class_column for a table) that are categories, not measurements."
        )
    too_many_seen = _obstacle(classes[(classes >= 0) & ~seen])
    scored = np.ones(len(chosen), bool) if too_many_seen else ~seen[chosen]
    if obstacle := _obstacle(classes[chosen][scored]):
        raise InputError(f"sample: {settings.sample:,} is too small, as {obstacle}. Raise it.")
    if len(chosen) < len(classes):
        notes.append(
            f"Only {len(chosen):,} of the {len(classes):,} graphs take part: a sample of those with a class."
        )

    matrices = {
        name: matrix_of(objects, manifest, name)
        for name in [*manifest.combination.weights, COMBINED]
    }
    supervised = [name for name, network in manifest.networks.items() if network.used_classes]
    if too_many_seen:
        matrices = {
            name: matrix for name, matrix in matrices.items() if name not in (*supervised, COMBINED)
        }
        notes.append(
            f"{name_some(supervised)} learned from the classes of so many graphs that too few are left to score it "
            f"on, so it is left out, as is '{COMBINED}'. Run again with a smaller 'train', such as 0.5."
        )
    elif supervised:
        notes.append(
            f"{name_some(supervised)} learned from classes, so every row is scored only on the "
            f"{scored.sum():,} graphs whose classes no kernel saw."
        )
    values = {name: matrix.take(chosen, chosen) for name, matrix in matrices.items()}
    if COMBINED in values and isinstance(matrices[COMBINED], LowRank):
        np.maximum(values[COMBINED], 0, out=values[COMBINED])
        notes.append(
            f"'{COMBINED}' is the low-rank approximation, with any negative entry taken as 0."
        )
    stack = {name: kernel for name, kernel in values.items() if name != COMBINED}
    if negative := [name for name, kernel in stack.items() if kernel.min() < 0]:
        notes.append(
            f"{name_some(negative)}: negative entries, so clustered and combined only with calibration."
        )

    graphs = read_graphs_at(objects, shards, chosen)
    codes = np.unique(classes[chosen], return_inverse=True)[1]
    ways = [
        (method, calibrate)
        for method, calibrate in _COMBINATIONS
        if len(stack) > 1 and (calibrate or not negative)
    ]
    with (
        closing(Threads(usable_cores())) as threads,
        track("evaluate: kernels", len(values) + len(ways)) as advance,
    ):
        seeds, repeats = (
            [(seed + n) % 2**32 for n in range(count)]
            for count in (settings.seeds, settings.repeats)
        )
        scorer, scores = KernelScorer(codes, scored, seeds, repeats, threads), {}
        for name, kernel in values.items():
            scores[name] = scorer.kernel(kernel)
            advance(1)
        combinations = {COMBINED: scores.pop(COMBINED)} if COMBINED in scores else {}
        for name, kernel in _combined(stack, ways, combining, graphs, scorer, seed):
            combinations[name] = scorer.kernel(kernel)
            advance(1)
        baselines = {
            "majority class": scorer.majority(),
            "size alone": scorer.size_alone(graphs.node_counts),
        }

    def rows(group: Mapping[str, Any]) -> list[dict[str, Any]]:
        return [{"name": name, **found} for name, found in group.items()]

    return {
        "store": str(objects.root),
        "graphs": len(chosen),
        "scored": int(scored.sum()),
        "classes": scorer.k,
        "seeds": settings.seeds,
        "repeats": settings.repeats,
        "used_classes": supervised,
        "kernels": rows(scores),
        "combinations": rows(combinations),
        "baselines": rows(baselines),
        "chosen_with_classes": best_of(scores),
        "notes": notes,
    }


def _obstacle(classes: Ints) -> str | None:
    """Why these classes cannot be scored against, if so."""
    counts = np.unique(classes, return_counts=True)[1]
    if len(counts) < 2:
        return "its graphs all have one class" if len(counts) else "none of its graphs has a class"
    if len(classes) < max(FOLDS, 2 * len(counts)):
        return f"{len(classes):,} graphs in {len(counts):,} classes are too few to cross-validate"
    return None


def _combined(
    stack: Mapping[str, Floats],
    ways: list[tuple[str, bool]],
    run_settings: Mapping[str, Any],
    graphs: Graphs,
    scorer: KernelScorer,
    seed: int,
) -> Iterator[tuple[str, Floats]]:
    """Weights are learned again on these graphs, with the run's other settings and no classes but their number."""
    dense, everything = (
        {name: Dense(kernel) for name, kernel in stack.items()},
        slice(0, len(graphs)),
    )
    context = combine.LearningInputs(
        np.arange(len(graphs)),
        seed,
        ClusterSettings(k=scorer.k),
        lambda chosen: mean_feature_products(graphs[chosen]),
    )
    sample = len(graphs) if run_settings["sample"] == "all" else run_settings["sample"]
    for method, calibrate in ways:
        settings = combine.CombineSettings(
            **{**run_settings, "method": method, "calibrate": calibrate, "sample": sample}
        )
        learned = combine.learn_weights(dense, settings, context, scorer.threads, scorer.threads)
        view = combine.combined_matrix(dense, learned.weights, learned.scales)
        yield method + ", calibrated" * calibrate, view.block(everything, everything)
