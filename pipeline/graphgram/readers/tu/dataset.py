"""A TU dataset as a source of graphs."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from typing import Self

import numpy as np

from graphgram.graphs import Contents
from graphgram.packing import pack
from graphgram.readers.errors import UnmetSettingError
from graphgram.readers.files import File
from graphgram.readers.numbers import NumberRows, count_columns, open_optional_rows, open_rows
from graphgram.readers.parts import Job, Part, Reject
from graphgram.readers.settings import SourceSettings
from graphgram.readers.source import Source
from graphgram.readers.tu.files import TUFiles, WeightColumn, find_files, stem_of
from graphgram.readers.tu.shards import LABEL, LINE, WEIGHT, edges_by_shard, node_offsets_of
from graphgram.readers.values import class_name, record_id
from graphgram.support.arrays import Ints, offsets_of


class TUDataset(Source):
    format = "tu"
    description = "a TU dataset"
    settings_used = ("edge_weights",)
    fills_folder = True

    def __init__(self, file: File, settings: SourceSettings) -> None:
        super().__init__(file, settings)
        files, others = find_files(file)
        self._files = files
        self.files = list(filter(None, files))
        self.reading = [part is not None for part in files]
        self.name = f"{file.folder}/{stem_of(file)}"
        self.contents = Contents(
            node_labels=files.node_labels is not None,
            node_attributes=count_columns(files.node_attributes) if files.node_attributes else 0,
            edge_labels=files.edge_labels is not None,
        )
        self._weights = self._find_weights(others.get("edge_attributes"))
        self.further_files = [self._weights.file] if self._weights else []
        self.ignored = [other for other in others.values() if other not in self.further_files]
        self.notes += [f"not used: {unused.name}" for unused in self.ignored]
        for labels in filter(None, (files.node_labels, files.edge_labels)):
            columns = count_columns(labels)
            if columns > 1:
                self.notes.append(f"the {columns} columns of {labels.name} make one label")

    @classmethod
    def recognises(cls, file: File, settings: SourceSettings) -> bool:
        return stem_of(file) is not None

    @classmethod
    def open_all(cls, files: Sequence[File], settings: SourceSettings) -> list[Self]:
        one_of_each = {(file.folder, stem_of(file)): file for file in files}
        return [cls(file, settings) for file in one_of_each.values()]

    def _find_weights(self, attributes: File | None) -> WeightColumn | None:
        """Return the column of the edges' attributes that the settings name, or the only one."""
        wanted = self.settings.edge_weights
        width = count_columns(attributes) if attributes else 0
        if wanted is None and width > 1:
            self.cautions.append(
                f"{attributes}: its {width} columns are not used. To take one as the edges' "
                "weights, set source.edge_weights to its number. [] takes none."
            )
        if wanted is None:
            wanted = ("1",) if width == 1 else ()
        if not wanted:
            return None
        if not (attributes and wanted[0].isdecimal() and 1 <= int(wanted[0]) <= width):
            raise UnmetSettingError(
                f"{self.name}: source.edge_weights is '{wanted[0]}', but the edges have {width} "
                "columns of attributes. Give the number of one, or remove the setting.",
                "edge_weights",
            )
        self.notes.append(f"edge weights from column {wanted[0]} of {attributes.name}")
        return WeightColumn(attributes, int(wanted[0]) - 1)

    def split(self, size: int) -> Iterator[Job]:
        files = self._files
        node_offsets = node_offsets_of(files.indicator)
        count = len(node_offsets) - 1
        each_node = f"line of {files.indicator}"
        each_graph = f"of the {count:,} graphs in {files.indicator}"

        with ExitStack() as stack:
            indicator = stack.enter_context(open_rows(files.indicator, "node"))
            labels = open_optional_rows(stack, files.node_labels, each_node)
            attributes = open_optional_rows(stack, files.node_attributes, each_node)
            classes = open_optional_rows(stack, files.classes, each_graph)
            shards = edges_by_shard(files, self._weights, node_offsets, size)
            stack.enter_context(closing(shards))
            for shard, edges in enumerate(shards):
                start = shard * size
                stop = min(start + size, count)
                graphs = range(start + 1, stop + 1)  # The files count from 1.
                nodes = range(node_offsets[start] + 1, node_offsets[stop] + 1)
                yield _ShardRows(
                    files=files,
                    digest=self.digest,
                    graphs=graphs,
                    nodes=nodes,
                    edges=edges,
                    directed=bool(self.settings.directed),
                    indicator=indicator.take(len(nodes)),
                    labels=labels.take(len(nodes)) if labels else None,
                    attributes=attributes.take(len(nodes)) if attributes else None,
                    classes=classes.take(len(graphs)) if classes else None,
                ).assemble


@dataclass(frozen=True)
class _ShardRows:
    """The rows of consecutive graphs. `graphs`, `nodes` and `edges` use the files' own numbers."""

    files: TUFiles
    digest: str
    graphs: range
    nodes: range
    edges: Ints  # Rows of source, target, label, line and perhaps the bits of a weight.
    directed: bool
    indicator: NumberRows
    labels: NumberRows | None
    attributes: NumberRows | None
    classes: NumberRows | None

    def assemble(self) -> Part:
        """Return the shard's graphs and rejects."""
        node_graphs = self.indicator.as_indices()[:, 0] - self.graphs.start
        node_counts = np.bincount(node_graphs, minlength=len(self.graphs))
        node_offsets = offsets_of(node_counts)
        edge_graphs, ends = self._local_edges(node_graphs, node_offsets)
        rejects = self._find_rejects(node_graphs, node_offsets)

        kept = np.ones(len(self.graphs), bool)
        kept[list(rejects)] = False
        # Without rejects, a slice spares copying every array.
        nodes = kept[node_graphs] if rejects else slice(None)
        edges = kept[edge_graphs] if rejects else slice(None)
        classes = None
        if self.classes:
            classes = list(map(class_name, self.classes.values[kept].tolist()))
        has_weights = self.edges.shape[1] > WEIGHT
        graphs, dropped = pack(
            [self._id(graph) for graph in np.flatnonzero(kept)],
            node_counts[kept],
            (np.cumsum(kept) - 1)[edge_graphs[edges]],
            ends[edges],
            node_labels=self.labels.as_labels()[nodes] if self.labels else None,
            node_attributes=self.attributes.values[nodes] if self.attributes else None,
            edge_labels=self.edges[edges, LABEL] if self.files.edge_labels else None,
            classes=classes,
            edge_weights=self.edges[edges, WEIGHT].view(float) if has_weights else None,
            directed=self.directed,
        )
        first_lines = self.indicator.lines[node_offsets[:-1][kept]].tolist()
        places = [(str(self.files.indicator), line) for line in first_lines]
        return Part(graphs, [rejects[graph] for graph in sorted(rejects)], dropped, places)

    def _local_edges(self, node_graphs: Ints, node_offsets: Ints) -> tuple[Ints, Ints]:
        """Return the graph of each edge, and its ends numbered from 0 within that graph."""
        graphs = node_graphs[self.edges[:, 0] - self.nodes.start]
        ends = self.edges[:, :2] - (self.nodes.start + node_offsets)[graphs, None]
        NumberRows(self.files.edges, self.edges, self.edges[:, LINE]).refuse(
            (ends[:, 1] < 0) | (ends[:, 1] >= np.diff(node_offsets)[graphs]),
            "the edge {0}, {1} joins nodes of two graphs. "
            "Remove it, or correct the graph indicator.",
        )
        return graphs, ends

    def _find_rejects(self, node_graphs: Ints, node_offsets: Ints) -> dict[int, Reject]:
        """Return a reject for each graph with no nodes or a bad attribute, by its position."""
        rejects = {}
        for graph in np.flatnonzero(np.diff(node_offsets) == 0).tolist():
            # Its class is all that the files say of such a graph. Failing that, point at the gap.
            if self.classes:
                file = self.classes.file
                line = self.classes.lines[graph]
            else:
                file = self.indicator.file
                line = self.nodes.start + node_offsets[graph]
            rejects[graph] = Reject(str(file), int(line), self._id(graph), "the graph has no nodes")
        if self.attributes:
            file, values, lines = self.attributes
            bad = np.flatnonzero(~np.isfinite(values).all(axis=1))
            for graph, first in zip(*np.unique(node_graphs[bad], return_index=True), strict=True):
                reason = "a node attribute is NaN or infinite"
                rejects[graph] = Reject(str(file), int(lines[bad[first]]), self._id(graph), reason)
        return rejects

    def _id(self, graph: int | np.integer) -> str:
        return record_id(self.digest, self.graphs[graph])
