"""Agreement between clusters and classes. Nothing that learns may see these."""

from graphgram.support.arrays import Array, Ints


def cluster_scores(classes: Array, clusters: Ints) -> dict[str, float]:
    """Accuracy under the best one-to-one matching, normalised mutual information, and adjusted Rand index."""
    from scipy.optimize import linear_sum_assignment
    from sklearn import metrics

    table = metrics.cluster.contingency_matrix(classes, clusters)
    return {
        "acc": float(table[linear_sum_assignment(table, maximize=True)].sum() / len(clusters)),
        "nmi": float(metrics.normalized_mutual_info_score(classes, clusters)),
        "ari": float(metrics.adjusted_rand_score(classes, clusters)),
    }
