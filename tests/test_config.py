from pathlib import Path

import pytest

from graphgram import InputError
from graphgram.config import load_config
from graphgram.config.recipes import Profile
from graphgram.errors import suggest
from graphgram.graphs import Contents
from graphgram.kernels.registry import expand


def load(tmp_path, text, *overrides):
    (tmp_path / "c.yaml").write_text(text)
    return load_config(["graphs.zip"], None, str(tmp_path / "c.yaml"), overrides)


def names(config):
    entries = config.stack(Profile(Contents(True, 0, False), 100, 20, 40))
    return [name for kernel in expand(entries) for name in kernel.names]


def test_members_are_named_by_their_listed_settings(tmp_path):
    config = load(
        tmp_path,
        """
        kernels:
          - {kind: mmd, gamma: [0.1, 1], levels: [1, 2], bandwidths: [1e-2, 1]}
          - {kind: wl-oa, name: deep, iterations: [3], edge_labels: [true, false]}
          - wl
        """,
    )
    assert names(config) == [
        "mmd_gamma-0.1_levels-1",
        "mmd_gamma-1_levels-1",
        "mmd_gamma-0.1_levels-2",
        "mmd_gamma-1_levels-2",
        "deep_iterations-3_edge_labels-true",
        "deep_iterations-3_edge_labels-false",
        "wl",
    ]


def test_overrides_beat_the_file_and_reach_into_lists(tmp_path):
    config = load(
        tmp_path,
        "kernels: [{kind: wl}]\ncluster: {k: 3}\ncompute:\n",
        "cluster.k=auto",
        "kernels.0.iterations=[1, 2]",
        "combine.sample=all",
    )
    assert (config.cluster.k, config.combine.sample) == ("auto", "all")
    assert names(config) == ["wl_iterations-1", "wl_iterations-2"]
    assert config.store_uri == "graphs.graphgram"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("clustr: {k: 2}", "clustr: no such setting. Did you mean 'cluster'?"),
        ("workers: 2", "workers: no such setting. Did you mean 'compute.workers'?"),
        ("gram: {tiles: 2}", "gram.tiles: no such setting. Did you mean 'tile'?"),
        (
            "kernels: [wl, {kind: mmd, level: 2}]",
            "kernels.1.level: no such setting. Did you mean 'levels'?",
        ),
        ("kernels: [{kind: mmd, state: {}}]", "kernels.0.state: no such setting"),
        (
            "kernels: [{kind: wloa}]",
            "kernels.0.kind: there is no kernel 'wloa'. Did you mean 'wl-oa'?",
        ),
        ("kernels: [{levels: 2}]", "kernels.0.kind: this setting is required"),
        (
            "kernels: [{kind: mmd, reduce: maxx}]",
            "kernels.0.reduce: got 'maxx', but it should be 'max' or 'mean'. Did",
        ),
        (
            "kernels: [{kind: mmd, gamma: [1, -1]}]",
            "kernels.0.gamma: got -1, but it should be greater than 0 or be 'auto'.",
        ),
        ("kernels: [{kind: mmd, gamma: .nan}]", "kernels.0.gamma: got nan"),
        ("kernels: [{kind: mmd, levels: []}]", "kernels.0.levels: the list is empty"),
        ("kernels: [{kind: mmd, levels: true}]", "kernels.0.levels: got True"),
        ("kernels: [wl, wl]", "the name 'wl' is used twice"),
        ("kernels: [{kind: wl, name: combined}]", "'combined' is reserved"),
        ("kernels: [{kind: wl, name: ../up}]", "'../up' cannot name an array"),
        ("kernels: []", "kernels: got []"),
        (
            "cluster: {k: many}",
            "cluster.k: got 'many', but it should be a valid integer or be 'auto'.",
        ),
        ("cluster: {k: 0}", "cluster.k: got 0, but it should be greater than 0 or be 'auto'."),
        ("cluster: 3", "cluster: got 3, but it should be a mapping"),
        ("combine: {power: 7}", "combine.power: got 7, but it should be less than or equal to 4."),
        ("seed: 1\nseed: 2", "c.yaml, line 2: 'seed' is set twice"),
        ("seed: [1\nstore: x", "c.yaml, line 2"),
        ("- a list", "a config is a mapping"),
        ("seed: !!python/name:os.getcwd", "could not determine a constructor"),
    ],
)
def test_a_bad_config_names_the_key_and_the_remedy(tmp_path, text, message):
    with pytest.raises(InputError) as refusal:
        load(tmp_path, text)
    assert message in str(refusal.value)
    assert "c.yaml" in str(refusal.value)


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("seed", "KEY=VALUE"),
        ("kernels.0.levels=1", "has no entry 0"),
        ("seed.x=1", "has no setting 'x'"),
    ],
)
def test_a_bad_override_is_refused(tmp_path, override, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, "seed: 1", override)


@pytest.mark.parametrize(
    "example", sorted(Path(__file__).parents[1].glob("configs/*.yaml")), ids=lambda p: p.name
)
def test_the_example_configs_are_valid(example):
    assert names(load_config(["graphs.zip"], None, str(example)))


def test_a_key_is_suggested_only_if_it_is_close():
    assert suggest("tiel", ["tile", "mode"]) == "Did you mean 'tile'?"
    assert suggest("directed", ["max_rejected", "paths"]) == "Choose from: max_rejected, paths."
