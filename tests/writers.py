"""A collection in each format. Every writer takes a new folder, and returns the path to read."""

import gzip
import io
import itertools
import json
import re
import zipfile

import networkx as nx
import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from builders import to_networkx, write_tu
from graphgram.store.objects import Objects
from graphgram.store.shards import path_of, write_graphs


def _features(graph):
    return graph.node_labels[:, None] if graph.node_attributes is None else graph.node_attributes


def _rows(graphs):
    return [
        {
            "id": graph.ids[0],
            "edge_index": graph.edges.T.tolist(),
            "num_nodes": int(graph.node_counts[0]),
            "node_feat": _features(graph).tolist(),
            "edge_attr": graph.edge_labels[:, None].tolist(),
            "y": [int(graph.classes[0])],
        }
        for graph in graphs
    ]


def jsonl(folder, graphs):
    (folder / "graphs.jsonl").write_text(
        "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in _rows(graphs))
    )
    return folder / "graphs.jsonl"


def parquet(folder, graphs):
    pq.write_table(pa.Table.from_pylist(_rows(graphs)), folder / "graphs.parquet", row_group_size=5)
    return folder / "graphs.parquet"


def shards(folder, graphs):
    for number, start in enumerate(range(0, len(graphs), 5)):
        write_graphs(Objects(folder), path_of(number), graphs[start : start + 5])
    return folder


def gin(folder, graphs):
    lines = [str(len(graphs))]
    for graph, other in zip(graphs, to_networkx(graphs), strict=True):
        lines.append(f"{len(other)} {graph.classes[0]}")
        for node, data in other.nodes(data=True):
            words = [data["label"], other.degree[node], *other[node], *data.get("attributes", [])]
            lines.append(" ".join(map(str, words)))
    (folder / "graphs.txt").write_text("\n".join(lines) + "\n")
    return folder / "graphs.txt"


def ogb(folder, graphs):
    (folder / "raw").mkdir()
    files = {
        "num-node-list": graphs.node_counts,
        "num-edge-list": np.diff(graphs.edge_offsets),
        "edge": graphs.edges,
        "node-feat": _features(graphs),
        "edge-feat": graphs.edge_labels,
        "graph-label": graphs.classes,
    }
    for name, values in files.items():
        with gzip.open(folder / f"raw/{name}.csv.gz", "wt") as file:
            np.savetxt(file, values, fmt="%s", delimiter=",")
    return folder


def karateclub(folder, graphs):
    # A self loop keeps an isolated node in the list.
    lists = {
        g.ids[0]: g.edges.tolist() + [[node, node] for node in range(g.node_counts[0])]
        for g in graphs
    }
    (folder / "graphs.json").write_text(json.dumps(lists, ensure_ascii=False))
    rows = [f"{name},{value}\n" for name, value in zip(graphs.ids, graphs.classes, strict=True)]
    (folder / "target.csv").write_text("id,target\n" + "".join(reversed(rows)))
    return folder


def _write_files(folder, graphs, write, suffix, label_key):
    for name, value, graph in zip(graphs.ids, graphs.classes, to_networkx(graphs), strict=True):
        graph.graph["class"] = value
        for _, data in graph.nodes(data=True):
            data |= {f"x{n}": x for n, x in enumerate(data.pop("attributes", []))}
            data[label_key] = data.pop("label")
        write(graph, folder / f"{name}{suffix}")
    return folder


def graphml(folder, graphs):
    return _write_files(folder, graphs, nx.write_graphml, ".graphml", "label")


def gml(folder, graphs):
    # networkx puts a node's name in `label`.
    return _write_files(folder, graphs, nx.write_gml, ".gml", "node_label")


def node_link(folder, graphs):
    def write(graph, path):
        path.write_text(json.dumps(nx.node_link_data(graph, edges="links"), indent=1))

    return _write_files(folder, graphs, write, ".json", "label")


def _with_listed_classes(folder, graphs):
    in_order = sorted(zip(graphs.ids, graphs.classes, strict=True), key=lambda g: _natural(g[0]))
    (folder / "labels.txt").write_text("".join(f"{name}\n" for _, name in in_order))
    return folder


def _natural(name):
    return re.sub("[0-9]+", lambda digits: digits[0].zfill(9), f"{name}."), name


def gexf(folder, graphs):
    def write(graph, path):
        for _, _, data in graph.edges(data=True):
            data["edge_label"] = data.pop("label")
        nx.write_gexf(graph, path)

    return _with_listed_classes(_write_files(folder, graphs, write, ".gexf", "node_label"), graphs)


def gxl(folder, graphs):
    def attributes(data):
        return "".join(f'<attr name="{k}"><string>{v}</string></attr>' for k, v in data.items())

    def write(graph, path):
        lines = [f'<gxl><graph edgemode="undirected">{attributes(graph.graph)}']
        lines += [f'<node id="_{n}">{attributes(data)}</node>' for n, data in graph.nodes.items()]
        lines += [
            f'<edge from="_{u}" to="_{v}">{attributes(data)}</edge>'
            for u, v, data in graph.edges(data=True)
        ]
        path.write_text("\n".join([*lines, "</graph></gxl>\n"]))

    return _write_files(folder, graphs, write, ".gxl", "label")


def gephi_tables(folder, graphs):
    def write(graph, path):
        names = list(graph.nodes[0])
        nodes = [[node, *data.values()] for node, data in graph.nodes.items()]
        edges = [[u, v, "Undirected", label] for u, v, label in graph.edges(data="label")]
        for role, rows in (
            ("nodes", [["Id", *names], *nodes]),
            ("edges", [["Source", "Target", "Type", "Label"], *edges]),
        ):
            text = "".join(",".join(map(str, row)) + "\n" for row in rows)
            path.with_name(f"{path.stem} {role}.csv").write_text(text)

    return _with_listed_classes(_write_files(folder, graphs, write, ".csv", "node_label"), graphs)


def edge_lists(folder, graphs):
    for name, graph in zip(graphs.ids, to_networkx(graphs), strict=True):
        # Self loops keep the isolated nodes, and the order of all.
        loops = "".join(f"{node} {node}\n" for node in graph)
        edges = "".join(f"{line}\n" for line in nx.generate_edgelist(graph))
        (folder / f"{name}.edgelist").write_text(f"# {name}\n{loops}{edges}")
    return _with_listed_classes(folder, graphs)


def gspan(folder, graphs):
    lines = []
    for graph, other in zip(graphs, to_networkx(graphs), strict=True):
        lines.append(f"t # {graph.ids[0]} {graph.classes[0]}")
        lines += [f"v {node} {label}" for node, label in other.nodes(data="label")]
        lines += [f"e {u} {v} {label}" for u, v, label in other.edges(data="label")]
    (folder / "graphs.txt").write_text("\n".join([*lines, "t # -1\n"]))
    return folder / "graphs.txt"


def graph6(folder, graphs):
    writers = itertools.cycle([nx.to_graph6_bytes, nx.to_sparse6_bytes])
    lines = [next(writers)(graph, header=False) for graph in to_networkx(graphs)]
    (folder / "graphs.g6").write_bytes(b"".join(lines))
    return folder / "graphs.g6"


def npy(folder, graphs):
    for graph in graphs:
        np.save(folder / f"{graph.ids[0]}.npy", graph.adjacency().toarray())
    return folder


def _tables(graphs):
    """Return the tables, with different graphs' nodes interleaved and the edges shuffled."""
    nodes, edges = [], []
    for name, graph in zip(graphs.ids, to_networkx(graphs), strict=True):
        for node, data in graph.nodes(data=True):
            reals = {f"x{n}": x for n, x in enumerate(data.get("attributes", []))}
            nodes.append(
                {"graph_id": name, "node_id": f"n{node:03}", "label": data["label"]} | reals
            )
        edges += [
            (f"n{u:03}", f"n{v:03}", name, label) for u, v, label in graph.edges(data="label")
        ]
    edges = [edges[n] for n in np.random.default_rng(0).permutation(len(edges))]
    return {
        "nodes": pa.Table.from_pylist(sorted(nodes, key=lambda node: node["node_id"])),
        "edges": pa.table(
            list(zip(*edges, strict=True)), names=["source", "target", "graph_id", "label"]
        ),
        "graphs": pa.table({"graph_id": graphs.ids.tolist(), "class": graphs.classes.tolist()}),
    }


def csv_tables(folder, graphs):
    for name, table in _tables(graphs).items():
        options = pyarrow.csv.WriteOptions(quoting_style="none", quoting_header="none")
        pyarrow.csv.write_csv(table, folder / f"{name}.csv", options)
    return folder


def parquet_tables(folder, graphs):
    for name, table in _tables(graphs).items():
        pq.write_table(table, folder / f"{name}.parquet")
    return folder


def workbook(folder, graphs):
    book = openpyxl.Workbook()
    for name, table in _tables(graphs).items():
        sheet = book.create_sheet(name)
        # openpyxl would write a number with too few digits to read back the same.
        for row in [table.column_names, *(row.values() for row in table.to_pylist())]:
            sheet.append([repr(cell) if isinstance(cell, float) else cell for cell in row])
    saved = io.BytesIO()
    book.save(saved)
    # Compressed, its time stamps would change its length, which a seeded test must not see vary.
    with zipfile.ZipFile(saved) as packed, zipfile.ZipFile(folder / "graphs.xlsx", "w") as plain:
        for name in packed.namelist():
            plain.writestr(name, packed.read(name))
    return folder / "graphs.xlsx"


tu = write_tu
WRITERS = [
    tu,
    jsonl,
    parquet,
    shards,
    gin,
    ogb,
    karateclub,
    graphml,
    gml,
    csv_tables,
    parquet_tables,
    workbook,
    node_link,
    gexf,
    gxl,
    gephi_tables,
    edge_lists,
    gspan,
    graph6,
    npy,
]
