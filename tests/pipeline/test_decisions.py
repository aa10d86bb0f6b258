"""What each stage must do follows from the manifest and the settings alone."""

import pytest

from builders import random_graphs, write_named
from graphgram.runner import decisions
from graphgram.runner.decisions import Extend, Fit, Keep, Rebuild
from graphgram.store import manifest_file
from graphgram.store.objects import Objects
from running import run


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    folder = tmp_path_factory.mktemp("decisions")
    run(write_named(folder / "graphs.parquet", random_graphs(0)), folder / "out")
    return manifest_file.load(Objects(folder / "out"))


@pytest.mark.parametrize(
    ("dataset", "same_key", "lost", "expected"),
    [
        ({}, True, None, Keep),
        ({}, False, None, Fit),
        ({"key": "other ids"}, True, None, Fit),
        ({}, True, "results/clusters.parquet", Fit),
        ({"key": "longer", "graphs": 13, "since_fit": 1}, True, None, Extend),
        ({"key": "longer", "graphs": 13}, True, None, Fit),
        ({"since_fit": 1}, True, "model/representatives.parquet", Rebuild),
        ({"since_fit": 1}, True, "model/clusters.npz", Fit),
    ],
)
def test_clusters(manifest, dataset, same_key, lost, expected):
    key = manifest.clustering.key if same_key else "other settings"
    changed = manifest.dataset.model_copy(update=dataset)
    decision = decisions.for_clusters(manifest, changed, key, lambda file: file.path != lost)
    assert type(decision) is expected
