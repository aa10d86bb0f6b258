"""What a network is to learn from, settled and checked before any training."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from graphgram.errors import InputError, name_some
from graphgram.kernels.external.files import read_ids
from graphgram.kernels.mmd.deep import DeepMMD
from graphgram.support.arrays import Array, Ints
from graphgram.support.hashing import digest, digest_bytes

_FEWEST_GRAPHS = 3


def require_torch() -> None:
    if find_spec("torch") is None:
        raise InputError(
            "deep-mmd trains in torch, which is not installed. Install graphgram's 'torch' extra."
        )


@dataclass(frozen=True)
class Lesson:
    kernel: DeepMMD
    positions: Ints  # Of the graphs to train on, in order of content, so that the input's order does not matter.
    classes: Ints | None  # One for each of those, and only for a supervised loss.
    key: str  # Stands for all that decides the weights.

    @classmethod
    def of(
        cls, kernel: DeepMMD, ids: Array, digests: Array, classes: Sequence[object] | None
    ) -> "Lesson":
        eligible = np.ones(len(ids), bool)
        if kernel.uses_classes:
            eligible = np.array([name is not None for name in classes or [None] * len(ids)])
            if not eligible.any():
                raise InputError(
                    "deep-mmd: the loss 'scl' learns from classes, and it was given none. Give them (as "
                    "source.class_column for a table, or y for DeepMMDKernel), or use the loss 'ucl' or 'kl'."
                )
        positions = _choose(kernel, ids, np.argsort(digests, kind="stable"), eligible)
        if len(positions) < _FEWEST_GRAPHS:
            raise InputError(
                f"deep-mmd: training takes at least {_FEWEST_GRAPHS} graphs, and it has {len(positions)}. "
                "Add graphs, or widen the setting 'train'."
            )
        codes = (
            _class_codes([str(classes[n]) for n in positions])
            if classes and kernel.uses_classes
            else None
        )
        key = digest(
            kernel.key,
            digest_bytes(digests[positions].tobytes()),
            None if codes is None else codes.tolist(),
        )
        return cls(kernel, positions, codes, key)

    def draw(self, epoch: int) -> Ints:
        """The places in `positions` that an epoch visits, in a seeded order."""
        rng = np.random.default_rng([self.kernel.seed, epoch + 1])
        return rng.permutation(len(self.positions))[: self.kernel.epoch_size]

    def batches(self, count: int) -> Iterator[Ints]:
        """Of even size, since a remnant of two or three graphs would give a step as large as any."""
        return iter(np.array_split(np.arange(count), -(-count // self.kernel.batch_size)))


def _choose(kernel: DeepMMD, ids: Array, by_content: Ints, eligible: Array) -> Ints:
    if isinstance(kernel.train, str) and kernel.train != "all":
        named = set(read_ids(Path(kernel.train)))
        if unknown := named.difference(ids):
            raise InputError(
                f"{kernel.train}: no graph has the id {name_some(sorted(unknown))}. Correct the list."
            )
        listed = np.array([name in named for name in ids])
        if (classless := listed & ~eligible).any():
            raise InputError(
                f"{kernel.train}: the loss 'scl' needs a class for each graph that is listed, and there is none "
                f"for {name_some(ids[classless])}. Take them off the list."
            )
        eligible = listed
    positions = by_content[eligible[by_content]]
    if isinstance(kernel.train, float):
        drawn = np.random.default_rng(kernel.seed).permutation(len(positions))[
            : round(kernel.train * len(positions))
        ]
        return positions[np.sort(drawn)]
    return positions


def _class_codes(names: Sequence[str]) -> Ints:
    _, codes, counts = np.unique(names, return_inverse=True, return_counts=True)
    if len(counts) < 2 or counts.max() < 2:
        problem = f"all have the class '{names[0]}'" if len(counts) < 2 else "no two share a class"
        raise InputError(
            f"deep-mmd: the loss 'scl' contrasts classes, but of the {len(names):,} graphs to train on {problem}. "
            "Train on other graphs, or use the loss 'ucl' or 'kl'."
        )
    return codes
