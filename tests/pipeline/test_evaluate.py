import json
from dataclasses import replace

import numpy as np
import pytest

import graphgram
from builders import write_tu
from running import cli, run

DEEP = {"kind": "deep-mmd", "loss": "scl", "epochs": 2}


def means(rows, measure):
    return {row["name"]: row[measure]["mean"] for row in rows}


@pytest.mark.slow
def test_mutag_against_the_reference_values(data, out):
    kernels = [{"kind": "mmd", "features": "labels", "levels": 2}, "vertex"]
    store = run(data / "tu/MUTAG.zip", out, {"kernels": kernels, "gram.tile": 100})
    before = {path: path.stat().st_mtime_ns for path in out.rglob("*")}
    found = store.evaluate(seeds=2, repeats=1)

    assert [means(found["kernels"], m)["mmd"] for m in ("acc", "nmi", "ari")] == pytest.approx(
        [0.7394, 0.1692, 0.2242], abs=5e-5
    )
    nmi = means(found["combinations"], "nmi")
    assert (
        nmi["combined"]
        == nmi["umkl-g, calibrated"]
        == pytest.approx(store.summary()["scores"]["nmi"])
    )
    assert {"average", "umkl", "sparse-umkl", "umkl-g"} < nmi.keys()
    assert means(found["baselines"], "svm")["majority class"] == 125 / 188
    assert means(found["baselines"], "svm")["size alone"] > 0.8
    assert [(row["chosen_by"], row["name"]) for row in found["chosen_with_classes"]] == [
        ("nmi", "mmd"),
        ("svm", "mmd"),
    ]
    assert {path: path.stat().st_mtime_ns for path in out.rglob("*")} == before


def test_size_alone_finds_classes_that_are_sizes(graphs, tmp_path, out):
    graphs = graphs[(graphs.node_counts == 2) | (graphs.node_counts > 5)]
    source = write_tu(
        tmp_path / "sized", replace(graphs, classes=(graphs.node_counts > 5).astype(int))
    )
    baselines = run(source, out, {"kernels": ["wl"]}).evaluate(repeats=1)["baselines"]
    assert means(baselines, "nmi") == {"majority class": 0, "size alone": 1}


def test_a_supervised_kernel_is_scored_only_on_graphs_that_it_never_saw(source, out):
    store = run(source, out, {"kernels": [DEEP | {"train": 0.4}, "wl"]})
    found = store.evaluate(seeds=1, repeats=0)
    assert (found["graphs"], found["scored"], found["used_classes"]) == (40, 24, ["deep-mmd"])
    assert means(found["combinations"], "ari")["combined"] == pytest.approx(
        store.summary()["scores"]["ari"]
    )
    assert "only on the 24 graphs" in found["notes"][0]


@pytest.mark.parametrize("others", [[], ["wl"]])
def test_a_kernel_that_saw_every_class_is_not_scored(source, out, others):
    found = run(source, out, {"kernels": [DEEP | {"train": "all"}, *others]}).evaluate(
        seeds=1, repeats=0
    )
    assert [row["name"] for row in found["kernels"] + found["combinations"]] == others
    assert "smaller 'train'" in found["notes"][0]


def test_a_sample_and_a_negative_kernel_are_noted(source, out, tmp_path):
    np.save(tmp_path / "v.npy", np.random.default_rng(0).normal(size=(40, 2)))
    (tmp_path / "ids.txt").write_text("\n".join(graphgram.read_graphs(source).ids))
    signed = {
        "kind": "vectors",
        "metric": "cosine",
        "path": str(tmp_path / "v.npy"),
        "ids": str(tmp_path / "ids.txt"),
    }
    found = run(source, out, {"kernels": [signed, "wl"]}).evaluate(seeds=1, repeats=0, sample=30)
    assert "30 of the 40 graphs" in found["notes"][0]
    assert "vectors: negative entries" in found["notes"][1]
    assert all("calibrated" in row["name"] for row in found["combinations"][1:])


@pytest.mark.parametrize(
    ("classes", "message"),
    [
        (None, "none of its graphs has a class"),
        ([1] * 40, "all have one class"),
        (range(40), "40 classes are too few"),
    ],
)
def test_classes_that_cannot_be_scored_are_refused(graphs, tmp_path, out, classes, message):
    store = run(
        write_tu(tmp_path / "odd", replace(graphs, classes=classes and np.array(classes))), out
    )
    with pytest.raises(graphgram.InputError, match=message):
        store.evaluate()


@pytest.mark.slow
def test_the_command(source, out):
    store = run(source, out, {"kernels": ["wl", "vertex"]})
    printed = cli("evaluate", out, "--seeds", 1, "--repeats", 1).stdout
    assert all(
        text in printed
        for text in ("SVM", "majority class", "size alone", "chosen with the classes")
    )
    as_json = cli("evaluate", out, "--seeds", 1, "--repeats", 0, "--json").stdout
    assert json.loads(as_json) == store.evaluate(seeds=1, repeats=0)
    refused = cli("evaluate", out, "--seeds", 0)
    assert (refused.returncode, refused.stderr[:19]) == (2, "error: seeds: got 0")


@pytest.mark.slow
def test_the_svm_does_not_depend_on_a_kernels_scale(data, mutag, out, tmp_path):
    (tmp_path / "ids.txt").write_text("\n".join(mutag.ids))
    kernels = []
    for power in (-20, 0, 20):
        np.save(
            path := tmp_path / f"{power}.npy",
            graphgram.WeisfeilerLehmanKernel().fit_transform(mutag) * 2.0**power,
        )
        kernels.append(
            {
                "kind": "precomputed",
                "name": f"k{power}",
                "path": str(path),
                "ids": str(tmp_path / "ids.txt"),
            }
        )
    found = run(data / "tu/MUTAG.zip", out, {"kernels": kernels, "gram.tile": 200}).evaluate(
        seeds=1, repeats=1
    )
    (accuracy,) = set(means(found["kernels"], "svm").values())
    assert accuracy > 0.8


def test_a_sample_that_is_too_small_is_named(source, out):
    with pytest.raises(graphgram.InputError, match="sample: 12 is too small"):
        run(source, out, {"kernels": [DEEP | {"train": 0.5}]}).evaluate(sample=12)
