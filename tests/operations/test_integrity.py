"""`verify`, its repair, and `gc`."""

from dataclasses import replace

import numpy as np
import pytest
import xarray

import graphgram
from builders import write_named
from graphgram.config import load_config
from graphgram.runner import append_graphs, collect_garbage
from graphgram.runner.runner import Runner
from graphgram.store.objects import Objects
from graphgram.store.tiles import TiledMatrix
from running import MODES, append, cli, everything, flags, run, snapshot, tiles, verify


def flip_a_bit(path):
    data = bytearray(path.read_bytes())
    data[min(5, len(data) - 1)] ^= 1
    path.write_bytes(data)


DAMAGE = {
    "deleted": lambda path: path.unlink(),
    "cut short": lambda path: path.write_bytes(path.read_bytes()[:-3]),
    "flipped": flip_a_bit,
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_bad_tile_is_named_and_it_alone_is_computed_again(source, clean, out, damage):
    run(source, out)
    assert verify(out) == {}
    DAMAGE[damage](out / (tile := "kernels.zarr/mmd_gamma-1/c/2/0"))
    assert (
        verify(out)
        == verify(out, repair=True)
        == {tile: "is missing" if damage == "deleted" else "is damaged"}
    )
    assert (tiles(graphgram.open(out)), everything(graphgram.open(out)), verify(out)) == (
        (1, 23),
        clean,
        {},
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("mode", "appended"),
    [
        ("exact", False),
        pytest.param("lowrank", False, marks=pytest.mark.campaign),
        pytest.param("exact", True, marks=pytest.mark.campaign),
        ("lowrank", True),
    ],
)
def test_damage_to_any_file_is_found_and_repaired(graphs, out, tmp_path, mode, appended):
    settings = MODES[mode] | {
        "kernels": ["wl"],
        "gram.tile": 32,
        "source.shard_size": 30,
        "combine.steps": 0,
    }
    store = run(
        write_named(tmp_path / "old.parquet", graphs[: 30 if appended else 40]), out, settings
    )
    store = append(write_named(tmp_path / "new.parquet", graphs[30:]), out) if appended else store
    before, plain, rng = (
        everything(store),
        xarray.open_zarr(out / "kernels.zarr").load(),
        np.random.default_rng(0),
    )

    files = [path for path in sorted(snapshot(out)) if path.name != "lease"]
    assert len(files) > 20
    for path in files:
        DAMAGE[rng.choice(list(DAMAGE))](path)
        assert verify(out, repair=True), path
        after = everything(graphgram.open(out))
        if appended:  # The points are placed again in other batches, which may round differently.
            points = [found[2][1]["embedding"] for found in (after, before)]
            np.testing.assert_allclose(*points, atol=1e-6)
            after[2][1]["embedding"] = points[1]
        assert (verify(out), after) == ({}, before), path
        assert xarray.open_zarr(out / "kernels.zarr").equals(plain), path


def test_a_repair_that_is_cut_short_resumes(source, clean, out, monkeypatch):
    run(source, out)
    DAMAGE["deleted"](out / "kernels.zarr/mmd_gamma-1/c/2/0")
    with monkeypatch.context() as patch:
        patch.setattr(TiledMatrix, "write", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            verify(out, repair=True)
    verify(out, repair=True)
    assert everything(graphgram.open(out)) == clean


def test_an_append_whose_every_stage_is_retried_gives_the_same(graphs, out, tmp_path, monkeypatch):
    def twice(stage, work):
        with monkeypatch.context() as patch:
            patch.setattr(Runner, "_finish", lambda *_: 1 / 0)
            with pytest.raises(ZeroDivisionError):
                work()
        return work()

    old, new = (
        write_named(tmp_path / "old.parquet", graphs[:30]),
        write_named(tmp_path / "new.parquet", graphs[30:]),
    )
    for store in (out, tmp_path / "plain"):
        run(old, store)
    append_graphs(load_config([str(new)], str(out), None, ["compute.workers=0"]), perform=twice)
    assert (everything(graphgram.open(out)), verify(out)) == (
        everything(append(new, tmp_path / "plain")),
        {},
    )


def test_a_shard_whose_source_has_changed_is_not_made_up(graphs, out, tmp_path):
    run(source := write_named(tmp_path / "graphs.parquet", graphs), out)
    DAMAGE["flipped"](out / "graphs/part-00000000.parquet")
    write_named(source, replace(graphs[::-1], ids=graphs.ids))
    before = snapshot(out)
    with pytest.raises(graphgram.StoreError, match="no longer in the sources"):
        verify(out, repair=True)
    assert snapshot(out) == before


@pytest.mark.slow
def test_the_commands_and_their_exit_codes(minio, source, cluster):
    objects = Objects.at(minio.place())
    run(source, objects.root)
    objects.put("kernels.zarr/combined/c/0/1", b"")
    objects.put("scratch/left", b"12345")
    found = cli("verify", objects.root, *flags(cluster.settings))
    assert (found.returncode, found.stdout) == (3, "kernels.zarr/combined/c/0/1 is damaged\n")
    assert cli("gc", objects.root).stdout.endswith("removed 1 files, 5 bytes\n")
    mended = cli("verify", objects.root, "--repair", *flags(cluster.settings))
    assert (mended.returncode, verify(objects.root)) == (0, {})


def test_gc_leaves_exactly_what_a_fresh_run_writes_and_the_users_files(source, out, tmp_path):
    run(source, out, {"kernels": ["wl", "vertex"]})
    run(source, out)
    strays = [
        "graphs/part-00000009.parquet",
        "networks/old/checkpoint.npz",
        "model/old",
        "features/old/a",
        "manifest.json#1",
    ]
    strays += [
        "kernels.zarr/combined/c/9/9",
        "receipts/combined/0/0.stale",
        "receipts/gone/0/0.a",
        "scratch/a",
    ]
    for path in [*strays, *(mine := ["notes/ticket#7", "results/mine.csv"])]:
        (out / path).parent.mkdir(parents=True, exist_ok=True)
        (out / path).write_text("x")
    before, counted = snapshot(out), collect_garbage(Objects(out), dry_run=True)
    assert snapshot(out) == before
    assert collect_garbage(Objects(out), dry_run=False) == counted
    assert counted.size == sum(len(data) for path, data in before.items() if not path.exists())
    run(source, tmp_path / "fresh")
    names = [
        {str(path.relative_to(folder)) for path in snapshot(folder)}
        for folder in (out, tmp_path / "fresh")
    ]
    earlier_clusters = {name for name in names[0] if "clusterings/k2/" in name}
    assert (names[0] - earlier_clusters, verify(out)) == (names[1] | set(mine), {})


def test_an_unfinished_run_is_sound_so_far_and_gc_spares_its_work(source, clean, out, monkeypatch):
    write, written = TiledMatrix.write, []

    def ten_tiles(*arguments):
        if len(written) == 10:
            raise KeyboardInterrupt
        written.append(write(*arguments))

    with monkeypatch.context() as patch:
        patch.setattr(TiledMatrix, "write", ten_tiles)
        with pytest.raises(KeyboardInterrupt):
            run(source, out)
    assert (verify(out), collect_garbage(Objects(out), dry_run=False).files) == ({}, 0)
    DAMAGE["flipped"](out / "kernels.zarr/mmd_gamma-1/c/0/0")
    assert list(verify(out, repair=True)) == ["kernels.zarr/mmd_gamma-1/c/0/0"]
    assert (tiles(store := run(source, out)), everything(store)) == ((15, 9), clean)
