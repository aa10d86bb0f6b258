"""The numbers by which users know the clusters."""

from typing import Any

import numpy as np

from graphgram.context import Combined, Context
from graphgram.learn.clustering.clusters import match_numbers
from graphgram.stages.cluster.result import key
from graphgram.store.partitioned import PartedTable
from graphgram.store.records import ClusterResult
from graphgram.store.tables import is_intact
from graphgram.support.arrays import Ints


def choose_numbers(
    context: Context, combined: Combined[Any], clusters: Ints, earlier: ClusterResult | None
) -> Ints:
    """Return the number by which each of the model's clusters is to be known."""
    count = int(clusters.max()) + 1
    store = context.objects.committed
    by_threshold = context.config.cluster.method == "threshold"
    # Threshold clusters are so unlike the others that neither inherits numbers from the other.
    if earlier is None or (earlier.affinity == "threshold") != by_threshold:
        return np.arange(count)
    if all(is_intact(store, part) for part in earlier.clusters):
        old = PartedTable(store, earlier.clusters).read(["cluster"])["cluster"]
        return match_numbers(clusters, old.to_numpy())
    if earlier.key == key(context.config, combined) and len(earlier.numbers) == count:
        return np.array(earlier.numbers)  # The table is lost, but the model is the same.
    return np.arange(count)


def in_model(numbers: Ints, known_as: Ints) -> Ints:
    """Return the model's clusters that users know by some numbers."""
    clusters = np.zeros(numbers.max() + 1, np.int32)
    clusters[numbers] = np.arange(len(numbers))
    return clusters[known_as]
