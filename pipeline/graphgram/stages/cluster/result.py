"""What the manifest records of a clustering, whatever its method."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from graphgram.config import Config
from graphgram.context import Combined, Context
from graphgram.learn.clustering import factor_clusters, spectral
from graphgram.learn.evaluation.scores import scores_of_counts
from graphgram.stages.cluster.table import tally
from graphgram.store import results
from graphgram.store.records import Part
from graphgram.store.tables import write_table
from graphgram.support.arrays import Floats, Ints
from graphgram.support.hashing import digest

_VERSION = 1
_MOST_CELLS_SCORED = 50_000_000  # The scores need a table of classes by clusters.


def key(config: Config, combined: Combined[Any]) -> str:
    """Return a digest of all that decides the clusters."""
    factor_key = combined.factor.rows.spec.key if combined.factor else None
    trained_on = [network.trained_on.crc32c for network in combined.stack.networks.values()]
    settings = recorded_settings(config)
    return digest(_VERSION, settings, combined.combination.key, factor_key, trained_on)


def recorded_settings(config: Config) -> dict[str, Any]:
    settings = config.cluster.model_dump(mode="json", exclude={"similarity"})
    if settings["affinity"] == "dense":  # The keys of stores from before this setting still hold.
        del settings["affinity"]
    if config.cluster.method == "threshold":
        settings["similarity"] = config.cluster.threshold
    return settings | {"seed": config.seed}


def describe_tables(
    context: Context,
    combined: Combined[Any],
    parts: Sequence[Part],
    representatives: pa.Table,
    numbers: Ints,
    notes: list[str],
) -> tuple[dict[str, Any], Floats]:
    """Count the table of clusters, and store the representatives with their clusters' sizes.

    Return the result's fields that follow, and the moments of the clusters' node counts.
    """
    dataset = combined.dataset
    moments, outliers, by_class = tally(context, combined, parts, int(numbers.max()) + 1)
    sizes = np.trim_zeros(moments[0].astype(np.int64), "b")
    with_sizes = results.with_sizes(representatives, sizes)

    by_neighbors = context.config.cluster.uses_neighbors(dataset.learned_on)
    method = factor_clusters if combined.factor and not by_neighbors else spectral
    outlier_warnings = method.outlier_warnings(outliers, int(numbers[0]))
    can_score = by_class and dataset.classes * len(numbers) <= _MOST_CELLS_SCORED
    fields = {
        "dataset": dataset.key,
        "graphs": dataset.graphs,
        "numbers": numbers.tolist(),
        "sizes": sizes.tolist(),
        "scores": scores_of_counts(by_class) if can_score else None,
        "clusters": list(parts),
        "representatives": write_table(context.objects, results.REPRESENTATIVES, [with_sizes]),
        "warnings": _supervision_warnings(combined) + notes + outlier_warnings,
    }
    return fields, moments


def _supervision_warnings(combined: Combined[Any]) -> list[str]:
    return [
        f"This result used classes: kernel '{name}' learned from those of {network.graphs:,} "
        "graphs. The scores leave those graphs out."
        for name, network in combined.stack.networks.items()
        if network.used_classes
    ]
