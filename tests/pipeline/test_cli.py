import json
import os
import pty
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
import typer

import graphgram
from graphgram.cli.app import app
from running import COMMAND, QUICK, cli, flags


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "graphs", "rejected"),
    [
        ("tu/MUTAG.zip", 188, 0),
        ("tu/BZR.zip", 405, 0),
        ("tu/PROTEINS_full.zip", 1113, 0),
        ("tu/IMDB-BINARY.zip", 1000, 0),
        ("tu/DD.zip", 1178, 0),
        ("tu/NCI1.zip", 4110, 0),
        ("smiles/BBBP.csv", 2039, 11),
    ],
)
def test_real_datasets_run_with_no_config(data, out, name, graphs, rejected):
    ran = cli("run", data / name, "--store", out)
    assert ran.returncode == 0, ran.stderr
    assert str(out) in ran.stdout
    assert "\x1b" not in ran.stderr

    summary = json.loads(cli("inspect", out, "--json").stdout)
    assert [summary[key] for key in ("graphs", "rejected", "mode", "complete")] == [
        graphs,
        rejected,
        "exact",
        True,
    ]
    assert list(summary["weights"]) == summary["kernels"]
    assert sum(summary["weights"].values()) == pytest.approx(1)
    assert sum(summary["cluster_sizes"]) == graphs > max(summary["cluster_sizes"])
    assert (summary["scores"] is None) == name.endswith(".csv")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run"], "nothing to read"),
        (["run", "absent.zip"], "absent.zip"),
        (
            ["run", "source", "--set", "gram.tiel=4"],
            "gram.tiel: no such setting. Did you mean 'tile'?",
        ),
        (["run", "source", "--config", "absent.yaml"], "absent.yaml: cannot read"),
        (["inspect", "source"], "not a graphgram store"),
    ],
)
@pytest.mark.slow
def test_bad_input_exits_2_with_no_traceback_and_nothing_written(
    source, tmp_path, arguments, message
):
    ran = cli(*arguments, cwd=tmp_path)
    assert ran.returncode == 2
    assert message in ran.stderr
    assert "Traceback" not in ran.stderr
    assert list(tmp_path.iterdir()) == [source]


@pytest.mark.slow
def test_a_terminal_gets_progress_bars(source, tmp_path):
    ours, theirs = pty.openpty()
    command = [*COMMAND, "run", source, *flags(QUICK), "--clusters", "3"]
    with subprocess.Popen(
        command, stdout=theirs, stderr=theirs, cwd=tmp_path, env=os.environ | {"TERM": "xterm"}
    ):
        os.close(theirs)
        shown = b""
        with open(ours, "rb", buffering=0) as terminal, suppress(OSError):  # noqa: PTH123
            while text := terminal.read(4096):
                shown += text
    assert all(
        text in shown.decode()
        for text in ("gram: tiles", "━", "24/24", "left", "clusters  3, with sizes")
    )
    assert graphgram.open(tmp_path / "source.graphgram").complete


@pytest.mark.parametrize(
    ("statement", "absent"),
    [
        ("import graphgram, graphgram.cli", "numpy prefect dask zarr torch"),
        ("import graphgram; graphgram.open", "numba prefect dask zarr torch sklearn"),
        (
            "import graphgram, numpy; "
            "graphgram.GraphClustering(2).fit([numpy.tri(n) for n in range(2, 9)])",
            "prefect dask distributed zarr torch rdkit networkx",
        ),
    ],
)
@pytest.mark.slow
def test_imports_stay_light(statement, absent):
    script = f"{statement}; import sys; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout.split()
    assert "graphgram" in loaded
    assert not set(absent.split()) & set(loaded)


def test_each_commands_help_has_an_example_of_it(capsys):
    for name in typer.main.get_command(app).commands:
        app([name, "--help"], standalone_mode=False)
        assert f"Example: graphgram {name} " in capsys.readouterr().out


@pytest.mark.slow
def test_the_published_ptc_fm_result_from_our_own_kernels(data, out):
    config = Path(__file__).parents[2] / "configs/classical.yaml"
    ran = cli("run", data / "tu/PTC_FM.zip", "--store", out, "--config", config, "--clusters", "2")
    assert "ACC 0.6390  NMI 0.0394  ARI 0.0637" in ran.stdout
