"""Every public class and function documents its parameters, and has an example that runs."""

import doctest
import inspect
import re
import runpy
import shutil

import pytest

import graphgram
from graphgram.config import load_config
from graphgram.runner import run_pipeline
from graphgram.serving.factor import FactorRows
from graphgram.serving.stored_graphs import StoredGraphs
from graphgram.serving.stored_kernel import StoredKernel
from services import ROOT

NEED_TORCH = {"DeepMMDKernel", "GraphCLKernel", "InfoGraphKernel"}
# Users never call these constructors.
WITHOUT_PARAMETERS = (BaseException, graphgram.Collection, FactorRows, StoredGraphs, StoredKernel)

PUBLIC = {name: getattr(graphgram, name) for name in graphgram.__all__ if name != "__version__"}
# Users get these from a `Collection`.
PUBLIC |= {kind.__name__: kind for kind in (FactorRows, StoredGraphs, StoredKernel)}

# The examples that open a store called "out" get one of these molecules.
MOLECULES = """\
id,smiles,class
ethanol,CCO,alcohol
propanol,CCCO,alcohol
butanol,CCCCO,alcohol
pentanol,CCCCCO,alcohol
isopropanol,CC(C)O,alcohol
isobutanol,CC(C)CO,alcohol
benzene,c1ccccc1,aromatic
toluene,Cc1ccccc1,aromatic
xylene,Cc1ccccc1C,aromatic
styrene,C=Cc1ccccc1,aromatic
aniline,Nc1ccccc1,aromatic
naphthalene,c1ccc2ccccc2c1,aromatic
"""


@pytest.fixture(scope="module")
def example_store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")
    source = folder / "molecules.csv"
    source.write_text(MOLECULES)
    overrides = {
        "source.id_column": "id",
        "source.class_column": "class",
        "cluster.k": 2,
        "compute.workers": 0,
        "report": False,
    }
    run_pipeline(load_config([str(source)], str(folder / "out"), overrides=overrides))
    return folder / "out"


def own_members():
    """Return the public classes' public methods and properties, less those from other libraries."""
    return {
        f"{base.__name__}.{name}": getattr(base, name)
        for public in PUBLIC.values()
        for base in getattr(public, "__mro__", ())
        if base.__module__.startswith("graphgram")
        for name, member in vars(base).items()
        if not name.startswith("_") and (inspect.isroutine(member) or isinstance(member, property))
    }


MEMBERS = own_members()
MEMBERS_WITH_EXAMPLES = {
    name: member for name, member in MEMBERS.items() if ">>>" in (member.__doc__ or "")
}


def cases(documented):
    return [
        pytest.param(value, id=name, marks=[pytest.mark.slow] if name in NEED_TORCH else [])
        for name, value in documented.items()
    ]


def section(documented, title):
    """Return a section of a NumPy-style docstring. A docstring that is inherited does not count."""
    parts = re.split(
        r"^(\w[\w ]*)\n-{3,}\n", inspect.cleandoc(documented.__doc__ or ""), flags=re.M
    )
    return dict(zip(parts[1::2], parts[2::2], strict=True)).get(title, "")


def documented_parameters(documented):
    """Return the names on the unindented lines of the Parameters section, such as "a, b : int"."""
    headings = re.findall(r"^[^\s:][^:\n]*", section(documented, "Parameters"), flags=re.M)
    return {name for heading in headings for name in re.findall(r"\w+", heading)}


def parameters(documented):
    if isinstance(documented, property):
        return set()
    if inspect.isclass(documented):
        if issubclass(documented, WITHOUT_PARAMETERS):
            return set()
        if issubclass(documented, graphgram.Kernel):
            return {name for name, field in documented.model_fields.items() if not field.exclude}
    return set(inspect.signature(documented).parameters) - {"self"}


@pytest.mark.parametrize("name", PUBLIC)
def test_it_has_an_example(name):
    assert ">>>" in section(PUBLIC[name], "Examples")


@pytest.mark.parametrize("name", PUBLIC | MEMBERS_WITH_EXAMPLES)
def test_each_parameter_is_documented(name):
    documented = (PUBLIC | MEMBERS_WITH_EXAMPLES)[name]
    assert parameters(documented) <= documented_parameters(documented)


@pytest.mark.parametrize("documented", cases(PUBLIC | MEMBERS_WITH_EXAMPLES))
def test_the_examples_run(documented, tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    if 'open("out")' in documented.__doc__:
        shutil.copytree(request.getfixturevalue("example_store"), "out")
    examples = doctest.DocTestParser().get_doctest(
        documented.__doc__ or "", {"__name__": "__main__"}, "docstring", None, 0
    )
    report = []
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS)
    failed, attempted = runner.run(examples, out=report.append)
    assert attempted
    assert not failed, "".join(report)


def test_the_reference_is_what_the_docstrings_give():
    written = (ROOT / "docs/reference.md").read_text()
    expected = runpy.run_path(str(ROOT / "docs/write_reference.py"))["page"]()
    assert written == expected, "Run `make reference`."
    assert set(PUBLIC) == set(re.findall(r"^### (\w+)$", written, flags=re.M))
