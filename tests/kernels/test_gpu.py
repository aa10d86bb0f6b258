"""The GPU paths, on a GPU if there is one, and else in Triton's interpreter or on CPU tensors."""

import re
import subprocess
import sys

import numpy as np
import pytest
import torch

import graphgram
from builders import random_graphs, write_named
from graphgram.kernels import devices, tensors
from graphgram.kernels.mmd import fused, gpu, gpu_similarities, resident
from graphgram.kernels.mmd.kernel import MMD
from graphgram.kernels.mmd.vectors import vectors_to_table
from graphgram.kernels.registry import expand
from graphgram.learn.weights import umklg_gpu
from graphgram.learn.weights.held_gpu import HeldOnDevice
from graphgram.learn.weights.umklg_loss import loss_and_gradient
from graphgram.support.executors import IN_PROCESS
from running import MODES, SEMIDEFINITE, matrices, run
from services import ROOT, execute


@pytest.fixture
def pretended_gpu(monkeypatch):
    monkeypatch.setattr(devices, "_gpu_obstacle", lambda: None)
    monkeypatch.setattr(devices, "_GPU", "cuda" if torch.cuda.is_available() else "cpu")
    monkeypatch.setattr(devices, "_FEWEST_GPU_OPERATIONS", 0)


def calls_of(monkeypatch, owner, name, most=np.inf, size=lambda *_: 0):
    """Return a list that gets each call's size. A call larger than `most` runs out of memory."""
    calls = []
    function = getattr(owner, name)

    def watched(*arguments):
        calls.append(size(*arguments))
        if calls[-1] > most:
            raise torch.OutOfMemoryError
        return function(*arguments)

    monkeypatch.setattr(owner, name, watched)
    return calls


@pytest.mark.parametrize("reduce", ["max", "mean"])
def test_embedded_tiles_are_products_on_the_device(pretended_gpu, monkeypatch, reduce):
    graphs = random_graphs(0, count=30)
    kernel = MMD(features="both", embedding=500, reduce=reduce).fit([graphs])
    features = kernel.encode(graphs)
    products = calls_of(monkeypatch, gpu_similarities, "compare")
    on_cpu = kernel.compare(features[:20], features[5:], "cpu")
    assert not products
    np.testing.assert_array_equal(kernel.compare(features[:20], features[5:], "cuda"), on_cpu)
    assert products
    assert (kernel.compare(features, features, "cuda")[0].diagonal() == 1).all()


@pytest.mark.slow
def test_the_fused_kernel_matches_float64_in_the_interpreter_with_few_packages():
    absent = [
        "pydantic",
        "yaml",
        "rich",
        "psutil",
        "cachetools",
        "zarr",
        "dask",
        "obstore",
        "typer",
    ]
    script = (
        f"import runpy, sys; sys.modules.update(dict.fromkeys({absent})); "
        "runpy.run_path('gpu.py', run_name='__main__')"
    )
    printed = execute(sys.executable, "-c", script, "--interpret", cwd=ROOT / "benchmarks")
    assert printed.count("of float64\n") == 6


@pytest.mark.slow
@pytest.mark.parametrize(("features", "split"), [(3, False), (16, True), (32, True), (64, True)])
def test_the_fused_kernel_compiles_for_sm_90_and_stays_in_registers(
    features, split, tmp_path, monkeypatch
):
    import triton
    from triton.backends.compiler import GPUTarget

    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("TRITON_DEFAULT_FP_FUSION", "1")
    kernel = fused.sum_gaussians
    shape = fused.Shape.of(features, split, 5)._asdict()
    pointers = ["*fp32", "*i32", "*i32", "*fp32", "*i32", "*fp32", "*i64"]
    kinds = pointers + ["i32"] * 6 + ["constexpr"] * 4
    signature = dict(zip(kernel.arg_names, kinds, strict=True))
    # The pointers are aligned, as torch's tensors are at a launch.
    aligned = {(place,): [["tt.divisibility", 16]] for place in range(len(pointers))}
    source = triton.compiler.ASTSource(kernel, signature, shape, aligned)
    compiled = triton.compile(source, GPUTarget("cuda", 90, 32), dict(fused.OPTIONS))
    assert ".target sm_90" in compiled.asm["ptx"]
    assert compiled.asm["ptx"].count("ex2.approx") == 5 * shape["BLOCK"] // 32

    cubin = tmp_path / "kernel.cubin"
    cubin.write_bytes(compiled.asm["cubin"])
    usage = subprocess.check_output(
        [triton.knobs.nvidia.cuobjdump.path, "-res-usage", cubin], text=True
    )
    assert re.search(r"STACK:0 ", usage), usage


def test_features_move_to_the_device_once_and_blocks_shrink_to_fit(monkeypatch):
    graphs = random_graphs(3, count=30)
    kernel = MMD(features="both").fit([graphs])
    features = kernel.encode(graphs)
    expected = kernel.squared_distances(features[:20], features[20:])
    moves = calls_of(monkeypatch, resident, "_move")
    resident.release()
    for _ in range(3):
        kernel.squared_distances(features[:20], features[20:], "cpu")
    assert len(moves) == 2

    sizes = calls_of(
        monkeypatch, gpu, "_node_distances", 40, lambda a, rows, *_: rows.stop - rows.start
    )
    np.testing.assert_allclose(
        kernel.squared_distances(features[:20], features[20:], "cpu"), expected, atol=1e-6
    )
    assert sizes[0] > 40
    calls_of(monkeypatch, gpu, "_node_distances", -1)
    with pytest.raises(graphgram.GraphgramError, match="no memory left"):
        kernel.squared_distances(features, features, "cpu")


@pytest.mark.parametrize(
    "words", ["CUDA error: out of memory", "CUBLAS_STATUS_ALLOC_FAILED when calling cublasCreate"]
)
def test_both_sides_shrink_however_the_lack_of_memory_is_reported(words, monkeypatch):
    def cramped(a, b):
        if max(len(a), b.shape[1]) > 3:
            raise RuntimeError(words)
        return a @ b

    monkeypatch.setattr(torch, "matmul", cramped)
    a = np.random.default_rng(0).random((11, 5))
    np.testing.assert_allclose(tensors.product(a, a.T, "cpu"), a @ a.T)
    with pytest.raises(RuntimeError, match="shapes"):
        tensors.product(a[:2], a[:2, :2], "cpu")


def test_equal_graphs_are_at_no_distance_however_the_device_rounds(monkeypatch):
    graphs = random_graphs(3, count=10)
    kernel = MMD(features="both").fit([graphs])
    exact = gpu._mean_gaussians
    monkeypatch.setattr(gpu, "_mean_gaussians", lambda *arguments: exact(*arguments) - 1e-6)
    features = kernel.encode(graphs)
    np.testing.assert_array_equal(
        kernel.squared_distances(features[3:], features, "cpu") == 0, np.eye(7, 10, 3)
    )


def test_vectors_too_long_for_two_float32s_are_not_fused():
    side = resident.resident(
        vectors_to_table(np.array([0, 2]), np.array([[1e9], [1e9 + 1]])), "cpu"
    )
    assert [fused.can_serve(side, side, np.array([width])) for width in (1.0, 1e4)] == [False, True]


def test_small_work_stays_on_the_cpu(monkeypatch):
    monkeypatch.setattr(devices, "_gpu_obstacle", lambda: None)
    assert devices.gpu_for("auto", 1e6) is None
    assert devices.gpu_for("auto", 1e9) == "cuda"
    assert devices.gpu_for("cuda", 1) == "cuda"


def test_a_small_run_never_asks_for_a_gpu(tmp_path, monkeypatch):
    monkeypatch.setattr(devices, "_gpu_obstacle", lambda: pytest.fail("That loads torch."))
    monkeypatch.setattr("graphgram.model.workers._SECONDS_TO_START", 1e9)
    source = tmp_path / "few.smi"
    source.write_text("\n".join("C" * size + "O" for size in range(1, 20)))
    assert len(run(source, tmp_path / "store", {"compute.workers": None}).clusters) == 19


def test_a_fused_kernel_that_cannot_run_gives_way_to_torch(monkeypatch, caplog):
    monkeypatch.setattr(fused, "try_out", lambda device: 1 / 0)
    assert not gpu.fused_kernel_works.__wrapped__("cuda")
    assert "torch code is used" in caplog.text


@pytest.mark.usefixtures("pretended_gpu")
@pytest.mark.parametrize("kind", ["wl", "wl-oa", "minmax", "shortest-path"])
def test_histograms(kind, monkeypatch):
    entry = {"kind": kind}
    if kind != "shortest-path":
        entry["iterations"] = [0, 2]
    ((_, kernel),) = expand([entry])
    graphs = random_graphs(4, count=40)
    features = kernel.fit([graphs]).encode(graphs)
    calls = calls_of(monkeypatch, tensors, "whole_blocks")
    for a, b in ((features, features), (features[:25], features[25:])):
        np.testing.assert_array_equal(kernel.compare(a, b, "auto"), kernel.compare(a, b, "cpu"))
    assert calls


@pytest.mark.parametrize(("power", "most_rows"), [(2, 30), (4, 8)])
def test_umklg_whether_or_not_its_sample_fits(power, most_rows, monkeypatch):
    kernels = np.random.default_rng(0).random((3, 30, 30), np.float32)
    weights = np.array([0.2, 0.5, 0.3])
    kernels[:, 0, 1] = 0
    calls_of(
        monkeypatch,
        umklg_gpu.DeviceLoss,
        "_strip",
        most_rows,
        lambda _, rows: rows.stop - rows.start,
    )
    loss, gradient = umklg_gpu.DeviceLoss(list(kernels), power, "cpu")(weights)
    expected = loss_and_gradient([[kernels]], weights, power, IN_PROCESS)
    np.testing.assert_allclose([loss, *gradient], [expected[0], *expected[1]], rtol=1e-9)


@pytest.mark.usefixtures("pretended_gpu")
@pytest.mark.parametrize("mode", ["exact", "lowrank", "lowrank-kmeans", "lowrank-neighbors"])
def test_a_whole_run(mode, tmp_path, monkeypatch):
    source = write_named(tmp_path / "in.parquet", random_graphs(7, count=40))
    settings = MODES[mode] | {"kernels": SEMIDEFINITE}
    used = [
        calls_of(monkeypatch, *place)
        for place in ((gpu, "_mean_gaussians"), (umklg_gpu.DeviceLoss, "_totals"))
    ]
    products = calls_of(monkeypatch, tensors, "product")
    searches = calls_of(monkeypatch, HeldOnDevice, "against")
    on_cpu = run(source, tmp_path / "cpu", settings | {"compute.device": "cpu"})
    assert not any([*used, products, searches])
    on_gpu = run(source, tmp_path / "gpu", settings | {"compute.device": "cuda"})
    assert all(used)
    assert bool(products) == bool(searches) == (mode != "exact")
    np.testing.assert_allclose(matrices(on_gpu), matrices(on_cpu), atol=2e-5)
    assert on_gpu.clusters["cluster"] == on_cpu.clusters["cluster"]
