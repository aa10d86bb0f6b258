"""Adding graphs to a store: the same values as building at once, and all or nothing."""

import shutil
from dataclasses import replace
from itertools import pairwise, permutations

import networkx as nx
import numpy as np
import pytest
import xarray

import graphgram
from builders import random_graphs, to_networkx, write_named
from graphgram.store.objects import Objects
from running import (
    MODES,
    SEMIDEFINITE,
    append,
    cli,
    column,
    everything,
    flags,
    kill_midway,
    matrices,
    run,
    snapshot,
    start_cli,
    tiles,
    true_combined,
    wait_until,
)
from services import IN_CAMPAIGN


@pytest.fixture
def parts(graphs, tmp_path):
    return lambda *cuts: [
        write_named(tmp_path / f"{start}-{stop}.parquet", graphs[start:stop])
        for start, stop in pairwise(cuts)
    ]


@pytest.mark.parametrize(
    ("cut", "computed"), [(32, 3), (21, 5), (3, 6)], ids=["full tile", "short tile", "under k"]
)
def test_building_then_appending_equals_building_at_once(parts, out, tmp_path, cut, computed):
    old, new = parts(0, cut, 40)
    weights = run(old, out).weights
    store, at_once = append(new, out), run(*parts(0, 40), tmp_path / "at_once")
    assert (store.ids, store.weights, tiles(store)) == (
        at_once.ids,
        weights,
        (4 * computed, 24 - 4 * computed),
    )
    np.testing.assert_allclose(matrices(store)[:-1], matrices(at_once)[:-1], atol=1e-6)
    np.testing.assert_allclose(store.kernel("combined"), true_combined(store), atol=1e-6)
    best = -np.sort(9 * np.eye(40) - true_combined(store))[:, :10]
    np.testing.assert_allclose(column(store.neighbor_lists, "similarity", 10), best, atol=1e-6)
    plain = xarray.open_zarr(out / "kernels.zarr")
    np.testing.assert_array_equal(plain["combined"], store.kernel("combined"))
    assert plain["other_id"].to_numpy().tolist() == store.ids
    assert {
        key: store.summary()["input"][key] for key in ("nodes", "edges", "classes")
    }.items() <= at_once.summary()["input"].items()


@pytest.mark.slow
def test_earlier_graphs_keep_their_rows_and_gain_new_neighbours(parts, out, mode):
    first, second, third = parts(0, 21, 22, 40)
    before = run(first, out, mode)
    clusters, embedding, kernel = before.clusters, before.embedding, before.kernel("combined")[:]
    append(second, out)
    store = append(third, out)
    assert (store.clusters[:21], store.embedding[:21]) == (clusters, embedding)
    np.testing.assert_allclose(store.kernel("combined")[:21, :21], kernel, atol=1e-6)
    best = -np.sort(9 * np.eye(40) - true_combined(store))[:, :4]
    np.testing.assert_allclose(column(store.neighbor_lists, "similarity", 4), best, atol=1e-6)
    summary, sizes = store.summary(), np.bincount(column(store.clusters, "cluster"))
    assert (summary["cluster_sizes"], summary["appended_since_fit"]) == (sizes.tolist(), 19)
    assert (
        column(store.representatives, "size") == sizes[column(store.representatives, "cluster")]
    ).all()
    assert not (out / "staging").exists()


@pytest.mark.parametrize(
    "entry",
    [
        {"kind": "mmd", "standardize": True},
        pytest.param({"kind": "deep-mmd", "epochs": 2, "features": "both"}, marks=pytest.mark.slow),
        {"kind": "wwl", "lambda": [1, 2]},
        {"kind": "precomputed", "path": "gram.npy", "ids": "ids.txt"},
        {"kind": "vectors", "path": "vectors.npy", "ids": "ids.txt"},
    ],
    ids=lambda entry: entry["kind"],
)
@pytest.mark.parametrize("how", ["exact", "lowrank"])
@pytest.mark.usefixtures("beside_arrays")
@pytest.mark.slow
def test_the_fitted_state_is_frozen(parts, out, entry, how):
    old, new = parts(0, 21, 40)
    before = matrices(run(old, out, MODES[how] | {"kernels": [entry]}))
    store = append(new, out)
    np.testing.assert_allclose(matrices(store)[:, :21, :21], before, atol=1e-5)
    best = -np.sort(9 * np.eye(40) - true_combined(store))[:, :10]
    np.testing.assert_allclose(column(store.neighbor_lists, "similarity", 10), best, atol=1e-5)


def test_unseen_labels_work_and_show_in_the_error(graphs, parts, out, tmp_path):
    strange = replace(graphs[20:], node_labels=graphs[20:].node_labels + 1000)
    settings = {"kernels": ["wl-oa"], "combine.calibrate": False, "gram.mode": "lowrank"}
    run(*parts(0, 20), out, settings)
    store = append(write_named(tmp_path / "strange.parquet", strange), out)
    np.testing.assert_allclose(
        store.kernel("wl-oa")[20:, 20:], graphgram.WeisfeilerLehmanOAKernel().fit_transform(strange)
    )
    assert store.clusters["outlier"][20:].to_pylist() == [True] * 20
    assert any("append --refit" in warning for warning in store.summary()["warnings"])
    assert append(None, out, refit=True).summary()["low_rank"]["error"] < 1e-3


def test_known_graphs_change_nothing_and_a_known_id_is_reported(
    graphs, parts, out, tmp_path, caplog
):
    run(*parts(0, 30), out)
    clash = replace(graphs[25:], ids=np.array([*graphs.ids[25:39], "g0"], object))
    store = append(source := write_named(tmp_path / "clash.parquet", clash), out)
    counts = {"added": 9, "known": 5, "conflicts": 1, "rejected": 1, "refit": False}
    assert (store.ids, store.summary()["last_run"]["appended"]) == (
        graphs.ids[:39].tolist(),
        counts,
    )
    reason = "the store has a different graph under this id"
    assert store.rejects.to_pylist() == [
        {"file": str(source), "line": 15, "id": "g0", "reason": reason}
    ]

    before = snapshot(out)
    caplog.clear()
    append(source.rename(tmp_path / "renamed.parquet"), out)
    assert snapshot(out) == before
    assert "different graph under the id g0" in caplog.text


def test_a_refused_append_leaves_the_store_as_it_was(graphs, parts, out, tmp_path):
    run(*parts(0, 30), out)
    before, huge = snapshot(out), graphs[30:]
    huge.node_attributes[-1] = 1e200
    refused = [
        (replace(graphs[30:], node_attributes=None), {}, "cannot be compared"),
        (replace(graphs[30:], ids=graphs.ids[:10]), {}, "different graph under this id"),
        (
            replace(graphs[30:], ids=np.array([*graphs.ids[30:39], "g0"], object)),
            {"source.strict": True},
            "strict",
        ),
        (huge, {"kernels": [{"kind": "mmd"}]}, "would overflow"),
    ]
    for others, settings, message in refused:
        with pytest.raises(graphgram.InputError, match=message):
            append(
                write_named(tmp_path / "new.parquet", others),
                out,
                settings,
                refit="kernels" in settings,
            )
        assert snapshot(out) == before
    with pytest.raises(graphgram.InputError, match="not a graphgram store"):
        append(tmp_path / "new.parquet", tmp_path / "absent")
    assert not (tmp_path / "absent").exists()


def test_a_damaged_model_is_not_learned_again_in_passing(parts, out, mode):
    old, new = parts(0, 30, 40)
    run(old, out, mode)
    (out / "model/clusters.npz").write_bytes(b"")
    with pytest.raises(graphgram.StoreError, match=r"clusters\.npz"):
        append(new, out)
    assert len(graphgram.open(out)) == 30


@pytest.mark.slow
def test_a_refit_learns_as_a_run_does_and_keeps_the_numbers(parts, out, tmp_path, mode):
    old, new = parts(0, 24, 40)
    earlier = column(run(old, out, mode).clusters, "cluster")
    store, fresh = append(new, out, refit=True), run(*parts(0, 40), tmp_path / "fresh", mode)
    assert (store.weights, store.summary()["appended_since_fit"]) == (fresh.weights, 0)
    np.testing.assert_allclose(matrices(store), matrices(fresh), atol=1e-6)
    ours, theirs = (column(one.clusters, "cluster") for one in (store, fresh))
    assert len(set(zip(ours, theirs, strict=True))) == 3
    assert (ours[:24] == earlier).sum() == max(
        (np.take(p, theirs[:24]) == earlier).sum() for p in permutations(range(3))
    )
    assert store.assign(new)["cluster"].to_pylist() == ours[24:].tolist()
    assert run(old, out, mode).clusters == store.clusters


def test_other_settings_wait_for_a_refit(parts, out, caplog):
    old, new = parts(0, 30, 40)
    run(old, out)
    assert (
        len(append(new, out, {"cluster.k": 4, "gram.mode": "lowrank"}).summary()["cluster_sizes"])
        == 2
    )
    assert "own settings are used for cluster" in caplog.text
    summary = append(
        None, out, {"cluster.k": 4, "gram.mode": "lowrank", "kernels": ["wl"]}, refit=True
    ).summary()
    assert (len(summary["cluster_sizes"]), summary["mode"], summary["kernels"]) == (
        4,
        "exact",
        ["wl"],
    )
    assert set(xarray.open_zarr(out / "kernels.zarr").data_vars) == {"wl", "combined"}


@pytest.mark.slow
def test_repeating_the_run_keeps_and_mends_what_was_appended(parts, out, mode):
    old, new = parts(0, 21, 40)
    run(old, out, mode)
    before = everything(append(new, out))
    for chunk in out.glob("kernels.zarr/*/c/2/0"):
        chunk.unlink()
    assert everything(run(old, out, mode | {"source.shard_size": 5})) == before
    for name in ("clusters", "embedding", "rejects"):
        (out / f"results/{name}.parquet").unlink()
    mended = run(old, out, mode | {"neighbors.k": 2})
    assert (mended.clusters.to_pydict(), mended.summary()["appended_since_fit"]) == (
        before[2][0],
        19,
    )
    assert run(old, out, mode | {"cluster.k": 4}).summary()["appended_since_fit"] == 0
    (out / "graphs/part-00000002.parquet").unlink()
    with pytest.raises(graphgram.StoreError, match="run with every source"):
        run(old, out, mode)


def test_a_run_does_not_drop_appended_graphs(parts, out):
    old, new = parts(0, 30, 40)
    run(old, out)
    append(new, out)
    before = snapshot(out)
    with pytest.raises(
        graphgram.InputError, match="lack 4 graphs that were appended to it, such as 'g36'"
    ):
        run(*parts(0, 36), out)
    assert snapshot(out) == before
    assert len(run(*parts(10, 40), out)) == 30


def test_each_file_keeps_its_ids_and_a_lone_reject_changes_nothing_else(out, tmp_path):
    for name, text in {
        "a": "n,smiles\n1,CC\n2,CO\n3,CN",
        "b": "n,smiles\n4,CCO\n5,CCN",
        "c": "smiles\nCCC",
    }.items():
        (tmp_path / f"{name}.csv").write_text(text)
    run(tmp_path / "a.csv", out, {"source.id_column": "n"})
    with pytest.raises(graphgram.InputError, match=r"c\.csv: source\.id_column.*separate commands"):
        append(tmp_path / "[bc].csv", out)
    (tmp_path / "a.csv").write_text("n,smiles\n1,CC\n2,CO\n3,CN\n9,C(C")
    store = append(tmp_path / "a.csv", out)
    assert (len(store.rejects), list(store.summary()["last_run"]["seconds"]), store.complete) == (
        1,
        ["ingest"],
        True,
    )
    assert append(tmp_path / "b.csv", out, {"cluster.method": "kmeans"}, refit=True).ids == list(
        "12345"
    )


def test_later_files_are_read_with_the_stores_columns_and_names(graphs, out, tmp_path):
    def folder(name, rows, **extra):
        (tmp_path / name).mkdir()
        for row, graph in zip(
            rows,
            to_networkx(replace(graphs[rows], node_labels=None, node_attributes=None)),
            strict=True,
        ):
            for node, data in graph.nodes(data=True):
                data.update(element="CNO"[(row + node) % 3], **extra)
            nx.write_graphml(graph, tmp_path / name / f"m{row}.graphml")
        return tmp_path / name

    store = run(folder("first", range(12)), out)
    np.testing.assert_allclose(
        store.assign(folder("copies", range(12), aromatic="no"))["novelty"], 0, atol=1e-6
    )
    later = folder("new1", range(12, 20)), folder("new2", range(20, 28))
    assert len(append(tmp_path / "new?", out)) == len(append(later[0], out)) == 28


class Crash(BaseException):
    pass


@pytest.mark.slow
@pytest.mark.parametrize(
    ("how", "refit"), [("exact", False), ("lowrank", False), ("exact-kmeans", True)]
)
def test_a_crash_at_any_write_leaves_the_old_or_the_new_and_resumes(
    parts, tmp_path, monkeypatch, how, refit
):
    first, second = parts(0, 21, 36)
    old = everything(
        run(first, tmp_path / "old", MODES[how] | {"kernels": ["wl"], "combine.steps": 0})
    )
    new = everything(
        append(second, shutil.copytree(tmp_path / "old", tmp_path / "new"), refit=refit)
    )
    allowance, seen = [np.inf], set()

    def rationed(write):
        def crash_or_write(*arguments):
            allowance[0] -= 1
            if allowance[0] < 0:
                raise Crash
            return write(*arguments)

        return crash_or_write

    for name in ("put", "delete", "move"):
        monkeypatch.setattr(Objects, name, rationed(getattr(Objects, name)))
    for writes in range(0, 1000, 3 if IN_CAMPAIGN else 8):
        store = shutil.copytree(tmp_path / "old", tmp_path / f"crash{writes}")
        allowance[0] = writes
        try:
            append(second, store, refit=refit)
            break
        except Crash:
            allowance[0] = np.inf
        crashed = graphgram.open(store)
        assert crashed.complete
        assert everything(crashed) in (old, new)
        seen.add(len(crashed))
        assert everything(append(second, store, refit=refit)) == new
        assert not [*store.glob("staging"), *store.glob("journal.json")]
    assert seen == {21, 36}


@pytest.mark.slow
@pytest.mark.campaign
def test_a_killed_append_leaves_the_old_collection_and_the_same_command_finishes(out, tmp_path):
    graphs, settings = (
        random_graphs(0, count=160, most_nodes=200),
        {"kernels": SEMIDEFINITE[:1], "gram.tile": 10},
    )
    old = everything(run(write_named(tmp_path / "old.parquet", graphs[:45]), out, settings))
    source = write_named(tmp_path / "new.parquet", graphs[45:])
    new = everything(append(source, shutil.copytree(out, tmp_path / "clean")))

    arguments = ["append", source, "--store", out, *flags({"compute.workers": 2})]
    driver = start_cli(*arguments)
    wait_until(lambda: len(list(out.glob("staging/*/written/receipts/mmd/*/*"))) >= 10)
    kill_midway(driver, lambda: len(graphgram.open(out)) == 45, children=True)
    driver.wait()
    assert everything(graphgram.open(out)) == old

    assert "160 kept" in cli(*arguments).stdout
    assert everything(graphgram.open(out)) == new
    assert tiles(graphgram.open(out))[1] >= 10 + 8
