"""The base of kernels that have no explicit features, and so visit each pair of graphs."""

from abc import abstractmethod
from typing import Any

import numpy as np
import pyarrow as pa

from graphgram.graphs import Graphs
from graphgram.kernels.base import CosineKernel, Device
from graphgram.support.arrays import Floats, Ints, offsets_of
from graphgram.support.interruption import short_spans

_STEPS_PER_NODE_PAIR = 30


class PairwiseKernel(CosineKernel):
    """A kernel of one member, whose features include each graph's raw value with itself."""

    @abstractmethod
    def describe(self, graphs: Graphs) -> pa.Table:
        """Return a row for each graph, with all that `evaluate` needs to know of it."""

    @abstractmethod
    def lay_out(self, table: pa.Table) -> Any:
        """Return some described graphs as the arrays that `evaluate` takes."""

    @abstractmethod
    def evaluate(self, a: Any, rows: Ints, b: Any, columns: Ints) -> Floats:
        """Return the raw value of each of the `rows` of `a` with its entry of `columns` in `b`."""

    def encode(self, graphs: Graphs) -> pa.Table:
        table = self.describe(graphs).append_column("nodes", pa.array(graphs.node_counts))
        each = np.arange(len(graphs))
        return table.append_column("own", pa.array(self._raw(table, each, table, each)))

    def compare(self, a: pa.Table, b: pa.Table, device: Device = "cpu") -> Floats:
        values = np.empty((len(a), len(b)))
        if a is b:
            rows, columns = np.triu_indices(len(a))
            values[rows, columns] = values[columns, rows] = self._raw(a, rows, a, columns)
        else:
            rows, columns = np.divmod(np.arange(values.size), len(b))
            values[rows, columns] = self._raw(a, rows, b, columns)
        return self._finish(values, a["own"].to_numpy()[:, None], b["own"].to_numpy())[None]

    def compare_pairs(self, a: pa.Table, b: pa.Table) -> Floats:
        each = np.arange(len(a))
        values = self._raw(a, each, b, each)
        return self._finish(values, a["own"].to_numpy(), b["own"].to_numpy())[None]

    def _raw(self, a: pa.Table, rows: Ints, b: pa.Table, columns: Ints) -> Floats:
        left = self.lay_out(a)
        right = left if a is b else self.lay_out(b)
        node_pairs = a["nodes"].to_numpy()[rows] * b["nodes"].to_numpy()[columns]
        values = np.empty(len(rows))
        for some in short_spans(offsets_of(_STEPS_PER_NODE_PAIR * node_pairs)):
            values[some] = self.evaluate(left, rows[some].copy(), right, columns[some].copy())
        return values
