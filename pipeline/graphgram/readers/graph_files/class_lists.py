"""Classes for a folder NAME from NAME.label beside it, in the order of NAME.list or else of the files."""

import re
from collections.abc import Sequence
from pathlib import Path

from graphgram.errors import InputError
from graphgram.readers import limits
from graphgram.readers.files import File
from graphgram.readers.listing import in_natural_order
from graphgram.readers.values import class_name


def listed_classes(files: Sequence[File]) -> tuple[dict[str, str | None], list[File]]:
    """The class of each file that has one, and the files that said so."""
    folders: dict[Path, list[File]] = {}
    for file in in_natural_order(files):
        folders.setdefault(Path(file.folder).absolute(), []).append(file)
    classes, used = dict[str, str | None](), list[File]()
    for folder, members in folders.items():
        if labels := members[0].beside(f"{folder.name}.label", levels_up=1):
            order = members[0].beside(f"{folder.name}.list", levels_up=1)
            names = (
                [line.strip() for line in order.lines() if line.strip()]
                if order
                else [f.name for f in members]
            )
            values = [word for line in labels.lines(limits.LONGEST_RECORD) for word in line.split()]
            if len(values) != len(names):
                raise InputError(
                    f"{labels}: it has {len(values):,} classes, but {order or folder} has {len(names):,} files. "
                    "Check that both are complete."
                )
            by_stem = {
                _stem(name, members[0].suffix): value
                for name, value in zip(names, values, strict=True)
            }
            for file in members:
                if (stem := _stem(file.name, file.suffix)) not in by_stem:
                    raise InputError(
                        f"{order}: it does not list {file.name}, which so has no class. Add it."
                    )
                classes[str(file)] = class_name(by_stem[stem])
            used += filter(None, [labels, order])
    return classes, used


def _stem(name: str, suffix: str) -> str:
    return re.sub(rf".*[/\\]|({re.escape(suffix)})?(\.gz)?$", "", name, flags=re.IGNORECASE)
