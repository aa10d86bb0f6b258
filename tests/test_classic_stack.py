"""The `classic` stack, and its scores."""

from dataclasses import replace
from statistics import fmean

import numpy as np
import pytest
from sklearn.metrics import normalized_mutual_info_score
from sklearn.metrics.pairwise import cosine_similarity

import graphgram
from builders import make_graphs, random_graphs
from graphgram.config.recipes import RECIPES, Profile
from graphgram.estimators.fitted import FittedKernel
from graphgram.kernels.registry import expand

EIGHT_SETS = ("BZR", "COX2", "DD", "DHFR", "ENZYMES", "IMDB-BINARY", "MUTAG", "PTC_FM")
SHAPE = ["shape_iterations-0", "shape_iterations-1"]
LABELS = ["labels_iterations-0", "labels_iterations-1"]


def classic_matrices(graphs):
    return {
        name: values
        for names, kernel in expand(RECIPES["classic"].stack(Profile.of(graphs)))
        for name, values in zip(
            names, FittedKernel(kernel, graphs, "cpu", -1).gram(-1), strict=True
        )
    }


def nmi(kernel, graphs):
    clusters = graphgram.SpectralClustering(len(set(graphs.classes))).fit_predict(kernel)
    return normalized_mutual_info_score(graphs.classes, clusters)


@pytest.mark.parametrize(
    ("graphs", "names"),
    [
        (random_graphs(0), [*SHAPE, *LABELS, "edge-labels", "mmd-labels", "mmd-attributes"]),
        (
            replace(random_graphs(0, labels=0, attributes=0), edge_labels=None),
            [*SHAPE, "mmd-labels"],
        ),
        (random_graphs(0, attributes=0, count=4, most_nodes=900), [*SHAPE, *LABELS, "edge-labels"]),
    ],
)
def test_it_adapts_to_the_graphs_and_every_member_is_semidefinite(graphs, names):
    stack = classic_matrices(graphs)
    assert list(stack) == names
    assert min(np.linalg.eigvalsh(kernel.astype(float))[0] for kernel in stack.values()) > -1e-5


def test_it_tells_bonds_apart():
    ethane_and_ethene = make_graphs([(2, [(0, 1)])] * 2, node_labels=[6] * 4, edge_labels=[1, 2])
    assert classic_matrices(ethane_and_ethene)["edge-labels"][0, 1] == 0.5


@pytest.mark.slow
def test_it_beats_the_published_mean_and_its_own_average(data):
    learned, average = [], []
    for name in EIGHT_SETS:
        graphs = graphgram.read_graphs(data / f"tu/{name}.zip")
        stack = classic_matrices(graphs)
        learned.append(nmi(graphgram.UMKLG(n_jobs=-1).fit_transform(stack), graphs))
        average.append(nmi(np.mean(list(stack.values()), axis=0), graphs))
    assert fmean(learned) >= 0.08
    assert fmean(learned) > fmean(average)


@pytest.mark.parametrize("name", ["MUTAG", pytest.param("DD", marks=pytest.mark.slow)])
def test_a_constant_or_a_noise_kernel_changes_nothing(data, name):
    graphs = graphgram.read_graphs(data / f"tu/{name}.zip")
    model = graphgram.UMKLG(n_jobs=-1)
    stack = classic_matrices(graphs)
    rng = np.random.default_rng(0)
    uniform = np.triu(rng.random((len(graphs), len(graphs))), 1)
    junk = {
        "constant": np.ones_like(uniform),
        "cosine": cosine_similarity(rng.normal(size=(len(graphs), 16))),
        "uniform": uniform + uniform.T + np.eye(len(graphs)),
    }
    expected = nmi(model.fit_transform(stack), graphs)
    for label, kernel in junk.items():
        with pytest.warns(graphgram.GraphgramWarning, match=f"'{label}' .* set aside"):
            assert nmi(model.fit_transform(stack | {label: kernel}), graphs) == pytest.approx(
                expected, abs=0.02
            )
