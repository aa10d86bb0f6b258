"""Modularity with given volumes against networkx, and the merging of nodes against dense sums."""

import networkx as nx
import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

from graphgram.learn.clustering import supernodes
from graphgram.learn.clustering.modularity import louvain
from graphgram.learn.clustering.neighbor_graph import NeighborGraph
from graphgram.learn.evaluation.scores import cluster_scores
from graphgram.learn.neighbors.nearest import NOBODY
from graphgram.modes.low_rank.trees import Trees
from graphgram.store.interim import Blocks, Interim
from graphgram.store.objects import Objects
from graphgram.support.executors import IN_PROCESS


@pytest.mark.parametrize("resolution", [1, 4])
def test_louvain_on_supernodes_reaches_the_modularity_of_networkx_on_the_nodes(resolution):
    whole = nx.random_geometric_graph(600, 0.08, seed=1)
    whole.remove_nodes_from(list(nx.isolates(whole)))
    whole = nx.convert_node_labels_to_integers(whole)
    graph = NeighborGraph(nx.to_scipy_sparse_array(whole, dtype=np.float32), np.ones(len(whole)))
    small = louvain(graph, 30, seed=0)
    found = louvain(NeighborGraph(graph.merged(small), np.bincount(small)), resolution, 0)[small]

    ours = [set(np.flatnonzero(found == number)) for number in range(found.max() + 1)]
    theirs = nx.community.louvain_communities(whole, resolution=resolution, seed=0)
    reached, expected = (
        nx.community.modularity(whole, c, None, resolution) for c in (ours, theirs)
    )
    assert reached > expected - 0.01


def random_edges():
    rng = np.random.default_rng(0)
    sources, targets = rng.integers(NOBODY, 12, (2, 150), np.int32)
    edges = supernodes.Edges(sources, targets, rng.random(150, np.float32))
    dense = np.zeros((13, 13))
    np.add.at(dense, (sources, targets), edges.weights)
    return edges.summed(), dense[:12, :12]


@pytest.mark.parametrize("most", [2, 100])
def test_pruning_keeps_each_nodes_weight_and_its_heaviest_edges(most):
    edges, expected = random_edges()
    light = expected < np.sort(expected)[:, -min(most, 12), None]
    expected = expected * ~light + np.diag((expected * light).sum(axis=1))
    sources, targets, weights = edges.pruned(most)
    assert len(weights) == np.count_nonzero(expected)
    np.testing.assert_allclose(weights, expected[sources, targets], rtol=1e-6)


def test_a_node_points_at_the_closest_that_is_worth_merging_with():
    edges, dense = random_edges()
    products = np.outer(*[dense.sum(axis=1)] * 2)
    closeness = dense / np.sqrt(products) * (dense > 0.05 * products) * ~np.eye(12, dtype=bool)
    expected = np.where(closeness.any(axis=1), closeness.argmax(axis=1), np.arange(12))
    assert 0 < (expected == np.arange(12)).sum() < 12
    found = edges.closest(slice(0, 12), products[edges.sources, edges.targets], 0.05)
    assert found.tolist() == expected.tolist()


def number_trees(targets, folder):
    trees, starts = Trees(Interim(Objects(folder), "trees")), np.array([0, 3, len(targets)])
    Blocks.create(trees.pointers.files, starts)
    for block in range(2):
        trees.pointers.write(block, target=np.int32(targets[starts[block] : starts[block + 1]]))
    count = trees.find(IN_PROCESS)
    return count, trees.numbers.at(np.arange(len(targets)), "tree")[0]


def test_trees_are_the_components_of_the_graph_of_nearest_neighbors(tmp_path):
    line = np.concatenate([np.random.default_rng(0).random(200), 2 + 1.1 ** np.arange(100)])
    targets = np.argsort(np.abs(line[:, None] - line))[:, 1]
    expected = connected_components(np.eye(300)[targets], directed=False)
    count, numbers = number_trees([*targets, NOBODY, 301], tmp_path)
    assert (count, numbers[300], len(set(numbers))) == (expected[0] + 1, NOBODY, count + 1)
    assert adjusted_rand_score(numbers[:300], expected[1]) == 1


@pytest.mark.parametrize("length", [3, 4, 5, 6])
def test_a_cycle_gives_each_of_its_nodes_a_tree_that_has_no_others(length, tmp_path):
    count, numbers = number_trees([1, 0, *(2 + np.roll(np.arange(length), 1))], tmp_path)
    assert set(numbers) == set(range(count))
    assert numbers[0] == numbers[1] not in numbers[2:]


@pytest.mark.parametrize(("classes", "clusters"), [(1, 1), (1, 4), (3, 1), (3, 5), (40, 40)])
def test_scores_are_those_of_scikit_learn(classes, clusters):
    rng = np.random.default_rng(0)
    truth, found = rng.permutation(40) % classes, rng.permutation(40) % clusters
    scores = cluster_scores(truth, found)
    assert scores["nmi"] == pytest.approx(normalized_mutual_info_score(truth, found), abs=1e-12)
    assert scores["ari"] == pytest.approx(adjusted_rand_score(truth, found), abs=1e-12)
