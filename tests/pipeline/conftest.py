import pytest

from builders import random_graphs, write_tu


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
