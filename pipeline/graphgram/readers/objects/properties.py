"""The id and the class that each object carries, or that a caller gives for it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from itertools import islice
from typing import Any

import numpy as np

from graphgram.errors import InputError
from graphgram.readers.objects.common import to_numpy
from graphgram.readers.values import class_name
from graphgram.support.arrays import Array

USUAL_ID_KEYS = {"networkx": "id", "PyG": "id"}
USUAL_CLASS_KEYS = {"networkx": "class", "PyG": "y"}


class Property:
    """One value for each graph: given in order, under a key that is named, or under a usual key."""

    def __init__(
        self, name: str, given: Iterable[object] | str | None, usual_keys: dict[str, str]
    ) -> None:
        self._name = name
        self._given = given
        self._usual_keys = usual_keys
        self._values: Iterator[object] | None = None
        self._taken = 0
        self._key_was_found = False
        if isinstance(given, Mapping) or hasattr(given, "columns"):
            raise InputError(
                f"{name}: got a {type(given).__name__}. Give one list or column, with a value for "
                "each graph, in their order."
            )
        if isinstance(given, Iterable) and not isinstance(given, str):
            self._values = iter(given)
        elif not isinstance(given, str | None):
            raise InputError(
                f"{name}: got {given!r}, but it should be a key, or one for each graph."
            )

    def of_next(self, items: Sequence[Any], library: str, count: int) -> list[Any]:
        """Return the values of the next `count` graphs, with None where one has none."""
        self._taken += count
        if self._values is not None:
            values = [_plain(value) for value in islice(self._values, count)]
            if len(values) < count:
                self._refuse_count(self._taken - count + len(values))
            return values
        key = self._given if isinstance(self._given, str) else self._usual_keys.get(library)
        if key is None:
            return [None] * count
        values = [_own_value(item, library, key) for item in items]
        if library == "PyG" and _describes_nodes(items, key):
            values = [None] * count
        self._key_was_found |= any(value is not None for value in values)
        return values

    def finish(self) -> None:
        """Refuse a key that no graph had, or values that are left over."""
        if isinstance(self._given, str) and not self._key_was_found:
            raise InputError(
                f"{self._name}: no graph has a value of its own under the key '{self._given}'. "
                "Name another key, or give a sequence."
            )
        if self._values is not None and list(islice(self._values, 1)):
            self._refuse_count(len(self._given) if isinstance(self._given, Sized) else None)

    def _refuse_count(self, count: int | None) -> None:
        given = "too many" if count is None else f"{count:,}"
        raise InputError(
            f"There are {given} {self._name} for {self._taken:,} graphs. Give one for each."
        )


def as_classes(values: list[Any]) -> Array | None:
    """Return numbers as an array of numbers. Several targets become one text, as in a file."""
    if all(value is None for value in values):
        return None
    if all(isinstance(value, int | float) for value in values):
        return np.array(values)
    return np.array([class_name(v) if isinstance(v, list | tuple) else v for v in values], object)


def _own_value(item: Any, library: str, key: str) -> Any:
    if library == "networkx":
        return _plain(item.graph.get(key))
    if library == "RDKit":
        return item.GetProp(key) or None if item.HasProp(key) else None
    return _plain(item[key]) if library == "PyG" and key in item else None


def _describes_nodes(items: Sequence[Any], key: str) -> bool:
    """Return whether PyG graphs keep a row for each of their nodes under the key."""
    shapes = (tuple(getattr(getattr(item, key, None), "shape", ())) for item in items)
    nodes = [item.num_nodes for item in items]
    return all(shape[:1] == (n,) for shape, n in zip(shapes, nodes, strict=True)) and max(nodes) > 1


def _plain(value: Any) -> Any:
    """Return a library's value as Python's: None if missing, and an array as a value or a list."""
    if hasattr(value, "as_py"):
        return value.as_py()
    if type(value).__name__ in ("NAType", "NaTType"):  # These are pandas' missing values.
        return None
    if not hasattr(value, "tolist") or isinstance(value, np.datetime64 | np.timedelta64):
        return value
    values = to_numpy(value).ravel().tolist()
    return values[0] if len(values) == 1 else values
