"""A parser of GraphML. It uses expat, which gives the line numbers that a tree would lose."""

from typing import Any
from xml.parsers import expat

from graphgram.errors import InputError
from graphgram.readers.graph_files.elements import IDENTIFYING_KEYS, Element, FileGraph, check_depth

_TAGS_WITH_TEXT = ("data", "default", "NodeLabel")


def parse_graphml(text: str, file: str) -> list[FileGraph]:
    """Return the graphs in `text`. `file` names it in messages."""
    document = text.lstrip()  # XML allows nothing before its declaration.
    skipped_lines = text.count("\n", 0, len(text) - len(document))
    return _GraphmlParser(file, skipped_lines).read(document)


class _GraphmlParser:
    def __init__(self, file: str, skipped_lines: int) -> None:
        self._file = file
        self._skipped_lines = skipped_lines
        self._parser = expat.ParserCreate(namespace_separator=" ")
        self._names: dict[str, str] = {}  # The name of each <key>, by its id.
        self._defaults: dict[str, dict[str, str]] = {"graph": {}, "node": {}, "edge": {}}
        self._graphs: list[FileGraph] = []
        # The elements that are open, outermost first: the tag, attributes and data of each.
        self._open: list[tuple[str, dict[str, str], dict[str, Any]]] = []
        self._text: list[str] = []

    def read(self, document: str) -> list[FileGraph]:
        parser = self._parser
        parser.StartElementHandler = self._start
        parser.EndElementHandler = self._end
        parser.CharacterDataHandler = self._characters
        parser.EntityDeclHandler = self._refuse_entity
        try:
            parser.Parse(document, True)
        except expat.ExpatError as error:
            cause = expat.ErrorString(error.code)
            raise self._damaged(f"the XML is damaged or cut off ({cause}). Repair it.") from None
        return self._graphs

    @property
    def _line(self) -> int:
        return self._parser.CurrentLineNumber + self._skipped_lines

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        tag = name.rpartition(" ")[2]  # The name starts with its namespace.
        parent = self._open[-1][0] if self._open else None
        data: dict[str, Any] = {}
        if parent is None and tag != "graphml":
            raise self._damaged(f"it starts with <{tag}>, so it is not GraphML. Check the file.")
        if tag == "key":
            key = attributes.get("id", "")
            self._names[key] = attributes.get("attr.name", key)
        elif tag == "graph" and parent == "graphml":
            data = dict(self._defaults[tag])
            self._graphs.append(FileGraph(self._line, attributes.get("id"), data))
        elif tag in ("graph", "hyperedge") and self._graphs:
            what = "nested graph" if tag == "graph" else tag
            self._graphs[-1].flaw = f"it has a {what}, which a simple graph cannot"
        elif tag in ("node", "edge") and parent == "graph" and self._graphs:
            data = dict(self._defaults[tag])
            self._add(tag, attributes, data)
        self._open.append((tag, attributes, data))
        if tag in _TAGS_WITH_TEXT:
            self._text.clear()
        check_depth(len(self._open), self._file, self._line)

    def _add(self, tag: str, attributes: dict[str, str], data: dict[str, Any]) -> None:
        names = []
        for key in IDENTIFYING_KEYS[tag]:
            if key not in attributes:
                raise self._damaged(f"this <{tag}> has no {key}. Give it one.")
            names.append(attributes[key])
        graph = self._graphs[-1]
        elements = graph.nodes if tag == "node" else graph.edges
        elements.append(Element(self._line, tuple(names), data))
        graph.check_size(self._file, self._line)

    def _characters(self, text: str) -> None:
        if self._open and self._open[-1][0] in _TAGS_WITH_TEXT:
            self._text.append(text)

    def _end(self, name: str) -> None:
        tag, attributes, _ = self._open.pop()
        if tag not in _TAGS_WITH_TEXT:
            return
        text = "".join(self._text).strip()
        parent, parent_attributes, parent_data = self._open[-1]
        if tag == "data":
            key = attributes.get("key", "")
            parent_data[self._names.get(key, key)] = text
        elif tag == "NodeLabel":  # yEd writes this inside its drawing of the node.
            nodes = [data for owner, _, data in self._open if owner == "node"]
            if nodes:
                nodes[-1].setdefault("label", text)
            self._text.clear()
        elif tag == "default" and parent == "key":
            for owner, defaults in self._defaults.items():
                if parent_attributes.get("for", "all") in (owner, "all"):
                    defaults[self._names[parent_attributes.get("id", "")]] = text

    def _refuse_entity(self, *declaration: object) -> None:
        raise self._damaged(
            "it declares an XML entity, and those can expand without limit. Remove the DOCTYPE."
        )

    def _damaged(self, problem: str) -> InputError:
        return InputError(f"{self._file}, line {self._line}: {problem}")
