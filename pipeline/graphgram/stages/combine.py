"""The members of the stack to weights, and those to the combined kernel."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import asdict, replace
from typing import Any

from graphgram.config import Config
from graphgram.context import Combined, Context, Factor, Matrix, Stack, TileCounts
from graphgram.kernels.registry import structural_members
from graphgram.learn.weights.combine import LearningInputs, learn_weights
from graphgram.learn.weights.graph_vectors import mean_feature_products
from graphgram.model.features import StoredFeatures
from graphgram.model.removal import Removal
from graphgram.model.stack import combined_kernel
from graphgram.modes.base import Missing, Mode
from graphgram.modes.factor import choose_landmarks, measure_errors, open_factor, replace_landmarks
from graphgram.modes.low_rank.partition import write_layer
from graphgram.store import cells
from graphgram.store.records import Approximation, CombineResult, Layer, Plan
from graphgram.support.arrays import Floats, Ints
from graphgram.support.executors import Threads
from graphgram.support.hashing import digest
from graphgram.support.machine import usable_cores

_WEIGHTS_VERSION = 1
_LANDMARKS_VERSION = 1


def key(config: Config, plan: Plan) -> str:
    """Return a digest of all that decides the weights."""
    cluster_counts = None
    if "eigengap" in config.combine.start:
        cluster_counts = config.cluster.model_dump(include={"k", "max_k"})
    members = [(member.name, member.key) for member in plan.members]
    settings = _settings(config)
    return digest(_WEIGHTS_VERSION, settings, cluster_counts, plan.mode, plan.fitted_on, members)


def landmarks_key(config: Config, combination: CombineResult) -> str:
    return digest(_LANDMARKS_VERSION, combination.key, config.gram.landmarks)


def fit(context: Context, mode: Mode[Any], stack: Stack) -> CombineResult:
    """Learn the weights."""
    config = context.config
    learning = mode.learning_set(context, stack)

    def products(rows: Ints) -> Floats:
        return mean_feature_products(stack.graphs.read(context.objects, learning.positions[rows]))

    inputs = LearningInputs(
        learning.shuffled,
        config.seed,
        config.cluster,
        products,
        config.compute.device,
        structural_members(stack.kernels),
    )
    with closing(Threads(usable_cores())) as threads:
        found = learn_weights(learning.matrices, config.combine, inputs, learning.executor, threads)
    return CombineResult(key=key(config, stack.plan), settings=_settings(config), **asdict(found))


def fit_landmarks(context: Context, stack: Stack, combination: CombineResult) -> Approximation:
    kernel = combined_kernel(stack.kernels, combination, context.config.compute.device)
    return choose_landmarks(context, stack, kernel, landmarks_key(context.config, combination))


def landmarks_without(
    context: Context,
    stack: Stack,
    combination: CombineResult,
    stored: Approximation,
    removal: Removal,
) -> Approximation:
    if not stack.dataset.frozen:
        return stored.model_copy(update={"error_since_fit": None})  # Only later graphs have gone.
    kernel = combined_kernel(stack.kernels, combination, context.config.compute.device)
    approximation = replace_landmarks(context, stack, kernel, stored, removal.ids)
    return approximation.model_copy(update={"error_since_fit": None, "measured_at": 0})


def load(
    context: Context,
    mode: Mode[Matrix],
    stack: Stack,
    combination: CombineResult,
    approximation: Approximation | None,
) -> Combined[Matrix]:
    """Return the combined kernel, whose stored parts `extend` then completes."""
    objects, dataset, plan = context.objects, stack.dataset, stack.plan
    kernel = combined_kernel(stack.kernels, combination, context.config.compute.device)
    features = StoredFeatures(objects, dataset.shards, plan.tile, kernel)
    factor = open_factor(objects, dataset, plan, approximation)
    matrix = mode.combined_matrix(objects, dataset, plan, combination, factor)
    return Combined(stack, combination, features, matrix, factor)


def extend(
    context: Context, mode: Mode[Any], combined: Combined[Any], missing: Missing
) -> tuple[Combined[Any], TileCounts]:
    """Compute the missing parts of the combined kernel, and measure the error of its factor."""
    counts = mode.build(context, combined, missing)
    if combined.factor:
        measured = measure_errors(context, combined, combined.factor)
        combined = replace(combined, factor=Factor(combined.factor.rows, measured))
    return combined, counts


def find_layers(
    context: Context, wanted: Mapping[str, slice], stored: Sequence[Layer]
) -> dict[str, Layer]:
    """Return the stored layers of cells that are wanted and whole, by key."""
    kept = (layer for layer in stored if layer.key in wanted)
    return {layer.key: layer for layer in kept if cells.is_whole(context.objects, layer)}


def complete_layers(
    context: Context,
    combined: Combined[Any],
    wanted: Mapping[str, slice],
    kept: Mapping[str, Layer],
) -> Combined[Any]:
    """Delete all other cells than those of the `kept` layers, and write the missing layers."""
    cells.delete_all_but(context.objects, list(kept.values()))
    layers = [
        kept.get(key) or write_layer(context, combined, key, rows) for key, rows in wanted.items()
    ]
    return replace(combined, layers=layers)


def _settings(config: Config) -> dict[str, Any]:
    # A setting that format 1 lacked is left out while it has no effect, so that its keys hold.
    unused = {"structure_weight"} if config.combine.structure_weight == 1 else set()
    return config.combine.model_dump(mode="json", exclude=unused) | {"seed": config.seed}
