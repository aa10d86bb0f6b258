"""Whatever an estimator is given, as `Graphs`."""

from typing import Any

from graphgram.errors import InputError
from graphgram.graphs import Graphs, concatenate


def as_graphs(given: Any) -> Graphs:
    if isinstance(given, list | tuple) and given and all(isinstance(item, Graphs) for item in given):
        given = concatenate(given)
    if not isinstance(given, Graphs) or not len(given):
        raise InputError(f"Expected at least one graph from graphgram.read_graphs, but got {given!r:.80}.")
    return given
