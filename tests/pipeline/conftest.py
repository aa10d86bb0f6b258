import pytest

from builders import random_graphs, write_tu
from running import MODES, SEMIDEFINITE


@pytest.fixture
def graphs():
    """Three strips of tiles at the tests' tile size, the last one short: six tiles to a kernel."""
    return random_graphs(7, count=40)


@pytest.fixture
def source(tmp_path, graphs):
    return write_tu(tmp_path / "source", graphs)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture(params=MODES)
def mode(request):
    """The settings of each way to clusters."""
    return {
        "kernels": SEMIDEFINITE,
        "cluster.k": 3,
        "neighbors.k": 4,
        "source.shard_size": 11,
    } | MODES[request.param]
