"""Points in the plane for some graphs, placed so that similar graphs lie together."""

import numpy as np

from graphgram.learn.clustering.eigensolver import dense_eigenpairs
from graphgram.matrix.views import squared_distances
from graphgram.report import tsne
from graphgram.support.arrays import Floats, with_fixed_signs

_PERPLEXITY = 20
_FEWEST_FOR_TSNE = 8


def project(similarities: Floats) -> Floats:
    """Return t-SNE's points, started from kernel PCA's."""
    similarities = similarities.astype(np.float64)
    start = _principal_components(similarities)
    if len(start) < _FEWEST_FOR_TSNE or not start.any():
        return start
    own = similarities.diagonal()
    perplexity = min(_PERPLEXITY, (len(start) - 1) / 3)
    affinities = tsne.affinities(squared_distances(similarities, own, own), perplexity)
    return tsne.descend(affinities, start)


def _principal_components(similarities: Floats) -> Floats:
    centred = similarities - similarities.mean(axis=0)
    centred -= centred.mean(axis=1, keepdims=True)
    values, vectors = dense_eigenpairs(centred, 2)
    return with_fixed_signs(vectors) * np.sqrt(np.maximum(values, 0))
