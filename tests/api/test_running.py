"""`graphgram.run` and `append`, on every kind of input and every kind of worker."""

import gc
import logging
import subprocess
import sys
import textwrap
import weakref

import networkx as nx
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import torch
from distributed import Client, get_task_stream
from rdkit import Chem
from torch_geometric.data import Data

import graphgram
from builders import random_graphs, random_smiles, to_networkx, weighted_graphs, write_named
from graphgram.readers import fetched, given
from running import QUICK, everything, matrices, run, snapshot, tiles, verify

pytestmark = pytest.mark.filterwarnings("ignore::graphgram.GraphgramWarning")
ON_ANY_WORKERS = {key: value for key, value in QUICK.items() if key != "compute.workers"}
MOLECULES = QUICK | {"kernels": ["ecfp"]}


@pytest.fixture
def out(tmp_path, monkeypatch):
    monkeypatch.setattr(given, "_GRAPHS_PER_FILE", 7)
    return tmp_path / "out"


def as_pyg(graph):
    ends = torch.tensor(np.vstack([graph.edges, graph.edges[:, ::-1]]).T, dtype=torch.long)
    return Data(
        id=graph.ids[0],
        edge_index=ends,
        kind=torch.tensor(graph.node_labels),
        x=torch.tensor(graph.node_attributes),
        edge_attr=torch.tensor(np.tile(graph.edge_labels, 2)),
        y=torch.tensor([int(graph.classes[0])]),
    )


def as_tables(graphs):
    owners = np.repeat(graphs.ids, graphs.node_counts)
    numbers = np.concatenate([np.arange(count) for count in graphs.node_counts])
    x, y = graphs.node_attributes.T
    edges = {
        "source": graphs.edges[:, 0],
        "target": graphs.edges[:, 1],
        "label": graphs.edge_labels,
    }
    return {
        "graphs": pa.table({"graph_id": graphs.ids, "class": graphs.classes}),
        "nodes": pd.DataFrame(
            {"graph_id": owners, "node": numbers, "label": graphs.node_labels, "x": x, "y": y}
        ),
        "edges": pd.DataFrame(
            {"graph_id": np.repeat(graphs.ids, np.diff(graphs.edge_offsets)), **edges}
        ),
    }


WAYS = {
    "Graphs": lambda graphs: (graphs, {}),
    "networkx": lambda graphs: (iter(graphs.to_networkx()), {}),
    "with ids": lambda g: (pd.Series(to_networkx(g)), {"ids": iter(g.ids), "classes": g.classes}),
    "PyG": lambda graphs: (map(as_pyg, graphs), {"node_labels": ["kind"]}),
    "tables": lambda graphs: (as_tables(graphs), {}),
}


@pytest.mark.parametrize("way", WAYS)
def test_graphs_in_memory_give_the_store_that_their_file_gives(tmp_path, out, way):
    graphs = random_graphs(0, 30)
    expected = run(write_named(tmp_path / "graphs.parquet", graphs), tmp_path / "expected")
    items, options = WAYS[way](graphs)
    store = graphgram.run(items, out, **options, **QUICK)
    assert everything(store) == everything(expected)
    assert store.graphs[:].digests().tolist() == graphs.digests().tolist()
    assert store.classes.tolist() == graphs.classes.astype(int).tolist()
    assert not fetched.from_memory("").exists()

    items, options = WAYS[way](graphs)
    assert tiles(graphgram.run(items, out, **options, **QUICK))[0] == 0


SMILES = list(dict.fromkeys(random_smiles(0, 30)))
NAMES = [f"m{n}" for n in range(len(SMILES))]
TARGETS = np.linspace(0, 1, len(SMILES))


def frame():
    mixed = [1, "two"] + [None] * (len(SMILES) - 2)
    objects = list(map(Chem.MolFromSmiles, SMILES))
    return pd.DataFrame(
        {"name": NAMES, "SMILES": SMILES, "y": TARGETS, "note": mixed, "mol": objects}
    )


def supplier():
    table = frame()[["SMILES", "name", "y"]].to_csv(index=False)
    return Chem.SmilesMolSupplierFromText(table, delimiter=",", titleLine=True)


@pytest.mark.parametrize(
    ("make", "options"),
    [
        (frame, {"id_column": "name", "class_column": "y"}),
        (lambda: frame().set_index("name"), {"classes": "y"}),
        (lambda: (frame()[:10], frame()[10:]), {"ids": "name", "classes": "y"}),
        (
            lambda: pa.table(frame()[["name", "SMILES", "y"]]).to_reader(4),
            {"ids": "name", "classes": "y"},
        ),
        (lambda: frame()["mol"], {"ids": NAMES, "classes": TARGETS}),
        (supplier, {"ids": "_Name", "classes": "y"}),
    ],
)
def test_molecules_in_every_form(out, make, options):
    store = graphgram.run(make(), out, **options, **MOLECULES)
    assert store.ids == NAMES
    assert store.classes.tolist() == TARGETS.tolist()
    assert list(map(Chem.MolToSmiles, store.graphs[:].to_rdkit())) == list(
        map(Chem.CanonSmiles, SMILES)
    )


def test_a_bad_smiles_is_a_reject_with_its_row_and_a_warning(out):
    column = pd.Series([*SMILES[:5], "C1CC", None, *SMILES[5:]])
    with pytest.warns(graphgram.GraphgramWarning, match="line 6") as caught:
        store = graphgram.run(column, out, **MOLECULES)
    assert {warning.filename for warning in caught} == {__file__}
    assert store.rejects["line"].to_pylist() == [6, 7]
    assert store.rejects["file"][0].as_py().startswith("memory:tables-")


def test_a_generator_is_not_held_in_memory(out):
    alive, most = weakref.WeakSet(), 0

    def rings():
        nonlocal most
        for size in range(3, 40):
            graph = nx.cycle_graph(size)
            alive.add(graph)
            if size % 12 == 0:
                gc.collect()
                most = max(most, len(alive))
            yield graph

    assert graphgram.run(rings(), out, **QUICK).ids == [f"#{n}" for n in range(37)]
    assert most <= 14


def test_weights_and_direction_survive_the_store(out):
    graphs = weighted_graphs(0, 20)
    back = graphgram.as_graphs(graphgram.run(graphs, out, **QUICK).graphs[:].to_networkx())
    for field in (
        "ids",
        "edges",
        "edge_labels",
        "edge_weights",
        "edge_directions",
        "node_attributes",
    ):
        np.testing.assert_array_equal(getattr(back, field), getattr(graphs, field))


def test_graphs_with_no_ids_can_be_appended_once(out):
    first, more = ([make(n) for n in range(4, 16)] for make in (nx.path_graph, nx.wheel_graph))
    before = matrices(graphgram.run(first, out, **QUICK))
    quiet = {"compute": {"workers": 0}, "report": False}
    for graphs in (more, more, first):
        store = graphgram.append(iter(graphs), out, **quiet)
        assert (len(store), len(store.rejects)) == (24, 0)
    assert store.graphs[12:].node_counts.tolist() == list(range(4, 16))
    np.testing.assert_array_equal(matrices(store)[:, :12, :12], before)
    store = graphgram.append(None, out, refit=True, clusters=3, **quiet)
    assert len(set(store.clusters["cluster"].to_pylist())) == 3


def test_files_and_objects_share_a_store(tmp_path, out):
    frame()[["name", "SMILES", "y"]][:20].to_csv(tmp_path / "first.csv", index=False)
    graphgram.run(tmp_path / "first.csv", out, id_column="name", **MOLECULES)
    graphgram.append(frame()[20:24], out, **MOLECULES)
    store = graphgram.append(frame()["mol"][24:], out, ids=NAMES[24:], **MOLECULES)
    assert store.ids == NAMES
    store.export("clusters", tmp_path / "joined.csv", join=True)
    assert pd.read_csv(tmp_path / "joined.csv")["y"].notna().sum() == 20


def test_a_lost_shard_of_graphs_from_memory_is_mended_by_the_same_call(out):
    graphs = random_graphs(0, 20)
    before = everything(graphgram.run(graphs, out, **QUICK))
    next((out / "graphs").iterdir()).unlink()
    with pytest.raises(graphgram.StoreError, match=r"memory:graphs.*repeat the run"):
        verify(out, repair=True)
    assert everything(graphgram.run(graphs, out, **QUICK)) == before


def test_settings_come_from_a_file_sections_and_estimators(tmp_path, out):
    (tmp_path / "config.yaml").write_text("gram: {tile: 8, mode: exact}\nseed: 3")
    kernels = [graphgram.CoreKernel(base=graphgram.VertexHistogramKernel()), {"kind": "wl"}]
    settings = {"gram": {"mode": "lowrank"}, "compute": {"workers": 0}, "report": False}
    store = graphgram.run(
        random_graphs(0, 20), out, config=tmp_path / "config.yaml", kernels=kernels, **settings
    )
    assert store.kernel_names == ["core", "wl"]
    assert (store.summary()["mode"], store.to_xarray()["wl"].chunks[0][0]) == ("lowrank", 8)


def labelled(size):
    graph = nx.path_graph(size)
    nx.set_node_attributes(graph, 1, "label")
    return graph


PATHS = [nx.path_graph(n) for n in range(2, 12)]


@pytest.mark.parametrize(
    ("items", "options", "message"),
    [
        ([], {}, "There are no graphs"),
        (PATHS[0], {}, "got one Graph. Put it in a list"),
        ([*PATHS, nx.Graph()], {}, "Graph '#10' has no nodes"),
        ([*PATHS, None], {}, "Graph '#10' is None"),
        ([*PATHS[:7], labelled(3)], {}, "those from '#7' on have node labels"),
        (PATHS, {"classes": [1, 2]}, "There are 2 classes for"),
        (PATHS, {"classes": range(11)}, "There are 11 classes for 10 graphs"),
        (PATHS, {"classes": "kind"}, "no graph has a value of its own under the key 'kind'"),
        (PATHS, {"class_column": "kind"}, "For objects, give classes"),
        (PATHS, {"cluters": 2}, "Did you mean 'cluster"),
        (PATHS, {"client": "tcp://127.0.0.1:1"}, "other workers than those of the client"),
        (["CCO", "CCN"], {}, "If these are SMILES"),
        ({"a": PATHS[0]}, {}, "no key 'a'"),
        ({"edges": PATHS}, {}, "Expected only tables"),
        (pd.Series(["CCO"]), {"classes": [1]}, "Give the name of their column"),
        (pd.DataFrame({"a": [1], "b": [2]}), {}, "memory:tables-"),
        ("memory:graphs-0", {}, "given from Python"),
    ],
)
def test_bad_input_leaves_the_store_as_it_was(out, items, options, message):
    graphgram.run(PATHS, out, **QUICK)
    before = {path: data for path, data in snapshot(out).items() if path.name != "lease"}
    with pytest.raises(graphgram.InputError, match=message):
        graphgram.run(items, out, **options, **QUICK)
    assert before.items() <= snapshot(out).items()


def test_progress_is_shown_only_if_asked_for_and_the_log_is_left_as_it_was(out, capsys):
    logger = logging.getLogger("graphgram")
    state = logger.level, logger.propagate, list(logger.handlers)
    graphgram.run(PATHS, out, progress=True, **QUICK)
    assert "ingest: 10 graphs" in capsys.readouterr().err
    assert (logger.level, logger.propagate, logger.handlers) == state


@pytest.mark.slow
@pytest.mark.parametrize("processes", [True, False])
def test_the_given_or_active_client_does_the_work_and_stays_open(tmp_path, out, processes):
    graphs = random_graphs(0, 40)
    graphgram.run(graphs[:30], tmp_path / "expected", **QUICK)
    expected = everything(graphgram.append(graphs[30:], tmp_path / "expected", **QUICK))
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp://"}
    with Client(n_workers=1, threads_per_worker=2, processes=processes, **options) as client:
        with get_task_stream(client) as of_run:
            graphgram.run(graphs[:30], out, **ON_ANY_WORKERS)
        with get_task_stream(client) as of_append:
            store = graphgram.append(graphs[30:], out, client=client, report=False)
        assert of_run.data
        assert of_append.data
        assert client.submit(abs, -1).result() == 1
    assert everything(store) == expected
    with pytest.raises(graphgram.InputError, match="closed"):
        graphgram.run(graphs, out, client=client)


@pytest.mark.slow
def test_a_script_needs_no_guard_and_loads_no_prefect(tmp_path):
    script = """
        import sys, networkx, graphgram
        print("started", flush=True)
        graphs = map(networkx.path_graph, range(2, 30))
        print(len(graphgram.run(graphs, "out", compute={"workers": 2}, report=False)))
        print("prefect" in sys.modules, __spec__)
    """
    (tmp_path / "script.py").write_text(textwrap.dedent(script))
    done = subprocess.run(
        [sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True, timeout=120
    )
    assert done.stdout.splitlines() == ["started", "28", "False None"], done.stderr


def test_a_last_batch_is_read_as_the_first_was(out):
    ends = torch.tensor([[0, 1], [1, 0]])
    items = [Data(torch.tensor([[n / 9], [0.5]]), ends, y=torch.tensor(n % 2)) for n in range(7)]
    items.append(Data(torch.tensor([[0.0], [1.0]]), ends))
    store = graphgram.run(items, out, classes="y", **QUICK | {"kernels": ["mmd"]})
    assert store.graphs[-1].node_attributes.tolist() == [[0], [1]]
    assert np.isnan(store.classes).tolist() == [False] * 7 + [True]


def test_a_config_file_names_the_keys_of_objects(tmp_path, out):
    graphs = random_graphs(0, 12)
    config = tmp_path / "config.yaml"
    config.write_text("source: {node_labels: kind}")
    store = graphgram.run(map(as_pyg, graphs), out, config=config, **QUICK)
    assert store.graphs[:].digests().tolist() == graphs.digests().tolist()
    with pytest.raises(graphgram.InputError, match="Did you mean 'classes'"):
        graphgram.run(graphs, out, clases=graphs.classes)


def test_a_question_may_repeat_ids_and_come_in_several_arguments(out):
    store = graphgram.run(frame(), out, ids="name", **MOLECULES)
    values = store.similarities(frame().iloc[[0, 0]], frame().iloc[[1]])
    np.testing.assert_allclose(values, store.kernel("combined")[:][[0, 0, 1]], atol=1e-5)
    assert store.assign(*frame()["mol"][:2])["id"].to_pylist() == ["#0", "#1"]
    assert store.assign(store.graphs[:2], ids=["x", "y"])["id"].to_pylist() == ["x", "y"]
    with pytest.raises(graphgram.InputError, match="bogus: no such setting"):
        store.assign(store.graphs[:2], bogus=1)
