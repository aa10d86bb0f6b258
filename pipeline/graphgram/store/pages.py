"""The manifest's long lists, which go into files of their own, so that a stage rewrites little.

Each full page of a list is replaced by the record of a file, which is named by its content and has
a second copy. The last entries stay in the manifest, as do all those of most collections.
"""

import json
from typing import Any

from graphgram.store import backups
from graphgram.store.objects import Objects, checksum
from graphgram.store.records import StoredFile
from graphgram.store.tables import find_intact
from graphgram.support.arrays import spans
from graphgram.support.hashing import digest_bytes

FOLDER = "manifest-pages"

_ENTRIES_PER_PAGE = 4096
_LONG_LISTS = (
    ("dataset", "shards"),
    ("plan", "blocks"),
    ("plan", "id_blocks"),
    ("plan", "detail_blocks"),
    ("clustering", "sizes"),
    ("clustering", "numbers"),
)


def take_out(fields: dict[str, Any]) -> dict[StoredFile, bytes]:
    """Put records in place of the full pages in a manifest's fields, and return their contents."""
    pages = {}
    for part, name in _lists_of(fields):
        entries, records = part[name], []
        paged = len(entries) - len(entries) % _ENTRIES_PER_PAGE
        for span in spans(paged, _ENTRIES_PER_PAGE):
            data = json.dumps(entries[span]).encode()
            file = StoredFile(path=f"{FOLDER}/{digest_bytes(data)}.json", crc32c=checksum(data))
            pages[file] = pages[backups.copy_of(file)] = data
            records.append({"page": file.model_dump()})
        part[name] = records + entries[paged:]
    return pages


def put_back(objects: Objects, fields: dict[str, Any]) -> None:
    """Undo `take_out`, or raise a `ValueError` if a page and its copy are both lost."""
    for part, name in _lists_of(fields):
        entries = []
        for entry in part[name]:
            is_page = isinstance(entry, dict) and "page" in entry
            entries += _read(objects, StoredFile(**entry["page"])) if is_page else [entry]
        part[name] = entries


def _lists_of(fields: dict[str, Any]) -> list[tuple[dict[str, Any], str]]:
    return [(fields[part], name) for part, name in _LONG_LISTS if fields[part]]


def _read(objects: Objects, file: StoredFile) -> list[Any]:
    data = find_intact(objects, file) or find_intact(objects, backups.copy_of(file))
    if data is None:
        raise ValueError(f"it has lost {file.path}")
    return json.loads(data)
