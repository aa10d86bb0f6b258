"""A run computes what the store lacks, and nothing else."""

import shutil

import numpy as np
import pytest
import zarr

import graphgram
from builders import write_tu
from graphgram.store.objects import Objects
from running import KERNELS, matrices, run, tiles
from services import IN_CAMPAIGN


def modified(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("c/*/*")}


def test_a_second_run_computes_no_tile_wherever_the_source_is(source, out):
    assert tiles(run(source, out)) == (24, 0)
    before = modified(out)
    moved = shutil.move(source, source.with_name("moved"))
    assert tiles(run(moved, out, {"compute.device": "cpu", "source.shard_size": 11})) == (0, 24)
    before = {path: time for path, time in before.items() if "combined" not in path.parts}
    assert before.items() <= modified(out).items()


@pytest.mark.parametrize("change", [{"cluster.k": 4}, {"seed": 5}, {"combine.calibrate": False}])
def test_new_learning_settings_compute_no_base_tile(source, out, tmp_path, change):
    run(source, out)
    store, fresh = run(source, out, change), run(source, tmp_path / "fresh", change)
    assert tiles(store) == (0, 24)
    assert store.clusters == fresh.clusters
    np.testing.assert_array_equal(matrices(store), matrices(fresh))


def test_a_new_member_computes_only_itself(source, out):
    run(source, out)
    assert tiles(
        run(source, out, {"kernels": [KERNELS[0], {"kind": "wl-oa", "iterations": [3, 2, 1]}]})
    ) == (6, 24)


def test_a_kernel_that_leaves_the_stack_comes_back_free_under_any_name(source, out):
    first = run(source, out).kernel("wl-oa_iterations-2")[:]
    run(source, out, {"kernels": ["wl"], "source.shard_size": 5})
    assert set(zarr.open_group(out / "kernels.zarr", mode="r")) == {
        "wl",
        "combined",
        "id",
        "other_id",
    }
    store = run(source, out, {"kernels": [{"kind": "wl-oa", "iterations": 2, "name": "wl"}]})
    assert tiles(store) == (0, 6)
    np.testing.assert_array_equal(store.kernel("wl")[:], first)


def test_another_tile_size_keeps_no_old_tiles(source, out):
    run(source, out)
    run(source, out, {"kernels": ["wl"]})
    run(source, out, {"kernels": ["wl"], "gram.tile": 40})
    assert len(modified(out)) == 2


def test_one_kernel_under_two_names(source, out):
    store = run(source, out, {"kernels": ["wl", {"kind": "wl", "name": "twin"}]})
    np.testing.assert_array_equal(store.kernel("wl")[:], store.kernel("twin")[:])


@pytest.mark.parametrize(
    ("kept", "expected"),
    [(np.r_[0:39, 0], (12, 12)), (np.r_[0:40, 0:15], (28, 12)), (np.r_[0:20], (8, 4))],
    ids=["last graph changed", "longer", "shorter"],
)
@pytest.mark.slow
def test_changed_input_recomputes_the_tiles_that_it_touches(
    graphs, source, out, tmp_path, kept, expected
):
    stale = run(source, out)
    write_tu(source, graphs[kept])
    store, fresh = run(source, out), run(source, tmp_path / "fresh")
    assert tiles(store) == expected
    np.testing.assert_array_equal(matrices(store), matrices(fresh))
    plain = zarr.open_group(out / "kernels.zarr", mode="r")
    np.testing.assert_array_equal(plain["combined"], fresh.kernel("combined"))
    assert plain["id"][:].tolist() == store.ids == fresh.ids
    for read in (lambda: stale.kernel("mmd_gamma-1")[:], lambda: stale.clusters, lambda: stale.ids):
        with pytest.raises(graphgram.StoreError):
            read()


def test_fitted_state_follows_the_graphs_and_not_the_shards(graphs, source, out):
    settings = {"kernels": [{"kind": "mmd", "standardize": True}]}
    run(source, out, settings)
    assert tiles(run(source, out, settings | {"source.shard_size": 3})) == (0, 6)
    write_tu(source, graphs[:39])
    assert tiles(run(source, out, settings)) == (6, 0)


class Crash(BaseException):
    pass


@pytest.mark.slow
def test_a_crash_before_any_write_serves_nothing_wrong_and_resumes(
    graphs, source, tmp_path, monkeypatch
):
    """A finished store is changed to other graphs and kernels, which takes every kind of write."""
    old_settings = {"kernels": ["wl", "wl-oa"], "gram.tile": 20, "combine.steps": 2}
    new_settings = old_settings | {"kernels": [{"kind": "wl-oa", "name": "wl"}]}
    new_source = write_tu(tmp_path / "new_source", graphs[:33])
    old, new = (
        run(source, tmp_path / "old", old_settings),
        run(new_source, tmp_path / "new", new_settings),
    )
    allowance = [np.inf]

    def rationed(write):
        def crash_or_write(*arguments):
            allowance[0] -= 1
            if allowance[0] < 0:
                raise Crash
            return write(*arguments)

        return crash_or_write

    for name in ("put", "delete", "delete_all", "move_all"):
        monkeypatch.setattr(Objects, name, rationed(getattr(Objects, name)))

    for writes in range(0, 1000, 1 if IN_CAMPAIGN else 3):
        store = shutil.copytree(tmp_path / "old", tmp_path / f"crash{writes}")
        allowance[0] = writes
        try:
            run(new_source, store, new_settings)
            break
        except Crash:
            allowance[0] = np.inf
        crashed = graphgram.open(store)
        truth = old if len(crashed) == len(old) else new
        for name in [*crashed.kernel_names, "combined"]:
            try:
                np.testing.assert_array_equal(crashed.kernel(name)[:], truth.kernel(name)[:])
            except graphgram.StoreError:
                assert not crashed.complete
        again = [(source, old_settings, old), (new_source, new_settings, new)][writes % 2]
        resumed = run(again[0], store, again[1])
        np.testing.assert_array_equal(matrices(resumed), matrices(again[2]))
        assert resumed.clusters == again[2].clusters
    assert 40 < writes < 999
