"""The default recipe: what it computes, and that it finds what graph size alone does not."""

from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.metrics import normalized_mutual_info_score

import graphgram
from builders import random_graphs
from graphgram.config.recipes import Profile, auto_stack
from graphgram.graphs import Contents
from graphgram.kernels.registry import expand
from running import run

LABELS = [f"label-counts_iterations-{depth}" for depth in range(3)]
FAMILIES = (
    lambda nodes, seed: nx.gnm_random_graph(nodes, 2 * nodes, seed),
    lambda nodes, seed: nx.barabasi_albert_graph(nodes, 2, seed),
    lambda nodes, seed: nx.watts_strogatz_graph(nodes, 4, 0.1, seed),
    lambda nodes, seed: nx.random_regular_graph(4, nodes, seed),
)


def size_alone(graphs, k):
    k = min(k, len(set(graphs.node_counts)))
    return KMeans(k, n_init=10, random_state=0).fit_predict(np.log(graphs.node_counts)[:, None])


@pytest.mark.parametrize(
    ("graphs", "names"),
    [
        (
            random_graphs(0),
            [*LABELS, "edge-counts", "attributes", "nearby-attributes", "structure"],
        ),
        (
            replace(random_graphs(0, labels=0, attributes=0), edge_labels=None),
            ["structure", "degrees"],
        ),
    ],
)
def test_the_stack_follows_what_the_graphs_carry(graphs, names):
    stack = expand(auto_stack(Profile.of(graphs)))
    assert [name for kernel in stack for name in kernel.names] == names


@pytest.mark.parametrize(
    ("graphs", "mean_nodes", "most_nodes", "is_embedded"),
    [
        (200, 30, 60, False),
        (10**6, 12, 20, False),
        (2000, 30, 60, True),
        (10**5, 12, 300_000, True),
    ],
)
def test_mmd_is_embedded_where_the_exact_tile_would_be_slow(
    graphs, mean_nodes, most_nodes, is_embedded
):
    stack = auto_stack(Profile(Contents(False, 2, False), graphs, mean_nodes, most_nodes))
    assert {"embedding" in entry for entry in stack} == {is_embedded}


@pytest.mark.slow
def test_with_no_settings_it_finds_families_of_the_same_sizes_and_density():
    rng = np.random.default_rng(0)
    families = rng.integers(len(FAMILIES), size=240)
    graphs = graphgram.as_graphs(
        [FAMILIES[family](int(rng.integers(30, 90)), seed) for seed, family in enumerate(families)]
    )
    model = graphgram.GraphClustering().fit(graphs)
    assert model.n_clusters_ == len(FAMILIES)
    assert normalized_mutual_info_score(families, model.labels_) > 0.95
    assert normalized_mutual_info_score(families, size_alone(graphs, len(FAMILIES))) < 0.1


@pytest.mark.slow
@pytest.mark.parametrize(("name", "least"), [("MSRC_21", 0.66), ("Letter-high", 0.48)])
def test_it_finds_real_classes_that_size_and_the_classic_recipe_miss(data, name, least):
    graphs = graphgram.read_graphs(data / f"tu/{name}.zip")
    graphs = graphs[np.random.default_rng(0).permutation(len(graphs))[:1000]]
    k = len(set(graphs.classes))

    def nmi(clusters):
        return normalized_mutual_info_score(graphs.classes, clusters)

    classic = graphgram.GraphClustering(k, recipe="classic").fit_predict(graphs)
    assert nmi(graphgram.GraphClustering(k).fit_predict(graphs)) > least
    assert max(nmi(classic), nmi(size_alone(graphs, k))) < least


def test_similarities_of_molecules_read_as_tanimoto(tmp_path):
    smiles = {
        "drug": "CN(C)CCOC(c1ccccc1)c1ccccc1",
        "salt": "CN(C)CCOC(c1ccccc1)c1ccccc1.Cl",
        "charged salt": "C[NH+](C)CCOC(c1ccccc1)c1ccccc1.[Cl-]",
        "acid": "CC(=O)O",
        "acetate": "CC(=O)[O-].[Na+]",
        "analogue": "CN(C)CCOC(c1ccccc1)c1ccccc1C",
        "sugar": "OCC1OC(O)C(O)C(O)C1O",
        "decane": "C" * 10,
        "dodecane": "C" * 12,
        "methane": "C",
        "water": "O",
    }
    source = tmp_path / "drugs.smi"
    source.write_text("".join(f"{text} {name}\n" for name, text in smiles.items()))
    store = run(source, tmp_path / "out", {"kernels": None})

    def similarity(*names):
        return store.kernel("combined")[tuple(store.positions(names))]

    for pair in [("drug", "salt"), ("drug", "charged salt"), ("acid", "acetate")]:
        assert similarity(*pair) == pytest.approx(1)
    assert similarity("methane", "methane") == pytest.approx(1)
    assert 0.5 < similarity("drug", "analogue") < 0.9
    assert 0.5 < similarity("decane", "dodecane") < 0.95
    assert max(similarity("drug", "sugar"), similarity("methane", "water")) < 0.1
