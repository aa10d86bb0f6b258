import os
from pathlib import Path

import pytest
from hypothesis import settings

import graphgram

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=30)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of public datasets. Its absence skips a test, except in CI."""
    folder = os.environ.get("GRAPHGRAM_DATA")
    if folder and Path(folder).is_dir():
        return Path(folder).resolve()
    reason = "GRAPHGRAM_DATA does not name the folder of datasets"
    return pytest.fail(reason) if os.environ.get("CI") else pytest.skip(reason)


@pytest.fixture(scope="session")
def mutag(data):
    return graphgram.read_graphs(data / "tu/MUTAG.zip")
