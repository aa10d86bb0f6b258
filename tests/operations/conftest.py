import pytest

from builders import random_graphs, write_named
from running import everything, run
from services import Cluster, Minio

PRETEND_GPU = (
    "from graphgram.kernels import devices; "
    "vars(devices).update(_GPU='cpu', _gpu_obstacle=lambda: None, _gpu_name=lambda: 'a card')"
)


@pytest.fixture(scope="session")
def minio_server(tmp_path_factory):
    with Minio(tmp_path_factory.mktemp("minio")) as server:
        yield server.wait()


@pytest.fixture
def minio(minio_server, monkeypatch):
    for name, value in minio_server.client.items():
        monkeypatch.setenv(name, value)
    return minio_server


@pytest.fixture(scope="session")
def cluster(minio_server, tmp_path_factory):
    """Two workers that share no folder. One pretends to have a GPU."""
    with Cluster(tmp_path_factory.mktemp("cluster"), minio_server.client) as cluster:
        cluster.add_worker()
        cluster.add_worker("--resources=GPU=1", "--name=gpu", "--preload", PRETEND_GPU)
        yield cluster.wait()


@pytest.fixture(scope="session")
def graphs():
    return random_graphs(7, count=40)


@pytest.fixture(scope="session")
def source(tmp_path_factory, graphs):
    return write_named(tmp_path_factory.mktemp("source") / "graphs.parquet", graphs)


@pytest.fixture(scope="session")
def clean(source, tmp_path_factory):
    """All that a run in one process and a local folder gives."""
    return everything(run(source, tmp_path_factory.mktemp("clean")))


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"
