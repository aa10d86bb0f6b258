import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

import graphgram
from builders import graphs_for, random_graphs, to_networkx
from graphgram.kernels.registry import KINDS, kernel_class

FILES = {
    "precomputed": {"path": "gram.npy", "ids": "ids.txt"},
    "vectors": {"path": "vectors.npy", "ids": "ids.txt"},
}
CLASSES = [
    getattr(graphgram, name)
    for name in graphgram.__all__
    if name.endswith("Kernel") and name != "Kernel"
]
CONTRASTIVE = ("infograph", "graphcl")
GIVEN = FILES | {kind: {"epochs": 2} for kind in ("deep-mmd", *CONTRASTIVE)}
ESTIMATORS = [estimator(**GIVEN.get(estimator._kind, {})) for estimator in CLASSES]
# What a network learns depends on the graphs that it is fitted on.
FIXED = [
    clone(e).set_params(epochs=0) if e._kind == "deep-mmd" else e
    for e in ESTIMATORS
    if e._kind not in CONTRASTIVE
]

pytestmark = pytest.mark.usefixtures("beside_arrays")
every_estimator = pytest.mark.parametrize(
    "estimator", ESTIMATORS, ids=lambda estimator: estimator._kind
)
every_fixed_estimator = pytest.mark.parametrize(
    "estimator", FIXED, ids=lambda estimator: estimator._kind
)


def test_every_kind_has_an_estimator():
    assert sorted(estimator._kind for estimator in ESTIMATORS) == sorted(KINDS)


@every_estimator
def test_defaults_are_the_pipelines(estimator):
    kind = kernel_class(estimator._kind)
    default = kind.parse(GIVEN.get(estimator._kind, {}))
    assert kind.parse(estimator._settings()) == default
    offered = {
        field.alias or name for name, field in kind.model_fields.items() if not field.exclude
    }
    assert default.model_dump().keys() <= estimator._settings().keys() <= offered
    refused = set() if getattr(default, "can_be_raw", True) else {"normalize"}
    if estimator._kind == "deep-mmd":
        refused = {"embedding", "relative_bandwidths", "weights", "directed", "weight_unit"}
    assert offered - estimator._settings().keys() == refused


@every_fixed_estimator
def test_transform_is_a_slice_of_the_whole_whatever_the_threads(estimator):
    graphs = graphs_for(estimator._kind, 0, count=90)
    graphs.node_labels[graphs.node_offsets[80] :] += 2  # Labels that fit never sees.
    whole = clone(estimator).fit_transform(graphs)
    fitted = pickle.loads(pickle.dumps(clone(estimator).set_params(n_jobs=2).fit(graphs[:70])))
    np.testing.assert_allclose(fitted.transform(graphs[70:]), whole[70:, :70], atol=1e-6)
    np.testing.assert_allclose(
        clone(estimator).set_params(n_jobs=-1).fit_transform(graphs), whole, atol=1e-6
    )


@every_estimator
def test_neither_the_input_nor_the_fit_is_changed(estimator):
    graphs, fitted = graphs_for(estimator._kind, 0, count=20), clone(estimator)
    with pytest.raises(NotFittedError):
        fitted.transform(graphs)
    before = pickle.dumps(graphs)
    first = fitted.fit_transform(graphs)
    fitted.transform(graphs_for(estimator._kind, 1, labels=9))
    np.testing.assert_allclose(fitted.transform(graphs), first, atol=1e-6)
    assert pickle.dumps(graphs) == before


@every_fixed_estimator
def test_every_estimator_serves_an_svm_under_cross_validation(estimator):
    graphs = graphs_for(estimator._kind, 2, count=40)
    classes = graphs.node_counts > 5
    through_pipeline = cross_val_predict(
        make_pipeline(estimator, SVC(kernel="precomputed")), graphs, classes, cv=2
    )
    from_matrix = cross_val_predict(
        SVC(kernel="precomputed"), clone(estimator).fit_transform(graphs), classes, cv=2
    )
    np.testing.assert_array_equal(through_pipeline, from_matrix)


def test_standardising_is_fitted_on_the_training_graphs_alone():
    graphs = random_graphs(1, count=20)
    kernel = graphgram.MMDKernel(standardize=True)
    train = kernel.fit_transform(graphs[:10])
    np.testing.assert_allclose(kernel.transform(graphs[5:])[:5], train[5:], atol=1e-6)


@pytest.mark.parametrize("convert", [lambda graphs: graphs, to_networkx])
def test_a_grid_search_before_an_svm(mutag, convert):
    pipeline = make_pipeline(graphgram.WeisfeilerLehmanKernel(), SVC(kernel="precomputed", C=100))
    search = GridSearchCV(pipeline, {"weisfeilerlehmankernel__iterations": np.arange(1, 4)}, cv=3)
    assert search.fit(convert(mutag), mutag.classes).best_score_ > 0.78  # The larger class is 0.66.


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (graphgram.MMDKernel(gamma=[1, 2]), "gamma: an estimator is one kernel"),
        (graphgram.MMDKernel(levels=[1, 2]), "levels: got"),
        (graphgram.MMDKernel(features="label"), "Did you mean 'labels'"),
        (graphgram.MMDKernel(device="gpu"), "no device 'gpu'"),
        (graphgram.WeisfeilerLehmanKernel(iterations=-1), "iterations: got -1"),
        (graphgram.WeisfeilerLehmanKernel(n_jobs=0), "n_jobs: got 0"),
    ],
)
def test_bad_settings_are_refused(estimator, message):
    with pytest.raises(graphgram.InputError, match=message):
        estimator.fit(random_graphs(0))


def test_transform_needs_graphs_of_the_same_kind():
    with pytest.raises(graphgram.InputError, match=r"2 node attributes.*3 node attributes"):
        graphgram.MMDKernel().fit(random_graphs(0)).transform(random_graphs(0, attributes=3))
