"""Which classes a cluster holds more of than chance would give it."""

from typing import NamedTuple

import numpy as np

from graphgram.support.arrays import Floats, Ints


class Enrichment(NamedTuple):
    """Each array has an entry for each pair of a cluster and a class that occurs."""

    shares: Floats  # The class's share of the cluster's graphs that have any class.
    ratios: Floats  # That share over the class's share of the collection.
    p_values: Floats


def enrichment(clusters: Ints, classes: Ints, counts: Ints) -> Enrichment:
    """Test each count by Fisher's exact test, one-sided.

    The p-values are corrected for every pair of a cluster and a class, those that do not occur
    included (Benjamini and Hochberg 1995).
    """
    from scipy.stats import hypergeom

    in_cluster, in_class = np.bincount(clusters, counts), np.bincount(classes, counts)
    shares = counts / in_cluster[clusters]
    # Many small clusters have the same counts, and the test is slow.
    triples = np.column_stack([counts, in_class[classes], in_cluster[clusters]])
    distinct, places = np.unique(triples, axis=0, return_inverse=True)
    found, of_class, drawn = distinct.T
    raw = hypergeom.sf(found - 1, counts.sum(), of_class, drawn)[places]

    tests = np.count_nonzero(in_cluster) * np.count_nonzero(in_class)
    order = np.argsort(raw)
    scaled = raw[order] * tests / np.arange(1, len(raw) + 1)
    corrected = np.empty(len(raw))
    corrected[order] = np.minimum.accumulate(scaled[::-1])[::-1].clip(max=1)
    return Enrichment(shares, shares * counts.sum() / in_class[classes], corrected)
