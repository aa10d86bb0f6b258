"""The combined kernel to clusters."""

from typing import Any

import numpy as np
import pyarrow as pa

from graphgram.arrays import Array, Ints
from graphgram.hashing import digest
from graphgram.learn import spectral
from graphgram.learn.scores import cluster_scores
from graphgram.stages.run import Outcome, Run
from graphgram.store import results
from graphgram.store.manifest import ClusterResult
from graphgram.store.shards import read_column
from graphgram.store.tables import is_intact
from graphgram.store.tiles import COMBINED, stored_matrices

_VERSION = 1


def cluster(run: Run) -> Outcome:
    combined = stored_matrices(run.objects, run.manifest)[COMBINED]
    settings = run.config.cluster.model_dump(mode="json") | {"seed": run.config.seed}
    key, result = digest(_VERSION, settings, combined.key, run.dataset.key), run.manifest.clustering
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
        warnings=found.warnings + _outlier_warnings(run, found.outliers),
    )


def _scores(run: Run, clusters: Ints) -> dict[str, float] | None:
    """Over the graphs that have a class."""
    classes = pa.concat_arrays(read_column(run.objects, run.dataset.shards, "class"))
    known = classes.is_valid().to_numpy(zero_copy_only=False)
    if not known.any():
        return None
    return cluster_scores(classes.drop_null().dictionary_encode().indices.to_numpy(), clusters[known])


def _outlier_warnings(run: Run, outliers: Array) -> list[str]:
    if not outliers.any():
        return []
    ids = pa.concat_arrays(read_column(run.objects, run.dataset.shards, "id")).filter(outliers).to_pylist()
    return spectral.outlier_warnings(ids)
