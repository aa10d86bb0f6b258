from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphgram.errors import InputError
from graphgram.packing import concatenate, pack
from graphgram.support.arrays import from_lists, offsets_of, owners, spans, take_runs, to_lists
from graphgram.support.hashing import label_code


@st.composite
def collections(draw):
    """Draw node counts, and edges as (graph, source, target, label) with loops and repeats."""
    sizes = draw(st.lists(st.integers(1, 4), min_size=1, max_size=6))
    edges = []
    for graph, size in enumerate(sizes):
        node = st.integers(0, size - 1)
        edge = st.tuples(st.just(graph), node, node, st.integers(-2, 2))
        edges += draw(st.lists(edge, max_size=8))
    return sizes, draw(st.permutations(edges))


def packed(sizes, edges):
    rows = np.array(edges, int).reshape(-1, 4)
    return pack(
        [f"g{graph}" for graph in range(len(sizes))],
        sizes,
        rows[:, 0],
        rows[:, 1:3],
        node_labels=np.arange(sum(sizes)),
        node_attributes=np.arange(2 * sum(sizes)).reshape(-1, 2) / 4,
        edge_labels=rows[:, 3],
        classes=[f"c{graph}" for graph in range(len(sizes))],
    )


def unpacked(graphs):
    """Return a plain tuple for each graph, made without the indexing under test."""
    nodes = [slice(*graphs.node_offsets[graph : graph + 2]) for graph in range(len(graphs))]
    edges = [slice(*graphs.edge_offsets[graph : graph + 2]) for graph in range(len(graphs))]
    return [
        (
            graphs.ids[graph],
            graphs.classes[graph],
            graphs.node_labels[nodes[graph]].tolist(),
            graphs.node_attributes[nodes[graph]].tolist(),
            graphs.edges[edges[graph]].tolist(),
            graphs.edge_labels[edges[graph]].tolist(),
        )
        for graph in range(len(graphs))
    ]


@pytest.fixture
def graphs():
    """A path of three nodes, a lone node, and one edge."""
    return packed([3, 1, 2], [(0, 1, 0, 5), (0, 1, 2, 6), (2, 0, 1, 7)])[0]


@given(collections())
def test_pack_keeps_each_edge_once_with_its_smallest_label(collection):
    sizes, edges = collection
    graphs, dropped = packed(sizes, edges)
    proper = [edge for edge in edges if edge[1] != edge[2]]
    labels = {}
    for graph, source, target, label in proper:
        labels.setdefault((graph, *sorted([source, target])), []).append(label)

    found = np.column_stack([owners(graphs.edge_offsets), graphs.edges, graphs.edge_labels])
    assert found.tolist() == [[*edge, min(labels[edge])] for edge in sorted(labels)]
    assert graphs.node_counts.tolist() == sizes
    assert dropped.self_loops == len(edges) - len(proper)
    assert dropped.repeats == len(proper) - len({edge[:3] for edge in proper})


@given(collections())
def test_digests_ignore_the_order_and_direction_of_edges(collection):
    sizes, edges = collection
    turned = [(graph, target, source, label) for graph, source, target, label in reversed(edges)]
    assert packed(sizes, turned)[0].digests().tolist() == packed(sizes, edges)[0].digests().tolist()


@given(collections(), st.data())
def test_indexing_agrees_with_a_list(collection, data):
    graphs, _ = packed(*collection)
    plain = unpacked(graphs)
    count = len(graphs)
    span = data.draw(st.slices(count))
    positions = data.draw(st.lists(st.integers(-count, count - 1), min_size=1))
    mask = np.array(data.draw(st.lists(st.booleans(), min_size=count, max_size=count)))

    assert unpacked(graphs[span]) == plain[span]
    assert unpacked(graphs[positions]) == [plain[position] for position in positions]
    assert unpacked(graphs[mask]) == [plain[position] for position in np.flatnonzero(mask)]
    assert unpacked(graphs[positions[0]]) == [plain[positions[0]]]
    assert unpacked(graphs[np.int64(positions[0])]) == [plain[positions[0]]]
    assert graphs[positions].digests().tolist() == graphs.digests()[positions].tolist()


@given(collections(), st.integers(0, 6))
def test_concatenate_undoes_a_split(collection, cut):
    graphs, _ = packed(*collection)
    assert unpacked(concatenate([graphs[:cut], graphs[cut:]])) == unpacked(graphs)
    assert unpacked(concatenate(list(graphs))) == unpacked(graphs)


def test_an_index_out_of_range(graphs):
    with pytest.raises(IndexError):
        graphs[3]


def test_no_graphs_at_all():
    graphs, dropped = pack([], [], [], [], node_labels=[], edge_labels=[])
    assert len(graphs) == 0
    assert graphs.edges.shape == (0, 2)
    assert graphs.digests().shape == (0,)
    assert not any(dropped)


def test_structure_across_the_batch(graphs):
    assert graphs.endpoints().tolist() == [[0, 1], [1, 2], [4, 5]]
    links = np.argwhere(graphs.adjacency().toarray())
    assert links.tolist() == [[0, 1], [1, 0], [1, 2], [2, 1], [4, 5], [5, 4]]
    assert graphs.labels_or_degrees().tolist() == [0, 1, 2, 3, 4, 5]
    assert replace(graphs, node_labels=None).labels_or_degrees().tolist() == [1, 2, 1, 0, 1, 1]
    assert repr(graphs) == "<Graphs: 3 graphs, node labels, 2 node attributes, edge labels>"


@pytest.mark.parametrize("field", ["node_labels", "node_attributes", "edge_labels", "edges"])
def test_a_digest_changes_with_its_own_graph_only(graphs, field):
    values = getattr(graphs, field).copy()
    values.flat[1] += 1
    changed = replace(graphs, **{field: values}).digests() != graphs.digests()
    assert changed.tolist() == [True, False, False]


def test_digests_ignore_ids_and_classes(graphs):
    renamed = replace(graphs, ids=graphs.ids[::-1], classes=None)
    assert renamed.digests().tolist() == graphs.digests().tolist()


def test_concatenate_fills_in_classes_but_not_contents(graphs):
    joined = concatenate([graphs[0], replace(graphs[1], classes=None)])
    assert joined.classes.tolist() == ["c0", None]
    with pytest.raises(InputError, match="no edge labels"):
        concatenate([graphs, replace(graphs, edge_labels=None)])


def test_ragged_helpers():
    offsets = offsets_of([2, 0, 3])
    assert offsets.tolist() == [0, 2, 2, 5]
    assert owners(offsets).tolist() == [0, 0, 2, 2, 2]
    taken, positions = take_runs(offsets, np.array([2, 1, 0]))
    assert (taken.tolist(), positions.tolist()) == ([0, 3, 3, 5], [2, 3, 4, 0, 1])
    assert list(spans(5, 2)) == [slice(0, 2), slice(2, 4), slice(4, 5)]
    assert list(spans(0, 2)) == []


def test_arrow_lists_read_back_from_slices_and_chunks():
    lists = to_lists(offsets_of([2, 0, 3]), np.arange(5))
    assert lists.to_pylist() == [[0, 1], [], [2, 3, 4]]
    offsets, values = from_lists(pa.chunked_array([lists[1:]]))
    assert (offsets.tolist(), values.tolist()) == ([0, 0, 3], [2, 3, 4])
    offsets, values = from_lists(pa.chunked_array([lists[2:], lists[:1]]))
    assert (offsets.tolist(), values.tolist()) == ([0, 3, 5], [2, 3, 4, 0, 1])


@pytest.mark.parametrize("label", [3, 3.0, np.int8(3), np.float32(3), (3,), np.array([3.0])])
def test_a_whole_number_is_its_own_code(label):
    assert label_code(label) == 3


def test_other_labels_get_distinct_64_bit_codes():
    codes = [label_code(label) for label in ["C", "c", "3", 3, 3.5, (1, 2), (2, 1), 2**70, None]]
    assert len(set(np.array(codes, np.int64))) == len(codes)
    assert label_code((1, 2)) == label_code([1.0, 2.0]) == label_code(np.array([1, 2]))


def test_codes_stay_the_same_since_stores_hold_them():
    assert (label_code("C"), label_code((1, 2))) == (-1301609421463931716, -974829258721309642)
