"""Write reference.md from the docstrings of the public classes and functions."""

import inspect
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from textwrap import indent
from typing import Any

from docstring_parser import DocstringStyle, parse
from sklearn.base import ClusterMixin

import graphgram
from graphgram.estimators.base import GraphKernel
from graphgram.serving.factor import FactorRows
from graphgram.serving.stored_graphs import StoredGraphs
from graphgram.serving.stored_kernel import StoredKernel

PAGE = Path(__file__).with_name("reference.md")
INTRODUCTION = """\
# Python reference

This page has every public name of `graphgram`. [Python](python.md) shows how they fit together.
`make reference` writes it from the docstrings, so edit those. The tests run every example."""

# The names that users meet first are listed here. The estimators are found by their types.
STORES = ["run", "append", "open", "Collection", "StoredKernel", "StoredGraphs", "FactorRows"]
GRAPHS = ["read_graphs", "as_graphs", "Graphs"]
PLUGINS = ["Kernel", "Trainable", "Checkpoint", "TrainingJob"]
PUBLIC = {name: getattr(graphgram, name) for name in graphgram.__all__ if name != "__version__"}
# These come from a `Collection`, so users never call their constructors.
RETURNED = {kind.__name__: kind for kind in (StoredKernel, StoredGraphs, FactorRows)}


def page() -> str:
    parts = [INTRODUCTION, "\n".join(_index())]
    described: dict[Any, str] = {}
    for title, names in _chapters().items():
        parts.append(f"## {title}")
        for name in names:
            parts += _entry(name, (PUBLIC | RETURNED)[name], described)
    return "\n\n".join(filter(None, parts)) + "\n"


def _chapters() -> dict[str, list[str]]:
    def of_type(base: type) -> list[str]:
        classes = {name: value for name, value in PUBLIC.items() if inspect.isclass(value)}
        return sorted(name for name, value in classes.items() if issubclass(value, base))

    # The first class of a family shows the methods that they all share, so it is a well-known one.
    kernels = list(dict.fromkeys(["WeisfeilerLehmanKernel", *of_type(GraphKernel)]))
    kernels.append("KernelFeatures")
    clusters, errors = of_type(ClusterMixin), of_type(Exception)
    others = set(PUBLIC) - {*STORES, *GRAPHS, *PLUGINS, *kernels, *clusters, *errors}
    return {
        "Runs and stores": STORES,
        "Reading graphs": GRAPHS,
        "Kernels": kernels,
        "Weights and clusters": sorted(others, reverse=True) + clusters,
        "Adding a kernel": PLUGINS,
        "Errors": errors,
    }


def _index() -> Iterator[str]:
    for title, names in _chapters().items():
        yield f"- **{title}:** " + ", ".join(map(_link, names))


def _link(name: str) -> str:
    return f"[`{name}`](#{name.lower()})"


def _entry(name: str, value: Any, described: dict[Any, str]) -> Iterator[str]:
    """Describe a class or a function. `described` maps each method to the class that shows it."""
    yield f"### {name}"
    is_called = name not in {*RETURNED, *PLUGINS, "Collection", *_chapters()["Errors"]}
    if is_called:
        yield f"`graphgram.{name}{_signature(value)}`"
    yield from _body(value)
    members = _members(value)
    for owner in dict.fromkeys(described[m] for m in members.values() if m in described):
        shared = [f"`{key}`" for key, member in members.items() if described.get(member) == owner]
        yield f"It shares these with {_link(owner)}: {', '.join(shared)}."
    for key, member in members.items():
        if member not in described:
            described[member] = name
            is_method = not isinstance(member, property | cached_property)
            yield f"#### `{name}.{key}{_signature(member) if is_method else ''}`"
            yield from _body(member)


def _members(value: Any) -> dict[str, Any]:
    """Return a class's public methods and properties, less those from other libraries."""
    members: dict[str, Any] = {}
    for base in getattr(value, "__mro__", ()):
        if not base.__module__.startswith("graphgram"):
            continue
        for name, member in vars(base).items():
            member = member.__func__ if isinstance(member, classmethod | staticmethod) else member
            is_code = inspect.isfunction(member) or isinstance(member, property | cached_property)
            if is_code and member.__doc__ and not name.startswith(("_", "model_")):
                members.setdefault(name, member)
    return members


def _signature(function: Any) -> str:
    """Return the parameters without their types, which the docstring gives in plainer words."""
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for name, parameter in inspect.signature(function).parameters.items()
        if name not in ("self", "cls")
    ]
    return str(inspect.Signature(parameters))


def _body(documented: Any) -> Iterator[str]:
    text, _, examples = inspect.cleandoc(documented.__doc__).partition("Examples\n--------\n")
    docstring = parse(text, DocstringStyle.NUMPYDOC)
    yield docstring.short_description or ""
    yield docstring.long_description or ""
    for kind in ("param", "attribute", "returns", "yields", "raises"):
        items = [_item(meta) for meta in docstring.meta if meta.args[0] == kind]
        if items:
            yield {"param": "Parameters:", "attribute": "Attributes:"}.get(kind, f"{kind.title()}:")
            yield "\n".join(items)
    for paragraph in examples.split("\n\n"):
        is_session = paragraph.startswith(">>>")
        yield f"```pycon\n{paragraph}\n```" if is_session else paragraph.replace("::", ":")


def _item(meta: Any) -> str:
    name = getattr(meta, "arg_name", None) or getattr(meta, "return_name", None)
    heading = f"`{name}`" if name else meta.type_name
    if name and meta.type_name:
        heading += f" ({meta.type_name})"
    description = indent(meta.description or "", "  ").strip()
    return f"- {heading}: {description}" if description else f"- {heading}"


if __name__ == "__main__":
    PAGE.write_text(page())
