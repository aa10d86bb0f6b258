"""GraphML, GXL and GEXF.

networkx has no reader of GXL. Its reader of GraphML gives no line for a fault, and refuses values
that do not suit their declared type.
"""

import io
from collections.abc import Iterator
from typing import Any
from xml.etree import ElementTree
from xml.parsers import expat

from graphgram.errors import InputError
from graphgram.readers.graph_files.elements import Element, FileGraph, check_depth

_GEXF_NAMESPACE = "http://www.gexf.net/1.2draft"
_TRUTH = {"true": True, "1": True, "false": False, "0": False}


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
            graph.flaw = "it has a hyperedge, which a simple graph cannot"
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
            graph.flaw = "it has a hyperedge, which a simple graph cannot"
        graphs.append(graph)
    return graphs


def parse_gexf(text: str, file: str) -> list[FileGraph]:
    import networkx as nx

    root = _parse_xml(text, file, "GEXF")
    root.attrib = {"xmlns": _GEXF_NAMESPACE}  # networkx knows only some versions by name.
    for tag in root.findall("graph"):
        _make_edges_of_one_type(tag)
        listed = {node.get("id") for node in tag.iter("node")}
        for edge in tag.iter("edge"):  # networkx would add the missing node.
            for name in {edge.get("source"), edge.get("target")} - listed:
                raise InputError(
                    f"{file}, line {_line(edge)}: the edge has the node '{name}', which its graph "
                    "does not. Add it, or correct the edge."
                )
    try:
        parsed = nx.read_gexf(io.BytesIO(ElementTree.tostring(root)))
    except (nx.NetworkXError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{file}: the GEXF cannot be read ({error}). Repair it.") from None

    def element(names: tuple[str, ...], data: dict[str, Any], owner: str) -> Element:
        return Element(_line(root), names, parsed.graph.get(f"{owner}_default", {}) | data)

    graph = FileGraph(_line(root), None, directed=parsed.is_directed())
    graph.nodes = [element((str(node),), data, "node") for node, data in parsed.nodes(data=True)]
    graph.edges = [element((u, v), data, "edge") for u, v, data in parsed.edges(data=True)]
    return [graph]


def _make_edges_of_one_type(graph: ElementTree.Element) -> None:
    """networkx refuses a mixture, but takes an undirected edge among arcs if it is "mutual"."""
    edges = list(graph.iter("edge"))
    types = [edge.get("type", graph.get("defaultedgetype")) for edge in edges]
    has_arcs = "directed" in types
    graph.set("defaultedgetype", "directed" if has_arcs else "undirected")
    for number, (edge, kind) in enumerate(zip(edges, types, strict=True)):
        edge.attrib.pop("type", None)
        edge.set("id", str(number))  # networkx would merge parallel edges that share an id.
        if has_arcs and kind != "directed":
            edge.set("type", "mutual")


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
