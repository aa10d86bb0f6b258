"""Bad stores and bad input give errors, never numbers, and cost nothing that was stored."""

import json

import numpy as np
import pytest
import zarr

import graphgram
from builders import write_tu
from graphgram.store import lease
from graphgram.store.objects import Objects
from running import matrices, run, snapshot, tiles

CHUNK = "kernels.zarr/mmd_gamma-1/c/2/0"


def flip_a_bit(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 3] ^= 1
    path.write_bytes(data)


@pytest.mark.parametrize(
    "damage",
    [
        lambda out: (out / CHUNK).unlink(),
        lambda out: (out / CHUNK).write_bytes(b""),
        lambda out: next(out.glob("receipts/mmd_gamma-1/0/2.*")).unlink(),
    ],
    ids=["deleted", "emptied", "no receipt"],
)
def test_a_lost_tile_is_refused_and_then_recomputed_alone(source, out, damage):
    before = matrices(run(source, out))
    damage(out)
    kernel = graphgram.open(out).kernel("mmd_gamma-1")
    with pytest.raises(graphgram.StoreError):
        kernel[39, 0]
    np.testing.assert_array_equal(kernel[:32, :32], before[0, :32, :32])
    mended = run(source, out)
    assert tiles(mended) == (1, 23)
    np.testing.assert_array_equal(matrices(mended), before)


def test_a_valid_chunk_in_the_wrong_place_is_refused(source, out):
    store = run(source, out)
    (out / CHUNK).write_bytes((out / "kernels.zarr/mmd_gamma-1/c/2/1").read_bytes())
    with pytest.raises(graphgram.StoreError, match="c/2/0 fails its checksum"):
        store.kernel("mmd_gamma-1")[39, 0]


@pytest.mark.parametrize(
    ("pattern", "read"),
    [
        (CHUNK, matrices),
        ("graphs/*", lambda store: store.ids),
        ("results/clusters.parquet", lambda store: store.clusters),
    ],
)
def test_a_flipped_bit_is_named_and_the_remedy_works(source, out, pattern, read):
    before = read(run(source, out))
    flip_a_bit(path := next(out.glob(pattern)))
    with pytest.raises(
        graphgram.StoreError, match=f"{path} fails its checksum.*verify .* --repair"
    ):
        read(graphgram.open(out))
    path.unlink()
    np.testing.assert_array_equal(read(run(source, out)), before)


def test_structural_damage_in_the_input_leaves_the_store_as_it_was(source, out):
    run(source, out)
    before = snapshot(out)
    with (source / "DS_A.txt").open("a") as edges:
        edges.write("1, 999999\n")
    with pytest.raises(graphgram.InputError, match=r"DS_"):
        run(source, out)
    assert snapshot(out) == before


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"cluster.k": 41}, "40 graphs cannot make 41"),
        ({"compute.device": "cuda"}, "no usable GPU"),
        ({"kernels": [{"kind": "mmd", "features": "attributes"}]}, "needs node attributes"),
        ({"gram.tile": 8192}, "5 matrices of 40 graphs take 1.3 GB"),
    ],
)
def test_impossible_settings_leave_the_store_as_it_was(source, out, settings, message, monkeypatch):
    monkeypatch.setattr("graphgram.kernels.devices._gpu_obstacle", lambda: "none here")
    run(source, out)
    before = snapshot(out)
    (source / "DS_node_attributes.txt").unlink()
    monkeypatch.setattr(Objects, "free_bytes", lambda _: 10**9)
    with pytest.raises(graphgram.InputError, match=message):
        run(source, out, settings)
    assert snapshot(out) == before


def test_one_graph_is_too_few(graphs, tmp_path, out):
    with pytest.raises(graphgram.InputError, match="at least two usable graphs"):
        run(write_tu(tmp_path / "one", graphs[np.diff(graphs.edge_offsets).argmax()]), out)


def test_the_space_of_kernels_that_leave_the_stack_is_not_counted_as_free(source, out, monkeypatch):
    run(source, out, {"gram.tile": 128})
    monkeypatch.setattr(Objects, "free_bytes", lambda _: 1000)
    assert run(source, out, {"gram.tile": 128}).complete
    with pytest.raises(graphgram.InputError, match="2 matrices of 40 graphs take"):
        run(source, out, {"gram.tile": 128, "kernels": ["wl"]})


@pytest.mark.parametrize(
    "path",
    [
        "kernels.zarr/zarr.json",
        "kernels.zarr/mmd_gamma-1/zarr.json",
        "kernels.zarr/id/zarr.json",
        "kernels.zarr/id/c/0",
        "results/clusters.parquet",
        "graphs/part-00000000.parquet",
    ],
)
def test_a_run_mends_emptied_files_with_no_new_tile(source, out, path):
    store = run(source, out)
    ids, clusters, first = store.ids, store.clusters, matrices(store)[0]
    (out / path).write_bytes(b"")
    store, plain = run(source, out), zarr.open_group(out / "kernels.zarr", mode="r")
    assert (tiles(store), store.clusters, plain["id"][:].tolist()) == ((0, 24), clusters, ids)
    np.testing.assert_array_equal(plain["mmd_gamma-1"], first)


def test_new_input_spares_a_users_file_among_the_results(graphs, source, out):
    run(source, out)
    (out / "results/notes.txt").write_text("mine")
    run(write_tu(source, graphs[:30]), out)
    assert (out / "results/notes.txt").read_text() == "mine"


@pytest.mark.parametrize("name", ["thesis.tex", "manifest.json"])
def test_someone_elses_folder_is_left_alone(source, out, name):
    out.mkdir()
    (out / name).write_text("{}")
    with pytest.raises(graphgram.InputError, match="not a graphgram store"):
        run(source, out)
    assert snapshot(out) == {out / name: b"{}"}


def test_a_newer_format_and_a_damaged_manifest_are_refused(source, out):
    run(source, out)
    manifest = out / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format_version": 99}))
    with pytest.raises(graphgram.InputError, match="format version 99"):
        graphgram.open(out)
    manifest.write_text(manifest.read_text()[:100])
    with pytest.raises(graphgram.StoreError, match=r"manifest\.json is damaged"):
        graphgram.open(out)


def test_one_run_at_a_time(source, out):
    run(source, out)
    with lease.hold(Objects.at(out)):
        assert graphgram.open(out).summary()["running"]
        with pytest.raises(graphgram.StoreBusyError, match=r"in use by a live run \(process \d+"):
            run(source, out)
    assert not run(source, out).summary()["running"]
