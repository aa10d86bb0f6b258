import pickle
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from scipy.linalg import block_diag
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import graphgram
from builders import blobs, random_graphs, write_tu
from running import run


def three_families(seed):
    rng = np.random.default_rng(seed)
    makers = [nx.cycle_graph] * 14 + [nx.star_graph] * 12 + [nx.ladder_graph] * 10
    return [make(rng.integers(12, 18)) for make in makers], np.repeat([0, 1, 2], [14, 12, 10])


def test_spectral_clustering_places_held_out_points():
    kernel, groups = blobs([60, 50, 40])
    train, test = np.arange(150) % 3 > 0, np.arange(150) % 3 == 0
    model = pickle.loads(
        pickle.dumps(clone(graphgram.SpectralClustering()).fit(kernel[train][:, train]))
    )
    assert model.n_clusters_ == 3
    np.testing.assert_array_equal(model.labels_, groups[train])
    np.testing.assert_array_equal(model.predict(kernel[test][:, train]), groups[test])


@pytest.mark.parametrize(
    "kernel", [graphgram.MMDKernel(), graphgram.VertexHistogramKernel()], ids=["mmd", "flat"]
)
@pytest.mark.parametrize("k", [2, 4])
def test_predict_gives_the_fitted_graphs_their_own_clusters(mutag, kernel, k):
    pipeline = make_pipeline(kernel, graphgram.SpectralClustering(k))
    np.testing.assert_array_equal(pipeline.fit_predict(mutag), pipeline.predict(mutag))


def test_predict_on_a_disconnected_kernel_with_an_outlier():
    kernel = block_diag(*(blobs([size])[0] for size in (30, 25, 2, 2, 1)))
    with pytest.warns(graphgram.GraphgramWarning) as caught:
        model = graphgram.SpectralClustering(2).fit(kernel)
    assert ["disconnected" in str(warning.message) for warning in caught] == [True, False]
    assert np.flatnonzero(model.outliers_).tolist() == [59]
    np.testing.assert_array_equal(model.predict(kernel)[:59], model.labels_[:59])
    assert model.predict(np.zeros((1, 60))).tolist() == [0]


def test_spectral_clustering_splits_a_kernel_under_a_grid_search():
    kernel, groups = blobs([40, 40, 40])
    search = GridSearchCV(
        graphgram.SpectralClustering(),
        {"n_clusters": [2, 3, 5]},
        scoring="adjusted_rand_score",
        cv=2,
    )
    order = np.random.default_rng(0).permutation(120)
    assert search.fit(kernel[order][:, order], groups[order]).best_params_ == {"n_clusters": 3}


@pytest.mark.parametrize("recipe", ["auto", "classic"])
def test_graph_clustering_is_the_pipeline(data, mutag, tmp_path, recipe):
    settings = {"kernels": None, "combine.steps": 500, "cluster.k": 3, "gram.tile": 99}
    store = run(data / "tu/MUTAG.zip", tmp_path, settings | {"recipe": recipe})
    model = graphgram.GraphClustering(3, recipe=recipe, n_jobs=2).fit(mutag)
    assert model.weights_ == pytest.approx(store.weights, abs=1e-8)
    assert (
        model.labels_.tolist()
        == store.clusters["cluster"].to_pylist()
        == model.predict(mutag).tolist()
    )


@pytest.mark.parametrize("labelled", [True, False], ids=["edge labels", "no edge labels"])
def test_predict_and_assign_agree_about_queries_with_no_edges(labelled, tmp_path):
    with_labels = random_graphs(0, count=40, attributes=0)
    without_labels = replace(with_labels, edge_labels=None)
    graphs, other_kind = (
        (with_labels, without_labels) if labelled else (without_labels, with_labels)
    )
    settings = {"recipe": "classic", "kernels": None, "combine.steps": 500, "cluster.k": 3}
    store = run(write_tu(tmp_path / "tu", graphs), tmp_path / "out", settings)
    model = graphgram.GraphClustering(3, recipe="classic").fit(graphs)
    edgeless = np.flatnonzero(np.diff(graphs.edge_offsets) == 0)
    expected = model.labels_[edgeless].tolist()
    assert len(set(expected)) > 1

    # The queries are copies of stored graphs, whether or not they claim to have edge labels.
    file = write_tu(tmp_path / "query", without_labels[edgeless])
    for query in (with_labels[edgeless], without_labels[edgeless], file):
        assigned = store.assign(query)
        assert assigned["cluster"].to_pylist() == expected
        np.testing.assert_allclose(assigned["novelty"], 0, atol=1e-6)
        in_memory = graphgram.read_graphs(file) if query is file else query
        assert model.predict(in_memory).tolist() == expected

    with pytest.raises(graphgram.InputError, match="same kinds of data"):
        model.predict(other_kind)
    for query in (other_kind, write_tu(tmp_path / "other", other_kind)):
        with pytest.raises(graphgram.InputError, match="cannot be compared"):
            store.assign(query)


@pytest.mark.parametrize("calibrate", [True, False])
def test_predict_and_assign_agree_about_new_graphs(calibrate, tmp_path):
    graphs = random_graphs(0, count=70)
    new = random_graphs(1, count=70, labels=4)
    settings = {"kernels": None, "combine.steps": 500}
    if not calibrate:  # The estimator's True leaves the calibration to the recipe.
        settings["combine.calibrate"] = False
    store = run(write_tu(tmp_path / "tu", graphs), tmp_path / "out", settings | {"cluster.k": 3})
    model = graphgram.GraphClustering(3, calibrate=calibrate, n_jobs=2).fit(graphs)
    assert model.predict(new).tolist() == store.assign(new)["cluster"].to_pylist()


@pytest.mark.parametrize("calibrate", [True, False])
def test_graph_clustering_places_new_graphs(calibrate):
    (train, families), (test, _) = three_families(0), three_families(1)
    kernels = [
        graphgram.GraphletKernel(),
        {"kind": "mmd", "levels": (1, 2)},
        graphgram.GraphletKernel(size=3),
        "wl-oa",
    ]
    model = graphgram.GraphClustering(3, kernels=kernels, calibrate=calibrate)
    model = pickle.loads(pickle.dumps(clone(model).fit(train)))
    assert list(model.weights_) == [
        "graphlet-0",
        "mmd_levels-1",
        "mmd_levels-2",
        "graphlet-2",
        "wl-oa",
    ]
    np.testing.assert_array_equal(model.labels_, families)
    np.testing.assert_array_equal(model.predict(test), families)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: graphgram.SpectralClustering(0).fit(np.eye(3)), "n_clusters: got 0"),
        (
            lambda: graphgram.SpectralClustering(max_clusters=1).fit(np.eye(3)),
            "max_clusters: got 1",
        ),
        (lambda: graphgram.SpectralClustering(4).fit(np.eye(3)), "3 graphs cannot make 4"),
        (lambda: graphgram.SpectralClustering().fit([[1, -0.5], [-0.5, 1]]), "negative entries"),
        (
            lambda: graphgram.SpectralClustering(2).fit(blobs([5, 5])[0]).predict(np.ones((2, 9))),
            "each of the 10",
        ),
        (lambda: graphgram.SpectralClustering().fit(random_graphs(0)), "apply a kernel"),
        (
            lambda: graphgram.GraphClustering(kernels=[graphgram.MMDKernel]).fit(random_graphs(0)),
            "kernels.0: got",
        ),
        (
            lambda: graphgram.GraphClustering(kernels=[]).fit(random_graphs(0)),
            "one or more kernels",
        ),
        (lambda: graphgram.GraphClustering(kernels=[3]).fit(random_graphs(0)), "kernels.0: got 3"),
        (lambda: graphgram.GraphClustering().fit([nx.path_graph(3)]), "at least two"),
    ],
)
def test_bad_input_is_refused(attempt, message):
    with pytest.raises(graphgram.InputError, match=message):
        attempt()
