"""Turning scikit-learn's usual parameters into graphgram's settings."""

from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from graphgram.errors import InputError
from graphgram.learn.clustering.clusters import DEFAULT_MAX_K, ClusterSettings


def cluster_settings(
    n_clusters: int | str, max_clusters: int = DEFAULT_MAX_K, affinity: str | None = None
) -> ClusterSettings:
    """Return the settings, or raise an error that uses the estimators' names for them."""
    given = {"k": n_clusters}
    if not np.array_equal(max_clusters, DEFAULT_MAX_K):
        given["max_k"] = max_clusters
    if affinity is not None:
        given["affinity"] = affinity
    try:
        return ClusterSettings.parse(given)
    except InputError as error:
        message = str(error).replace("max_k:", "max_clusters:").replace("k:", "n_clusters:")
        raise InputError(message) from None


def seed_of(random_state: Any) -> int:
    """Return an integer `random_state` as it is, and otherwise draw a seed from it."""
    generator = check_random_state(random_state)  # This also refuses an integer out of range.
    if isinstance(random_state, int | np.integer):
        return int(random_state)
    return int(generator.randint(2**32, dtype=np.uint32))
