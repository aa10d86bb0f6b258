"""Azure's and Google's storage, and the identities that clouds give to pods."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from uuid import uuid4

import pytest
from obstore.exceptions import GenericError

import graphgram
from builders import write_named
from emulators import Azurite, Gcs, PodIdentity
from graphgram.model import workers
from graphgram.store import lease
from graphgram.store.locks import Lock
from graphgram.store.objects import Objects
from graphgram.support import google_credentials
from running import append, everything, run, verify
from services import SECRET

pytestmark = pytest.mark.slow


def set_all(monkeypatch, variables):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)


@pytest.fixture(scope="module")
def azurite(tmp_path_factory):
    with Azurite(tmp_path_factory.mktemp("azurite")) as server:
        yield server.wait()


@pytest.fixture
def gcs(tmp_path, monkeypatch):
    with Gcs(tmp_path) as server:
        set_all(monkeypatch, server.client)
        yield server


@pytest.fixture(params=["az", "gs", "s3"])
def place(request, monkeypatch):
    server = request.getfixturevalue({"az": "azurite", "gs": "gcs", "s3": "minio"}[request.param])
    set_all(monkeypatch, server.client)
    return f"{request.param}://bucket/{uuid4().hex}"


@pytest.mark.parametrize("place", ["az", "gs"], indirect=True)
def test_a_run_and_an_append_equal_those_in_a_folder(place, graphs, out, tmp_path):
    old = write_named(tmp_path / "old.parquet", graphs[:21])
    new = write_named(tmp_path / "new.parquet", graphs[21:])
    Objects.at(place).put("old.parquet", old.read_bytes())
    store = f"{place}/store"
    assert everything(run(f"{place}/old.parquet", store)) == everything(run(old, out))
    assert everything(append(new, store)) == everything(append(new, out))
    assert verify(store) == {}


def test_of_runs_that_saw_the_same_lease_only_one_takes_it(place):
    locks = [Lock.of(Objects.at(place)) for _ in range(8)]
    for _ in ("absent", "let go"):
        seen = locks[0].look()
        with ThreadPoolExecutor(8) as pool:
            taken = list(
                pool.map(type(locks[0]).claim, locks, [seen] * 8, [b"%d" % n for n in range(8)])
            )
        assert sum(taken) == 1
        holder = locks[taken.index(True)]
        assert holder.renew(b"beat")
        holder.release()
    assert locks[0].claim(locks[0].look(), b"first")
    assert locks[1].claim(locks[1].look(), b"second")
    assert not locks[0].renew(b"too late")


@pytest.mark.parametrize("arrives", [False, True])
def test_a_claim_whose_connection_drops_is_repeated(gcs, monkeypatch, arrives):
    objects = Objects.at("gs://bucket/store")
    put, failures = type(objects.backend).put, [GenericError("HTTP error: error sending request")]

    def dropping(*arguments, **options):
        if not failures:
            return put(*arguments, **options)
        if arrives:
            put(*arguments, **options)
        raise failures.pop()

    monkeypatch.setattr(type(objects.backend), "put", dropping)
    lock = Lock.of(objects)
    assert lock.claim(lock.look(), b"mine")
    assert (failures, lock.renew(b"beat"), lock.look().content) == ([], True, b"beat")


def test_many_workers_are_admitted_where_an_object_takes_one_write_a_second(gcs):
    gcs.pause = 1.0
    objects = Objects.at("gs://bucket/store")
    objects.put("scratch/marker", b"")
    with ThreadPoolExecutor(16) as pool:
        list(pool.map(lambda _: workers._check_reach(objects, "scratch/marker", True), range(64)))
    assert (gcs.throttled, len(gcs.objects)) == (0, 65)

    with lease.hold(Objects.at("gs://bucket/other")):
        pass  # Letting go is a second write, and is repeated until it is taken.
    assert gcs.throttled
    assert lease.status(Objects.at("gs://bucket/other")) == (False, None)


def test_googles_credentials_are_explained(gcs, tmp_path, monkeypatch):
    def refused(message):
        with pytest.raises(graphgram.InputError, match=rf"credentials\.json: .*{message}"):
            graphgram.open("gs://bucket/store")

    (tmp_path / "token").write_text("expired")
    refused("invalid_grant")
    (tmp_path / "token").unlink()
    refused("no token")
    monkeypatch.setattr(google_credentials, "find_spec", lambda name: None)
    refused("'external_account' need google-auth")
    Path(gcs.client["GOOGLE_APPLICATION_CREDENTIALS"]).write_text("[]")
    refused("not JSON with a 'type'")


def test_a_pod_on_eks_gets_its_keys_from_the_agent(minio, source, clean, tmp_path, monkeypatch):
    (tmp_path / "token").write_text("pod-token")
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    with PodIdentity("test-user", SECRET) as agent:
        injected = {
            "AWS_STS_REGIONAL_ENDPOINTS": "regional",
            "AWS_CONTAINER_CREDENTIALS_FULL_URI": f"{agent.url}/v1/credentials",
            "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE": str(tmp_path / "token"),
            "AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE": "IPv4",
        }
        set_all(monkeypatch, injected | {"AWS_METADATA_ENDPOINT": agent.url})
        assert everything(run(source, minio.place())) == clean
