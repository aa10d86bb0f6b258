"""The built distribution works away from the checkout."""

import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]


def call(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def wheel(folder):
    call(sys.executable, "-m", "build", "--outdir", folder, ROOT)
    return str(next(folder.glob("*.whl")))


def git_url(folder):
    for name in ("pipeline", "flows"):
        shutil.copytree(ROOT / name, folder / name)
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    author = ["-c", "user.name=t", "-c", "user.email=t@t.invalid"]
    call("git", "init", cwd=folder)
    call("git", "add", ".", cwd=folder)
    call("git", *author, "commit", "-m.", cwd=folder)
    return f"git+{folder.as_uri()}"


@pytest.mark.parametrize("distribute", [wheel, git_url])
def test_it_runs_mutag_once_installed(data, tmp_path, distribute):
    home = tmp_path / "env"
    venv.create(home)
    python = home / "bin/python"
    packages = next(home.glob("lib/*/site-packages"))
    distribution = distribute(tmp_path / "dist")
    call(sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", distribution)
    installed = {path.name for path in packages.iterdir() if "dist-info" not in path.name}
    assert installed == {"graphgram", "graphgram_flows"}
    # This borrows the dependencies. The checkout's own path file is not followed from here.
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))

    location = call(python, "-c", "import graphgram; print(graphgram.__file__)", cwd=tmp_path)
    assert str(packages) in location
    mutag = data / "tu/MUTAG.zip"
    printed = call(home / "bin/graphgram", "run", mutag, "--store", "out", cwd=tmp_path)
    assert "188 kept" in printed
