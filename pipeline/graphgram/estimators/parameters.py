"""scikit-learn's usual parameters as our settings."""

from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from graphgram.errors import InputError
from graphgram.learn.clustering.clusters import ClusterSettings


def cluster_settings(n_clusters: int | str, max_clusters: int = 20) -> ClusterSettings:
    try:
        return ClusterSettings.parse({"k": n_clusters, "max_k": max_clusters})
    except InputError as error:
        raise InputError(
            str(error).replace("max_k:", "max_clusters:").replace("k:", "n_clusters:")
        ) from None


def seed_of(random_state: Any) -> int:
    drawn = check_random_state(random_state).randint(2**32, dtype=np.uint32)
    return int(random_state if isinstance(random_state, int | np.integer) else drawn)
