"""A whole collection as one batch, for use with the estimators."""

import warnings
from collections.abc import Iterable
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np
import pyarrow as pa

from graphgram.errors import GraphgramWarning, InputError, name_some
from graphgram.graphs import Graphs
from graphgram.packing import concatenate
from graphgram.readers.parts import Reject
from graphgram.readers.settings import SourceSettings
from graphgram.readers.sources import open_sources
from graphgram.support.arrays import Array

AnyPath = str | PathLike[str]

_REASONS_SHOWN = 3


def read_graphs(*paths: AnyPath | Iterable[AnyPath], **settings: Any) -> Graphs:
    """Read a collection of graphs from files into memory.

    The format of each file is told from its name and its content. Records that give no graph, such
    as a SMILES that does not parse, are left out with one warning for all.

    Parameters
    ----------
    *paths : str, path-like, or iterable of those
        Files, folders, archives, globs, addresses on the web or in object storage, ``-`` for
        standard input, or ``tu:NAME`` for a dataset from TUDataset (Morris et al. 2020). They are
        read in the order given, as one collection.
    **settings
        Any of a config's ``source`` settings, which docs/input.md lists. The usual ones are:

        - ``format``: the format of the files, if it cannot be told.
        - ``id_column``, ``class_column``: the columns of the graphs' ids and classes.
        - ``node_labels``, ``node_attributes``, ``edge_labels``, ``edge_weights``: the columns that
          hold those.
        - ``directed``: if true, an edge runs only from its source to its target.
        - ``strict``: if true, stop at the first record that gives no graph.

    Returns
    -------
    Graphs
        The collection, which every estimator accepts. Its ``classes`` are integers if every graph's
        class is a whole number, and None if no graph has a class. Otherwise they are text, with
        None for a missing class.

    Raises
    ------
    InputError
        If a file is missing, damaged or in no known format, or too many records give no graph.

    See Also
    --------
    as_graphs : Convert graphs that are already in memory.

    Examples
    --------
    Read a table of edges, in which one column says which graph a row belongs to.

    >>> from pathlib import Path
    >>> import graphgram
    >>> rows = [
    ...     "graph_id,source,target,shape",
    ...     "triangle,a,b,ring",
    ...     "triangle,b,c,ring",
    ...     "triangle,c,a,ring",
    ...     "pair,a,b,chain",
    ... ]
    >>> _ = Path("edges.csv").write_text("\\n".join(rows))
    >>> graphs = graphgram.read_graphs("edges.csv", class_column="shape")
    >>> graphs.ids.tolist()
    ['triangle', 'pair']
    >>> graphs.node_counts.tolist()
    [3, 2]
    >>> graphs.classes.tolist()
    ['ring', 'chain']
    """
    sources = open_sources(SourceSettings.parse(settings | {"paths": as_paths(paths)}))
    batches = list(sources.batches())
    uneven = sum(batch.dropped.uneven for batch in batches)
    for message in (*sources.warnings, *sources.cautions, *sources.direction_cautions(uneven)):
        warnings.warn(message, GraphgramWarning, stacklevel=2)
    rejects = [reject for batch in batches for reject in batch.rejects]
    kept = sum(len(batch.graphs) for batch in batches)
    if not kept:
        names = name_some(sources.settings.paths)
        raise InputError(f"{names}: there is no usable graph.{_reasons(rejects)}")
    for message in describe_left_out(rejects, kept):
        warnings.warn(message, GraphgramWarning, stacklevel=2)
    graphs = concatenate([batch.graphs for batch in batches])
    pa.default_memory_pool().release_unused()  # Arrow would keep the parser's buffers.
    return replace(graphs, classes=simplest_type(graphs.classes))


def as_paths(arguments: Iterable[AnyPath | Iterable[AnyPath]]) -> list[AnyPath]:
    """Return one flat list from arguments that are each a path or several."""
    return [path for given in arguments for path in _listed(given)]


def describe_left_out(rejects: list[Reject], kept: int) -> list[str]:
    """Return a warning about the rejects, in a list that is empty if there are none."""
    if not rejects:
        return []
    return [f"Left out {len(rejects):,} of {kept + len(rejects):,} records.{_reasons(rejects)}"]


def _listed(given: AnyPath | Iterable[AnyPath]) -> Iterable[AnyPath]:
    return given if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def _reasons(rejects: list[Reject]) -> str:
    shown = rejects[:_REASONS_SHOWN]
    lines = [f"{reject.file}, line {reject.line}: {reject.reason}" for reject in shown]
    if len(rejects) > _REASONS_SHOWN:
        lines.append(f"and {len(rejects) - _REASONS_SHOWN:,} more")
    return "".join(f"\n  {line}" for line in lines)


def simplest_type(classes: Array | None) -> Array | None:
    """Return None if no graph has a class, integers if all are whole numbers, or else the text."""
    if classes is None or all(name is None for name in classes):
        return None
    try:
        numbers = classes.astype(np.int64)
    except (TypeError, ValueError, OverflowError):
        return classes
    # Python reads 1_2 as twelve, so the spelling has to survive the trip.
    return numbers if numbers.astype(str).tolist() == classes.tolist() else classes
