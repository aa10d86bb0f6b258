"""Where the bytes come from, and how they become text."""

import gzip
import io
import sys
import tarfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from graphgram import GraphgramError, GraphgramWarning, InputError, read_graphs
from graphgram.readers import limits
from graphgram.support.id_lists import read_id_list

PADDING = "".join(f"C m{n}\n" for n in range(3000))


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        *(("µ-Müller", code) for code in ("utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252")),
        ("é", "cp1252"),
        ("アスピリン", "shift-jis"),
        ("東京", "shift-jis"),
    ],
)
@pytest.mark.parametrize("before", ["", PADDING], ids=["first", "late"])
def test_the_usual_encodings_need_no_setting(tmp_path, monkeypatch, name, encoding, before):
    monkeypatch.setattr("graphgram.readers.files._BLOCK", 1000)
    data = f"{before}CCO {name}\nCCN last\n".encode(encoding)
    (tmp_path / "m.smi").write_bytes(data)
    assert read_graphs(tmp_path / "m.smi").ids[-2] == name
    assert read_id_list("ids.txt", lambda: data)[-2] == f"CCO {name}"


@pytest.mark.parametrize(("name", "encoding"), [("аспирин", "cp1251"), ("阿司匹林", "gbk")])
def test_another_encoding_is_an_error_that_names_the_setting(tmp_path, name, encoding):
    (path := tmp_path / "m.smi").write_bytes(f"C a\nCCO {name}\n".encode(encoding))
    with pytest.raises(InputError, match=r"m\.smi, line 2: .*Set source\.encoding"):
        read_graphs(path)
    assert read_graphs(path, encoding=encoding).ids[1] == name
    with pytest.raises(InputError, match="encoding: got 'zlib', which is no encoding of text"):
        read_graphs(path, encoding="zlib")


def pipe(monkeypatch, data):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))


def tar_of(name, data, **fields):
    member, packed = tarfile.TarInfo(name), io.BytesIO()
    member.size = len(data)
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for key, value in fields.items():
            setattr(member, key, value)
        archive.addfile(member, io.BytesIO(data))
    return packed.getvalue()


@pytest.mark.parametrize(
    ("data", "ids"),
    [
        (b"CCO a\nCCN b\n", ["a", "b"]),
        (gzip.compress(b"graph,source,target\ng,1,2\nh,1,2\n"), ["g", "h"]),
        (tar_of("../up.smi", b"C a\n"), ["a"]),
    ],
    ids=["smi", "gzip", "tar"],
)
def test_standard_input(monkeypatch, data, ids):
    pipe(monkeypatch, data)
    assert read_graphs("-").ids.tolist() == ids
    pipe(monkeypatch, b"smiles,y\nC,1\nC(,1\n")
    with pytest.raises(InputError, match=r"^standard input, line 3"):
        read_graphs("-", strict=True)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (tar_of("m.smi", b"C a\n" * 999)[:-12], "damaged or cut off"),
        (tar_of("m.smi", b"", type=tarfile.SYMTYPE, linkname="other.smi"), "m.smi is a link"),
        (tar_of("m.smi", b"C\n" * (1 << 21)), "over the limit of 250 times"),
    ],
    ids=["cut off", "link", "bomb"],
)
def test_a_bad_tar(tmp_path, monkeypatch, data, message):
    monkeypatch.setattr(limits, "EXPANSION_ALLOWANCE", 1 << 20)
    (tmp_path / "m.tgz").write_bytes(data)
    with pytest.raises(InputError, match=f"m.tgz: .*{message}"):
        read_graphs(tmp_path / "m.tgz")


def test_a_tar_in_a_folder_is_read_only_if_nothing_else_is(tmp_path):
    (tmp_path / "backup.tar.gz").write_bytes(tar_of("m.smi", b"C old\n"))
    assert read_graphs(tmp_path).ids.tolist() == ["old"]
    (tmp_path / "m.smi").write_text("C new\n")
    with pytest.warns(GraphgramWarning, match=r"Not read: .*backup\.tar\.gz"):
        assert read_graphs(tmp_path).ids.tolist() == ["new"]


class Handler(SimpleHTTPRequestHandler):
    def send_header(self, name, value):
        is_cut = name == "Content-Length" and "cut" in self.path
        super().send_header(name, "999" if is_cut else value)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_web_address(tmp_path, site):
    for name in ("my set.smi.gz", "cut.smi"):
        (tmp_path / name).write_bytes(gzip.compress(b"C a\nC( b\nN c\n"))
    with pytest.warns(GraphgramWarning, match=f"{site}/my set.smi.gz, line 2"):
        assert read_graphs(f"{site}/my%20set.smi.gz").ids.tolist() == ["a", "c"]
    with pytest.raises(InputError, match=r"other\.smi: cannot download it .*404"):
        read_graphs(f"{site}/other.smi")
    with pytest.raises(GraphgramError, match="cut off"):
        read_graphs(f"{site}/cut.smi")
    with pytest.raises(InputError, match="names no file"):
        read_graphs(f"{site}/%2e%2e/m.smi")
