"""A parser of GML.

The one in networkx refuses repeated edges and accents, and gives no line for a bad edge.
"""

import re
from html import unescape
from typing import Any, NamedTuple

from graphgram.errors import InputError
from graphgram.readers.graph_files.elements import IDENTIFYING_KEYS, Element, FileGraph, check_depth

GML_START = re.compile(r"^\s*graph\s*\[", re.MULTILINE)
_TOKEN = re.compile(r'(?P<skip>\s+|#.*)|"[^"]*+"|[\[\]]|[^\s\[\]"]+|"')
_KEY = re.compile(r"[^\W\d][\w.:-]*")
_LIST_MARKER = "_networkx_list_start"


class _GmlBlock(NamedTuple):
    """A key whose value is a list in brackets, such as `node [ id 1 ]`."""

    key: str
    line: int
    data: dict[str, Any]


def parse_gml(text: str, file: str) -> list[FileGraph]:
    """Return the graphs in `text`. `file` names it in messages."""
    graphs: list[FileGraph] = []
    blocks = [_GmlBlock("", 1, {})]  # Those that are open, starting with the file itself.
    line = 1
    key = None  # The key that is waiting for its value.
    for match in _TOKEN.finditer(text):
        token = match[0]
        if match["skip"]:
            pass
        elif key is None and token == "]" and len(blocks) > 1:
            block = blocks.pop()
            is_in_a_graph = len(blocks) == 2 and blocks[1].key == "graph"
            if is_in_a_graph and block.key in ("node", "edge"):
                _add_element(graphs[-1], block, file)
        elif key is None and _KEY.fullmatch(token):
            key = token
        elif key is None or token in ("]", '"'):
            expected = "value" if key else "key"
            raise InputError(
                f"{file}, line {line}: expected a {expected}, not {token[:40]!r}. Repair it."
            )
        elif token == "[":
            blocks.append(_GmlBlock(key, line, {}))
            check_depth(len(blocks), file, line)
            if key == "graph" and len(blocks) == 2:
                graphs.append(FileGraph(line, None, blocks[-1].data))
            key = None
        else:
            _put(blocks[-1].data, key, unescape(token.strip('"')))
            key = None
        line += token.count("\n")
    if key or len(blocks) > 1:
        raise InputError(
            f"{file}, line {line}: the file ends inside a block, so it is cut off. "
            "Restore the rest."
        )
    for graph in graphs:
        graph.directed = graph.data.pop("directed", "0") == "1"
        graph.data.pop("multigraph", None)
    return graphs


def _put(data: dict[str, Any], key: str, value: str) -> None:
    """Store a value. A key that is repeated holds a vector."""
    if key not in data:
        data[key] = [] if value == _LIST_MARKER else value
    elif isinstance(data[key], list):
        data[key].append(value)
    else:
        data[key] = [data[key], value]


def _add_element(graph: FileGraph, block: _GmlBlock, file: str) -> None:
    key, line, data = block
    names = []
    for wanted in IDENTIFYING_KEYS[key]:
        name = data.pop(wanted, None)
        if not isinstance(name, str):
            raise InputError(f"{file}, line {line}: this {key} needs one {wanted}. Give it one.")
        names.append(name.removesuffix(".0"))
    elements = graph.nodes if key == "node" else graph.edges
    elements.append(Element(line, tuple(names), data))
    graph.check_size(file, line)
