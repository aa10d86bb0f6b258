"""The combined kernel as a function of graphs, for entries that are not stored."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from graphgram.graphs import Graphs
from graphgram.kernels.base import Device, Kernel
from graphgram.kernels.checked import compare_checked, encode_checked
from graphgram.kernels.registry import NamedKernel
from graphgram.kernels.rows import take_rows
from graphgram.matrix.views import Calibration, Summand, calibrated_sum
from graphgram.support.arrays import Floats, Ints, spans
from graphgram.support.hashing import digest


class Term(NamedTuple):
    """A kernel of the stack, with the weights and scales of its members that have weight."""

    kernel: Kernel  # The whole kernel, which encodes the graphs.
    used: Kernel  # The kernel cut down to those members, which compares the features.
    weights: list[float]
    scales: list[float | None]  # None for a member that is not calibrated.


@dataclass(frozen=True)
class Encoded:
    """Some graphs as a `CombinedKernel` sees them. Each list has an entry for each term."""

    features: list[pa.Table]
    diagonals: list[Floats]  # Each graph's similarity to itself, as members x graphs.

    def __len__(self) -> int:
        return len(self.features[0])

    @classmethod
    def joined(cls, parts: Sequence["Encoded"]) -> "Encoded":
        tables = zip(*(part.features for part in parts), strict=True)
        diagonals = zip(*(part.diagonals for part in parts), strict=True)
        features = [pa.concat_tables(some).combine_chunks() for some in tables]
        return cls(features, list(map(np.hstack, diagonals)))

    @property
    def bytes_per_graph(self) -> int:
        return 1 + int(sum(table.nbytes for table in self.features)) // len(self)

    def in_strips(self, size: int) -> Iterator["Encoded"]:
        """Yield consecutive runs of at most `size` graphs."""
        for rows in spans(len(self), size):
            yield Encoded(
                [table[rows] for table in self.features],
                [diagonal[:, rows] for diagonal in self.diagonals],
            )

    def take(self, rows: Ints) -> "Encoded":
        return Encoded(
            [take_rows(table, rows) for table in self.features],
            [diagonal[:, rows] for diagonal in self.diagonals],
        )


@dataclass(frozen=True)
class CombinedKernel:
    """The weighted sum of a stack's calibrated members, between any graphs, in float32."""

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
    ) -> Self:
        """Return the combination of the members that have weight. The others cost nothing.

        Without `scales`, no member is calibrated.
        """
        scales = scales or {}
        terms = []
        for names, kernel in stack:
            weighted = [name for name in names if weights.get(name)]
            if not weighted:
                continue
            term = Term(
                kernel=kernel,
                used=kernel.select([names.index(name) for name in weighted]),
                weights=[weights[name] for name in weighted],
                scales=[scales.get(name) for name in weighted],
            )
            terms.append(term)
        identity = [(term.kernel.key, term.used.key, term.weights, term.scales) for term in terms]
        return cls(digest(identity), device, terms)

    @property
    def runs_on_gpu(self) -> bool:
        return any(term.used.runs_on_gpu for term in self.terms)

    def encode(self, graphs: Graphs) -> Encoded:
        return self.adopt([encode_checked(term.kernel, graphs) for term in self.terms])

    def encode_new(self, graphs: Graphs) -> Encoded:
        """Encode graphs that the kernels have not yet been asked to accept."""
        for term in self.terms:
            term.kernel.check(graphs)
        return self.encode(graphs)

    def adopt(self, features: list[pa.Table]) -> Encoded:
        """Return the encoded graphs, given features that each term's kernel has already made."""
        diagonals = [
            term.used.diagonal(table) for term, table in zip(self.terms, features, strict=True)
        ]
        return Encoded(features, diagonals)

    def compare(self, a: Encoded, b: Encoded) -> Floats:
        """Return the similarities as len(a) x len(b)."""
        blocks = [
            compare_checked(term.used, a.features[n], b.features[n], self.device)
            for n, term in enumerate(self.terms)
        ]
        summands = self.summands(blocks, a.diagonals, b.diagonals)
        return calibrated_sum(summands, (len(a), len(b)), np.float32)

    def compare_pairs(self, a: Encoded, b: Encoded) -> Floats:
        """Return the similarity of each graph of `a` to the one in the same place of `b`."""
        pairs = [
            term.used.compare_pairs(a.features[n], b.features[n])
            for n, term in enumerate(self.terms)
        ]
        return calibrated_sum(self.summands(pairs, a.diagonals, b.diagonals), (len(a),), np.float32)

    def summands(
        self, values: list[Floats], diagonals_a: list[Floats], diagonals_b: list[Floats]
    ) -> Iterator[Summand]:
        """Yield a summand for each member, from each term's similarities for all its members."""
        for n, term in enumerate(self.terms):
            for member, (weight, scale) in enumerate(zip(term.weights, term.scales, strict=True)):
                calibration = None
                if scale is not None:
                    calibration = Calibration(diagonals_a[n][member], diagonals_b[n][member], scale)
                yield Summand(weight, values[n][member], calibration)
