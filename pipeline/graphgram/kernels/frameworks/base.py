"""What the frameworks share. Each version of a graph that they compare is called a layer."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
from pydantic import field_validator

from graphgram.graphs import Graphs
from graphgram.kernels.base import CosineKernel, Device, Kernel
from graphgram.kernels.checked import encode_checked
from graphgram.kernels.registry import kernel_class
from graphgram.kernels.rows import take_rows
from graphgram.kernels.trainable import Trainable
from graphgram.support.arrays import Floats, Ints, from_lists, offsets_of, to_lists
from graphgram.support.hashing import digest


class Layers(NamedTuple):
    """The base kernel's features of some graphs' layers, with a row for each layer."""

    offsets: Ints  # Where each graph's layers start.
    features: pa.Table

    @classmethod
    def of(cls, table: pa.Table) -> "Layers":
        lists = table["layers"].combine_chunks()
        offsets = np.asarray(lists.offsets)
        return cls(offsets - offsets[0], pa.Table.from_struct_array(lists.flatten()))

    @property
    def counts(self) -> Ints:
        return np.diff(self.offsets)

    def take(self, graphs: Ints, layer: int) -> pa.Table:
        return take_rows(self.features, self.offsets[graphs] + layer)


class Framework(CosineKernel):
    """The sum of the base kernel's raw values over the layers that both graphs have."""

    base: dict[str, Any]  # The base kernel's kind and settings. Its state is this kernel's too.

    @field_validator("base", mode="before")
    @classmethod
    def _spell_out_base(cls, given: Any) -> dict[str, Any]:
        entry = {"kind": given} if isinstance(given, str) else given
        if not isinstance(entry, dict) or "kind" not in entry:
            raise ValueError(f"got {given!r}, but it should be a kind, or settings that have one.")
        kernel = _parse(entry)
        if isinstance(kernel, Trainable) or kernel.by_id or kernel.by_structure:
            raise ValueError(
                f"{kernel.kind} is trained, or needs whole molecules or the graphs' ids, so it "
                "cannot compare layers. Choose another kind, such as shortest-path."
            )
        if len(kernel.members()) > 1:
            raise ValueError(f"the base is one kernel, so give its {kernel.swept} a single value.")
        if isinstance(kernel, CosineKernel) and kernel.can_be_raw:
            kernel = kernel.model_copy(update={"normalize": False})
        return _entry(kernel)

    @abstractmethod
    def layers(self, graphs: Graphs) -> Iterator[tuple[Ints, Graphs]]:
        """Yield each layer, with the positions of the graphs that have it. All have the first."""

    @property
    @abstractmethod
    def depths(self) -> Sequence[int]:
        """The most layers that each member compares."""

    @property
    def base_kernel(self) -> Kernel:
        return _parse(self.base).with_state(**self.state.get("base", {}))

    @property
    def uses_weights(self) -> bool:
        return self.base_kernel.uses_weights or super().uses_weights

    @property
    def uses_direction(self) -> bool:
        return self.base_kernel.uses_direction or super().uses_direction

    @property
    def key(self) -> str:
        return digest(super().key, self.base_kernel.key)

    def fit(self, batches: Iterable[Graphs]) -> Self:
        fitted = self.base_kernel.fit(next(self.layers(graphs))[1] for graphs in batches)
        state = self.state | {"base": fitted.state}
        return self.model_copy(update={"base": _entry(fitted), "state": state})

    def check(self, graphs: Graphs) -> None:
        base = self.base_kernel
        for _, layer in self.layers(graphs):
            base.check(layer)

    def encode(self, graphs: Graphs) -> pa.Table:
        base = self.base_kernel
        positions, tables = [], []
        for some, layer in self.layers(graphs):
            positions.append(some)
            tables.append(encode_checked(base, layer))
        owners = np.concatenate(positions)
        by_layer = pa.concat_tables(tables).combine_chunks()
        by_graph = take_rows(by_layer, np.argsort(owners, kind="stable"))
        offsets = offsets_of(np.bincount(owners))
        return pa.table(
            {
                "layers": to_lists(offsets, by_graph.to_struct_array().combine_chunks()),
                "own": to_lists(offsets, base.diagonal(by_graph)[0].astype(float)),
            }
        )

    def compare(self, a: pa.Table, b: pa.Table, device: Device = "cpu") -> Floats:
        base = self.base_kernel
        left, right = Layers.of(a), Layers.of(b)

        def add_layer(layer: int, sums: Floats) -> None:
            rows, columns = (np.flatnonzero(side.counts > layer) for side in (left, right))
            if len(rows) and len(columns):
                features = left.take(rows, layer)
                block = base.compare(features, features if a is b else right.take(columns, layer))
                sums[... if block.size == sums.size else np.ix_(rows, columns)] += block[0]

        own_a, own_b = self._own(a)[:, :, None], self._own(b)[:, None]
        return self._sum_layers(add_layer, int(left.counts.max()), own_a, own_b)

    def compare_pairs(self, a: pa.Table, b: pa.Table) -> Floats:
        base = self.base_kernel
        left, right = Layers.of(a), Layers.of(b)
        shared = np.minimum(left.counts, right.counts)

        def add_layer(layer: int, sums: Floats) -> None:
            pairs = np.flatnonzero(shared > layer)
            sums[pairs] += base.compare_pairs(left.take(pairs, layer), right.take(pairs, layer))[0]

        return self._sum_layers(add_layer, int(shared.max()), self._own(a), self._own(b))

    def _own(self, table: pa.Table) -> Floats:
        """Return each graph's raw value with itself, as members x graphs."""
        offsets, values = from_lists(table["own"])
        layers = np.arange(len(values)) - np.repeat(offsets[:-1], np.diff(offsets))
        kept = np.where(layers < np.array(self.depths)[:, None], values, 0)
        return np.add.reduceat(kept, offsets[:-1], axis=1)

    def _sum_layers(
        self, add_layer: Callable[[int, Floats], None], count: int, own_a: Floats, own_b: Floats
    ) -> Floats:
        """Add up `count` layers, and finish each member on reaching its depth."""
        depths = np.minimum(self.depths, count)
        out = np.empty(np.broadcast_shapes(own_a.shape, own_b.shape), np.float32)
        sums = np.zeros(out.shape[1:])
        for layer in range(depths.max()):
            add_layer(layer, sums)
            for member in np.flatnonzero(depths == layer + 1):
                out[member] = self._finish(sums, own_a[member], own_b[member])
        return out


def _parse(entry: dict[str, Any]) -> Kernel:
    settings = {key: value for key, value in entry.items() if key != "kind"}
    return kernel_class(str(entry["kind"])).parse(settings)


def _entry(kernel: Kernel) -> dict[str, Any]:
    return {"kind": kernel.kind, **kernel.model_dump(mode="json")}
