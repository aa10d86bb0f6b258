"""Forecasts and refusals. How near a forecast's time and memory come is for the benchmarks."""

import json
import re

import pytest

import graphgram
from graphgram.config import load_config
from graphgram.planning.forecast import forecast
from graphgram.store.objects import Objects
from running import QUICK, cli, flags, run, tiles


@pytest.mark.parametrize("mode", ["exact", "lowrank"])
def test_a_forecast_writes_nothing_and_gives_the_runs_tiles_and_disk(data, out, mode):
    source, settings = (
        data / "tu/BZR.zip",
        {"gram.mode": mode, "gram.tile": 128, "gram.landmarks": 64},
    )
    found = forecast(load_config([str(source)], str(out), None, QUICK | settings))
    assert not out.exists()
    store = run(source, out, settings)
    assert (found["graphs"], found["mode"], found["tiles"], found["obstacle"]) == (
        405,
        mode,
        tiles(store)[0],
        None,
    )
    assert found["disk_bytes"] == pytest.approx(
        sum(f.stat().st_size for f in out.rglob("*") if f.is_file()), rel=0.3
    )


@pytest.mark.slow
def test_a_large_input_is_sampled_and_a_job_that_cannot_fit_exits_2(data, out):
    source = data / "smiles/zinc250k.smi.gz"
    found = json.loads(cli("plan", source, "--store", out, "--json").stdout)
    assert (found["mode"], found["sampled"] < 5000) == ("lowrank", True)
    assert found["graphs"] == pytest.approx(249_455, rel=0.02)
    for command in ("plan", "run"):
        ran = cli(command, source, "--store", out, *flags({"gram.mode": "exact"}))
        assert ran.returncode == 2
        assert "It would fit with --set gram.mode=lowrank, or at most" in ran.stderr
    assert "judged by a sample" in ran.stderr


@pytest.mark.parametrize(
    ("settings", "memory", "disk", "message"),
    [
        (
            {"gram.tile": 4096, "compute.memory": "400 MB"},
            10**10,
            10**10,
            "but compute.memory is 400.0 MB",
        ),
        ({"gram.tile": 8192}, 6 * 10**8, 10**10, "but this machine has 600.0 MB"),
        ({"gram.tile": 1024}, 10**10, 10**6, "but the disk has room for 1.0 MB"),
    ],
)
def test_what_a_refusal_says_would_fit_does(
    source, out, monkeypatch, settings, memory, disk, message
):
    monkeypatch.setattr("graphgram.planning.refusal.usable_memory", lambda: memory)
    monkeypatch.setattr(Objects, "free_bytes", lambda _: disk)
    with pytest.raises(graphgram.InputError, match=message) as refusal:
        run(source, out, settings)
    remedies = re.findall(r"--set ([\w.]+)=([\w.]*\w)", str(refusal.value))
    assert remedies
    for key, value in remedies:
        config = load_config([str(source)], str(out), None, QUICK | settings | {key: value})
        assert forecast(config)["obstacle"] is None


def test_a_forecast_counts_uneven_files_and_minds_the_rejects(tmp_path):
    for number in range(1, 60):
        (tmp_path / f"{number}.smi").write_text(f"CCO m{number}\n")
    (tmp_path / "long.smi").write_text(
        "".join(f"{'CCN' if n % 3 else 'C(C'} n{n}\n" for n in range(1, 301))
    )
    found = forecast(load_config([str(tmp_path)], None, None, QUICK))
    assert (found["graphs"], found["rejected"]) == (259, 100)
    with pytest.raises(
        graphgram.InputError, match=r"source\.max_rejected allows\. The first is at .*line 3"
    ):
        forecast(load_config([str(tmp_path)], None, None, QUICK | {"source.max_rejected": 0.1}))
