"""Agreement between clusters and classes. Nothing that learns may see these."""

from collections import Counter
from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from graphgram.support.arrays import Array, Ints


def cluster_scores(classes: Array, clusters: Ints) -> dict[str, float]:
    """Return accuracy, normalised mutual information and the adjusted Rand index.

    The accuracy is that of the best one-to-one matching of clusters to classes.
    """
    return _scores(classes, clusters, np.ones(len(clusters), int))


def count_by_class(lines: pa.Table) -> Counter[tuple[str, int]]:
    """Count the graphs that have a class, by a table's columns `class` and `cluster`."""
    pairs = lines.select(["class", "cluster"]).drop_null()
    counts = pairs.group_by(["class", "cluster"]).aggregate([([], "count_all")])
    return Counter({(row["class"], row["cluster"]): row["count_all"] for row in counts.to_pylist()})


def scores_of_counts(counts: Mapping[tuple[str, int], int]) -> dict[str, float]:
    """Return what `cluster_scores` does, from the sum of some results of `count_by_class`."""
    classes, clusters = zip(*counts, strict=True)
    return _scores(np.array(classes, object), np.array(clusters), np.array(list(counts.values())))


def _scores(classes: Array, clusters: Ints, counts: Ints) -> dict[str, float]:
    """scikit-learn's NMI and ARI take a label for each graph, where these need only the counts."""
    from scipy.optimize import linear_sum_assignment
    from scipy.sparse import coo_array
    from scipy.stats import entropy
    from sklearn.metrics import mutual_info_score

    rows, columns = (np.unique(labels, return_inverse=True)[1] for labels in (classes, clusters))
    table = coo_array((counts, (rows, columns))).toarray()
    by_class, by_cluster, graphs = table.sum(axis=1), table.sum(axis=0), table.sum()
    matched = table[linear_sum_assignment(table, maximize=True)].sum()

    mean_entropy = (entropy(by_class) + entropy(by_cluster)) / 2
    information = mutual_info_score(None, None, contingency=table)

    in_both, in_class, in_cluster = map(_pairs, (table, by_class, by_cluster))
    by_chance = in_class * in_cluster / max(_pairs(graphs), 1)
    most = (in_class + in_cluster) / 2
    return {
        "acc": float(matched / graphs),
        "nmi": round(float(information / mean_entropy), 14) if mean_entropy else 1.0,
        "ari": 1.0 if in_both == most else (in_both - by_chance) / (most - by_chance),
    }


def _pairs(sizes: Ints) -> int:
    """Count the pairs within groups of these sizes."""
    return int((sizes * (sizes - 1) // 2).sum())
