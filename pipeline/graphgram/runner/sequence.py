"""The stages after `ingest`, which every operation that computes results goes through.

Each function here takes one stage through the same steps: decide what it must do, mark it as
unfinished if its files are about to change, call it, and hand its result to the runner.
"""

import logging
from collections.abc import Mapping
from functools import partial
from typing import Any

from graphgram.config import Config
from graphgram.context import Combined, Context, Stack, TileCounts
from graphgram.model.sources import working_folder
from graphgram.modes.base import Mode, Neighbors
from graphgram.planning.preparation import Prepared
from graphgram.runner import decisions
from graphgram.runner.decisions import Extend, Fit, Keep, Rebuild
from graphgram.runner.runner import Outcome, Runner
from graphgram.stages import cluster, combine, encode, gram, neighbors, train
from graphgram.store import kept
from graphgram.store.group import arrange
from graphgram.store.manifest import PlannedManifest
from graphgram.store.records import Approximation, ClusterResult, CombineResult
from graphgram.store.tables import is_intact

log = logging.getLogger(__name__)

_NOTHING_LEARNED = dict.fromkeys(["combination", "approximation", "clustering", "neighbors"])


def run_stages(
    runner: Runner,
    config: Config,
    prepared: Prepared,
    *,
    keep_numbers: bool,
    given: Mapping[str, Any] | None,
) -> None:
    """Bring every result up to date. With `keep_numbers`, new clusters take the old numbers.

    `given` holds the settings that came from the user. Without it, no settings are recorded.
    """
    context, mode, manifest = runner.context(config), prepared.mode, runner.manifest
    earlier = manifest.clustering if keep_numbers else None
    settings: dict[str, Any] = {}
    if given is not None:
        settings["settings"] = manifest.settings | config.learning()
        settings["given"] = given
        if not prepared.stack.dataset.frozen:
            settings["working_folder"] = working_folder()
            settings["stack"] = None if config.kernels else prepared.entries
        _keep_clustering(runner, config)

    combined = build_combined(runner, context, prepared)
    found = runner.run_stage("cluster", partial(_cluster, runner, context, mode, combined, earlier))
    list_neighbors = partial(_neighbors, runner, context, mode, combined, found, settings)
    runner.run_stage("neighbors", list_neighbors)
    neighbors.clear_progress(context)


def build_combined(runner: Runner, context: Context, prepared: Prepared) -> Combined[Any]:
    """Run the stages from `train` to `combine`."""
    stack = runner.run_stage("train", partial(_train, runner, context, prepared))
    runner.run_stage("encode", partial(_encode, runner, context, stack))
    tiles = runner.run_stage("gram", partial(_gram, runner, context, stack))
    work = partial(_combine, runner, context, prepared.mode, stack, tiles)
    return runner.run_stage("combine", work)


def _keep_clustering(runner: Runner, config: Config) -> None:
    """Set the present clusters aside under a name, if other settings are about to replace them."""
    manifest = runner.manifest
    if not (manifest.clustering and manifest.complete):
        return
    if decisions.changes_clusters(manifest, config):
        kernels = list(manifest.combination.weights) if manifest.combination else []
        runner.record(kept=kept.keep(runner.objects, manifest.kept, manifest.clustering, kernels))


def _train(runner: Runner, context: Context, prepared: Prepared) -> Outcome[Stack]:
    jobs = prepared.jobs
    if jobs:
        missing = train.find_missing(context, jobs)
        if any(missing.values()):
            runner.reopen("train")
        stack = train.fit(context, prepared.stack, jobs, missing)
        epochs = {job.key: job.kernel.epochs for job in jobs.values()}
        trained = sum(missing.values())
        summary = f"{trained:,} epochs trained, {sum(epochs.values()) - trained:,} reused"
    else:
        stack = train.keep(context, prepared.stack)
        summary = "frozen" if stack.networks else "no kernel has a network"

    manifest = runner.manifest
    if (stack.plan, stack.networks) != (manifest.plan, manifest.networks):
        weights_key = combine.key(context.config, stack.plan)
        weights = decisions.for_weights(manifest, stack.dataset, weights_key)
        outdated = {} if isinstance(weights, Keep) else _NOTHING_LEARNED
        runner.reopen("train", plan=stack.plan, networks=stack.networks, **outdated)
    return Outcome(stack, summary)


def _encode(runner: Runner, context: Context, stack: Stack) -> Outcome[None]:
    wanted = encode.wanted_files(stack)
    missing = encode.find_missing(context, wanted)
    if missing:
        runner.reopen("encode")
        encode.extend(context, missing)
    reused = len(wanted) - len(missing)
    return Outcome(None, f"{len(missing):,} feature shards computed, {reused:,} reused")


def _gram(runner: Runner, context: Context, stack: Stack) -> Outcome[TileCounts]:
    _arrange_arrays(runner)
    missing = gram.find_missing(context, stack)
    if any(tiles.any() for tiles in missing.values()):
        runner.reopen("gram")
    tiles = gram.extend(context, stack, missing)
    summary = f"{tiles.computed:,} tiles computed, {tiles.reused:,} reused"
    if not missing:
        summary = "no whole matrix in low rank"
    return Outcome(tiles, summary, counts=_as_counts(tiles))


def _combine(
    runner: Runner, context: Context, mode: Mode[Any], stack: Stack, member_tiles: TileCounts
) -> Outcome[Combined[Any]]:
    combination = _weights(runner, context, mode, stack)
    approximation = _landmarks(runner, context, mode, stack, combination)
    _arrange_arrays(runner)
    combined = combine.load(context, mode, stack, combination, approximation)
    missing = mode.find_missing(combined)
    if missing:
        runner.reopen("combine")
    combined, strips = combine.extend(context, mode, combined, missing)
    combined = _cells(runner, context, mode, combined)

    summary = f"loss {combination.loss:.4g}, learned on {combination.learned_on:,} graphs"
    warnings = combination.warnings
    if combined.factor:
        approximation = combined.factor.approximation
        summary += (
            f"; a factor of rank {approximation.rank:,}, with an error of {approximation.error:.2%}"
        )
        warnings = warnings + approximation.warnings
    tiles = TileCounts(member_tiles.computed + strips.computed, member_tiles.reused + strips.reused)
    parts = {"approximation": approximation, "layers": list(combined.layers)}
    return Outcome(combined, summary, warnings, parts, _as_counts(tiles))


def _cells(
    runner: Runner, context: Context, mode: Mode[Any], combined: Combined[Any]
) -> Combined[Any]:
    stored = runner.manifest.layers
    wanted = mode.wanted_layers(context.config, combined, stored)
    whole = combine.find_layers(context, wanted, stored)
    if not len(whole) == len(wanted) == len(stored):
        runner.reopen("combine")
    return combine.complete_layers(context, combined, wanted, whole)


def _weights(runner: Runner, context: Context, mode: Mode[Any], stack: Stack) -> CombineResult:
    """The weights are recorded at once, so that a run that is cut short need not learn them."""
    key = combine.key(context.config, stack.plan)
    match decisions.for_weights(runner.manifest, stack.dataset, key):
        case Keep(combination):
            return combination
        case Fit():
            combination = combine.fit(context, mode, stack)
            runner.reopen("combine", **_NOTHING_LEARNED | {"combination": combination})
            return combination


def _landmarks(
    runner: Runner, context: Context, mode: Mode[Any], stack: Stack, combination: CombineResult
) -> Approximation | None:
    if not mode.needs_factor(context.config):
        if runner.manifest.approximation:
            runner.reopen("combine", approximation=None)
        return None
    key = combine.landmarks_key(context.config, combination)
    match decisions.for_landmarks(runner.manifest, key, partial(is_intact, context.objects)):
        case Keep(approximation):
            return approximation
        case Fit():
            runner.reopen("combine", approximation=None)
            approximation = combine.fit_landmarks(context, stack, combination)
            runner.record(approximation=approximation)
            return approximation


def _cluster(
    runner: Runner,
    context: Context,
    mode: Mode[Any],
    combined: Combined[Any],
    earlier: ClusterResult | None,
) -> Outcome[Neighbors | None]:
    """If this has to search for the neighbours, it hands them on to the next stage."""
    found = None
    key = cluster.key(context.config, combined)
    intact = partial(is_intact, context.objects)
    decision = decisions.for_clusters(runner.manifest, combined.dataset, key, intact)
    if not isinstance(decision, Keep):
        runner.reopen("cluster")
    match decision:
        case Keep(result):
            pass
        case Extend(stored):
            result = cluster.extend(context, mode, combined, stored)
        case Rebuild(stored):
            result = cluster.rebuild(context, mode, combined, stored)
        case Fit():
            if combined.dataset.frozen:
                log.warning(
                    "Part of what was learned is lost, so the clusters are learned again, and "
                    "some graphs will move."
                )
            if context.config.cluster.uses_neighbors(combined.dataset.graphs):
                runner.reopen("cluster", neighbors=None)  # The same search gives new lists.
                found = cluster.find_links(context, mode, combined)
            result = cluster.fit(context, mode, combined, earlier, found)

    clusters = f"{len(result.numbers):,} clusters"
    if isinstance(decision, Extend):
        summary = f"{result.graphs - decision.stored.graphs:,} graphs placed in the {clusters}"
    elif result.affinity == "threshold":
        summary = f"{clusters} at a similarity of {result.settings['similarity']:g}"
    elif result.affinity == "neighbors":
        summary = f"{clusters} of the neighbour graph"
    else:
        source = "factor" if combined.factor else "tiles"
        summary = f"{clusters} from {result.passes} passes over the {source}"
    return Outcome(found, summary, result.warnings, {"clustering": result})


def _neighbors(
    runner: Runner,
    context: Context,
    mode: Mode[Any],
    combined: Combined[Any],
    found: Neighbors | None,
    settings: Mapping[str, Any],
) -> Outcome[None]:
    """As the last stage, this also records the `settings` that the store is now complete under."""
    key = neighbors.key(context.config, mode, combined)
    intact = partial(is_intact, context.objects)
    decision = decisions.for_neighbors(runner.manifest, combined.dataset, key, intact)
    if not isinstance(decision, Keep):
        runner.reopen("neighbors")
    match decision:
        case Keep(result):
            pass
        case Extend(stored):
            result = neighbors.extend(context, mode, combined, stored)
        case Fit():
            is_linked = context.config.cluster.uses_neighbors(combined.dataset.graphs)
            if is_linked and context.config.neighbors.k and not found:
                # The search for links is wider, and a narrower one would give other lists.
                found = cluster.find_links(context, mode, combined)
            result = neighbors.fit(context, mode, combined, found)

    count = min(context.config.neighbors.k, combined.dataset.graphs - 1)
    summary = f"{count} for each graph, {result.quality}" if count else "none are listed"
    return Outcome(None, summary, result.warnings, {"neighbors": result, **settings})


def _arrange_arrays(runner: Runner) -> None:
    """Make the Zarr group declare the arrays that the manifest now plans, and no others."""
    manifest = PlannedManifest.of(runner.objects, runner.manifest)
    arrange(runner.objects, manifest)


def _as_counts(tiles: TileCounts) -> dict[str, int]:
    return {"tiles_computed": tiles.computed, "tiles_reused": tiles.reused}
