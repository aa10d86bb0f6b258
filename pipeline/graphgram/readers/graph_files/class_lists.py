"""Classes for a folder NAME from NAME.label beside it, in the order of NAME.list or else of the files."""

from collections.abc import Sequence
from pathlib import Path

from graphgram.errors import InputError
from graphgram.readers import limits
from graphgram.readers.files import File
from graphgram.readers.values import class_name


def listed_classes(files: Sequence[File]) -> tuple[dict[str, str | None], list[File]]:
    """The class of each file that has one, and the files that said so."""
    folders: dict[Path, list[File]] = {}
    for file in files:
        folders.setdefault(Path(str(file)).absolute().parent, []).append(file)
    classes, used = dict[str, str | None](), list[File]()
    for folder, members in folders.items():
        if labels := members[0].beside(f"{folder.name}.label", levels_up=1):
            order = members[0].beside(f"{folder.name}.list", levels_up=1)
            names = [line.strip() for line in order.lines() if line.strip()] if order else [f.name for f in members]
            values = [word for line in labels.lines(limits.LONGEST_RECORD) for word in line.split()]
            if len(values) != len(names):
                raise InputError(
                    f"{labels}: it has {len(values):,} classes, but {order or folder} has {len(names):,} files. "
                    "Check that both are complete."
                )
            by_name = {name.rpartition("/")[2]: class_name(value) for name, value in zip(names, values, strict=True)}
            classes |= {str(file): by_name.get(file.name) for file in members}
            used += filter(None, [labels, order])
    return classes, used
