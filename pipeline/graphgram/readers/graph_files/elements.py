"""What both formats are parsed into."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from graphgram.errors import InputError
from graphgram.readers import limits


class Element(NamedTuple):
    """A node, with its id, or an edge, with its two ends."""

    line: int
    names: tuple[str, ...]
    data: dict[str, Any]


@dataclass
class Drawing:
    """A graph as its file gives it."""

    line: int
    id: str | None
    data: dict[str, Any] = field(default_factory=dict)
    nodes: list[Element] = field(default_factory=list)
    edges: list[Element] = field(default_factory=list)
    flaw: str | None = None  # A reason to reject it.

    def check_size(self, file: str, line: int) -> None:
        if problem := limits.oversize(len(self.nodes), len(self.edges)):
            raise InputError(f"{file}, line {line}: {problem}")


def check_depth(depth: int, file: str, line: int) -> None:
    if depth > limits.DEEPEST_NESTING:
        raise InputError(
            f"{file}, line {line}: it nests deeper than the limit of {limits.DEEPEST_NESTING}. Check it."
        )


def columns_of(elements: list[Element]) -> dict[str, list[Any]]:
    """In the order of their names, which writers do not agree on."""
    names = sorted({name for element in elements for name in element.data})
    return {name: [element.data.get(name) for element in elements] for name in names}
