"""The combined kernel to clusters and their representatives."""

import logging
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from graphgram.learn.clustering import factor_clusters, spectral
from graphgram.learn.clustering.clusters import Placement, choose_representatives, match_numbers
from graphgram.learn.evaluation.scores import cluster_scores
from graphgram.matrix import KernelMatrix
from graphgram.model import parts
from graphgram.model.features import StoredFeatures, encoded_shard
from graphgram.model.matrices import matrix_of
from graphgram.stages.run import Outcome, Run
from graphgram.store import results
from graphgram.store.factor import stored_factor
from graphgram.store.manifest import ClusterResult, File, Shard
from graphgram.store.networks import read_classes
from graphgram.store.objects import Objects
from graphgram.store.shards import read_graphs_at
from graphgram.store.tables import is_intact, read_parts, read_table, write_table
from graphgram.store.tiles import COMBINED
from graphgram.support.arrays import Array, Floats, Ints, spans
from graphgram.support.hashing import digest

log = logging.getLogger(__name__)

_VERSION = 1
_GRAPHS_PER_TASK = 16_384


class _Placed(NamedTuple):
    clusters: Ints  # As the model numbers them.
    outliers: Array
    embedding: File


def cluster(run: Run) -> Outcome:
    assert run.manifest.combination, "combine comes first"
    settings = run.config.cluster.model_dump(mode="json") | {"seed": run.config.seed}
    trained_on = [network.trained_on.crc32c for network in run.manifest.networks.values()]
    factor, result = stored_factor(run.objects, run.manifest), run.manifest.clustering
    key = digest(
        _VERSION, settings, run.manifest.combination.key, factor and factor.spec.key, trained_on
    )
    if result and run.can_extend(result, key):
        added, result = run.dataset.graphs - result.graphs, _extend(run, result, result.graphs)
        summary = f"{added:,} graphs placed in the {len(result.numbers):,} clusters"
    else:
        if not (result and run.can_keep(result, key)):
            result = _mend_or_learn(run, result, key, settings)
        summary = f"{len(result.numbers):,} clusters from {result.passes} passes over the {'factor' if factor else 'tiles'}"
    run.manifest.clustering = result
    return Outcome(summary, result.warnings)


def _mend_or_learn(
    run: Run, result: ClusterResult | None, key: str, settings: dict[str, Any]
) -> ClusterResult:
    """After an append, learning again would give other clusters."""
    learned = (
        [result.model, result.exemplars, result.representatives]
        if result and result.key == key
        else []
    )
    if run.frozen and result and learned and all(is_intact(run.objects, file) for file in learned):
        run.reopen("cluster")
        return _extend(run, result, 0)
    if run.frozen:
        log.warning(
            "Part of what was learned is lost, so the clusters are learned again, and some graphs will move."
        )
    return _learn(run, key, settings)


def _learn(run: Run, key: str, settings: dict[str, Any]) -> ClusterResult:
    config, combined = run.config.cluster, matrix_of(run.objects, run.manifest, COMBINED)
    model: parts.ClusterModel
    if factor := stored_factor(run.objects, run.manifest):
        model, eigenvalues, passes, notes = factor_clusters.cluster(
            factor,
            config,
            run.shuffled(),
            run.config.seed,
            run.executor,
            device := run.config.compute.device,
        )
        placements = factor.sweep(partial(model.place, device=device), run.executor)
    else:
        found = spectral.cluster(combined, config, run.config.seed, run.executor)
        model, eigenvalues, passes, notes = (
            found.extension,
            found.eigenvalues,
            found.passes,
            found.warnings,
        )
        placements = iter([Placement(found.embedding, found.clusters, found.outliers)])
    run.manifest.clustering = None
    run.reopen("cluster")
    placed = _write_embedding(run, [], placements, start=0)

    sizes = np.bincount(placed.clusters)
    centrality = combined.sums_within(placed.clusters, run.executor) / sizes[placed.clusters]
    chosen, ranks = choose_representatives(
        placed.clusters, centrality, run.identities, config.representatives
    )
    exemplars = parts.write_exemplars(
        run.objects, read_graphs_at(run.objects, run.dataset.shards, chosen[ranks == 1])
    )
    earlier = run.earlier_clusters
    numbers = np.arange(len(sizes)) if earlier is None else match_numbers(placed.clusters, earlier)
    table = _clusters_table(run, placed, exemplars, numbers, start=0)
    representatives = results.representatives_table(
        run.catalogue.ids.take(chosen), numbers[placed.clusters[chosen]], ranks, centrality[chosen]
    )
    return ClusterResult(
        key=key,
        settings=settings,
        numbers=numbers.tolist(),
        eigenvalues=eigenvalues.tolist(),
        passes=passes,
        notes=notes,
        embedding=placed.embedding,
        exemplars=exemplars,
        model=parts.write_cluster_model(run.objects, model),
        **_store(run, table, representatives, notes, numbers),
    )


def _extend(run: Run, result: ClusterResult, start: int) -> ClusterResult:
    """Graphs before `start` keep their rows, and the clusters their representatives."""
    model = parts.cluster_model(run.committed, result.model)
    if isinstance(model, spectral.Extension):
        combined = matrix_of(run.objects, run.manifest, COMBINED)
        strips = [
            slice(max(rows.start, start), rows.stop)
            for rows in combined.strips()
            if rows.stop > start
        ]
        placements = run.executor.in_order(
            partial(_place_strip, run.committed, result.model, combined), strips
        )
    else:
        factor = stored_factor(run.objects, run.manifest)
        assert factor, "this model came from a factor"
        placements = factor.sweep(
            partial(model.place, device=run.config.compute.device), run.executor, start=start
        )
    placed = _write_embedding(
        run, read_parts(run.committed, result.embedding) if start else [], placements, start
    )
    numbers = np.array(result.numbers)
    added = _clusters_table(run, placed, result.exemplars, numbers, start)
    table = (
        pa.concat_tables([read_table(run.committed, result.clusters), added]) if start else added
    )
    stored = _store(
        run, table, read_table(run.committed, result.representatives), result.notes, numbers
    )
    return result.model_copy(update=stored | {"embedding": placed.embedding})


def _place_strip(objects: Objects, file: File, combined: KernelMatrix, rows: slice) -> Placement:
    model = parts.cluster_model(objects, file)
    assert isinstance(model, spectral.Extension)
    return model.place(
        combined.block(rows, columns) for columns in spans(len(model.diagonal), combined.tile)
    )


def _write_embedding(
    run: Run, earlier: Iterable[pa.Table], placements: Iterable[Placement], start: int
) -> _Placed:
    """The points go straight to the file, since there may be a thousand columns of them."""
    clusters, outliers = [], []

    def points() -> Iterator[Floats]:
        for placement in placements:
            clusters.append(placement.clusters)
            outliers.append(placement.outliers)
            yield placement.points

    tables = chain(earlier, results.embedding_tables(run.catalogue.ids[start:], points()))
    file = write_table(run.objects, results.EMBEDDING, tables, plain=True)
    return _Placed(np.concatenate(clusters), np.concatenate(outliers), file)


def _clusters_table(
    run: Run, placed: _Placed, exemplars: Shard, numbers: Ints, start: int
) -> pa.Table:
    work = (
        (start + rows.start, placed.clusters[rows])
        for rows in spans(len(placed.clusters), _GRAPHS_PER_TASK)
    )
    similarities = np.concatenate(
        run.executor.gather(partial(_similarities, run.features, exemplars), work)
    )
    return results.clusters_table(
        run.catalogue.ids[start:], numbers[placed.clusters], placed.outliers, similarities
    )


def _similarities(features: StoredFeatures, exemplars: Shard, work: tuple[int, Ints]) -> Floats:
    """Of consecutive graphs to their clusters' first representatives, under the exact kernel."""
    (start, clusters), theirs = work, encoded_shard(features.objects, exemplars, features.kernel)
    strips = (
        (features.rows(slice(start + rows.start, start + rows.stop)), theirs.take(clusters[rows]))
        for rows in spans(len(clusters), features.tile)
    )
    return np.concatenate([features.kernel.compare_pairs(*sides) for sides in strips])


def _store(
    run: Run, table: pa.Table, representatives: pa.Table, notes: list[str], numbers: Ints
) -> dict[str, Any]:
    """The fields of the result that depend on every graph."""
    clusters = table["cluster"].to_numpy()
    sizes, outliers = np.bincount(clusters), table["id"].filter(table["outlier"]).to_pylist()
    method = factor_clusters if run.manifest.approximation else spectral
    representatives = results.with_sizes(representatives, sizes)
    return {
        "dataset": run.dataset.key,
        "graphs": len(table),
        "sizes": sizes.tolist(),
        "scores": _scores(run, clusters),
        "clusters": write_table(run.objects, results.CLUSTERS, [table], plain=True),
        "representatives": write_table(run.objects, results.REPRESENTATIVES, [representatives]),
        "warnings": _supervision_warnings(run)
        + notes
        + method.outlier_warnings(outliers, int(numbers[0])),
    }


def _scores(run: Run, clusters: Ints) -> dict[str, float] | None:
    """Over the graphs that have a class, unless a network learned from it."""
    if not run.dataset.classes:
        return None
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
