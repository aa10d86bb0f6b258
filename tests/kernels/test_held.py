"""Graphs that are laid out once give the combined kernel's own blocks, on every device."""

import numpy as np
import pytest
import torch

from builders import graphs_for, random_graphs
from graphgram.kernels import devices
from graphgram.kernels.histograms import Overlap, gpu, products, to_table
from graphgram.kernels.registry import NamedKernel, expand
from graphgram.kernels.wl import MinMax
from graphgram.learn.weights.combined_kernel import CombinedKernel
from graphgram.learn.weights.held import HeldOnHost, hold
from graphgram.learn.weights.held_gpu import HeldOnDevice

no_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
TORCH_DEVICES = ["cpu", pytest.param("cuda", marks=no_gpu)]
EMBEDDED = {"kind": "mmd", "features": "both", "embedding": 200}
STACKS = {
    "molecules": ["ecfp", "torsions"],
    "counts and embeddings": [
        {"kind": "minmax", "iterations": [0, 2]},
        EMBEDDED | {"gamma": ["auto", 2], "distance": "root"},
        EMBEDDED | {"name": "one-plane", "reduce": "mean"},
    ],
    "other histograms": ["wl", "wl-oa", "shortest-path", "pyramid-match", "graphlet"],
    "exact mmd": ["minmax", {"kind": "mmd", "features": "both"}],
}
ROWS = np.array([7, 0, 29, 7, 12, 13])


def combined(stack, graphs, calibrated=True):
    stack = [NamedKernel(names, kernel.fit([graphs])) for names, kernel in stack]
    names = [name for members, _ in stack for name in members]
    weights = dict.fromkeys(names, 1 / len(names))
    kernel = CombinedKernel.of(stack, weights, dict.fromkeys(names[1:], 0.05 * calibrated or None))
    encoded = kernel.encode(graphs)
    return kernel, encoded, encoded.take(np.arange(10, 27))


def held_on(device, kernel, graphs):
    return HeldOnDevice(kernel, graphs, device) if device else HeldOnHost(kernel, graphs)


@pytest.mark.parametrize("device", [None, *TORCH_DEVICES])
@pytest.mark.parametrize("stack", STACKS)
def test_held_graphs_give_the_combined_kernels_blocks(stack, device):
    graphs = graphs_for("ecfp" if stack == "molecules" else "mmd", 0, count=30)
    kernel, encoded, others = combined(expand(STACKS[stack]), graphs)
    compare = held_on(device, kernel, encoded).against(others)
    for rows in (ROWS, ROWS[:1]):
        found, expected = compare(rows), kernel.compare(encoded.take(rows), others)
        assert found.dtype == np.float32
        np.testing.assert_allclose(found, expected, rtol=0, atol=1e-6 if device else 0)


@pytest.mark.parametrize("device", [None, *TORCH_DEVICES])
def test_a_subclass_with_a_comparison_of_its_own_is_asked(device):
    class Halved(MinMax):
        def compare(self, a, b, device="cpu"):
            return super().compare(a, b, device) / 2

    stack = [NamedKernel(("halved",), Halved())]
    kernel, encoded, others = combined(stack, random_graphs(0, count=30), calibrated=False)
    assert held_on(device, kernel, encoded).against(others)(ROWS).max() == 0.5


@pytest.mark.parametrize("device", TORCH_DEVICES)
@pytest.mark.parametrize("overlap", Overlap)
@pytest.mark.parametrize("scale", [1, 0.37, 1 << 24])
def test_empty_fractional_and_huge_histograms_in_strips(device, overlap, scale, monkeypatch):
    monkeypatch.setattr(gpu, "_LARGEST_TABLE", 8)
    sizes = np.array([[0, 0], [2, 1], [0, 1], [1, 0], [0, 0]])
    keys = np.array([-5, 3, 2**62, 2**62, 3])
    table = to_table(sizes, keys, scale * np.array([1.0, 4, 2, 7, 3]))
    for a, b in ((table, table), (table[:1], table), (table, table[4:]), (table[2:3], table[3:])):
        found = gpu.DeviceHistograms(a, [2, 1], overlap, device).against(b)(np.arange(len(a)))
        expected = products.similarities(a, b, [2, 1], overlap)
        np.testing.assert_allclose(found.cpu(), expected, rtol=0, atol=1e-7)


def test_the_table_of_keys_grows_until_all_fit(monkeypatch):
    kernel = MinMax()
    features = kernel.encode(random_graphs(1, count=30))
    expected = kernel.compare(features, features)
    monkeypatch.setattr(products, "_FEWEST_KEYS", 2)
    monkeypatch.setattr(products, "_MOST_KEYS_AT_FIRST", 2)
    np.testing.assert_array_equal(kernel.compare(features, features), expected)


def test_a_device_without_memory_leaves_a_block_to_the_kernels(monkeypatch):
    def full(*_):
        raise torch.OutOfMemoryError

    kernel, encoded, others = combined(expand(["minmax"]), random_graphs(0, count=30))
    monkeypatch.setattr(gpu, "unpack", full)
    found = HeldOnDevice(kernel, encoded, "cpu").against(others)(ROWS)
    np.testing.assert_array_equal(found, kernel.compare(encoded.take(ROWS), others))


def test_only_a_large_search_with_a_kernel_that_suits_goes_to_the_gpu(monkeypatch):
    monkeypatch.setattr(devices, "_gpu_obstacle", lambda: None)
    graphs = random_graphs(0, count=30)
    kernel, encoded, _ = combined(expand(["minmax"]), graphs)
    assert isinstance(hold(kernel, encoded, 10**9), HeldOnDevice)
    assert isinstance(hold(kernel, encoded, 10**6), HeldOnHost)
    kernel, encoded, _ = combined(expand(["mmd"]), graphs)
    assert isinstance(hold(kernel, encoded, 10**9), HeldOnHost)
