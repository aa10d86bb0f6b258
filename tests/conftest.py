import contextlib
import gc
import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

import graphgram
from services import unavailable

# As in the command line, the collector would otherwise keep walking the libraries' own objects.
gc.set_threshold(20_000)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=30)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """Return the folder of public datasets. Its absence skips a test, except in CI."""
    folder = os.environ.get("GRAPHGRAM_DATA")
    if folder and Path(folder).is_dir():
        return Path(folder).resolve()
    return unavailable("GRAPHGRAM_DATA does not name the folder of datasets")


@pytest.fixture(scope="session")
def mutag(data):
    return graphgram.read_graphs(data / "tu/MUTAG.zip")


@pytest.fixture(scope="module")
def beside_arrays(tmp_path_factory):
    """Work in a folder with vectors and their Gram matrix for the graphs g0 to g99, shuffled."""
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(100, 4))
    with contextlib.chdir(tmp_path_factory.mktemp("arrays")):
        np.save("vectors.npy", vectors)
        np.save("gram.npy", vectors @ vectors.T)
        Path("ids.txt").write_text("\n".join(f"g{n}" for n in rng.permutation(100)))
        yield
