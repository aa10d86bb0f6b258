"""Classes that a separate file lists for the files in a folder."""

import re
from collections.abc import Sequence
from pathlib import Path

from graphgram.errors import InputError
from graphgram.readers import limits
from graphgram.readers.files import File
from graphgram.readers.listing import in_natural_order
from graphgram.readers.values import class_name

LISTS_IN_A_FOLDER = ("labels.txt", "Labels.txt", "classes.txt")


def listed_classes(files: Sequence[File]) -> tuple[dict[str, str | None], list[File]]:
    """Return the class of each file that has one, and the files that list those classes.

    For a folder NAME they are in NAME.label beside it, in the order of NAME.list if there is one,
    and otherwise of the files' names.
    """
    classes: dict[str, str | None] = {}
    lists: list[File] = []
    for folder, members in _by_folder(files).items():
        labels = members[0].beside(f"{folder.name}.label", levels_up=1)
        if labels:
            order = members[0].beside(f"{folder.name}.list", levels_up=1)
            classes |= _classes_of(folder, members, labels, order)
            lists += [labels, order] if order else [labels]
    return classes, lists


def classes_in_folders(files: Sequence[File]) -> tuple[dict[str, str | None], list[File]]:
    """Return what `listed_classes` does, from each folder's labels.txt if it covers every file."""
    classes: dict[str, str | None] = {}
    lists: list[File] = []
    for members in _by_folder(files).values():
        labels = next(filter(None, map(members[0].beside, LISTS_IN_A_FOLDER)), None)
        values = labels.text().split() if labels else []
        if labels and len(values) == len(members):
            classes |= dict(zip(map(str, members), map(class_name, values), strict=True))
            lists.append(labels)
    return classes, lists


def _by_folder(files: Sequence[File]) -> dict[Path, list[File]]:
    folders: dict[Path, list[File]] = {}
    for file in in_natural_order(files):
        folders.setdefault(Path(file.folder).absolute(), []).append(file)
    return folders


def _classes_of(
    folder: Path, members: list[File], labels: File, order: File | None
) -> dict[str, str | None]:
    if order:
        names = [line.strip() for line in order.lines() if line.strip()]
    else:
        names = [file.name for file in members]
    values = [word for line in labels.lines(limits.LONGEST_RECORD) for word in line.split()]
    if len(values) != len(names):
        raise InputError(
            f"{labels}: it has {len(values):,} classes, but {order or folder} has {len(names):,} "
            "files. Check that both are complete."
        )
    stems = [_stem(name, members[0].suffix) for name in names]
    by_stem = dict(zip(stems, values, strict=True))
    classes = {}
    for file in members:
        stem = _stem(file.name, file.suffix)
        if stem not in by_stem:
            raise InputError(
                f"{order}: it does not list {file.name}, which so has no class. Add it."
            )
        classes[str(file)] = class_name(by_stem[stem])
    return classes


def _stem(name: str, suffix: str) -> str:
    """Return the name without its folders, `suffix` and `.gz`."""
    return re.sub(rf".*[/\\]|({re.escape(suffix)})?(\.gz)?$", "", name, flags=re.IGNORECASE)
