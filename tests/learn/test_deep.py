import numpy as np
import pytest
import torch
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

import deep_oracles
import graphgram
from builders import random_graphs
from graphgram.learn.deep import batch_mmd
from graphgram.learn.deep.kernel import DeepMMD
from graphgram.learn.deep.state import TrainingState
from graphgram.learn.deep.training import backpropagate

LOSSES = [
    ("scl", {"alpha": 10}),
    ("scl", {"alpha": 0}),
    ("ucl", {"alpha": 0.1}),
    ("ucl", {"share_of": "graphs", "share": 0.5}),
    *(
        ("kl", {"reverse_kl": reverse, "fixed_target": fixed})
        for reverse in (False, True)
        for fixed in (False, True)
    ),
]
PLACES = [
    pytest.param("cpu", True, id="compiled"),
    pytest.param("cpu", False, id="torch"),
    pytest.param(
        "cuda",
        False,
        marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU"),
    ),
]


def leaves(layers, device="cpu"):
    return [torch.tensor(layer, device=device, requires_grad=True) for layer in layers]


def first_layers(kernel):
    return TrainingState.from_checkpoint(kernel.first_checkpoint()).layers


def assert_step_matches(graphs, loss, of_loss, of_mmd, device, on_host):
    kernel = DeepMMD(features="both", loss=loss, train="all", **of_loss, **of_mmd).fit([graphs])
    classes = [0, 1, 0, 2, 1, 0, 0, 1][: len(graphs)]
    start = first_layers(kernel)
    ours, theirs = leaves(start, device), leaves(start)
    found = backpropagate(
        kernel,
        ours,
        graphs,
        torch.tensor(classes, device=device) if loss == "scl" else None,
        on_host,
    )

    s = deep_oracles.similarities(graphs, theirs, "both", **of_mmd)
    if loss == "scl":
        expected = deep_oracles.scl(s, classes, **of_loss)
    else:
        expected = getattr(deep_oracles, loss)(s, **of_loss)
    expected.backward()
    assert found == pytest.approx(expected.item(), rel=1e-5)
    for mine, exact in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(
            mine.grad.cpu(), exact.grad, rtol=0, atol=1e-4 * exact.grad.abs().max()
        )


@pytest.mark.parametrize(("device", "on_host"), PLACES)
@pytest.mark.parametrize(("loss", "settings"), LOSSES, ids=str)
def test_each_loss_and_its_gradient_match_float64(loss, settings, device, on_host):
    assert_step_matches(random_graphs(3, count=8), loss, settings, {}, device, on_host)


@pytest.mark.parametrize(("device", "on_host"), PLACES)
@pytest.mark.parametrize(
    "settings", [{}, {"reduce": "mean"}, {"distance": "root", "gamma": 1}], ids=str
)
def test_graphs_that_span_blocks_match_too(settings, device, on_host, monkeypatch):
    monkeypatch.setattr(batch_mmd, "BLOCK_NODES", 100)
    graphs = random_graphs(1, count=5, most_nodes=300)
    assert graphs.node_counts.max() > 200
    assert_step_matches(graphs, "scl", {}, settings, device, on_host)


@pytest.mark.parametrize(("device", "on_host"), PLACES)
def test_attributes_far_apart_match_too(device, on_host):
    graphs = random_graphs(3, count=8)
    graphs.node_attributes[: graphs.node_offsets[2]] += 1e4
    assert_step_matches(graphs, "scl", {}, {}, device, on_host)


@pytest.mark.parametrize("on_host", [True, False])
def test_the_backward_pass_keeps_nothing_of_nodes_by_nodes(on_host):
    graphs, sizes = random_graphs(0, count=8, most_nodes=100), []
    kernel = DeepMMD().fit([graphs])

    def note(kept):
        sizes.append(0 if kept.is_sparse else kept.numel())
        return kept

    with torch.autograd.graph.saved_tensors_hooks(note, lambda kept: kept):
        backpropagate(
            kernel,
            leaves(first_layers(kernel)),
            graphs,
            None,
            on_host,
        )
    assert 0 < sum(sizes) < graphs.node_offsets[-1] ** 2 / 10


def test_the_frozen_kernel_is_the_trained_network():
    graphs = random_graphs(5, count=10)
    model = graphgram.DeepMMDKernel(features="both", epochs=3, width=4, levels=3)
    found = model.fit_transform(graphs)
    assert [layer.shape for layer in model.layers_] == [(5, 4), (4, 4), (4, 4)]
    expected = deep_oracles.similarities(graphs, leaves(model.layers_), "both")
    np.testing.assert_allclose(found, expected.detach(), atol=1e-5)


def test_training_follows_torch_adam_on_the_slow_loss():
    graphs, model = random_graphs(3, count=6), graphgram.DeepMMDKernel(features="both", loss="kl")
    layers, curve = leaves(model.set_params(epochs=0).fit(graphs).layers_), []
    adam = torch.optim.Adam(layers, lr=0.01)
    for _ in range(4):
        adam.zero_grad()
        curve.append(deep_oracles.kl(deep_oracles.similarities(graphs, layers, "both")))
        curve[-1].backward()
        adam.step()
    model.set_params(epochs=4).fit(graphs)
    np.testing.assert_allclose(model.loss_curve_, [loss.item() for loss in curve], rtol=1e-4)
    np.testing.assert_allclose(model.layers_, [layer.detach() for layer in layers], atol=1e-4)


@pytest.mark.parametrize("loss", ["scl", "ucl", "kl"])
def test_training_lowers_each_loss(mutag, loss):
    graphs = mutag[:100]  # One batch, so that the curve holds no sampling noise.
    curve = graphgram.DeepMMDKernel(loss=loss, epochs=30).fit(graphs, graphs.classes).loss_curve_
    assert curve[-1] < curve[10] < curve[0]


@pytest.mark.slow
def test_scl_raises_held_out_accuracy_over_the_untrained_network(mutag):
    def accuracy(epochs):
        model = make_pipeline(
            graphgram.DeepMMDKernel(loss="scl", epochs=epochs), SVC(kernel="precomputed", C=10)
        )
        return cross_val_score(
            model, mutag, mutag.classes, cv=StratifiedKFold(5, shuffle=True, random_state=0)
        ).mean()

    assert accuracy(40) > accuracy(0) + 0.03


def test_only_scl_sees_classes_and_only_those_given():
    graphs = random_graphs(0, count=30)

    def layers(loss, graphs, classes):
        return np.array(
            graphgram.DeepMMDKernel(loss=loss, epochs=2, batch_size=8).fit(graphs, classes).layers_
        )

    np.testing.assert_array_equal(
        layers("ucl", graphs, graphs.classes), layers("ucl", graphs, None)
    )
    assert not np.allclose(
        layers("scl", graphs, graphs.classes), layers("scl", graphs, graphs.classes[::-1])
    )
    masked = [*graphs.classes[:20], *[None, np.float32("nan")] * 5]
    np.testing.assert_array_equal(
        layers("scl", graphs, masked), layers("scl", graphs[:20], graphs.classes[:20])
    )


def test_the_seed_decides_the_network_and_the_order_of_the_graphs_does_not():
    graphs = random_graphs(0, count=30)
    model = graphgram.DeepMMDKernel(epochs=2, batch_size=8, epoch_size=16)
    first = model.fit(graphs).layers_
    np.testing.assert_array_equal(model.fit(graphs[::-1]).layers_, first)
    assert not np.allclose(model.set_params(seed=1).fit(graphs).layers_, first)


def test_equal_graphs_and_unseen_labels_give_finite_values():
    graphs = random_graphs(0, count=4, attributes=0)[[0, 0, 0, 1, 1, 2]]
    model = graphgram.DeepMMDKernel(epochs=3, distance="root")
    assert model.fit_transform(graphs)[0, 1] == 1
    assert np.isfinite(model.transform(random_graphs(1, labels=9, attributes=0))).all()


@pytest.mark.parametrize(
    ("settings", "classes", "message"),
    [
        ({"loss": "scl"}, None, "learns from classes, and it was given none"),
        ({"loss": "scl"}, [1] * 12, "all have the class '1'"),
        ({"loss": "scl"}, range(12), "no two share a class"),
        ({"loss": "scl"}, [0, 1], "for each of the 12 graphs"),
        ({"loss": "scl"}, [0, 1, *[None] * 10], "at least 3 graphs, and it has 2"),
        ({"loss": "sc"}, None, "Did you mean 'scl'"),
        ({"gamma": [1, 10]}, None, "gamma"),
        ({"epoch_size": 5}, None, "holds no batch of 128"),
        ({"learning_rate": 1e308, "epochs": 5}, None, "Lower the learning_rate"),
    ],
)
def test_what_cannot_be_trained_is_refused(settings, classes, message):
    with pytest.raises(graphgram.InputError, match=message):
        graphgram.DeepMMDKernel(**settings).fit(random_graphs(0), classes)
