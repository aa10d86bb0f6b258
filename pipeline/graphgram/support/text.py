"""The one place where the encoding of a user's text is told."""

import re
from collections.abc import Iterable

_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "cp932")
_SAMPLE_BYTES = 1 << 16
_FOREIGN_WORD = re.compile(rb"[\x80-\xff]{4}")  # No Western word has four accents in a row.


def encoding_of(blocks: Iterable[bytes]) -> str:
    """Return the encoding of the text in these blocks, which end where lines do.

    Only the lines that are not plain ASCII say anything, so the detector is given those.
    """
    sample = b""
    for block in blocks:
        if not _is_plain(block):
            sample += b"".join(line for line in block.splitlines(True) if not _is_plain(line))
        if len(sample) > _SAMPLE_BYTES:
            break
    if not sample:
        return "utf-8"
    import chardet

    found = chardet.detect(
        sample, max_bytes=len(sample), include_encodings=_ENCODINGS, compat_names=False
    )["encoding"]
    # Windows-1252 decodes nearly anything. As UTF-8, other text fails and does not become nonsense.
    is_unknown = found is None or (found == "cp1252" and _FOREIGN_WORD.search(sample))
    return "utf-8" if is_unknown else str(found)


def _is_plain(data: bytes) -> bool:
    return data.isascii() and b"\0" not in data
