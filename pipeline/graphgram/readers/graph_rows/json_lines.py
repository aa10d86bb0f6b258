"""A file with a JSON object on each line."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from graphgram.readers import limits
from graphgram.readers.files import File
from graphgram.readers.records import BadRecord, Record
from graphgram.readers.values import nests_too_deeply, record_id


def json_records(file: File, digest: str) -> Iterator[Record]:
    """Yield each line that is not blank, with an id made from `digest`."""
    name, count = str(file), 0
    for number, line in enumerate(file.lines(limits.LONGEST_RECORD), 1):
        if not line.isspace():
            count += 1
            yield Record(name, number, record_id(digest, count), line.lstrip("\ufeff"))


def row_of(record: Record) -> dict[str, Any]:
    """Return the record as a dict, parsing it if it is JSON text."""
    if isinstance(record.content, dict):
        return record.content
    if nests_too_deeply(record.content):
        raise record.damaged(
            f"the JSON nests deeper than the limit of {limits.DEEPEST_NESTING}. Check the file."
        )
    try:
        row = json.loads(record.content)
    except ValueError as error:
        cause = getattr(error, "msg", "a number is too long")
        raise BadRecord(f"the line is not valid JSON: {cause}") from None
    if not isinstance(row, dict):
        raise BadRecord("the line is no JSON object")
    return row


def sound_rows(records: Iterable[Record]) -> Iterator[tuple[Record, dict[str, Any]]]:
    """Yield each record with its dict, and skip those that will be rejected for having none."""
    for record in records:
        with suppress(BadRecord):
            yield record, row_of(record)


def unwrapped(value: Any) -> Any:
    """Return the one element of a list, since a single target is usually written as `[3]`."""
    return value[0] if isinstance(value, list) and len(value) == 1 else value
