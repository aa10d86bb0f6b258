"""Bringing together the lines of many tables by the part of the collection that each is about.

The workers pass the lines on through files. A task writes to a limited number of folders, so a very
large shuffle takes several passes, and the files grow as N log N and not as N squared.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from math import ceil

import pyarrow as pa

from graphgram.store.interim import Interim
from graphgram.store.objects import Objects
from graphgram.store.tables import from_arrow_stream, to_arrow_stream
from graphgram.support.arrays import by_group
from graphgram.support.executors import Executor
from graphgram.support.progress import track

Lines = Callable[[], list[pa.Table]]
"""Reads some tables with the same columns. It is small to pickle, so that a worker can call it."""

_MOST_FOLDERS = 128
_BYTES_PER_TASK = 16 << 20


def shuffle(
    executor: Executor, files: Interim, sources: Iterable[Lines], key: str, parts: Sequence[slice]
) -> list[Lines]:
    """Return the lines for each part: those whose `key` is the position of one of its graphs.

    All the parts but the last must be equally long.
    """
    if len(parts) == 1:
        return [partial(_read_sources, list(sources))]
    merged = 1  # A folder of this pass takes the lines of so many parts.
    while merged * _MOST_FOLDERS < len(parts):
        merged *= _MOST_FOLDERS
    passed = files.below(merged)
    _pass_on(executor, passed, sources, key, merged * parts[0].stop)
    while merged > 1:
        earlier, folders = passed, ceil(len(parts) / merged)
        merged //= _MOST_FOLDERS
        passed = files.below(merged)
        batches = (batch for number in range(folders) for batch in _batches(earlier.below(number)))
        _pass_on(executor, passed, batches, key, merged * parts[0].stop)
        earlier.delete()
    return [partial(_read_folder, passed.below(number)) for number in range(len(parts))]


def _pass_on(
    executor: Executor, files: Interim, sources: Iterable[Lines], key: str, width: int
) -> None:
    with track("batches of lines sorted into parts") as advance:
        done = executor.map(partial(_distribute, files, key, width), enumerate(sources))
        deque((advance(1) for _ in done), maxlen=0)


def _distribute(files: Interim, key: str, width: int, task: tuple[int, Lines]) -> None:
    number, lines = task
    if tables := lines():
        table = pa.concat_tables(tables).combine_chunks()
        for folder, rows in by_group(table[key].to_numpy() // width):
            path = f"{files.folder}/{folder}/{number:08}"
            files.objects.put(path, to_arrow_stream(table.take(rows)))


def _batches(files: Interim) -> Iterator[Lines]:
    paths: list[str] = []
    waiting = 0
    for path, size in sorted(files.objects.files_below(files.folder)):
        paths.append(path)
        waiting += size
        if waiting >= _BYTES_PER_TASK:
            yield partial(_read_files, files.objects, paths)
            paths, waiting = [], 0
    yield partial(_read_files, files.objects, paths)


def _read_sources(sources: list[Lines]) -> list[pa.Table]:
    return [table for lines in sources for table in lines()]


def _read_folder(files: Interim) -> list[pa.Table]:
    return _read_sources(list(_batches(files)))


def _read_files(objects: Objects, paths: list[str]) -> list[pa.Table]:
    return [from_arrow_stream(objects.get(path)) for path in paths]
