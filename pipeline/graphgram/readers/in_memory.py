"""A whole collection as one batch, for use with the estimators."""

import warnings
from collections.abc import Iterable
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np
import pyarrow as pa

from graphgram.errors import GraphgramWarning, InputError, name_some
from graphgram.graphs import Graphs, concatenate
from graphgram.readers.settings import SourceSettings
from graphgram.readers.source import Reject
from graphgram.readers.sources import open_sources
from graphgram.support.arrays import Array

AnyPath = str | PathLike[str]

_REASONS_SHOWN = 3


def read_graphs(*paths: AnyPath | Iterable[AnyPath], **settings: Any) -> Graphs:
    """Read files, folders, zips, globs or `tu:NAME` into memory, in the order given.

    The keywords are a config's `source` settings, such as `format`, `id_column` and `class_column`. Records
    that give no graph are left out, with a warning. `classes` holds integers if every graph's class is a whole
    number, is None if no graph has a class, and otherwise holds text, with None for a missing class.
    """
    sources = open_sources(SourceSettings.parse(settings | {"paths": as_paths(paths)}))
    batches = list(sources.batches())
    for message in sources.warnings:
        warnings.warn(message, GraphgramWarning, stacklevel=2)
    rejects = [reject for batch in batches for reject in batch.rejects]
    kept = sum(len(batch.graphs) for batch in batches)
    if not kept:
        raise InputError(
            f"{name_some(sources.settings.paths)}: there is no usable graph.{_reasons(rejects)}"
        )
    for message in describe_left_out(rejects, kept):
        warnings.warn(message, GraphgramWarning, stacklevel=2)
    graphs = concatenate([batch.graphs for batch in batches])
    pa.default_memory_pool().release_unused()  # The parser's buffers, which Arrow would keep.
    return replace(graphs, classes=_narrowed(graphs.classes))


def as_paths(arguments: Iterable[AnyPath | Iterable[AnyPath]]) -> list[AnyPath]:
    return [path for given in arguments for path in _listed(given)]


def describe_left_out(rejects: list[Reject], kept: int) -> list[str]:
    return (
        [f"Left out {len(rejects):,} of {kept + len(rejects):,} records.{_reasons(rejects)}"]
        if rejects
        else []
    )


def _listed(given: AnyPath | Iterable[AnyPath]) -> Iterable[AnyPath]:
    return given if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def _reasons(rejects: list[Reject]) -> str:
    lines = [
        f"{reject.file}, line {reject.line}: {reject.reason}" for reject in rejects[:_REASONS_SHOWN]
    ]
    if len(rejects) > _REASONS_SHOWN:
        lines.append(f"and {len(rejects) - _REASONS_SHOWN:,} more")
    return "".join(f"\n  {line}" for line in lines)


def _narrowed(classes: Array | None) -> Array | None:
    if classes is None or all(name is None for name in classes):
        return None
    try:
        numbers = classes.astype(np.int64)
    except (TypeError, ValueError, OverflowError):
        return classes
    # Python reads 1_2 as twelve, so the spelling has to survive the trip.
    return numbers if numbers.astype(str).tolist() == classes.tolist() else classes
