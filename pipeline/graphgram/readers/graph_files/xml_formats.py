"""GraphML, GXL and GEXF.

networkx has no reader of GXL. Its reader of GraphML gives no line for a fault, and refuses values
that do not suit their declared type. That of GEXF merges repeated nodes, and loses weights.
"""

from collections.abc import Iterator
from typing import Any
from xml.etree import ElementTree
from xml.parsers import expat

from graphgram.errors import InputError
from graphgram.readers.cells import DIRECTIONS
from graphgram.readers.graph_files.elements import Element, FileGraph, check_depth

_TRUTH = {"true": True, "1": True, "false": False, "0": False}
_HYPEREDGE = "it has a hyperedge, which a simple graph cannot"


class _Tag(ElementTree.Element):
    line: int


def parse_graphml(text: str, file: str) -> list[FileGraph]:
    """Return the graphs in `text`. `file` names it in messages."""
    root = _parse_xml(text, file, "GraphML")
    names = {key.get("id", ""): key.get("attr.name", key.get("id", "")) for key in root.iter("key")}
    defaults: dict[str, dict[str, str]] = {"graph": {}, "node": {}, "edge": {}}
    for key in root.iterfind("key[default]"):
        for owner in defaults.keys() if key.get("for", "all") == "all" else [key.attrib["for"]]:
            defaults.get(owner, {})[names[key.get("id", "")]] = key.findtext("default", "").strip()

    def data_of(tag: ElementTree.Element) -> dict[str, Any]:
        data = dict(defaults[tag.tag])
        for entry in tag.findall("data"):
            key = entry.get("key", "")
            if len(entry) == 0:
                data[names.get(key, key)] = (entry.text or "").strip()
            for drawn in entry.iter("NodeLabel"):  # yEd writes this inside its drawing of the node.
                data.setdefault("label", (drawn.text or "").strip())
        return data

    graphs = []
    for tag in root.findall("graph"):
        graph = FileGraph(_line(tag), tag.get("id"), data_of(tag))
        # The nodes of a group, which holds a graph of its own, are nodes of the whole.
        graph.nodes = [_element(node, file, ("id",), data_of(node)) for node in tag.iter("node")]
        graph.directed = tag.get("edgedefault") == "directed"
        graph.edges = [
            _element(edge, file, ("source", "target"), data_of(edge), "directed")
            for edge in tag.iter("edge")
        ]
        if tag.find(".//hyperedge") is not None:
            graph.flaw = _HYPEREDGE
        graphs.append(graph)
    return graphs


def parse_gxl(text: str, file: str) -> list[FileGraph]:
    graphs = []
    for tag in _parse_xml(text, file, "GXL").findall("graph"):
        graph = FileGraph(_line(tag), tag.get("id"), dict(_gxl_data(tag)))
        graph.directed = tag.get("edgemode") in ("directed", "defaultdirected")
        graph.nodes = [_element(n, file, ("id",), dict(_gxl_data(n))) for n in tag.iter("node")]
        graph.edges = [
            _element(edge, file, ("from", "to"), dict(_gxl_data(edge)), "isdirected")
            for edge in tag.iter("edge")
        ]
        if tag.find(".//rel") is not None:
            graph.flaw = _HYPEREDGE
        graphs.append(graph)
    return graphs


def parse_gexf(text: str, file: str) -> list[FileGraph]:
    return [_gexf_graph(tag, file) for tag in _parse_xml(text, file, "GEXF").findall("graph")]


def _gexf_graph(whole: ElementTree.Element, file: str) -> FileGraph:
    graph = FileGraph(_line(whole), None, directed=whole.get("defaultedgetype") == "directed")

    def elements(owner: str, keys: tuple[str, ...]) -> Iterator[Element]:
        declared = whole.findall(f"attributes[@class='{owner}']/attribute")
        # Gephi keeps a weight that may change under this id, whatever its title.
        titles = {key.get("id", ""): key.get("title") for key in declared} | {"weight": "weight"}
        defaults = {key.get("id", ""): key.findtext("default") for key in declared}
        for tag in whole.iter(owner):
            values: dict[str, str | None] = {}
            for entry in tag.findall("attvalues/attvalue"):
                key = entry.get("for", entry.get("id", ""))
                if values.setdefault(key, entry.get("value")) != entry.get("value"):
                    graph.line = _line(entry)
                    graph.flaw = f"its '{titles.get(key) or key}' changes over time. Keep one value"
            data = {titles[key] or key: value for key, value in defaults.items() if value}
            data |= {key: value for key, value in tag.items() if key not in ("id", *keys)}
            named = {titles.get(key) or key: value for key, value in values.items()}
            directed = DIRECTIONS[data.pop("type")] if tag.get("type") in DIRECTIONS else None
            yield _element(tag, file, keys, data | named)._replace(directed=directed)

    graph.nodes = list(elements("node", ("id",)))
    graph.edges = list(elements("edge", ("source", "target")))
    return graph


def _gxl_data(tag: ElementTree.Element) -> Iterator[tuple[str, Any]]:
    for attribute in tag.findall("attr"):
        values = [text.strip() for text in attribute.itertext() if text.strip()]
        yield attribute.get("name", ""), values[0] if len(values) == 1 else values


def _element(
    tag: ElementTree.Element,
    file: str,
    keys: tuple[str, ...],
    data: dict[str, Any],
    directed: str = "",
) -> Element:
    for key in keys:
        if key not in tag.attrib:
            raise InputError(
                f"{file}, line {_line(tag)}: this <{tag.tag}> has no {key}. Give it one."
            )
    names = tuple(tag.attrib[key] for key in keys)
    return Element(_line(tag), names, data, _TRUTH.get(tag.get(directed, "")))


def _line(tag: Any) -> int:
    return int(tag.line)


def _parse_xml(text: str, file: str, format: str) -> ElementTree.Element:
    """Return the document within the limits. Its tags know their lines, and have no prefixes."""
    document = text.lstrip()  # XML allows nothing before its declaration.
    skipped_lines = text.count("\n", 0, len(text) - len(document))
    builder = ElementTree.TreeBuilder(element_factory=_Tag)
    parser = expat.ParserCreate()
    depth = 0

    def damaged(problem: str) -> InputError:
        return InputError(f"{file}, line {parser.CurrentLineNumber + skipped_lines}: {problem}")

    def start(name: str, attributes: dict[str, str]) -> None:
        nonlocal depth
        if not depth and name.rpartition(":")[2] != format.lower():
            raise damaged(f"it starts with <{name}>, so it is not {format}. Check the file.")
        depth += 1
        plain = {key: value for key, value in attributes.items() if ":" not in key}
        tag: Any = builder.start(name.rpartition(":")[2], plain)
        tag.line = parser.CurrentLineNumber + skipped_lines
        check_depth(depth, file, tag.line)

    def end(name: str) -> None:
        nonlocal depth
        depth -= 1
        builder.end(name.rpartition(":")[2])

    def refuse_entity(*declaration: object) -> None:
        raise damaged(
            "it declares an XML entity, and those can expand without limit. Remove the DOCTYPE."
        )

    parser.StartElementHandler = start
    parser.EndElementHandler = end
    parser.CharacterDataHandler = builder.data
    parser.EntityDeclHandler = refuse_entity
    try:
        parser.Parse(document, True)
    except expat.ExpatError as error:
        cause = expat.ErrorString(error.code)
        raise damaged(f"the XML is damaged or cut off ({cause}). Repair it.") from None
    return builder.close()
