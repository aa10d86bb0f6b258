"""A user's matrices and embeddings in the stack."""

import shutil

import numpy as np
import pytest
import xarray
from sklearn.metrics.pairwise import cosine_similarity, euclidean_distances, rbf_kernel

import graphgram
from running import run, tiles

IDS = [f"{n:03}" for n in range(20)]
VECTORS = np.random.default_rng(0).normal(size=(20, 3))
FILE_ORDER = np.random.default_rng(1).permutation(20)
GRAM = {"kind": "precomputed", "path": "gram.npy", "ids": "ids.txt"}
EMBEDDINGS = {"kind": "vectors", "path": "vectors.npy", "ids": "ids.txt"}
SMALL = {"gram.tile": 6, "source.shard_size": 4}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    """Eighteen molecules that only their ids tell apart, and arrays with two rows to spare."""
    monkeypatch.chdir(tmp_path)
    write_molecules(IDS[:18])
    np.save("vectors.npy", VECTORS[FILE_ORDER])
    np.save("gram.npy", VECTORS[FILE_ORDER] @ VECTORS[FILE_ORDER].T)
    np.savetxt("ids.txt", np.take(IDS, FILE_ORDER), "%s", newline="\r\n", encoding="utf-8-sig")


def write_molecules(ids):
    np.savetxt("m.smi", [f"CCO {name}" for name in ids], "%s")


def stored(entry, **settings):
    return run("m.smi", "out", {"kernels": [entry | {"name": "k"}], **SMALL, **settings})


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        (GRAM, VECTORS @ VECTORS.T),
        (GRAM | {"normalize": True}, cosine_similarity(VECTORS)),
        (EMBEDDINGS | {"metric": "cosine"}, cosine_similarity(VECTORS)),
        (EMBEDDINGS | {"gamma": 0.3}, rbf_kernel(VECTORS, gamma=0.3)),
        (
            EMBEDDINGS,
            rbf_kernel(VECTORS, gamma=1 / euclidean_distances(VECTORS, squared=True).mean()),
        ),
    ],
)
def test_rows_are_aligned_by_id(entry, expected):
    np.testing.assert_allclose(stored(entry).kernel("k"), expected[:18, :18], atol=1e-6)


def test_embeddings_far_from_the_origin_and_zero_vectors():
    np.save("vectors.npy", VECTORS[FILE_ORDER] + 1e7)
    expected = rbf_kernel(VECTORS[:18], gamma=1)
    np.testing.assert_allclose(stored(EMBEDDINGS | {"gamma": 1}).kernel("k"), expected, atol=1e-6)
    np.save("vectors.npy", VECTORS[FILE_ORDER] * (FILE_ORDER > 1)[:, None])
    assert stored(EMBEDDINGS | {"metric": "cosine"}).kernel("k")[0].tolist() == [1, 1] + [0] * 16


@pytest.mark.slow
def test_a_zarr_array_brings_its_own_ids_and_workers_read_it():
    dataset = xarray.Dataset(
        {"K": (("row", "column"), np.load("gram.npy"))}, {"row": np.take(IDS, FILE_ORDER)}
    )
    dataset.to_zarr("theirs.zarr", zarr_format=2)
    store = stored({"kind": "precomputed", "path": "theirs.zarr/K"}, **{"compute.workers": 1})
    np.testing.assert_allclose(store.kernel("k"), VECTORS[:18] @ VECTORS[:18].T, atol=1e-6)


def test_another_stores_kernel_can_join_the_stack():
    first = stored(EMBEDDINGS).kernel("k")[:]
    shutil.move("out", "first")
    write_molecules(IDS[17::-1])
    second = stored({"kind": "precomputed", "path": "first/kernels.zarr/k"})
    np.testing.assert_array_equal(second.kernel("k"), first[::-1, ::-1])


@pytest.mark.parametrize("entry", [GRAM, EMBEDDINGS], ids=["precomputed", "vectors"])
def test_tiles_follow_the_files_content_and_the_ids_but_not_the_path(entry):
    first = stored(entry).kernel("k")[:]
    moved = entry | {"path": shutil.copy(entry["path"], "moved.npy")}
    assert tiles(stored(moved)) == (0, 6)

    write_molecules([*IDS[:16], IDS[17], IDS[16]])
    swapped, order = stored(moved), [*range(16), 17, 16]
    assert tiles(swapped) == (3, 3)
    np.testing.assert_allclose(swapped.kernel("k"), first[order][:, order], atol=1e-6)
    fresh = run("m.smi", "fresh", {"kernels": [moved | {"name": "k"}], **SMALL})
    np.testing.assert_array_equal(swapped.kernel("combined"), fresh.kernel("combined"))

    np.save("moved.npy", np.load("moved.npy") ** 2)
    assert tiles(stored(moved)) == (6, 0)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda: write_molecules(["000", "new"]), "gram.npy has no row for graph 'new'"),
        (lambda: np.savetxt("ids.txt", IDS[1:], "%s"), "has 19 ids, but .* has 20 rows"),
        (lambda: np.savetxt("ids.txt", [*IDS[1:], "001"], "%s"), "ids 1 and 20 are both '001'"),
        (lambda: shutil.move("ids.txt", "gone"), "ids.txt: cannot read the ids"),
        (lambda: shutil.copy("ids.txt", "gram.npy"), "gram.npy: cannot read an array"),
        (lambda: np.save("gram.npy", np.full((20, 20), None)), "holds no Python objects"),
        (lambda: np.save("gram.npy", np.ones(20)), "should be a matrix"),
        (lambda: np.save("gram.npy", VECTORS), "not square"),
        (lambda: np.save("gram.npy", np.tri(20)), r"not symmetric: \[0, 1\]"),
        (lambda: np.save("gram.npy", np.diag([1] * 19 + [np.inf])), r"\[19, 19\] is inf"),
        (lambda: np.save("gram.npy", euclidean_distances(VECTORS)), "If these are distances"),
    ],
)
def test_a_bad_file_is_refused_and_the_store_is_kept(spoil, message):
    before = stored(GRAM).clusters
    spoil()
    with pytest.raises(graphgram.InputError, match=message):
        stored(GRAM)
    assert graphgram.open("out").clusters == before


def test_a_file_that_changes_after_the_fit_is_refused_and_one_put_back_is_read_anew():
    graphs, original = graphgram.read_graphs("m.smi"), np.load("gram.npy")
    estimator = graphgram.PrecomputedKernel(path="gram.npy", ids="ids.txt")
    first = estimator.fit_transform(graphs)
    np.save("gram.npy", (2 * original).astype(np.float32))
    with pytest.raises(graphgram.InputError, match="changed since the kernel was fitted"):
        estimator.transform(graphs)
    np.save("restored.npy", original)
    shutil.move("restored.npy", "gram.npy")
    np.testing.assert_array_equal(estimator.transform(graphs), first)
    np.testing.assert_array_equal(estimator.fit_transform(graphs), first)


def test_rows_are_never_matched_by_position():
    with pytest.raises(graphgram.InputError, match="Set 'ids'"):
        stored({"kind": "precomputed", "path": "gram.npy"})
