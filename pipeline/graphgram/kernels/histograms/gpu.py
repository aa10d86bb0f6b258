"""Comparing histograms on a torch device.

An item is a key with a count. A block's left graphs have few distinct items between them, so each
item's overlap with every right graph is tabulated once. A graph's overlaps are then the sum of its
items' rows, which is what torch's `embedding_bag` computes.
"""

from collections.abc import Callable, Sequence
from math import ceil

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from graphgram.kernels.histograms.layout import Overlap, unpack
from graphgram.kernels.tensors import pieces, to_device
from graphgram.support.arrays import Ints, offsets_of

_LARGEST_TABLE = 1 << 28  # A block whose table could have more entries is cut into strips.


class DeviceHistograms:
    """The left side of many blocks, whose items are numbered once, in the order of their keys."""

    def __init__(
        self,
        table: pa.Table,
        rounds: Sequence[int],
        overlap: Overlap,
        device: str,
        normalize: bool = True,
    ) -> None:
        self._depths = np.array(rounds)
        self._overlap = overlap
        self._device = device
        self._normalize = normalize
        side = unpack(table, self._depths, overlap, normalize)
        self._bounds = side.bounds[:, : max(rounds) + 1]
        self._norms = side.norms
        self._fits_float32 = side.fits_float32

        keys, key_numbers = torch.unique(to_device(side.keys, device), return_inverse=True)
        counts, count_numbers = torch.unique(to_device(side.counts, device), return_inverse=True)
        base = max(1, len(counts))
        items, self._items = (key_numbers * base + count_numbers).unique(return_inverse=True)
        self._item_keys = keys[items // base]
        self._item_counts = counts[items % base]

    def against(self, others: pa.Table) -> Callable[[Ints], Tensor]:
        """Return a function from some held rows to their blocks, as members x rows x `others`."""
        device = self._device
        right = unpack(others, self._depths, self._overlap, self._normalize)
        precision = torch.float32 if self._fits_float32 and right.fits_float32 else torch.float64
        keys = to_device(right.keys, device)
        counts = to_device(right.counts, device).to(precision)
        sizes = to_device(right.bounds[:, -1] - right.bounds[:, 0], device)
        owners = torch.repeat_interleave(sizes, output_size=len(keys))
        norms = to_device(right.norms, device)[:, None]

        def strip(rows: Ints) -> Tensor:
            own_norms = to_device(self._norms[:, rows], device)[:, :, None]
            by_round = self._overlaps(self._bounds[rows], keys, counts, owners, len(others))
            shared = torch.stack([by_round[:, :depth].sum(dim=1) for depth in self._depths])
            both = own_norms + norms
            if self._overlap == Overlap.RATIO:
                values = shared / (both - shared)
            else:
                values = shared * (own_norms * norms)
            # A graph with no features has similarity 1 to others like it.
            return values.float().masked_fill_(both == 0, 1)

        def blocks(rows: Ints) -> Tensor:
            entries = int((self._bounds[rows, -1] - self._bounds[rows, 0]).sum())
            count = ceil(min(entries, len(self._item_keys)) * len(others) / _LARGEST_TABLE)
            if count <= 1:
                return strip(rows)
            return torch.cat([strip(rows[some]) for some in pieces(len(rows), count)], dim=1)

        return blocks

    def _overlaps(
        self, bounds: Ints, keys: Tensor, counts: Tensor, owners: Tensor, width: int
    ) -> Tensor:
        """Return the overlaps as left graphs x rounds x right graphs, given the right entries."""
        offsets = offsets_of(bounds[:, -1] - bounds[:, 0])
        total = int(offsets[-1])
        if not total:
            return counts.new_zeros(len(bounds), bounds.shape[1] - 1, width)
        shifts = bounds[:, 0] - offsets[:-1]
        round_starts = to_device((bounds[:, :-1] - shifts[:, None]).ravel(), self._device)
        graph_shifts, sizes = to_device(np.array([shifts, np.diff(offsets)]), self._device)
        entries = graph_shifts.repeat_interleave(sizes, output_size=total)
        entries += torch.arange(total, device=self._device)
        items, places = self._items[entries].unique(return_inverse=True)

        # A right count goes to the row of its key's first item, or else to a spare last row.
        item_keys = self._item_keys[items]
        rows = torch.searchsorted(item_keys, keys).clamp_(max=len(items) - 1)
        rows.masked_fill_(item_keys[rows] != keys, len(items))
        right_counts = counts.new_zeros(len(items) + 1, width)
        right_counts[rows, owners] = counts

        table = right_counts[torch.searchsorted(item_keys, item_keys)]
        left_counts = self._item_counts[items, None].to(counts.dtype)
        if self._overlap == Overlap.PRODUCT:
            table.mul_(left_counts)
        else:
            table.clamp_(max=left_counts)
        sums = embedding_bag(places, table, round_starts, mode="sum")
        return sums.reshape(len(bounds), -1, width)
