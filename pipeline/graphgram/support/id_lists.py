"""A user's text file of ids, one to a line."""

import re
from collections.abc import Callable

from graphgram.errors import InputError


def read_id_list(file: str, read: Callable[[], bytes]) -> list[str]:
    try:
        data = read()
        text = data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except (OSError, UnicodeError) as error:
        reason = getattr(error, "strerror", "it is not UTF-8")
        raise InputError(
            f"{file}: cannot read the ids ({reason}). Give a text file with an id on each line."
        ) from None
    return list(filter(None, map(str.strip, re.split(r"[\r\n]", text))))
