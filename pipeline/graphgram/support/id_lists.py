"""A user's text file of ids, one to a line."""

import re
from collections.abc import Callable

from graphgram.errors import InputError
from graphgram.support.text import encoding_of


def read_id_list(file: str, read: Callable[[], bytes]) -> list[str]:
    """Return the ids in the bytes that `read` gives. `file` names them in an error.

    Blank lines are skipped.
    """
    try:
        data = read()
        text = data.decode(encoding_of([data]))
    except (OSError, UnicodeError) as error:
        reason = error.strerror if isinstance(error, OSError) else "it is not UTF-8"
        raise InputError(
            f"{file}: cannot read the ids ({reason}). Give a text file with an id on each line."
        ) from None
    # str.splitlines would also split at characters that an id may hold, such as a form feed.
    lines = (line.strip() for line in re.split(r"[\r\n]", text))
    return [line for line in lines if line]
