"""Node vectors on a torch device, where they stay from tile to tile."""

from threading import Lock
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor

from graphgram.support.arrays import Array, Ints, from_lists, offsets_of, owners
from graphgram.support.hashing import digest_bytes

_MOST_CACHED = 128
_MOST_CACHED_BYTES = 1 << 30


class Resident(NamedTuple):
    """Some graphs' node vectors on a device. Each has a dense part and a sparse part of labels."""

    offsets: Ints  # Where each graph's nodes start.
    labels: Ints  # The distinct labels, sorted.
    starts: Ints  # Where each node's sparse entries start.
    longest: float  # The length of the longest vector.
    fingerprints: Tensor  # These are equal for graphs with the same vectors, in any order.
    dense: Tensor
    entry_nodes: Tensor  # Each sparse entry's node.
    entry_labels: Tensor  # Each sparse entry's position in `labels`.
    shares: Tensor  # Each sparse entry's value.
    share_norms: Tensor  # The squared length of each node's sparse part.

    @property
    def nbytes(self) -> int:
        """The memory that this takes on the device."""
        return sum(part.nbytes for part in self if isinstance(part, Tensor))

    def shares_of(self, nodes: slice, labels: Ints) -> Tensor:
        """Return some nodes' sparse parts as a matrix, with a column for each sorted label."""
        # A spare last column takes all the other labels.
        spare = len(labels)
        matrix = self.shares.new_zeros(nodes.stop - nodes.start, spare + 1)
        is_wanted = np.isin(self.labels, labels)
        column_of_label = np.where(is_wanted, np.searchsorted(labels, self.labels), spare)
        entries = slice(self.starts[nodes.start], self.starts[nodes.stop])
        rows = self.entry_nodes[entries] - nodes.start
        columns = torch.tensor(column_of_label, device=matrix.device)[self.entry_labels[entries]]
        matrix[rows, columns] = self.shares[entries]
        return matrix[:, :-1]


_cache: dict[tuple[str, ...], Resident] = {}  # The least recently used comes first.
_cache_lock = Lock()


def resident(features: pa.Table, device: str) -> Resident:
    """Return the features on the device. Equal features give one object, while it is cached."""
    offsets, hashes = from_lists(features["hashes"])
    key = (device, digest_bytes(offsets.tobytes()), digest_bytes(hashes.tobytes()))
    with _cache_lock:
        side = _cache.pop(key, None)
        if side is None:
            side = _move(features, device)
        _cache[key] = side
        while _cache_is_too_full():
            del _cache[next(iter(_cache))]
    return side


def release() -> None:
    """Empty the cache, to free the device's memory."""
    with _cache_lock:
        _cache.clear()


def _cache_is_too_full() -> bool:
    cached_bytes = sum(side.nbytes for side in _cache.values())
    return len(_cache) > _MOST_CACHED or cached_bytes > _MOST_CACHED_BYTES


def _move(features: pa.Table, device: str) -> Resident:
    offsets, label_counts = from_lists(features["label_counts"])
    nodes = len(label_counts)
    dense = from_lists(features["attributes"])[1].reshape(nodes, -1)
    labels, entry_labels = np.unique(from_lists(features["labels"])[1], return_inverse=True)
    shares = from_lists(features["shares"])[1]
    starts = offsets_of(label_counts)
    entry_nodes = owners(starts)
    share_norms: Array = np.bincount(entry_nodes, shares**2, minlength=nodes).astype(np.float64)
    fingerprints = np.add.reduceat(from_lists(features["hashes"])[1], offsets[:-1]).view(np.int64)
    return Resident(
        offsets=offsets,
        labels=labels,
        starts=starts,
        longest=float(np.sqrt(np.max(np.square(dense).sum(axis=1) + share_norms))),
        fingerprints=torch.tensor(fingerprints, device=device),
        dense=torch.tensor(dense, device=device),
        entry_nodes=torch.tensor(entry_nodes, device=device),
        entry_labels=torch.tensor(entry_labels, device=device),
        shares=torch.tensor(shares, device=device),
        share_norms=torch.tensor(share_norms, device=device),
    )
