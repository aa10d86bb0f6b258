"""GraphML through expat, which gives the lines that a tree would lose."""

from typing import Any
from xml.parsers import expat

from graphgram.errors import InputError
from graphgram.readers.graph_files.elements import Drawing, Element, check_depth

_WITH_TEXT = ("data", "default", "NodeLabel")


def parse_graphml(text: str, file: str) -> list[Drawing]:
    document = text.lstrip()
    return _Reader(file, skipped_lines=text.count("\n", 0, len(text) - len(document))).read(
        document
    )


class _Reader:
    def __init__(self, file: str, skipped_lines: int) -> None:
        self._file, self._skipped_lines = file, skipped_lines
        self._parser = expat.ParserCreate(namespace_separator=" ")
        self._names: dict[str, str] = {}  # Of the keys, by id.
        self._defaults: dict[str, dict[str, str]] = {"graph": {}, "node": {}, "edge": {}}
        self._drawings: list[Drawing] = []
        self._open: list[
            tuple[str, dict[str, str], dict[str, Any]]
        ] = []  # Each tag, its attributes and its data.
        self._text: list[str] = []

    def read(self, document: str) -> list[Drawing]:
        parser = self._parser
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.CharacterDataHandler, parser.EntityDeclHandler = (
            self._characters,
            self._refuse_entity,
        )
        try:
            parser.Parse(document, True)
        except expat.ExpatError as error:
            raise self._damaged(
                f"the XML is damaged or cut off ({expat.ErrorString(error.code)}). Repair it."
            ) from None
        return self._drawings

    @property
    def _line(self) -> int:
        return self._parser.CurrentLineNumber + self._skipped_lines

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        tag, parent = name.rpartition(" ")[2], self._open[-1][0] if self._open else None
        data: dict[str, Any] = {}
        if parent is None and tag != "graphml":
            raise self._damaged(f"it starts with <{tag}>, so it is not GraphML. Check the file.")
        if tag == "key":
            self._names[attributes.get("id", "")] = attributes.get(
                "attr.name", attributes.get("id", "")
            )
        elif tag == "graph" and parent == "graphml":
            data = dict(self._defaults[tag])
            self._drawings.append(Drawing(self._line, attributes.get("id"), data))
        elif tag in ("graph", "hyperedge") and self._drawings:
            self._drawings[
                -1
            ].flaw = (
                f"it has a {'nested graph' if tag == 'graph' else tag}, which a simple graph cannot"
            )
        elif tag in ("node", "edge") and parent == "graph" and self._drawings:
            data = dict(self._defaults[tag])
            self._add(tag, attributes, data)
        self._open.append((tag, attributes, data))
        if tag in _WITH_TEXT:
            self._text.clear()
        check_depth(len(self._open), self._file, self._line)

    def _add(self, tag: str, attributes: dict[str, str], data: dict[str, Any]) -> None:
        drawing, keys = self._drawings[-1], ("id",) if tag == "node" else ("source", "target")
        if missing := [key for key in keys if key not in attributes]:
            raise self._damaged(f"this <{tag}> has no {missing[0]}. Give it one.")
        (drawing.nodes if tag == "node" else drawing.edges).append(
            Element(self._line, tuple(attributes[key] for key in keys), data)
        )
        drawing.check_size(self._file, self._line)

    def _characters(self, text: str) -> None:
        if self._open and self._open[-1][0] in _WITH_TEXT:
            self._text.append(text)

    def _end(self, name: str) -> None:
        (tag, attributes, _), text = self._open.pop(), "".join(self._text).strip()
        if tag == "data" and self._open:
            key = attributes.get("key", "")
            self._open[-1][2][self._names.get(key, key)] = text
        elif tag == "NodeLabel":  # yEd's, inside its drawing of the node.
            for data in [data for owner, _, data in self._open if owner == "node"][-1:]:
                data.setdefault("label", text)
            self._text.clear()
        elif tag == "default" and self._open[-1][0] == "key":
            key_attributes = self._open[-1][1]
            for owner, defaults in self._defaults.items():
                if key_attributes.get("for", "all") in (owner, "all"):
                    defaults[self._names[key_attributes.get("id", "")]] = text

    def _refuse_entity(self, *declaration: object) -> None:
        raise self._damaged(
            "it declares an XML entity, and those can expand without limit. Remove the DOCTYPE."
        )

    def _damaged(self, problem: str) -> InputError:
        return InputError(f"{self._file}, line {self._line}: {problem}")
