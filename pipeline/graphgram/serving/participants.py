"""Which graphs take part in an evaluation against classes, and which of them are scored."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from graphgram.errors import InputError, name_some
from graphgram.learn.evaluation.svm import FOLDS
from graphgram.learn.weights import combine
from graphgram.store.catalogue import Catalogue
from graphgram.store.manifest import CombinedManifest
from graphgram.store.networks import read_classes
from graphgram.store.objects import Objects
from graphgram.store.tiles import COMBINED
from graphgram.support.arrays import Array, Ints


class Participants(NamedTuple):
    """The graphs that take part in an evaluation."""

    rows: Ints  # Their positions in the store.
    classes: Ints  # Their classes, numbered from 0.
    scored: Array  # Whether each counts towards the scores.
    too_many_seen: bool  # Whether training saw so many classes that too few graphs are left.


def choose_participants(
    objects: Objects, manifest: CombinedManifest, sample: int, seed: int
) -> Participants:
    """Sample the graphs that have a class, and score those whose class no kernel was trained on."""
    classes, seen = read_classes(objects, manifest.dataset, manifest.networks)
    has_class = classes >= 0
    obstacle = _obstacle_to_scoring(classes[has_class])
    if manifest.dataset.real_targets:
        obstacle = "each of its targets is several numbers"
    if obstacle:
        raise InputError(
            f"{objects.root} cannot be evaluated: {obstacle}. Run it from a source with classes "
            "(source.class_column for a table) that are categories, or single numbers."
        )

    digests = Catalogue.read(objects, manifest.dataset.shards).digests
    shuffled = combine.shuffle_by_content(digests, seed)
    rows = shuffled[has_class[shuffled]][:sample]
    too_many_seen = _obstacle_to_scoring(classes[has_class & ~seen]) is not None
    scored = np.ones(len(rows), bool) if too_many_seen else ~seen[rows]
    obstacle = _obstacle_to_scoring(classes[rows][scored])
    if obstacle:
        raise InputError(f"sample: {sample:,} is too small, as {obstacle}. Raise it.")
    _, renumbered = np.unique(classes[rows], return_inverse=True)
    return Participants(rows, renumbered, scored, too_many_seen)


def _obstacle_to_scoring(classes: Ints) -> str | None:
    """Return why these classes cannot be scored against, or None if they can."""
    distinct = len(np.unique(classes))
    if distinct == 0:
        return "none of its graphs has a class"
    if distinct == 1:
        return "its graphs all have one class"
    if len(classes) < max(FOLDS, 2 * distinct):
        return f"{len(classes):,} graphs in {distinct:,} classes are too few to cross-validate"
    return None


def describe_participants(
    participants: Participants, stored: int, supervised: list[str]
) -> Iterator[str]:
    if len(participants.rows) < stored:
        yield (
            f"Only {len(participants.rows):,} of the {stored:,} graphs take part: a sample of "
            "those with a class."
        )
    if participants.too_many_seen:
        yield (
            f"{name_some(supervised)} learned from the classes of so many graphs that too few are "
            f"left to score it on, so it is left out, as is '{COMBINED}'. Run again with a smaller "
            "'train', such as 0.5."
        )
    elif supervised:
        yield (
            f"{name_some(supervised)} learned from classes, so every row is scored only on the "
            f"{participants.scored.sum():,} graphs whose classes no kernel saw."
        )
