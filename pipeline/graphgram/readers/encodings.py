"""UTF-8, UTF-16 and Windows-1252, told apart without being asked."""

import codecs

_WINDOWS_FALLBACK = "graphgram-windows-1252"


def decoding_of(start: bytes) -> tuple[str, str]:
    """Return the encoding and the error handler for a file with these first four bytes."""
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16", "strict"
    # Without a byte order mark, UTF-16 shows in the zero half of each ASCII character.
    if start[1::2] == b"\0\0":
        return "utf-16-le", "strict"
    if start[0::2] == b"\0\0":
        return "utf-16-be", "strict"
    return "utf-8-sig", _WINDOWS_FALLBACK


def _decode_as_windows(error: UnicodeError) -> tuple[str, int]:
    """Decode the bytes that were not UTF-8 as Windows-1252.

    Accented Windows-1252 is all but never valid UTF-8, so one pass can read either.
    """
    if not isinstance(error, UnicodeDecodeError):
        raise error
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error(_WINDOWS_FALLBACK, _decode_as_windows)
