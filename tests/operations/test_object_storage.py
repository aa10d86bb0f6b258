"""Sources, stores, configs and answers in a real S3 server."""

import io
import json
import os
import time
from dataclasses import replace

import pyarrow.parquet as pq
import pytest
import xarray
import zarr

import graphgram
import writers
from builders import write_named, write_tu
from graphgram.config import load_config
from graphgram.runner import append_graphs
from graphgram.serving.answers import answer_to_file
from graphgram.store import journal, lease
from graphgram.store.objects import Objects
from graphgram.support.remote import Url
from running import MODES, QUICK, append, cli, everything, flags, run, tiles
from services import SECRET

pytestmark = pytest.mark.slow


def upload(minio, folder):
    objects = Objects.at(minio.place())
    for file in folder.rglob("*"):
        if file.is_file():
            objects.put(str(file.relative_to(folder)), file.read_bytes())
    return objects.root


@pytest.mark.parametrize("mode", ["exact", "lowrank"])
def test_a_run_and_an_append_equal_those_in_a_folder(minio, graphs, out, tmp_path, mode):
    old, new = (
        write_named(tmp_path / "old.parquet", graphs[:21]),
        write_named(tmp_path / "new.parquet", graphs[21:]),
    )
    sources, store = upload(minio, tmp_path), minio.place()
    assert everything(run(sources / old.name, store, MODES[mode])) == everything(
        run(old, out, MODES[mode])
    )
    assert tiles(run(old, store, MODES[mode]))[0] == 0
    assert everything(append(sources / new.name, store)) == everything(append(new, out))
    plain = xarray.open_zarr(
        zarr.storage.ObjectStore(Url.parse(f"{store}/kernels.zarr").backend, read_only=True)
    )
    assert plain.equals(xarray.open_zarr(out / "kernels.zarr"))

    answer_to_file(
        "assign",
        load_config([str(new)], store, None, ["compute.workers=0"]),
        f"{sources}/a.parquet",
    )
    assert pq.read_table(io.BytesIO((sources / "a.parquet").read())) == graphgram.open(out).assign(
        new
    )


def test_a_commit_moves_large_objects_in_parts_and_whole_or_not_at_all(minio, monkeypatch):
    monkeypatch.setattr("graphgram.store.objects._LARGEST_SINGLE_COPY", 1 << 20)
    monkeypatch.setattr(journal, "_REQUESTS_AT_ONCE", 1)  # The files then move in a known order.
    old, new = os.urandom(9 << 20), os.urandom(17 << 20)
    store = Objects.at(minio.place())
    store.put("table", old)
    change = journal.begin(store, "key")
    change.set_aside("table", "kept/table")
    change.put("table", new)
    change.put("small", b"small")

    checks = []

    def lose_the_lease():
        if store.has("small") and not store.has("table"):
            checks.append(None)
        if len(checks) == 3:  # Two of the new table's three parts are written.
            raise graphgram.GraphgramError("lost")

    with pytest.raises(graphgram.GraphgramError, match="lost"):
        replace(change, before_write=lose_the_lease).commit()
    assert not store.has("table")
    assert journal.view(store).get("table") == new

    journal.finish_pending(store)
    assert store.names() == {"kept", "small", "table"}
    assert (store.get("kept/table"), store.get("table")) == (old, new)
    # An entity tag ends with the number of parts. A copy by the server would not have these.
    tags = [store.backend.head(path)["e_tag"].strip('"') for path in ("kept/table", "table")]
    assert [tag.partition("-")[2] for tag in tags] == ["2", "3"]


def test_prefixes_patterns_and_files_that_belong_together(minio, graphs, tmp_path):
    write_tu(tmp_path / "tu", graphs)
    (tmp_path / "many").mkdir()
    writers.graphml(tmp_path / "many", graphs)
    for name, text in {
        "a/1.smi": "CC x\nC(C y\nCO z",
        "a/2.smi": "CN w",
        "a/deep/3.smi": "CF v",
        "a/4.txt": "",
        "a/lease": "",
    }.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    place = upload(minio, tmp_path)
    for name in ("tu", "tu/DS_A.txt", "many"):
        there, here = (
            graphgram.read_graphs(f"{place}/{name}"),
            graphgram.read_graphs(tmp_path / name),
        )
        for field in ("ids", "classes"):
            assert getattr(there, field).tolist() == getattr(here, field).tolist()
        assert there.digests().tolist() == here.digests().tolist()
    with pytest.warns(graphgram.GraphgramWarning, match=f"{place}/a/1.smi, line 2"):
        assert graphgram.read_graphs(f"{place}/a/*.smi").ids.tolist() == ["x", "z", "w"]
    Objects(place).put("a/2.smi", b"CN changed")
    assert graphgram.read_graphs(f"{place}/a/2.smi").ids.tolist() == ["changed"]
    with pytest.raises(graphgram.InputError, match=f"{place}/absent: no object"):
        graphgram.read_graphs(f"{place}/absent")


def test_credentials_reach_neither_the_store_nor_the_json_log(minio, source, monkeypatch):
    config, store = Objects.at(minio.place()), minio.place()
    config.put("config.yaml", b"seed: 3")
    arguments = [
        "run",
        source,
        "--store",
        store,
        "--config",
        config.root / "config.yaml",
        *flags(QUICK),
    ]
    ran = cli(*arguments, "--log-format", "json")
    lines = [json.loads(line) for line in ran.stderr.splitlines()]
    assert [line["stage"] for line in lines if "stage" in line] == graphgram.open(store).summary()[
        "finished"
    ]
    manifest = Objects.at(store).get("manifest.json").decode()
    assert json.loads(manifest)["settings"]["seed"] == 3

    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", f"{SECRET}-mistyped")
    refused = cli("--log-format", "json", *arguments)
    error = json.loads(refused.stderr)
    assert (error["level"], error["exit_code"], "AWS_* variables" in error["message"]) == (
        "error",
        1,
        True,
    )
    assert SECRET not in ran.stdout + ran.stderr + manifest + refused.stderr


@pytest.mark.parametrize(
    ("store", "message"),
    [
        ("s3://user:hunter2@bucket/x", "holds credentials"),
        ("s3://user:hun/ter2@bucket/x", "holds credentials"),
        ("az://container/x?sig=hunter2", "holds credentials"),
        ("ftp://bucket/x", "s3://, gs:// and az://"),
        ("s3://bucket/a/../b", "BUCKET/PATH"),
        ("s3://absent/x", "bucket exists"),
    ],
)
def test_a_bad_address_is_explained_without_its_secret(minio, source, store, message):
    with pytest.raises(graphgram.GraphgramError, match=message) as refusal:
        run(source, store)
    assert "ter2" not in str(refusal.value)


def test_a_bad_endpoint_is_explained_without_its_password(minio, monkeypatch):
    endpoint = minio.client["AWS_ENDPOINT_URL"]
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "mistyped")
    for given, message in (
        (endpoint[7:], "not an address"),
        (endpoint.replace("//", "//bob:hunter2@"), "Cannot read"),
    ):
        monkeypatch.setenv("AWS_ENDPOINT_URL", given)
        with pytest.raises(graphgram.GraphgramError, match=message) as refusal:
            graphgram.open(minio.place())
        assert "hunter2" not in str(refusal.value)


def test_a_quiet_night_appends_nothing(minio, source, out, tmp_path):
    run(source, out)
    (tmp_path / "empty").mkdir()
    config = load_config(
        [minio.place(), str(tmp_path / "empty"), f"{tmp_path}/*.smi"],
        str(out),
        None,
        ["compute.workers=0"],
    )
    assert append_graphs(config, allow_empty=True).added == 0
    with pytest.raises(graphgram.InputError, match="no object"):
        append_graphs(config)


@pytest.mark.parametrize("name", ["thesis", "lease"])
def test_someone_elses_prefix_is_left_alone(minio, source, name):
    (objects := Objects.at(minio.place())).put(name, b"mine")
    with pytest.raises(graphgram.InputError, match=f"holds '{name}' but no manifest"):
        run(source, objects.root)
    assert (objects.names(), objects.get(name)) == ({name}, b"mine")


@pytest.fixture
def quick_heart(monkeypatch):
    monkeypatch.setattr(lease, "SECONDS_BETWEEN_BEATS", 0.1)
    monkeypatch.setattr(lease, "SECONDS_UNTIL_DEAD", 2.0)


@pytest.mark.usefixtures("quick_heart")
@pytest.mark.parametrize("where", ["bucket", "folder"])
def test_a_run_that_died_on_another_machine_is_seen_dead_and_succeeded(minio, source, out, where):
    objects = Objects.at(minio.place() if where == "bucket" else out)
    store = run(source, objects.root)
    holder = lease.Holder(process=1, host="far", machine="other", token="t", stage="gram")
    objects.put("lease", holder.model_dump_json().encode())
    assert (store.summary()["running"], store.summary()["heartbeat"]["stage"]) == (True, "gram")
    time.sleep(2.1)
    assert (store.summary()["running"], store.summary()["heartbeat"]["host"]) == (False, "far")
    assert (
        cli("inspect", objects.root, "--check").returncode == 4
    )  # In a process with the usual patience.
    assert run(source, objects.root).summary()["heartbeat"] is None


@pytest.mark.usefixtures("quick_heart")
@pytest.mark.parametrize("where", ["bucket", "folder without locks"])
def test_a_live_run_keeps_others_out_and_stops_if_it_is_displaced(
    minio, source, out, monkeypatch, where
):
    monkeypatch.setattr("fcntl.flock", lambda *_: os.close(-1))
    objects = Objects.at(minio.place() if where == "bucket" else out)
    with lease.hold(objects) as held:
        with pytest.raises(graphgram.StoreBusyError, match="in use by a live run"):
            run(source, objects.root)
        held.check()
        objects.put("lease", b"another's") if where == "bucket" else (out / "lease").write_bytes(
            b"another's"
        )
        time.sleep(0.5)
        with pytest.raises(graphgram.StoreBusyError, match="another run took the store"):
            held.check()
    assert objects.get("lease") == b"another's"
