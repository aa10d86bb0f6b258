"""The combined kernel to clusters."""

from typing import Any

import numpy as np

from graphgram.arrays import Array, Ints
from graphgram.hashing import digest
from graphgram.learn import spectral
from graphgram.learn.scores import cluster_scores
from graphgram.stages.run import Outcome, Run
from graphgram.store import results
from graphgram.store.manifest import ClusterResult
from graphgram.store.networks import read_classes
from graphgram.store.shards import read_whole_column
from graphgram.store.tables import is_intact
from graphgram.store.tiles import COMBINED, stored_matrices

_VERSION = 1


def cluster(run: Run) -> Outcome:
    combined = stored_matrices(run.objects, run.manifest)[COMBINED]
    settings = run.config.cluster.model_dump(mode="json") | {"seed": run.config.seed}
    trained_on = [network.trained_on.crc32c for network in run.manifest.networks.values()]
    key, result = digest(_VERSION, settings, combined.key, run.dataset.key, trained_on), run.manifest.clustering
    if not (
        result and result.key == key and all(is_intact(run.objects, f) for f in (result.clusters, result.embedding))
    ):
        found = spectral.cluster(combined, run.config.cluster, run.config.seed, run.executor)
        run.manifest.clustering = None
        run.reopen("cluster")
        result = run.manifest.clustering = _store(run, found, key, settings)
    return Outcome(f"{len(result.sizes):,} clusters from {result.passes} passes over the tiles", result.warnings)


def _store(run: Run, found: spectral.Clustering, key: str, settings: dict[str, Any]) -> ClusterResult:
    return ClusterResult(
        key=key,
        settings=settings,
        sizes=np.bincount(found.clusters).tolist(),
        eigenvalues=found.eigenvalues.tolist(),
        passes=found.passes,
        scores=_scores(run, found.clusters),
        clusters=results.write_clusters(run.objects, run.dataset, found.clusters, found.outliers),
        embedding=results.write_embedding(run.objects, run.dataset, found.embedding),
        warnings=_supervision_warnings(run) + found.warnings + _outlier_warnings(run, found.outliers),
    )


def _scores(run: Run, clusters: Ints) -> dict[str, float] | None:
    """Over the graphs that have a class, unless a network learned from it."""
    classes, seen = read_classes(run.objects, run.manifest)
    scored = (classes >= 0) & ~seen
    return cluster_scores(classes[scored], clusters[scored]) if scored.any() else None


def _supervision_warnings(run: Run) -> list[str]:
    return [
        f"This result used classes: kernel '{name}' learned from those of {network.graphs:,} graphs. "
        "The scores leave those graphs out."
        for name, network in run.manifest.networks.items()
        if network.used_classes
    ]


def _outlier_warnings(run: Run, outliers: Array) -> list[str]:
    if not outliers.any():
        return []
    ids = read_whole_column(run.objects, run.dataset.shards, "id").filter(outliers).to_pylist()
    return spectral.outlier_warnings(ids)
