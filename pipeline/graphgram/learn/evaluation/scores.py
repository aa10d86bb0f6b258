"""Agreement between clusters and classes. Nothing that learns may see these."""

from graphgram.support.arrays import Array, Ints


def cluster_scores(classes: Array, clusters: Ints) -> dict[str, float]:
    """Return accuracy, normalised mutual information and the adjusted Rand index.

    The accuracy is that of the best one-to-one matching of clusters to classes.
    """
    from scipy.optimize import linear_sum_assignment
    from sklearn import metrics

    table = metrics.cluster.contingency_matrix(classes, clusters)
    matched = table[linear_sum_assignment(table, maximize=True)].sum()
    return {
        "acc": float(matched / len(clusters)),
        "nmi": float(metrics.normalized_mutual_info_score(classes, clusters)),
        "ari": float(metrics.adjusted_rand_score(classes, clusters)),
    }
