"""Putting a question about other graphs to a store, which stays as it is."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice
from typing import Any, Literal

import pyarrow as pa

from graphgram.config import Config
from graphgram.errors import InputError, name_some
from graphgram.graphs import Graphs
from graphgram.learn.neighbors.nearest import DEFAULT_K
from graphgram.model.sources import known_labels, recorded_reading
from graphgram.model.workers import check_compute, workers_for
from graphgram.modes import MODES
from graphgram.packing import concatenate
from graphgram.readers import Reject, SourceSettings
from graphgram.readers.edgeless import comparable_contents
from graphgram.readers.given import as_one_input, open_given
from graphgram.readers.in_memory import describe_left_out
from graphgram.readers.molecules import MOLECULE, parse_smiles, require_rdkit
from graphgram.readers.recorded import check_contents, format_warnings, open_as_recorded
from graphgram.readers.records import BadRecord, ParsedGraph, Record, assemble
from graphgram.serving.frozen_model import FrozenModel
from graphgram.serving.structures import with_smiles
from graphgram.stages.ingest.rejects import RejectList, reject_list
from graphgram.store.manifest import CompleteManifest
from graphgram.store.objects import Objects
from graphgram.store.results import describe_rejects, rejects_table
from graphgram.support.executors import IN_PROCESS, Executor
from graphgram.support.progress import track

Question = Literal["assign", "neighbors"]


@dataclass
class Query:
    """A question about `graphs` or, if there are none, about the graphs in `config.source`.

    `answered`, `rejects` and `warnings` grow as the answers come.
    """

    objects: Objects
    manifest: CompleteManifest
    config: Config
    rejects: RejectList
    graphs: Graphs | None = None
    answered: int = 0
    warnings: list[str] = field(default_factory=list)

    def answers(self, question: Question) -> Iterator[pa.Table]:
        """Yield a table for each batch of graphs, in the order of the input."""
        compute = self.config.compute
        check_compute(compute)
        if question == "neighbors" and self.config.neighbors.k == 0:
            raise InputError("neighbors.k: a search needs at least one neighbour. Ask for more.")
        settings = self.config.over(self.manifest.settings).neighbors
        model = FrozenModel.of(self.objects, self.manifest, compute.device, settings.candidates)
        k = settings.k or DEFAULT_K
        answer = model.assign if question == "assign" else partial(model.neighbors, k)
        with (
            workers_for(self.objects, compute, writing=False) as workers,
            track("batches answered") as advance,
        ):
            batches = self.batches(workers)
            first_batches = list(islice(batches, 2))
            # A single batch is not worth sending to a worker.
            executor = workers if len(first_batches) > 1 else IN_PROCESS
            for table in executor.in_order(answer, chain(first_batches, batches)):
                advance(1)
                yield table

    def batches(self, executor: Executor = IN_PROCESS) -> Iterator[Graphs]:
        """Yield the graphs that are asked about. There must be some, of the store's kind."""
        yield from self._regroup(self._read(executor))
        if not self.answered:
            name = name_some(self.config.source.paths) or "graphs"
            reason = describe_rejects(self.rejects) or "Give at least one."
            raise InputError(f"{name}: there is no usable graph. {reason}")

    def _read(self, executor: Executor) -> Iterator[Graphs]:
        reading = recorded_reading(self.objects, self.manifest)
        if self.graphs is not None:
            contents = comparable_contents(self.graphs, reading.contents, reading.edges)
            check_contents("The batch", contents, reading)
            if self.graphs.has_structures:
                self.warnings += format_warnings("The query", ["smiles"], True, reading)
            yield self.graphs
            return
        sources, self.warnings = open_as_recorded(
            self.config.source, reading, is_query=True, executor=executor
        )
        for batch in sources.batches(executor):
            self.rejects.add(rejects_table(batch.rejects))
            yield batch.graphs

    def _regroup(self, batches: Iterable[Graphs]) -> Iterator[Graphs]:
        """Yield the same graphs in batches of the size that suits the store's mode."""
        plan = self.manifest.plan
        size = MODES[plan.mode].graphs_per_query(self.manifest.dataset, plan)
        waiting: list[Graphs] = []
        for graphs in filter(len, batches):
            self.answered += len(graphs)
            waiting.append(graphs)
            if sum(map(len, waiting)) < size:
                continue
            joined = concatenate(waiting)
            left_over = len(joined) % size
            waiting = [joined[-left_over:]] if left_over else []
            for start in range(0, len(joined) - left_over, size):
                yield joined[start : start + size]
        if waiting:
            yield concatenate(waiting)


@contextmanager
def query_about(
    objects: Objects,
    manifest: CompleteManifest,
    sources: tuple[Any, ...],
    source_settings: dict[str, Any],
    k: int | None = None,
) -> Iterator[Query]:
    """Yield a query, for this process, about some files, tables or graphs in memory.

    Afterwards its `warnings` also describe the records that were left out.
    """
    given = as_one_input(sources)
    if isinstance(given, Graphs):  # Nothing is left to read, but edge data can still be dropped.
        source_settings = {
            key: value
            for key, value in source_settings.items()
            if key not in SourceSettings.model_fields or value is False
        }
    with (
        open_given(given, source_settings, partial(known_labels, objects, manifest)) as source,
        reject_list() as rejects,
    ):
        graphs = source.all_graphs()
        config = Config.parse(
            {
                "source": source.settings | {"paths": [] if graphs else source.paths()},
                "neighbors": {} if k is None else {"k": k},
                "compute": {"workers": 0},
            }
        )
        query = Query(objects, manifest, config, rejects, graphs)
        yield query
        left_out = [Reject(**row) for part in rejects for row in part.to_pylist()]
    query.warnings += describe_left_out(left_out, query.answered)


def from_smiles(texts: Sequence[str]) -> Graphs:
    """Return the molecules that a user has typed, each with its SMILES as its id."""
    require_rdkit("--smiles")
    texts = list(dict.fromkeys(text.strip() for text in texts))
    parsed = zip(texts, parse_smiles(texts), strict=True)
    part = assemble((Record("", 0, *pair) for pair in parsed), _already_parsed, MOLECULE)
    if part.rejects:
        first = part.rejects[0]
        raise InputError(f"The SMILES '{first.id}' gives no molecule: {first.reason}. Correct it.")
    return part.graphs


def _already_parsed(record: Record) -> ParsedGraph:
    if isinstance(record.content, BadRecord):
        raise record.content
    return record.content


def with_neighbors_columns(
    objects: Objects, manifest: CompleteManifest, tables: Iterable[pa.Table], typed: bool
) -> Iterator[pa.Table]:
    """Add each neighbour's structure, and its other columns in the store's input."""
    from graphgram.serving.export.join import InputColumns

    lines = (
        with_smiles(objects, manifest.dataset, table, table["row"].to_numpy(), "neighbor_smiles")
        for table in tables
    )
    for table in InputColumns.read(objects, manifest, [], False).beside(lines, typed, "neighbor"):
        # The input's own SMILES would repeat the neighbour's, and look like the query's.
        is_repeated = {"smiles", "neighbor_smiles"} <= set(table.column_names)
        yield table.drop_columns("smiles") if is_repeated else table
