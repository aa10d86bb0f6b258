"""Choosing the graphs that Deep MMD-GK trains on, by its `train` setting."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from graphgram.errors import InputError, name_some
from graphgram.kernels.external.files import read_ids
from graphgram.support.arrays import Array, Ints

_FEWEST_GRAPHS = 3


def choose_listed(file: str, ids: Array, candidates: Ints) -> Ints:
    """Return the candidates that a file of ids names. Every graph in it must be a candidate."""
    named = set(read_ids(Path(file)))
    unknown = named.difference(ids)
    if unknown:
        raise InputError(
            f"{file}: no graph has the id {name_some(sorted(unknown))}. Correct the list."
        )
    is_listed = np.array([name in named for name in ids])
    classless = np.setdiff1d(np.flatnonzero(is_listed), candidates)
    if len(classless):
        raise InputError(
            f"{file}: the loss 'scl' needs a class for each graph that is listed, and there is "
            f"none for {name_some(ids[classless])}. Take them off the list."
        )
    return candidates[is_listed[candidates]]


def choose_share(share: float, seed: int, candidates: Ints) -> Ints:
    """Return a seeded random share of the candidates, in their order."""
    shuffled = np.random.default_rng(seed).permutation(len(candidates))
    drawn = shuffled[: round(share * len(candidates))]
    return candidates[np.sort(drawn)]


def check_enough_graphs(kind: str, count: int) -> None:
    if count < _FEWEST_GRAPHS:
        raise InputError(
            f"{kind}: training takes at least {_FEWEST_GRAPHS} graphs, and it has {count}. "
            "Add graphs, or widen the setting 'train' if it is set."
        )


def check_classes_contrast(classes: Sequence[str]) -> None:
    """Raise an `InputError` unless some pair of graphs shares a class and some pair does not."""
    sizes = Counter(classes)
    if len(sizes) < 2:
        problem = f"all have the class '{classes[0]}'"
    elif max(sizes.values()) < 2:
        problem = "no two share a class"
    else:
        return
    raise InputError(
        f"deep-mmd: the loss 'scl' contrasts classes, but of the {len(classes):,} graphs to train "
        f"on {problem}. Train on other graphs, or use the loss 'ucl' or 'kl'."
    )
