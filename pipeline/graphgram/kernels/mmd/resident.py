"""Node vectors on a torch device, where they stay from tile to tile."""

from threading import Lock
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor

from graphgram.support.arrays import Array, Ints, from_lists, offsets_of, owners
from graphgram.support.hashing import digest_bytes

_MOST_KEPT, _BYTES_KEPT = 128, 1 << 30


class Resident(NamedTuple):
    """Labels are sparse: a node's entries run from its `starts` to the next."""

    offsets: Ints
    labels: Ints  # The distinct ones, in order.
    starts: Ints
    reach: float  # No vector is longer.
    fingerprints: Tensor  # Equal for graphs with the same vectors, in any order.
    dense: Tensor
    entry_nodes: Tensor
    entry_labels: Tensor  # Places in `labels`.
    shares: Tensor
    share_norms: Tensor

    @property
    def size(self) -> int:
        return sum(part.nbytes for part in self if isinstance(part, Tensor))

    def shares_of(self, nodes: slice, labels: Ints) -> Tensor:
        """As a matrix with a column for each of some sorted labels."""
        columns = np.where(
            np.isin(self.labels, labels), np.searchsorted(labels, self.labels), len(labels)
        )
        entries = slice(self.starts[nodes.start], self.starts[nodes.stop])
        matrix = self.shares.new_zeros(
            nodes.stop - nodes.start, len(labels) + 1
        )  # The last takes all other labels.
        places = torch.tensor(columns, device=matrix.device)[self.entry_labels[entries]]
        matrix[self.entry_nodes[entries] - nodes.start, places] = self.shares[entries]
        return matrix[:, :-1]


_kept: dict[tuple[str, ...], Resident] = {}  # From the longest unused on.
_turn = Lock()


def resident(features: pa.Table, device: str) -> Resident:
    """Equal features give the same object, while there is room."""
    key = (device, *(digest_bytes(part.tobytes()) for part in from_lists(features["hashes"])))
    with _turn:
        _kept[key] = side = _kept.pop(key, None) or _move(features, device)
        while len(_kept) > _MOST_KEPT or sum(one.size for one in _kept.values()) > _BYTES_KEPT:
            del _kept[next(iter(_kept))]
    return side


def release() -> None:
    with _turn:
        _kept.clear()


def _move(features: pa.Table, device: str) -> Resident:
    offsets, counts = from_lists(features["label_counts"])
    dense = from_lists(features["attributes"])[1].reshape(len(counts), -1)
    labels, entry_labels = np.unique(from_lists(features["labels"])[1], return_inverse=True)
    shares, entry_nodes = from_lists(features["shares"])[1], owners(starts := offsets_of(counts))
    norms: Array = np.bincount(entry_nodes, shares**2, minlength=len(counts)).astype(np.float64)
    reach = float(np.sqrt(np.max(np.square(dense).sum(axis=1) + norms)))
    fingerprints = np.add.reduceat(from_lists(features["hashes"])[1], offsets[:-1]).view(np.int64)
    moved = (
        torch.tensor(part, device=device)
        for part in (fingerprints, dense, entry_nodes, entry_labels, shares, norms)
    )
    return Resident(offsets, labels, starts, reach, *moved)
