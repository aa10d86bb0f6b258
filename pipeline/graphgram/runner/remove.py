"""Removing graphs: what was learned is kept, and the change is staged and committed at the end."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from graphgram.config import Config
from graphgram.context import Combined, Context, Ingested
from graphgram.errors import InputError
from graphgram.model.removal import Removal
from graphgram.modes.base import Mode
from graphgram.planning.preparation import Prepared, prepare
from graphgram.report.lookup import positions_of
from graphgram.runner.completion import own_config
from graphgram.runner.publishing import publish
from graphgram.runner.runner import Outcome, existing_store, hold
from graphgram.runner.sequence import build_combined
from graphgram.stages import cluster, combine, gram, ingest, neighbors
from graphgram.stages.ingest.removing import without_ids
from graphgram.store import backups
from graphgram.store.manifest import CompleteManifest
from graphgram.store.objects import Objects
from graphgram.store.records import KeptClustering, Network, Part
from graphgram.store.results import REPORT
from graphgram.store.tables import read_file
from graphgram.support.hashing import digest


def remove_graphs(given: Config, ids: Sequence[str]) -> int:
    """Remove the graphs that have these ids, all or none, and return how many they were."""
    if not given.store:
        raise InputError(
            "There is no store to remove from. Name it with --store, or set 'store' in the config."
        )
    with hold(existing_store(given), given.compute) as runner:
        stored = CompleteManifest.of(runner.objects, runner.manifest)
        backups.recover(runner.objects, stored.irreplaceable_files())
        for file in stored.irreplaceable_files():
            read_file(runner.objects, file)  # The stages would learn a damaged one again.
        removal = _find(runner.objects, stored, ids)
        config = own_config(stored, given)
        key = digest("remove", stored.dataset.key, stored.settings, removal.positions.tolist())
        with runner.change(key) as change:
            change.delete(REPORT)
            context = runner.context(config)
            prepared = runner.run_stage("ingest", partial(_ingest, context, stored, removal))
            combined = build_combined(runner, context, prepared)
            runner.run_stage("cluster", partial(_cluster, context, combined, stored, removal))
            mend = partial(_neighbors, context, prepared.mode, combined, stored, removal)
            runner.run_stage("neighbors", mend)
            change.commit()
        publish(runner, config)
    return len(removal)


def _find(objects: Objects, stored: CompleteManifest, ids: Sequence[str]) -> Removal:
    if not ids:
        raise InputError("The list of ids is empty. Give at least one.")
    distinct = list(dict.fromkeys(ids))
    positions = np.sort(positions_of(objects, stored, distinct))
    dataset = stored.dataset
    if dataset.fitted - np.count_nonzero(positions < dataset.fitted) < 2:
        remedy = "Remove fewer"
        if dataset.since_fit:
            remedy += ", or first take in the appended graphs with 'graphgram append --refit'"
        raise InputError(
            f"{objects.root} must keep at least two of the graphs that its clusters were learned "
            f"on. {remedy}."
        )
    return Removal(positions, pa.array(distinct, pa.string()))


def _ingest(context: Context, stored: CompleteManifest, removal: Removal) -> Outcome[Prepared]:
    """Cut the graphs out of all that the later stages would otherwise keep or learn again."""
    objects = context.objects
    dataset = ingest.without(context, stored.dataset, removal)
    networks = {name: _network(objects, net, removal) for name, net in stored.networks.items()}
    prepared = prepare(
        context,
        Ingested(dataset),
        stored.updated(networks=networks),
        unchecked=[],
        keep_grid=True,
        in_place=False,
    )
    gram.copy_remaining(context, prepared.stack, stored.dataset, stored.plan, removal)
    approximation = stored.approximation
    if approximation:
        approximation = combine.landmarks_without(
            context, prepared.stack, stored.combination, approximation, removal
        )
    parts = {
        "dataset": dataset,
        "networks": networks,
        "approximation": approximation,
        "layers": [],
        "kept": [_kept(objects, clustering, removal) for clustering in stored.kept],
    }
    summary = f"{len(removal):,} removed, {dataset.graphs:,} graphs left"
    return Outcome(prepared, summary, parts=parts)


def _network(objects: Objects, network: Network, removal: Removal) -> Network:
    trained_on, _ = without_ids(objects, network.trained_on, "id", removal)
    return network.model_copy(update={"trained_on": trained_on})


def _kept(objects: Objects, clustering: KeptClustering, removal: Removal) -> KeptClustering:
    written = (without_ids(objects, part, "id", removal) for part in clustering.parts)
    parts = [Part(**dict(file), graphs=graphs) for file, graphs in written]
    return clustering.model_copy(update={"parts": parts})


def _cluster(
    context: Context, combined: Combined[Any], stored: CompleteManifest, removal: Removal
) -> Outcome[None]:
    result = cluster.without(context, combined, stored.clustering, removal)
    summary = f"{len(result.numbers):,} clusters, with the same numbers"
    return Outcome(None, summary, result.warnings, {"clustering": result})


def _neighbors(
    context: Context,
    mode: Mode[Any],
    combined: Combined[Any],
    stored: CompleteManifest,
    removal: Removal,
) -> Outcome[None]:
    result = neighbors.without(context, mode, combined, stored.neighbors, removal)
    return Outcome(None, f"lists mended, {result.quality}", result.warnings, {"neighbors": result})
