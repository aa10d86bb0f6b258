"""Each graph's nearest others: from the tiles, or in low rank from an index, ranked by the exact kernel."""

from functools import partial

import numpy as np

from graphgram.learn.neighbors.index import COLUMNS, Index
from graphgram.learn.neighbors.nearest import NOBODY, Nearest
from graphgram.learn.weights.combined_kernel import Encoded
from graphgram.matrix import KernelMatrix, LowRank
from graphgram.matrix.low_rank import leading_columns
from graphgram.model import parts
from graphgram.model.features import StoredFeatures
from graphgram.model.matrices import matrix_of
from graphgram.planning.sizing import SEARCH_TASK_BYTES
from graphgram.serving.frozen_model import shortlist_length
from graphgram.stages.run import Outcome, Run
from graphgram.store import results
from graphgram.store.factor import stored_factor
from graphgram.store.manifest import File, NeighborResult
from graphgram.store.shards import read_graphs_at
from graphgram.store.tiles import COMBINED
from graphgram.support.arrays import Ints, spans
from graphgram.support.hashing import digest
from graphgram.support.progress import track

_VERSION = 1
RECALL_SAMPLE = 256
_LOW_RECALL = 0.9
_BYTES_PER_CANDIDATE = 17
_FEWEST_PER_SEARCH, _GRAPHS_PER_SCAN = 2560, 32_768


def neighbors(run: Run) -> Outcome:
    assert run.manifest.combination, "combine comes first"
    settings, result = run.config.neighbors.model_dump(mode="json"), run.manifest.neighbors
    factor = stored_factor(run.objects, run.manifest) if run.plan.mode == "lowrank" else None
    key = digest(_VERSION, settings, run.manifest.combination.key, factor and factor.spec.key)
    if not (result and run.can_keep(result, key)):
        earlier = result if result and run.can_extend(result, key) else None
        run.reopen("neighbors")
        result = run.manifest.neighbors = _find(run, key, earlier)
    how = "exact" if result.recall is None else f"with a recall of {result.recall:.3f}"
    return Outcome(
        f"{min(run.config.neighbors.k, run.dataset.graphs - 1)} for each graph, {how}",
        result.warnings,
    )


def _find(run: Run, key: str, earlier: NeighborResult | None) -> NeighborResult:
    size, start = run.dataset.graphs, earlier.graphs if earlier else 0
    combined, index, recall = matrix_of(run.objects, run.manifest, COMBINED), None, None
    if isinstance(combined, LowRank):
        index = _build_index(run, combined, earlier)
    else:
        run.objects.delete(parts.INDEX)
    nearest = Nearest.empty(size, min(run.config.neighbors.k, size - 1))
    if earlier:
        rows, similarities = results.read_neighbors(run.committed, earlier.lists, start)
        nearest.rows[:start, : rows.shape[1]], nearest.similarities[:start, : rows.shape[1]] = (
            rows,
            similarities,
        )

    if index and isinstance(combined, LowRank):
        _from_index(run, combined, index, nearest, start)
        recall = earlier.recall if earlier else _recall(run, nearest)
    else:
        _from_tiles(run, combined, nearest, start)
    warning = f"The lists hold only {recall or 0:.0%} of the true neighbours. Raise neighbors.candidates or gram.landmarks."
    return NeighborResult(
        key=key,
        settings=run.config.neighbors.model_dump(mode="json"),
        dataset=run.dataset.key,
        graphs=size,
        lists=results.write_neighbors(run.objects, run.catalogue.ids, *nearest),
        index=index,
        recall=recall,
        novel_above=nearest.novel_above,
        warnings=[warning] if recall is not None and recall < _LOW_RECALL else [],
    )


def _from_tiles(run: Run, combined: KernelMatrix, nearest: Nearest, start: int) -> None:
    """Pairs of graphs before `start` have been considered already."""
    strips = combined.strips()
    with track("neighbors: strips", len(strips)) as advance:
        for number, found in run.executor.map(
            partial(_scan_tiles, combined, nearest.rows.shape[1], start), strips
        ):
            nearest.offer(_positions(strips[number])[:, None], *found)
            advance(1)


def _scan_tiles(combined: KernelMatrix, k: int, start: int, rows: slice) -> Nearest:
    found = Nearest.empty(rows.stop - rows.start, k)
    for columns in combined.strips():
        if max(rows.stop, columns.stop) > start:
            found.offer_block(combined.block(rows, columns), columns.start, own=_positions(rows))
    return found


def _build_index(run: Run, factor: LowRank, earlier: NeighborResult | None) -> File:
    leading, size = partial(leading_columns, COLUMNS), run.dataset.graphs
    if earlier and earlier.index:
        index = parts.read_index(run.committed, earlier.index)
    else:
        index = Index.train(
            factor.rows_at(run.shuffled()[: Index.sample_size(size)], run.executor, leading), size
        )
    start = earlier.graphs if earlier else 0
    with track("neighbors: graphs indexed", size - start) as advance:
        for rows in factor.sweep(leading, run.executor, start=start):
            index.add(rows)
            advance(len(rows))
    return parts.write_index(run.objects, index)


def _from_index(run: Run, factor: LowRank, index: File, nearest: Nearest, start: int) -> None:
    """A task reads each shard that holds a candidate, so it takes as many graphs as its memory allows."""
    features, (size, k) = run.features, nearest.rows.shape
    count = shortlist_length(
        run.config.neighbors.candidates + 1, k, size
    )  # A graph finds itself too.
    per_graph = (
        features.rows(slice(max(0, size - features.tile), size)).bytes_per_graph
        + _BYTES_PER_CANDIDATE * count
    )
    step = max(
        1, min(SEARCH_TASK_BYTES // per_graph, max(_FEWEST_PER_SEARCH, -(-(size - start) // 8)))
    )
    work = [slice(start + rows.start, start + rows.stop) for rows in spans(size - start, step)]
    # Earlier graphs are not searched again, so they hear of a new one only by being among its candidates.
    kept = count if start else min(count, 3 * k)
    with track("neighbors: graphs", size - start) as advance:
        for number, found in run.executor.map(
            partial(_search, features, factor, index, count, kept), work
        ):
            owners = _positions(work[number])[:, None]
            nearest.offer(owners, found.rows, found.similarities)
            nearest.offer(found.rows, owners, found.similarities)
            advance(len(owners))


def _search(
    features: StoredFeatures, factor: LowRank, file: File, count: int, kept: int, rows: slice
) -> Nearest:
    index, own = parts.shared_index(features.objects, file), _positions(rows)[:, None]
    candidates = np.vstack([index.search(strip, count) for strip in factor.strips_of_rows(rows)])
    candidates[candidates == own] = NOBODY
    similarities, found = (
        features.compare_with(features.rows(rows), candidates),
        Nearest.empty(len(own), kept),
    )
    for part in spans(len(own), features.tile):
        found.offer(_positions(part)[:, None], candidates[part], similarities[part])
    return found


def _recall(run: Run, nearest: Nearest) -> float:
    """Of a sample's lists, against its exact similarities to every graph."""
    features, sampled, (size, k) = run.features, run.shuffled()[-RECALL_SAMPLE:], nearest.rows.shape
    graphs = features.kernel.encode(read_graphs_at(run.objects, run.dataset.shards, sampled))
    truth, step = (
        Nearest.empty(len(sampled), k),
        min(_GRAPHS_PER_SCAN, max(features.tile, -(-size // 4))),
    )
    for _, found in run.executor.map(
        partial(_scan_features, features, graphs, sampled, k), spans(size, step)
    ):
        truth.offer(np.arange(len(sampled))[:, None], *found)
    return Nearest(nearest.rows[sampled], nearest.similarities[sampled]).recall(truth)


def _scan_features(
    features: StoredFeatures, graphs: Encoded, own: Ints, k: int, columns: slice
) -> Nearest:
    found = Nearest.empty(len(own), k)
    for first, block in features.scan(graphs, columns):
        found.offer_block(block, first, own)
    return found


def _positions(span: slice) -> Ints:
    return np.arange(span.start, span.stop)
