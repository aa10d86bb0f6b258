import io
import zipfile
from dataclasses import replace

import numpy as np
import pyarrow.parquet as pq
import pytest
import xarray
from rdkit import Chem

import graphgram
from builders import random_graphs, write_named
from graphgram import InputError
from graphgram.store import partitioned
from running import (
    EVERY_WAY,
    SEMIDEFINITE,
    append,
    cli,
    column,
    everything,
    gc,
    matrices,
    restore,
    run,
    true_combined,
    verify,
)

SETTINGS = {"kernels": SEMIDEFINITE, "cluster.k": 3, "neighbors.k": 4, "source.shard_size": 11}
GRAPHS = replace(
    random_graphs(7, count=50), ids=np.array([f"graph-{n:02}" for n in range(50)], object)
)


@pytest.fixture
def source(tmp_path):
    return write_named(tmp_path / "graphs.parquet", GRAPHS[:40])


def texts_in(store):
    """Return all that the store's files hold, decoded as far as they are compressed."""
    for path in filter(lambda path: path.is_file(), store.rglob("*")):
        data = path.read_bytes()
        if data.startswith(b"PAR1"):
            data = str(pq.read_table(io.BytesIO(data)).to_pydict()).encode()
        elif data.startswith(b"PK"):
            with zipfile.ZipFile(path) as archive:
                data = b"".join(map(archive.read, archive.namelist()))
        yield str(path.relative_to(store)), data
    yield "ids", str(xarray.open_zarr(store / "kernels.zarr")["id"].values.tolist()).encode()


def files_with(store, texts):
    return [name for name, data in texts_in(store) if any(t.encode() in data for t in texts)]


def clusters_by_id(store):
    return dict(zip(store.ids, store.clusters["cluster"].to_pylist(), strict=True))


def check_lists(store):
    similarities = true_combined(store)
    np.fill_diagonal(similarities, -np.inf)
    rows, listed = (column(store.neighbor_lists, name, 4) for name in ("row", "similarity"))
    np.testing.assert_allclose(listed, -np.sort(-similarities)[:, :4], atol=1e-4)
    np.testing.assert_allclose(listed, np.take_along_axis(similarities, rows, 1), atol=1e-4)
    assert store.neighbor_lists["neighbor"].to_pylist() == [store.ids[n] for n in rows.ravel()]


@pytest.mark.slow
@pytest.mark.parametrize("way", EVERY_WAY)
def test_the_others_stay_as_they_were_and_no_trace_is_left(way, source, out, tmp_path, monkeypatch):
    monkeypatch.setattr(partitioned, "GRAPHS_PER_PART", 16)
    settings = SETTINGS | EVERY_WAY[way]
    run(source, out, settings | {"seed": 1})  # This leaves an earlier clustering.
    run(source, out, settings)
    store = append(write_named(tmp_path / "more.parquet", GRAPHS[40:45]), out)
    clusters, values, weights = clusters_by_id(store), matrices(store), store.weights
    # A whole shard goes, with representatives, landmarks and an appended graph.
    gone = {*store.ids[11:22], *store.representatives["id"].to_pylist()[:4], "graph-42"}
    stays = np.flatnonzero([name not in gone for name in store.ids])

    store.remove(gone)

    assert clusters_by_id(store) == {
        key: value for key, value in clusters.items() if key not in gone
    }
    assert store.weights == weights
    exact = slice(-1 if "lowrank" in way else None)  # Other landmarks give another factor.
    np.testing.assert_allclose(matrices(store)[exact], values[exact, stays][..., stays], atol=1e-5)
    check_lists(store)
    assert set(column(store.representatives, "cluster")) == set(clusters_by_id(store).values())
    assert sum(store.summary()["cluster_sizes"]) == len(stays)
    assert verify(out) == {}
    gc(out)
    assert files_with(out, gone) == []
    assert len(files_with(out, store.ids[:1])) > 3

    expected = everything(store)
    assert everything(run(source, out, settings)) == expected
    assert set(column(store.neighbors(GRAPHS[11:22]), "neighbor")) <= set(store.ids)
    store = append(write_named(tmp_path / "back.parquet", GRAPHS[[12, 46]]), out)
    assert store.ids == [*expected[0], "graph-12", "graph-46"]
    check_lists(store)
    check_lists(append(None, out, refit=True))


@pytest.mark.slow
def test_a_molecule_leaves_the_report_and_its_id_can_name_another(screen, of_molecules, out):
    store = run(screen, out, of_molecules | {"report": True})
    traces = ["lone0", Chem.CanonSmiles("FC(F)(F)I")]
    assert all("report.html" in files_with(out, [trace]) for trace in traces)
    (out.parent / "ids.txt").write_text("lone0\n")

    ran = cli(
        "remove", "--store", out, "--ids", out.parent / "ids.txt", "--set", "compute.workers=0"
    )

    assert ran.returncode == 0, ran.stderr
    gc(out)
    assert (out / "report.html").exists()
    assert files_with(out, traces) == []

    (out.parent / "new.csv").write_text("name,smiles,outcome\nlone0,CCO,new\n")
    store = append(out.parent / "new.csv", out)
    store.export("clusters", out.parent / "joined.parquet", ids=["lone0"], join=True)
    assert pq.read_table(out.parent / "joined.parquet")["outcome"].to_pylist() == ["new"]
    expected = everything(store)
    for shard in out.glob("graphs/*"):
        shard.unlink()
    verify(out, repair=True)
    assert everything(graphgram.open(out)) == expected


@pytest.mark.parametrize(
    ("ids", "message"),
    [(["graph-01", "absent"], "absent"), ([], "empty"), (GRAPHS.ids[1:40], "at least two")],
)
def test_a_refusal_removes_nothing(source, out, ids, message):
    store = run(source, out)
    before = everything(store)
    with pytest.raises(InputError, match=message):
        store.remove(ids)
    assert everything(graphgram.open(out)) == before


def test_a_whole_cluster_can_go(source, out):
    store = run(source, out, SETTINGS)
    clusters = clusters_by_id(store)
    store.remove([name for name, cluster in clusters.items() if cluster == 0])
    assert set(clusters_by_id(store).values()) == {1, 2}
    assert set(column(store.assign(GRAPHS), "cluster")) == {1, 2}
    assert store.assign(graphgram.read_graphs(out))["cluster"] == store.clusters["cluster"]
    assert sorted(column(store.describe_clusters(), "cluster")) == [1, 2]


@pytest.mark.slow
def test_what_brings_a_removed_graph_back_says_so(source, out, tmp_path, caplog):
    run(source, out).remove(["graph-03"])
    store = run(write_named(tmp_path / "grown.parquet", GRAPHS[:41]), out)
    store.remove(["graph-05"])
    restore(out)
    warnings = [text for text in caplog.messages if "brings back 1 of the graphs" in text]
    assert ["graph-03" in warnings[0], "graph-05" in warnings[1]] == [True, True]
