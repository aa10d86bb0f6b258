"""Modularity with given volumes against networkx, and the merging of nodes against dense sums."""

import networkx as nx
import numpy as np
import pytest
from scipy.sparse import csr_array, random_array
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

from graphgram.learn.clustering import supernodes
from graphgram.learn.clustering.modularity import louvain
from graphgram.learn.clustering.neighbor_graph import NeighborGraph
from graphgram.learn.evaluation.scores import cluster_scores
from graphgram.learn.neighbors.nearest import NOBODY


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


@pytest.mark.parametrize("most_links", [2, 100])
def test_merging_keeps_each_groups_weight_and_its_heaviest_links(most_links, monkeypatch):
    monkeypatch.setattr(supernodes, "_MOST_LINKS", most_links)
    rng = np.random.default_rng(0)
    links = csr_array(random_array((12, 30), density=0.4, rng=rng, dtype=np.float32))
    lifted, counts = np.arange(30) // 3, rng.permutation(12) + 1
    nodes = supernodes.Supernodes(links, counts, 100 + np.arange(12))
    merged = nodes.merged(np.arange(12) // 3, 2, lifted[links.indices], 10)

    expected = links.toarray().reshape(4, 3, 10, 3).sum(axis=(1, 3))
    light = expected < np.sort(expected)[:, -min(most_links, 10), None]
    moved = (expected * light).sum(axis=1)
    expected[light] = 0
    expected[np.arange(4), 2 + np.arange(4)] += moved
    np.testing.assert_allclose(merged.links.toarray(), expected, rtol=1e-6)
    assert merged.counts.tolist() == counts.reshape(4, 3).sum(axis=1).tolist()
    assert counts[merged.firsts - 100].tolist() == counts.reshape(4, 3).max(axis=1).tolist()


def test_a_node_is_not_grouped_with_a_distant_one_for_lack_of_a_close_one():
    links = np.zeros((6, 20), np.float32)  # These are nodes 10 to 15.
    links[0, 11] = links[1, 10] = 1
    links[2, [3, 10]] = 1, 0.1
    links[3, 3] = links[4, 4] = 1
    groups = supernodes.group_within_block(csr_array(links), 10, 1e-3, seed=0)
    assert adjusted_rand_score(groups[:5], [0, 0, 1, 1, 2]) == 1
    assert groups[5] == NOBODY


@pytest.mark.parametrize(("classes", "clusters"), [(1, 1), (1, 4), (3, 1), (3, 5), (40, 40)])
def test_scores_are_those_of_scikit_learn(classes, clusters):
    rng = np.random.default_rng(0)
    truth, found = rng.permutation(40) % classes, rng.permutation(40) % clusters
    scores = cluster_scores(truth, found)
    assert scores["nmi"] == pytest.approx(normalized_mutual_info_score(truth, found), abs=1e-12)
    assert scores["ari"] == pytest.approx(adjusted_rand_score(truth, found), abs=1e-12)
