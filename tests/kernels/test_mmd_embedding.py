"""Mean embeddings, and graphs that are too large for the exact kernel."""

import os
import signal
import threading
import time
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

import graphgram
import oracles
from builders import make_graphs, of_distinct_shapes, random_graphs, wheel
from graphgram.estimators.threads import threads_for
from graphgram.kernels.mmd import frequencies, repeats
from graphgram.kernels.mmd.embedding import Embedding
from graphgram.kernels.mmd.kernel import MMD
from graphgram.packing import concatenate
from graphgram.support import interruption

BANDWIDTHS = [0.5, 2, 8]


def embedded_d2(graphs, **settings):
    return -np.log(graphgram.MMDKernel(**settings).fit_transform(graphs), dtype=float)


def relative_error(found, exact):
    return np.abs(found - exact).sum() / exact.sum()


@pytest.mark.parametrize("reduce", ["max", "mean"])
@pytest.mark.parametrize("levels", [0, 1, 3])
def test_the_compiled_waves_match_float64_with_the_same_frequencies(levels, reduce, monkeypatch):
    monkeypatch.setattr(interruption, "STEPS_PER_CALL", 2000)
    rng = np.random.default_rng(0)
    graphs = replace(random_graphs(0, most_nodes=40), edge_labels=None)
    # A hub's long row is summed by another route.
    hub = replace(wheel(60), node_labels=np.arange(60), node_attributes=rng.normal(size=(60, 2)))
    graphs = concatenate([graphs, hub])
    scales, directions = Embedding(96, np.array(BANDWIDTHS), 1, seed=5)._frequencies(2)
    labels = np.unique(graphs.node_labels)
    by_label = np.empty((len(labels), len(scales)), np.float32)
    frequencies.fill_label_frequencies(labels, 5, 0, scales, frequencies.NORMAL_QUANTILES, by_label)
    turns = np.vstack([by_label, directions * scales])[:, :48]

    clouds = oracles.node_vectors(graphs, "both", levels)
    means = np.array([np.exp(2j * np.pi * cloud @ turns).mean(axis=0) for cloud in clouds])
    squares = np.abs(means[:, None] - means) ** 2
    by_bandwidth = squares.reshape(len(graphs), len(graphs), 3, 16).mean(axis=3)
    settings = {"features": "both", "levels": levels, "bandwidths": BANDWIDTHS, "reduce": reduce}
    found = embedded_d2(graphs, embedding=96, seed=5, **settings)
    np.testing.assert_allclose(found, getattr(np, reduce)(by_bandwidth, axis=2), atol=1e-4)


@pytest.mark.parametrize(
    ("features", "levels", "reduce"),
    [
        ("labels", 0, "mean"),
        ("both", 2, "max"),
        ("attributes", 1, "mean"),
        ("structure", 0, "mean"),
    ],
)
def test_a_wider_embedding_comes_closer_to_the_float64_kernel(features, levels, reduce):
    graphs = random_graphs(1, count=20, most_nodes=20)
    settings = {"features": features, "levels": levels, "bandwidths": BANDWIDTHS, "reduce": reduce}
    exact = oracles.mmd_d2(graphs, **settings)
    narrow, wide = (
        relative_error(embedded_d2(graphs, embedding=width, **settings), exact)
        for width in (60, 30_000)
    )
    assert wide < 0.02
    assert wide < narrow / 4


@pytest.mark.parametrize("features", ["labels", "both", "structure"])
def test_the_recorded_error_is_the_true_one(features):
    graphs = of_distinct_shapes(random_graphs(2, count=25, most_nodes=20))
    settings = {"features": features, "bandwidths": BANDWIDTHS, "reduce": "mean"}
    found = embedded_d2(graphs, embedding=128, **settings)
    expected = relative_error(found, oracles.mmd_d2(graphs, **settings))
    kernel = graphgram.MMDKernel(embedding=128, **settings).fit(graphs)
    assert kernel.embedding_error_ == pytest.approx(expected, rel=0.02)
    assert graphgram.MMDKernel(**settings).fit(graphs).embedding_error_ is None


def test_attributes_far_from_the_origin_lose_nothing():
    graphs = random_graphs(3)
    shifted = replace(graphs, node_attributes=graphs.node_attributes + 1e8)
    settings = {"levels": 0, "embedding": 512}
    np.testing.assert_allclose(
        embedded_d2(shifted, **settings), embedded_d2(graphs, **settings), atol=1e-4
    )


def test_the_key_follows_the_values():
    assert MMD(max_nodes=5).key == MMD().key
    assert len({MMD().key, MMD(embedding=64).key, MMD(embedding=64, seed=1).key}) == 3


@pytest.mark.slow
def test_a_hub_among_many_labels_takes_linear_memory():
    """At level 2 every node has a share of every label, which would take 30 GB."""
    hub = replace(wheel(50_000), node_labels=np.arange(50_000))
    graphs = concatenate([hub, replace(wheel(9), node_labels=np.arange(9))])
    kernel = graphgram.MMDKernel(levels=2, bandwidths="auto", reduce="mean", embedding=256)
    tracemalloc.start()
    matrix = kernel.fit_transform(graphs)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 1e9
    assert 0 < matrix[0, 1] < 1


def test_the_exact_kernel_refuses_a_large_graph_in_fit_and_in_transform():
    graphs = make_graphs([(3, []), (100_001, [])])
    refusal = "graph 'g1' has 100,001 nodes, over the limit of 100,000.*'embedding: 2048'"
    with pytest.raises(graphgram.InputError, match=refusal):
        graphgram.MMDKernel().fit(graphs)
    with pytest.raises(graphgram.InputError, match=refusal):
        graphgram.MMDKernel().fit(graphs[:1]).transform(graphs)
    assert graphgram.MMDKernel(embedding=64).fit_transform(graphs).tolist() == [[1, 1], [1, 1]]


@pytest.mark.parametrize("by_repeats", [False, True])
def test_short_calls_change_no_bit_of_the_exact_kernel(by_repeats, monkeypatch):
    monkeypatch.setattr(repeats, "is_quicker", lambda *_: by_repeats)
    graphs = random_graphs(4, count=40, most_nodes=70)
    whole = graphgram.MMDKernel().fit_transform(graphs)
    monkeypatch.setattr(interruption, "STEPS_PER_CALL", 1)
    np.testing.assert_array_equal(graphgram.MMDKernel().fit_transform(graphs), whole)


@pytest.mark.slow
@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize("step", ["encode", "compare"])
def test_ctrl_c_stops_the_exact_kernel(step, n_jobs):
    """Either step has 4e10 pairs of nodes, which are over a minute's work."""
    attributes = np.random.default_rng(0).normal(size=(200_000, 2))
    kernel = MMD(features="attributes", levels=0, max_nodes=200_000)
    features = kernel.encode(make_graphs([(500, [])] * 400, node_attributes=attributes))
    kernel.compare(features[:1], features[:1])  # This compiles it.
    one_graph = make_graphs([(200_000, [])], node_attributes=attributes)
    steps = {
        "encode": lambda _: kernel.encode(one_graph),
        "compare": lambda _: kernel.compare(features, features[:]),
    }
    # A test runner that was started in the background may ignore the signal.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    ctrl_c = threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT])
    started = time.process_time()
    ctrl_c.start()
    try:
        with pytest.raises(KeyboardInterrupt), threads_for(n_jobs) as executor:
            executor.gather(steps[step], range(n_jobs))
    finally:
        ctrl_c.cancel()
        signal.signal(signal.SIGINT, previous)
    assert time.process_time() - started < 4
