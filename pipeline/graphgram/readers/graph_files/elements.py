"""The values that GraphML and GML are both parsed into."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from graphgram.errors import InputError
from graphgram.readers import limits

IDENTIFYING_KEYS = {"node": ("id",), "edge": ("source", "target")}


class Element(NamedTuple):
    """A node, with its id, or an edge, with its two ends."""

    line: int
    names: tuple[str, ...]
    data: dict[str, Any]


@dataclass
class FileGraph:
    """A graph as its file gives it."""

    line: int
    id: str | None
    data: dict[str, Any] = field(default_factory=dict)
    nodes: list[Element] = field(default_factory=list)
    edges: list[Element] = field(default_factory=list)
    flaw: str | None = None  # A reason to reject it.

    def check_size(self, file: str, line: int) -> None:
        problem = limits.size_problem(len(self.nodes), len(self.edges))
        if problem:
            raise InputError(f"{file}, line {line}: {problem}")


def check_depth(depth: int, file: str, line: int) -> None:
    if depth > limits.DEEPEST_NESTING:
        raise InputError(
            f"{file}, line {line}: it nests deeper than the limit of {limits.DEEPEST_NESTING}. "
            "Check it."
        )


def columns_of(elements: list[Element]) -> dict[str, list[Any]]:
    """Return the elements' data as columns, sorted by name since writers differ in their order."""
    names = sorted({name for element in elements for name in element.data})
    return {name: [element.data.get(name) for element in elements] for name in names}
