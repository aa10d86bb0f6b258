"""GML. networkx's parser refuses repeated edges and accents, and gives no line for a bad edge."""

import re
from html import unescape
from typing import Any

from graphgram.errors import InputError
from graphgram.readers.graph_files.elements import Drawing, Element, check_depth

GML_START = re.compile(r"^\s*graph\s*\[", re.MULTILINE)
_TOKEN = re.compile(r'(?P<skip>\s+|#.*)|"[^"]*+"|[\[\]]|[^\s\[\]"]+|"')
_KEY = re.compile(r"[^\W\d][\w.:-]*")
_LIST_MARKER = "_networkx_list_start"


def parse_gml(text: str, file: str) -> list[Drawing]:
    drawings: list[Drawing] = []
    blocks: list[tuple[str, int, dict[str, Any]]] = [
        ("", 1, {})
    ]  # The open ones: each key, line and data.
    line, key = 1, None
    for match in _TOKEN.finditer(text):
        token = match[0]
        if match["skip"]:
            pass
        elif key is None and token == "]" and len(blocks) > 1:
            _close(*blocks.pop(), [name for name, _, _ in blocks[1:]], drawings, file)
        elif key is None and _KEY.fullmatch(token):
            key = token
        elif key is None or token in ("]", '"'):
            raise InputError(
                f"{file}, line {line}: expected a {'value' if key else 'key'}, not {token[:40]!r}. Repair it."
            )
        elif token == "[":
            blocks.append((key, line, {}))
            check_depth(len(blocks), file, line)
            if key == "graph" and len(blocks) == 2:
                drawings.append(Drawing(line, None, blocks[-1][2]))
            key = None
        else:
            _put(blocks[-1][2], key, unescape(token.strip('"')))
            key = None
        line += token.count("\n")
    if key or len(blocks) > 1:
        raise InputError(
            f"{file}, line {line}: the file ends inside a block, so it is cut off. Restore the rest."
        )
    return drawings


def _put(data: dict[str, Any], key: str, value: str) -> None:
    """A key that is repeated holds a vector."""
    if key not in data:
        data[key] = [] if value == _LIST_MARKER else value
    elif isinstance(data[key], list):
        data[key].append(value)
    else:
        data[key] = [data[key], value]


def _close(
    key: str,
    line: int,
    data: dict[str, Any],
    parents: list[str],
    drawings: list[Drawing],
    file: str,
) -> None:
    if parents == ["graph"] and key in ("node", "edge"):
        wanted = ("id",) if key == "node" else ("source", "target")
        if missing := [name for name in wanted if not isinstance(data.get(name), str)]:
            raise InputError(
                f"{file}, line {line}: this {key} needs one {missing[0]}. Give it one."
            )
        names = tuple(data.pop(name).removesuffix(".0") for name in wanted)
        (drawings[-1].nodes if key == "node" else drawings[-1].edges).append(
            Element(line, names, data)
        )
        drawings[-1].check_size(file, line)
