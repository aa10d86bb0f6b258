"""Explicit features give back the kernel's values, and serve linear models."""

import pickle

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import graphgram
import oracles
from builders import molecules, random_graphs

COUNTING = [
    graphgram.VertexHistogramKernel(),
    graphgram.EdgeHistogramKernel(),
    graphgram.WeisfeilerLehmanKernel(),
    graphgram.WeisfeilerLehmanKernel(base="shortest-path", iterations=1),
    graphgram.WeisfeilerLehmanOAKernel(),
    graphgram.ShortestPathKernel(),
    graphgram.GraphletKernel(),
    graphgram.RandomWalkKernel(),
    graphgram.PyramidMatchKernel(),
    graphgram.PropagationKernel(),
    graphgram.NSPDKernel(),
    graphgram.GraphHopperKernel(node_kernel="linear"),
    graphgram.CoreKernel(base="wl-oa"),
]


@pytest.mark.parametrize("normalize", [True, False])
@pytest.mark.parametrize("kernel", COUNTING, ids=lambda kernel: kernel._kind)
def test_dot_products_are_the_kernel_even_for_unseen_labels(kernel, normalize):
    train, test = random_graphs(0, 80), random_graphs(1, 20, most_nodes=12, labels=5)
    kernel = clone(kernel).set_params(normalize=normalize, n_jobs=2).fit(train)
    fitted = kernel.embed(train)
    kernel = pickle.loads(pickle.dumps(kernel))
    for graphs in (train, test):
        products = (kernel.embed(graphs) @ fitted.T).toarray()
        np.testing.assert_allclose(products, kernel.transform(graphs), rtol=1e-6, atol=1e-6)


def test_ratios_give_their_counts():
    graphs = molecules(["CCO", "CCCCO", "c1ccccc1O"])
    kernel = graphgram.ECFPKernel(counts=True).fit(graphs)
    rows = kernel.embed(graphs).toarray()
    ratios = [[np.minimum(a, b).sum() / np.maximum(a, b).sum() for b in rows] for a in rows]
    np.testing.assert_allclose(ratios, kernel.transform(graphs), atol=1e-6)


@pytest.mark.parametrize("reduce", ["mean", "max"])
def test_mean_embeddings_are_as_far_apart_as_the_graphs(reduce):
    graphs = random_graphs(0, 20)
    settings = {"bandwidths": (1, 10), "embedding": 4096}
    rows = graphgram.MMDKernel(reduce=reduce, **settings).fit(graphs[:5]).embed(graphs)
    d2 = cdist(rows, rows, "sqeuclidean")
    similarities = graphgram.MMDKernel(reduce="mean", **settings).fit_transform(graphs)
    np.testing.assert_allclose(np.exp(-d2), similarities, atol=1e-6)
    assert np.abs(d2 - oracles.mmd_d2(graphs, "attributes", 2, (1, 10), "mean")).mean() < 0.02


@pytest.mark.parametrize(
    "kernel",
    [
        graphgram.MMDKernel(),
        graphgram.WassersteinWLKernel(features="labels"),
        graphgram.GNTKKernel(),
        graphgram.GraphHopperKernel(),
        graphgram.RandomWalkKernel(node_labels=True),
        graphgram.CoreKernel(base="mmd"),
    ],
)
def test_other_kernels_say_that_they_have_none(kernel):
    with pytest.raises(graphgram.InputError, match="no explicit features"):
        graphgram.KernelFeatures(kernel).fit_transform(random_graphs(0))


def test_a_grid_search_before_a_linear_model(mutag):
    features = graphgram.KernelFeatures(graphgram.WeisfeilerLehmanOAKernel())
    grid = {"kernelfeatures__kernel__iterations": [1, 2]}
    search = GridSearchCV(make_pipeline(features, LinearSVC(C=10)), grid, cv=3)
    assert search.fit(mutag, mutag.classes).best_score_ > 0.8  # The larger class is 0.66.
