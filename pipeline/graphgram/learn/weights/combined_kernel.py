"""The combined kernel as a function of graphs, for entries that are not stored."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from graphgram.graphs import Graphs
from graphgram.kernels.base import Device, Kernel
from graphgram.kernels.checked import compare_checked, encode_checked
from graphgram.kernels.registry import NamedKernel
from graphgram.kernels.rows import take_rows
from graphgram.matrix.views import calibrate
from graphgram.support.arrays import Floats, Ints, spans
from graphgram.support.hashing import digest


class Term(NamedTuple):
    kernel: Kernel  # As it encodes.
    used: Kernel  # Cut down to the members that have weight.
    weights: list[float]
    scales: list[float | None]


@dataclass(frozen=True)
class Encoded:
    """Some graphs' features under each term, and their similarities to themselves under each of its members."""

    features: list[pa.Table]
    diagonals: list[Floats]

    def __len__(self) -> int:
        return len(self.features[0])

    @property
    def bytes_per_graph(self) -> int:
        return 1 + int(sum(table.nbytes for table in self.features)) // len(self)

    def in_strips(self, size: int) -> Iterator["Encoded"]:
        for rows in spans(len(self), size):
            yield Encoded(
                [table[rows] for table in self.features], [own[:, rows] for own in self.diagonals]
            )

    def take(self, rows: Ints) -> "Encoded":
        return Encoded(
            [take_rows(table, rows) for table in self.features],
            [own[:, rows] for own in self.diagonals],
        )


@dataclass(frozen=True)
class CombinedKernel:
    key: str
    device: Device
    terms: list[Term] = field(compare=False)

    @classmethod
    def of(
        cls,
        stack: Sequence[NamedKernel],
        weights: Mapping[str, float],
        scales: Mapping[str, float] | None = None,
        device: Device = "auto",
    ) -> "CombinedKernel":
        """Members with no weight cost nothing. Without `scales`, the rest are not calibrated."""
        terms = []
        for names, kernel in stack:
            if used := [name for name in names if weights.get(name)]:
                members = kernel.select([names.index(name) for name in used])
                terms.append(
                    Term(
                        kernel,
                        members,
                        [weights[n] for n in used],
                        [(scales or {}).get(n) for n in used],
                    )
                )
        key = digest(
            [(term.kernel.key, term.used.key, term.weights, term.scales) for term in terms]
        )
        return cls(key, device, terms)

    @property
    def runs_on_gpu(self) -> bool:
        return any(term.used.runs_on_gpu for term in self.terms)

    def encode(self, graphs: Graphs) -> Encoded:
        return self.adopt([encode_checked(term.kernel, graphs) for term in self.terms])

    def adopt(self, features: list[pa.Table]) -> Encoded:
        """From each term's stored features."""
        return Encoded(
            features,
            [term.used.diagonal(table) for term, table in zip(self.terms, features, strict=True)],
        )

    def compare(self, a: Encoded, b: Encoded) -> Floats:
        sides = zip(self.terms, a.features, b.features, strict=True)
        return self._sum(
            [compare_checked(term.used, mine, theirs, self.device) for term, mine, theirs in sides],
            a,
            b,
        )

    def compare_pairs(self, a: Encoded, b: Encoded) -> Floats:
        """Each graph of `a` with the one in the same place of `b`."""
        sides = zip(self.terms, a.features, b.features, strict=True)
        return self._sum(
            [term.used.compare_pairs(mine, theirs) for term, mine, theirs in sides], a, b
        )

    def _sum(self, values: list[Floats], a: Encoded, b: Encoded) -> Floats:
        total = np.zeros(values[0].shape[1:], np.float32)
        for term, *parts in zip(self.terms, values, a.diagonals, b.diagonals, strict=True):
            for weight, scale, block, mine, theirs in zip(
                term.weights, term.scales, *parts, strict=True
            ):
                total += np.float32(weight) * (
                    block if scale is None else calibrate(block, mine, theirs, scale)
                )
        return total
