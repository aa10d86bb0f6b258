"""A command's query: its store and settings come from a config, and it logs its warnings."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from graphgram.config import Config
from graphgram.errors import InputError
from graphgram.graphs import Graphs
from graphgram.model.sources import input_paths
from graphgram.serving.output import check_output, remove, write_tables
from graphgram.serving.query import Query, Question, with_neighbors_columns
from graphgram.stages.ingest.rejects import reject_list
from graphgram.store import journal
from graphgram.store.manifest import CompleteManifest
from graphgram.store.objects import Objects
from graphgram.store.results import describe_rejects
from graphgram.support.remote import Url

log = logging.getLogger(__name__)


class FileQuery(NamedTuple):
    """The store that a query asks, and where it writes."""

    objects: Objects
    manifest: CompleteManifest
    answers_file: Path | Url
    rejects_file: Path | Url


def open_store(config: Config) -> tuple[Objects, CompleteManifest]:
    if not config.store:
        raise InputError(
            "There is no store to ask. Name it with --store, or set 'store' in the config."
        )
    objects, manifest = journal.read(Objects.at(config.store))
    return objects, CompleteManifest.of(objects, manifest)


def check_query(config: Config, out: str) -> FileQuery:
    """Fail on whatever can be found wrong without reading the sources."""
    objects, manifest = open_store(config)
    sources = [*config.source.paths, *input_paths(manifest.dataset.inputs)]
    stem, _, suffix = out.rpartition(".")
    suffix = "csv" if suffix.lower() == "sdf" else suffix
    return FileQuery(
        objects,
        manifest,
        answers_file=check_output(out, sources, objects.root),
        rejects_file=check_output(f"{stem}.rejects.{suffix}", config.source.paths, objects.root),
    )


def answer_to_file(
    question: Question, config: Config, out: str, graphs: Graphs | None = None, join: bool = False
) -> dict[str, Any]:
    """Write the answers to `out`, and return some counts.

    The records that give no graph are listed in a file beside `out`.
    """
    objects, manifest, answers_file, rejects_file = check_query(config, out)
    counts = {"novel": 0} if question == "assign" else {}

    def counted_answers(query: Query) -> Iterator[pa.Table]:
        for table in query.answers(question):
            if question == "assign":
                counts["novel"] += int(table["novel"].to_numpy().sum())
            yield table

    with reject_list() as rejects:
        query = Query(objects, manifest, config, rejects, graphs)
        answers = counted_answers(query)
        if join:
            typed = out.lower().endswith(".parquet")
            answers = with_neighbors_columns(objects, manifest, answers, typed)
        write_tables(answers_file, answers)
        warnings = list(query.warnings)
        remove(rejects_file)  # An earlier query may have left one.
        if rejects:
            write_tables(rejects_file, rejects)
            warnings.append(f"{describe_rejects(rejects)} All are in {rejects_file}.")
    for warning in warnings:
        log.warning(warning)
    return {
        "out": out,
        "graphs": query.answered,
        **counts,
        "rejected": len(rejects),
        "warnings": warnings,
    }


def find_neighbors(config: Config, graphs: Graphs | None, join: bool) -> Iterator[pa.Table]:
    """Yield the neighbours of some graphs, or else of `config.source`, and log any warnings."""
    objects, manifest = open_store(config)
    with reject_list() as rejects:
        query = Query(objects, manifest, config, rejects, graphs)
        answers = query.answers("neighbors")
        yield from with_neighbors_columns(objects, manifest, answers, False) if join else answers
        for warning in filter(None, [*query.warnings, describe_rejects(rejects)]):
            log.warning(warning)
