import shutil
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

import graphgram
from builders import random_graphs, write_tu
from graphgram.config import load_config
from graphgram.readers import download


@pytest.fixture
def served(tmp_path, monkeypatch):
    """Return the folder that a local server offers, which holds TOY.zip."""
    folder = tmp_path / "served"
    shutil.make_archive(folder / "TOY", "zip", write_tu(tmp_path / "TOY", random_graphs(0)))
    with HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)
    ) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setenv("GRAPHGRAM_TU_URL", f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setenv("GRAPHGRAM_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield folder
        server.shutdown()


def test_a_dataset_is_downloaded_once(served, tmp_path):
    expected = graphgram.read_graphs(tmp_path / "TOY").ids.tolist()
    assert graphgram.read_graphs("tu:TOY").ids.tolist() == expected
    (served / "TOY.zip").unlink()
    assert graphgram.read_graphs("tu:TOY").ids.tolist() == expected
    assert load_config(["tu:TOY"]).store_uri == "TOY.graphgram"


@pytest.mark.parametrize(
    ("name", "message"),
    [("toy", "there is no .*toy.zip. Check the name"), ("../TOY", "no name of")],
)
def test_a_wrong_name_is_bad_input(served, name, message):
    with pytest.raises(graphgram.InputError, match=message):
        graphgram.read_graphs(f"tu:{name}")


@pytest.mark.parametrize("fault", ["cut off", "larger than the limit"])
def test_a_bad_download_is_not_kept(served, tmp_path, monkeypatch, fault):
    if fault == "cut off":
        (served / "TOY.zip").write_bytes((served / "TOY.zip").read_bytes()[:-30])
    else:
        monkeypatch.setattr(download, "MOST_BYTES", 100)
    with pytest.raises(graphgram.GraphgramError, match=f"cannot download .*{fault}"):
        graphgram.read_graphs("tu:TOY")
    assert not list((tmp_path / "cache/tu").iterdir())
