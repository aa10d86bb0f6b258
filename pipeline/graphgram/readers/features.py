"""The columns that hold a source's labels, attributes and weights, and their values for a graph."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from graphgram.errors import name_some
from graphgram.graphs import Contents
from graphgram.readers.cells import DIRECTIONS, FLAGS, as_vector, flatten, hashable
from graphgram.readers.records import BadRecord
from graphgram.readers.settings import FEATURE_SETTINGS
from graphgram.readers.summaries import ColumnValues
from graphgram.readers.values import as_number, as_text, is_missing
from graphgram.support.arrays import Floats
from graphgram.support.hashing import label_code

_BOOLEANS = {"false": 0, "true": 1}
_IS_DIRECTED = DIRECTIONS | FLAGS


@dataclass(frozen=True)
class FeatureColumns:
    """The columns that were chosen, and how to read their cells."""

    node_labels: tuple[str, ...]
    node_attributes: tuple[str, ...]
    edge_labels: tuple[str, ...]
    edge_weights: tuple[str, ...]
    widths: tuple[int, ...]  # How many attributes each of their columns holds.
    direction: str | None  # The column that says of each edge whether it is directed.
    decimal_commas: bool

    @property
    def contents(self) -> Contents:
        return Contents(bool(self.node_labels), sum(self.widths), bool(self.edge_labels))

    @property
    def by_setting(self) -> dict[str, list[str]]:
        """Return the columns as the settings that would pick them again."""
        keys = (key for key in FEATURE_SETTINGS if key != "edge_weights" or self.edge_weights)
        return {key: list(getattr(self, key)) for key in keys}

    def read(
        self, nodes: ColumnValues, node_count: int, edges: ColumnValues, edge_count: int
    ) -> dict[str, Any]:
        """Return one graph's values, as keyword arguments for `ParsedGraph`."""
        values = {
            "node_labels": self._codes(nodes, self.node_labels, node_count),
            "node_attributes": self._vectors(nodes, node_count) if self.widths else None,
            "edge_labels": self._codes(edges, self.edge_labels, edge_count),
            "edge_weights": self._weights(edges, edge_count) if self.edge_weights else None,
        }
        if self.direction and self.direction in edges:
            words = (as_text(cell).casefold() for cell in edges[self.direction])
            values["directed"] = np.array([_IS_DIRECTED.get(word, False) for word in words], bool)
        return values

    def _codes(self, columns: ColumnValues, names: Sequence[str], count: int) -> list[int]:
        chosen = [map(hashable, columns.get(name, [None] * count)) for name in names]
        return [code_of(row, self.decimal_commas) for row in zip(*chosen, strict=True)]

    def _vectors(self, columns: ColumnValues, count: int) -> Floats:
        parts = []
        for name, width in zip(self.node_attributes, self.widths, strict=True):
            rows = [self._reals(name, cell, width) for cell in columns.get(name, [None] * count)]
            parts.append(np.array(rows, float).reshape(count, width))
        return np.hstack(parts)

    def _reals(self, name: str, cell: Any, width: int) -> list[float]:
        number = as_number(cell, self.decimal_commas) if width == 1 else None
        numbers = [number] if number is not None else list(map(as_number, as_vector(cell)))
        if len(numbers) == width and all(n is not None and abs(n) <= 1e308 for n in numbers):
            return numbers  # type: ignore[return-value]
        if is_missing(cell) or (None not in numbers and len(numbers) == width):
            problem = "missing, NaN or infinite"
        else:
            problem = f"{cell!r:.60}, and not {f'{width} numbers' if width > 1 else 'a number'}"
        raise BadRecord(
            f"a node attribute, in column {name}, is {problem}. Correct it, or leave the column "
            "out of source.node_attributes"
        )

    def _weights(self, columns: ColumnValues, count: int) -> Floats:
        cells = columns.get(self.edge_weights[0], [None] * count)
        numbers = [as_number(cell, self.decimal_commas) for cell in flatten(cells)]
        weights = np.array([math.nan if n is None or abs(n) > 1e308 else n for n in numbers], float)
        if len(weights) != count:
            raise BadRecord(f"there are {len(weights):,} weights for {count:,} edges")
        return np.where(np.isnan(weights), 1.0, weights)


@lru_cache(maxsize=1 << 16)
def code_of(row: tuple[Any, ...], comma: bool) -> int:
    """Return the code of the label that these cells make. A blank is a label like any other."""
    plain = []
    for value in flatten(row):
        number = as_number(value, comma)
        text = as_text(value)
        plain.append(_BOOLEANS.get(text.lower(), text) if number is None else number)
    return label_code(plain)


def name_columns(names: Sequence[str], most: int = 5) -> str:
    """Return a phrase such as "column a" or "columns a, b and 3 more"."""
    noun = "columns" if len(names) > 1 else "column"
    return f"{noun} {name_some(names, most)}"
