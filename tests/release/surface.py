"""Collect the public interface as JSON: names, signatures, commands, settings and output keys.

Run this from the repository's root, with a checkout of a release first on the path, and review
what changes in surface.json:

    PYTHONPATH=$RELEASE/pipeline:$RELEASE/flows:tests python -m release.surface

RELEASE must be an absolute path, since the examples run in temporary folders.

The result maps a section to its owners (such as a function), an owner to its entries (such as a
parameter), and an entry to its facts. Each fact is a promise, so a compatible change only adds
facts. For example, a parameter that becomes optional gains a `default`.
"""

import contextlib
import inspect
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Literal, get_args, get_origin

import networkx as nx
import pyarrow.parquet as pq
import typer
from pydantic import BaseModel
from pydantic_core import to_jsonable_python
from sklearn.base import BaseEstimator

import graphgram
from graphgram.cli.app import app
from graphgram.config import Config
from graphgram.kernels import registry
from release.observing import IN_THIS_PROCESS, STORE, TABLES, command, compute, differences
from release.write_stores import CASES, write_sources, write_store

SNAPSHOT = Path(__file__).with_name("surface.json")

# A caller must supply every entry of these sections that has no default.
INPUT_SECTIONS = ("signatures", "commands", "config", "kernels")
# These are promised although Python or scikit-learn, and not graphgram, names them.
PROTOCOL_METHODS = {"__array__", "__getitem__", "__iter__", "__len__", "_repr_html_"}
INHERITED_METHODS = {"fit_predict", "get_params", "set_output", "set_params"}


def breaks(old, new):
    """Return a line for each change from `old` to `new` that could break a user's code."""
    found = list(differences(old, new))
    for section in INPUT_SECTIONS:
        for owner, old_entries in old.get(section, {}).items():
            for name, facts in new[section].get(owner, {}).items():
                if name not in old_entries and "default" not in facts:
                    found.append(f"/{section}/{owner}/{name} is new and required")
    return found


def collect_declared():
    """Return the sections that the code declares, for which nothing has to be run."""
    import graphgram_flows  # Prefect takes seconds to import.

    members = {}
    signatures = {}
    for package in (graphgram, graphgram_flows):
        members[package.__name__] = {name: {} for name in package.__all__}
    for name in graphgram_flows.__all__:
        flow = getattr(graphgram_flows, name)
        members["graphgram_flows"][name] = {"flow": flow.name}
        signatures[f"graphgram_flows.{name}"] = parameters_of(flow.fn)
    for name in graphgram.__all__:
        value = getattr(graphgram, name)
        if inspect.isfunction(value):
            signatures[name] = parameters_of(value)
        elif inspect.isclass(value) and not issubclass(value, Exception):
            members[name] = members_of(value)
            signatures |= signatures_of(name, value)
    members["graphgram"]["Kernel"] = {"abstract": sorted(graphgram.Kernel.__abstractmethods__)}
    return {
        "members": members,
        "signatures": signatures,
        "errors": {"graphgram": errors()},
        "commands": commands_of("graphgram", typer.main.get_command(app)),
        "config": sections_of("config", Config),
        "kernels": {kind: settings_of(registry.kernel_class(kind)) for kind in registry.KINDS},
    }


def parameters_of(function):
    entries = {}
    parameters = inspect.signature(function).parameters.values()
    for position, parameter in enumerate(p for p in parameters if p.name != "self"):
        if parameter.kind is parameter.VAR_POSITIONAL:
            entries["*"] = {"position": position, "default": "()"}
        elif parameter.kind is parameter.VAR_KEYWORD:
            entries["**"] = {"default": "{}"}
        else:
            facts = {}
            if parameter.kind is not parameter.KEYWORD_ONLY:
                facts["position"] = position
            if parameter.kind is not parameter.POSITIONAL_ONLY:
                facts["by_name"] = True
            if parameter.default is not parameter.empty:
                facts["default"] = repr(parameter.default)
            entries[parameter.name] = facts
    return entries


def own_names(cls):
    """Return the public names that graphgram's own code gives a class."""
    names = set()
    for base in cls.__mro__:
        if base.__module__.startswith("graphgram"):
            names |= {*vars(base), *inspect.get_annotations(base)}
    public = {name for name in names if not name.startswith("_") or name in PROTOCOL_METHODS}
    # Pydantic and scikit-learn write these into each subclass.
    return sorted(name for name in public if not name.startswith(("model_", "set_")))


def members_of(cls):
    names = [*own_names(cls), *sorted(name for name in INHERITED_METHODS if hasattr(cls, name))]
    if issubclass(cls, BaseEstimator):  # Its parameters are in its constructor's signature.
        names = [name for name in names if name not in parameters_of(cls)]
    return {name: {"callable": callable(getattr(cls, name, None))} for name in names}


def signatures_of(owner, cls):
    """Return the parameters of a class's constructor and of its public methods."""
    # A kernel is built from its settings, which have a section of their own.
    signatures = {} if issubclass(cls, BaseModel) else {owner: parameters_of(cls)}
    for name in own_names(cls):
        member = getattr(cls, name, None)
        # A cached property passes for a routine, but cannot be called.
        if inspect.isroutine(member) and callable(member) and name not in PROTOCOL_METHODS:
            signatures[f"{owner}.{name}"] = parameters_of(member)
    return signatures


def errors():
    entries = {}
    for name in graphgram.__all__:
        value = getattr(graphgram, name)
        if inspect.isclass(value) and issubclass(value, Exception):
            bases = [base for base in value.__mro__[1:] if issubclass(base, Exception)]
            entries[name] = {
                "exit_code": getattr(value, "exit_code", None),
                "is_a": {base.__name__: True for base in bases},
            }
    return entries


def commands_of(name, program):
    """Return the arguments and flags of a command, and of each command below it."""
    entries = {}
    arguments = [p for p in program.params if p.param_type_name == "argument"]
    for parameter in program.params:
        facts = {}
        if not parameter.required:
            facts["default"] = parameter.default
        if parameter.multiple or parameter.nargs == -1:
            facts["repeatable"] = True
        if parameter.envvar:
            facts["environment"] = parameter.envvar
        if parameter in arguments:
            entries[f"argument {arguments.index(parameter) + 1}"] = facts
        else:
            for flag in (*parameter.opts, *parameter.secondary_opts):
                entries[flag] = facts | {"takes_value": not parameter.is_flag}
    commands = {name: entries}
    for child_name, child in getattr(program, "commands", {}).items():
        commands |= commands_of(f"{name} {child_name}", child)
    return commands


def parts_of(annotation):
    """Yield a type, and every type and value that is nested in it."""
    yield annotation
    for argument in get_args(annotation):
        yield from parts_of(argument)


def section_in(field):
    """Return the group of settings that a field holds, or None if it holds a plain value."""
    for part in parts_of(field.annotation):
        if isinstance(part, type) and get_origin(part) is None and issubclass(part, BaseModel):
            return part
    return None


def settings_of(model):
    entries = {}
    for name, field in model.model_fields.items():
        if field.exclude:
            continue
        facts = {}
        if not field.is_required():
            default = field.get_default(call_default_factory=True)
            facts["default"] = {} if isinstance(default, BaseModel) else to_jsonable_python(default)
        literals = [part for part in parts_of(field.annotation) if get_origin(part) is Literal]
        if literals:
            facts["takes"] = {str(choice): True for part in literals for choice in get_args(part)}
        entries[field.alias or name] = facts
    return entries


def sections_of(name, model):
    """Return the settings of a group, and of each group inside it."""
    sections = {name: settings_of(model)}
    for key, field in model.model_fields.items():
        section = section_in(field)
        if section is not None:
            sections |= sections_of(f"{name}.{key}", section)
    return sections


def collect_outputs():
    """Return the keys and columns of what the commands and estimators give on small examples."""
    printed = {}
    tables = {}
    for case in ("exact-appended", "low-rank-appended"):
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            write_store(CASES[case], write_sources(CASES[case]))
            for name, document in printed_json().items():
                printed.setdefault(name, {}).update(keys_of(document))
            tables |= table_columns()
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        write_sources(CASES["exact"])
        printed["log"] = keys_of(log_lines("run", "first.jsonl", "--config", "settings.json"))
        printed["log of an error"] = keys_of(log_lines("run", "missing.jsonl"))
        attributes = fitted_attributes()
        attributes["Collection.kernel()"] = members_of(type(graphgram.open(STORE).kernel("mmd")))
    return {"json": printed, "tables": tables, "attributes": attributes}


def printed_json():
    commands = {
        "inspect": ["inspect", STORE],
        "inspect --kernel": ["inspect", STORE, "--kernel", "mmd"],
        "inspect --kernel combined": ["inspect", STORE, "--kernel", "combined"],
        "inspect --graph": ["inspect", STORE, "--graph", "g0"],
        "inspect --graph REJECT": ["inspect", STORE, "--graph", "empty-0"],
    }
    if graphgram.open(STORE).summary()["mode"] == "exact":  # They take seconds, so once will do.
        commands["plan"] = ["plan", "first.jsonl", "--config", "settings.json", *IN_THIS_PROCESS]
        commands["evaluate"] = ["evaluate", STORE, "--seeds", 1, "--repeats", 1]
    return {name: json.loads(command(*parts, "--json")) for name, parts in commands.items()}


def log_lines(*arguments):
    """Return a command's JSON log, which only the real program writes."""
    options = ["--store", STORE, "--log-format", "json", *IN_THIS_PROCESS, "--set", "report=false"]
    program = [sys.executable, "-m", "graphgram", *arguments, *options]
    finished = subprocess.run(program, capture_output=True, text=True, timeout=500)
    lines = [json.loads(line) for line in finished.stderr.splitlines()]
    # Progress is logged only when a stage is slow, so it cannot be part of a snapshot.
    return [line for line in lines if "progress" not in line]


def keys_of(document, path=""):
    """Return the path of every key in a JSON document, with its type unless it is null."""
    entries = {}
    if isinstance(document, list):
        for item in document:
            entries |= keys_of(item, f"{path}[]")
    elif isinstance(document, dict):
        for key, value in document.items():
            place = f"{path}.{key}"
            entries[place] = {} if value is None else {"type": json_type(value)}
            entries |= keys_of(value, place)
    return entries


def json_type(value):
    return "number" if type(value) in (int, float) else type(value).__name__


def table_columns():
    store = graphgram.open(STORE)
    tables = {f"Collection.{name}": getattr(store, name) for name in TABLES}
    for question in ("assign", "neighbors"):
        tables[f"Collection.{question}()"] = getattr(store, question)("later.jsonl")
        compute(question, "later.jsonl", "--out", "answers.parquet")
        tables[question] = pq.read_table("answers.parquet")
    for name in ("clusters", "embedding", "representatives", "neighbors", "rejects"):
        command("export", STORE, name, "--out", "exported.parquet")
        tables[f"export {name}"] = pq.read_table("exported.parquet")
    return {
        name: {
            column.name: {"position": position, "type": str(column.type)}
            for position, column in enumerate(table.schema)
        }
        for name, table in tables.items()
    }


def fitted_attributes():
    graphs = [shape(nodes) for shape in (nx.cycle_graph, nx.star_graph) for nodes in range(4, 11)]
    stack = [graphgram.MinMaxKernel(iterations=depth).fit_transform(graphs) for depth in (0, 1)]
    estimators = [
        graphgram.UMKLG(steps=2).fit(stack),
        graphgram.UMKL().fit(stack),
        graphgram.SparseUMKL().fit(stack),
        graphgram.AverageMKL().fit(stack),
        graphgram.SpectralClustering(2).fit(stack[0] + 0.1),
        graphgram.GraphClustering(2, kernels=["minmax"]).fit(graphs),
    ]
    return {
        type(estimator).__name__: {
            name: {} for name in dir(estimator) if name.endswith("_") and not name.startswith("_")
        }
        for estimator in estimators
    }


def as_text(value, depth=0):
    """Return JSON with one entry to a line, which makes the snapshot easy to review."""
    if depth == 3 or not value:
        return json.dumps(value)
    indent = "  " * depth
    lines = [f"{indent}  {json.dumps(key)}: {as_text(value[key], depth + 1)}" for key in value]
    return "{\n" + ",\n".join(lines) + f"\n{indent}}}"


if __name__ == "__main__":
    SNAPSHOT.write_text(as_text(collect_declared() | collect_outputs()) + "\n")
