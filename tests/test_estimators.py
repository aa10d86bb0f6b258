import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

import graphgram
from builders import random_graphs
from graphgram.estimators.base import GraphKernel
from graphgram.kernels.registry import kernel_class

every_estimator = pytest.mark.parametrize("estimator", GraphKernel.__subclasses__())


@every_estimator
def test_defaults_are_the_pipelines(estimator):
    settings = {key: value for key, value in estimator().get_params().items() if key not in ("n_jobs", "device")}
    kind = kernel_class(estimator._kind)
    assert kind.parse(settings) == kind()
    assert settings.keys() == kind().model_dump().keys()


@every_estimator
def test_transform_is_a_slice_of_the_whole_whatever_the_threads(estimator):
    graphs = random_graphs(0, count=90)
    whole = estimator().fit_transform(graphs)
    fitted = pickle.loads(pickle.dumps(clone(estimator(n_jobs=2)).fit(graphs[:70])))
    np.testing.assert_allclose(fitted.transform(graphs[70:]), whole[70:, :70], atol=1e-6)
    np.testing.assert_allclose(estimator(n_jobs=-1).fit_transform(graphs), whole, atol=1e-6)


def test_standardising_is_fitted_on_the_training_graphs_alone():
    graphs = random_graphs(1, count=20)
    kernel = graphgram.MMDKernel(standardize=True)
    train = kernel.fit_transform(graphs[:10])
    np.testing.assert_allclose(kernel.transform(graphs[5:])[:5], train[5:], atol=1e-6)


def test_a_grid_search_before_an_svm(mutag):
    pipeline = make_pipeline(graphgram.WeisfeilerLehmanKernel(), SVC(kernel="precomputed", C=100))
    search = GridSearchCV(pipeline, {"weisfeilerlehmankernel__iterations": np.arange(1, 4)}, cv=3)
    assert search.fit(mutag, mutag.classes).best_score_ > 0.78  # The larger class is 0.66.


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


def test_transform_needs_a_fit_on_graphs_of_the_same_kind():
    with pytest.raises(NotFittedError):
        graphgram.MMDKernel().transform(random_graphs(0))
    with pytest.raises(graphgram.InputError, match=r"2 node attributes.*3 node attributes"):
        graphgram.MMDKernel().fit(random_graphs(0)).transform(random_graphs(0, attributes=3))
