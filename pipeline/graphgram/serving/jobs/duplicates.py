"""The groups of identical molecules, or of isomorphic graphs, in a store."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from graphgram.learn.isomorphism import invariants, isomorphic_groups
from graphgram.serving.structures import with_smiles
from graphgram.store.catalogue import Catalogue
from graphgram.store.objects import Objects
from graphgram.store.records import Dataset, Shard
from graphgram.store.shards import read_column_at, read_graphs_at, read_shard
from graphgram.support.arrays import Array, Ints, as_strings, by_group
from graphgram.support.disk_arrays import disk_array

_GRAPHS_AT_ONCE = 1 << 15


def find_duplicates(objects: Objects, dataset: Dataset) -> Iterator[pa.Table]:
    """Yield a line for each graph that has a duplicate, group by group."""
    groups_so_far = 0
    for candidates in _candidates(objects, dataset):
        firsts = _firsts(objects, dataset, candidates)
        is_repeated = np.bincount(firsts)[firsts] > 1
        positions, firsts = candidates[is_repeated], firsts[is_repeated]
        order = np.argsort(firsts, kind="stable")
        distinct, groups = np.unique(firsts[order], return_inverse=True)
        yield _lines(objects, dataset, positions[order], groups, groups_so_far)
        groups_so_far += len(distinct)


def _candidates(objects: Objects, dataset: Dataset) -> Iterator[Ints]:
    """Yield at least one batch of rising positions. Graphs that share a hash are in the same."""
    with disk_array(np.uint64) as stored, disk_array(np.uint64) as to_sort:
        for shard in dataset.shards:
            own = _hashes(objects, shard, dataset.has_structures)
            stored.append(own)
            to_sort.append(own)
        hashes, in_order = stored.whole(), to_sort.whole()
        in_order.sort()
        positions = np.flatnonzero(np.isin(hashes, in_order[1:][in_order[1:] == in_order[:-1]]))
        batches = hashes[positions] % np.uint64(1 + len(positions) // _GRAPHS_AT_ONCE)
    return iter([positions[places] for _, places in by_group(batches)] or [positions])


def _hashes(objects: Objects, shard: Shard, by_structure: bool) -> Array:
    if by_structure:
        return Catalogue.read(objects, [shard]).details.astype("S8").view(np.uint64)
    return invariants(read_shard(objects, shard))


def _firsts(objects: Objects, dataset: Dataset, positions: Ints) -> Ints:
    """Return, for each of some graphs, the place among them of the first that is the same."""
    if not len(positions):
        return positions
    if not dataset.has_structures:
        return isomorphic_groups(read_graphs_at(objects, dataset.shards, positions))
    smiles = read_column_at(objects, dataset.shards, positions, "smiles")
    codes = smiles.dictionary_encode().indices.to_numpy()
    return np.unique(codes, return_index=True)[1][codes]


def _lines(
    objects: Objects, dataset: Dataset, positions: Ints, groups: Ints, first_group: int
) -> pa.Table:
    ids, classes = (read_column_at(objects, dataset.shards, positions, n) for n in ("id", "class"))
    known = pa.table({"group": groups, "class": classes}).drop_null()
    distinct = known.group_by(["group", "class"]).aggregate([])["group"].to_numpy()
    class_counts = np.bincount(distinct, minlength=len(groups))
    columns = {
        "group": first_group + groups,
        "size": np.bincount(groups)[groups],
        "id": as_strings(ids),
        "class": as_strings(classes),
        "classes_differ": class_counts[groups] > 1,
    }
    return with_smiles(objects, dataset, pa.table(columns), positions)
