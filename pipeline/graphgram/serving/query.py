"""Putting a question about other graphs to a store, which stays as it is."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, Literal

import pyarrow as pa

from graphgram.config import Config
from graphgram.errors import InputError, name_some
from graphgram.graphs import Graphs, concatenate
from graphgram.model.sources import recorded_reading
from graphgram.model.workers import check_compute, workers_for
from graphgram.modes import MODES
from graphgram.readers import Reject
from graphgram.readers.edgeless import comparable_contents
from graphgram.readers.recorded import check_contents, open_as_recorded
from graphgram.serving.frozen_model import FrozenModel
from graphgram.serving.output import check_output, remove, write_tables
from graphgram.store import journal
from graphgram.store.manifest import CompleteManifest
from graphgram.store.objects import Objects
from graphgram.store.results import describe_rejects, rejects_table
from graphgram.support.executors import IN_PROCESS, Executor
from graphgram.support.progress import track
from graphgram.support.remote import Url

log = logging.getLogger(__name__)

Question = Literal["assign", "neighbors"]


@dataclass
class Query:
    """Of the graphs in `config.source`, or else of `graphs`. The rejects and warnings grow as the answers come."""

    objects: Objects
    manifest: CompleteManifest
    config: Config
    graphs: Graphs | None = None
    answered: int = 0
    rejects: list[Reject] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def answers(self, asked: Question) -> Iterator[pa.Table]:
        check_compute(self.config.compute)
        settings = self.config.over(self.manifest.settings).neighbors
        model = FrozenModel.of(
            self.objects, self.manifest, self.config.compute.device, settings.candidates
        )
        question = model.assign if asked == "assign" else partial(model.neighbors, settings.k)
        with (
            workers_for(self.objects, self.config.compute, writing=False) as executor,
            track("batches answered") as advance,
        ):
            batches = self._regrouped(self._read(executor))
            if not (first := list(islice(batches, 2))):
                reason = describe_rejects(rejects_table(self.rejects)) or "Give at least one."
                raise InputError(
                    f"{name_some(self.config.source.paths) or 'graphs'}: there is no usable graph. {reason}"
                )
            for table in (executor if len(first) > 1 else IN_PROCESS).in_order(
                question, chain(first, batches)
            ):
                advance(1)
                yield table

    def _read(self, executor: Executor) -> Iterator[Graphs]:
        reading = recorded_reading(self.objects, self.manifest)
        if self.graphs is not None:
            contents = comparable_contents(self.graphs, reading.contents, reading.edges)
            check_contents("The batch", contents, reading)
            yield self.graphs
            return
        sources, self.warnings = open_as_recorded(self.config.source, reading, is_query=True)
        for batch in sources.batches(executor):
            self.rejects += batch.rejects
            yield batch.graphs

    def _regrouped(self, batches: Iterable[Graphs]) -> Iterator[Graphs]:
        plan = self.manifest.plan
        size = MODES[plan.mode].graphs_per_query(self.manifest.dataset, plan)
        held: list[Graphs] = []
        for graphs in filter(len, batches):
            self.answered += len(graphs)
            held.append(graphs)
            if sum(map(len, held)) >= size:
                joined, held = concatenate(held), []
                yield from (
                    joined[start : start + size] for start in range(0, len(joined) - size + 1, size)
                )
                held += [joined[-rest:]] if (rest := len(joined) % size) else []
        if held:
            yield concatenate(held)


def check(config: Config, out: str) -> tuple[Objects, CompleteManifest, list[Path | Url]]:
    """Fail on whatever can be found wrong without reading the sources."""
    if not config.store:
        raise InputError(
            "There is no store to ask. Name it with --store, or set 'store' in the config."
        )
    objects, stored = journal.read(Objects.at(config.store))
    manifest = CompleteManifest.of(objects, stored)
    places = [
        check_output(name, config.source.paths, objects.root)
        for name in (out, _rejects_beside(out))
    ]
    return objects, manifest, places


def answer_to_file(asked: Question, config: Config, out: str) -> dict[str, Any]:
    """Records that give no graph are listed in a file beside `out`. Returns some counts."""
    objects, manifest, (path, rejects) = check(config, out)
    query, counts = Query(objects, manifest, config), {"novel": 0} if asked == "assign" else {}

    def counted(table: pa.Table) -> pa.Table:
        if asked == "assign":
            counts["novel"] += int(table["novel"].to_numpy().sum())
        return table

    write_tables(path, map(counted, query.answers(asked)))
    warnings = query.warnings
    remove(rejects)
    if query.rejects:
        write_tables(rejects, [table := rejects_table(query.rejects)])
        warnings = [*warnings, f"{describe_rejects(table)} All are in {rejects}."]
    for warning in warnings:
        log.warning(warning)
    return {
        "out": out,
        "graphs": query.answered,
        **counts,
        "rejected": len(query.rejects),
        "warnings": warnings,
    }


def _rejects_beside(out: str) -> str:
    stem, _, suffix = out.rpartition(".")
    return f"{stem}.rejects.{suffix}"
