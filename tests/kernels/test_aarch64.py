"""The SIMD code runs on a generic processor, and compiles for 64-bit ARM."""

import os
import re
import sys

import numpy as np
import pytest
from llvmlite import binding

import graphgram
from builders import random_graphs
from services import ROOT, execute

_WRITE_IR = """
import pathlib, sys, numpy, graphgram, builders
from graphgram.kernels.mmd import cpu, direct, gradients, repeats, waves
graphs = builders.random_graphs(3)
for choice in (True, False):
    repeats.is_quicker = lambda *_: choice
    numpy.save(f"{sys.argv[1]}/{choice}", graphgram.MMDKernel().fit_transform(graphs))
numpy.save(f"{sys.argv[1]}/embedded", graphgram.MMDKernel(embedding=256).fit_transform(graphs))
graphgram.DeepMMDKernel(epochs=1).fit(graphs)
for module in (cpu, direct, gradients, repeats, waves):
    for name, function in vars(module).items():
        for signature in getattr(function, "signatures", ()):
            path = pathlib.Path(sys.argv[1], f"{module.__name__.split('.')[-1]}.{name}.ll")
            path.write_text(function.inspect_llvm(signature))
"""


pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def generic(tmp_path_factory):
    """Return a folder with the results and the LLVM code of a run without AVX."""
    folder = tmp_path_factory.mktemp("generic")
    settings = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": "", "NUMBA_CACHE_DIR": folder}
    execute(sys.executable, "-c", _WRITE_IR, folder, env=os.environ | settings, cwd=ROOT / "tests")
    return folder


@pytest.mark.parametrize(
    ("name", "embedding", "tolerance"),
    [("True", None, 1e-6), ("False", None, 1e-6), ("embedded", 256, 1e-4)],
)
def test_a_generic_processor_gives_the_same_values(generic, name, embedding, tolerance):
    expected = graphgram.MMDKernel(embedding=embedding).fit_transform(random_graphs(3))
    np.testing.assert_allclose(np.load(generic / f"{name}.npy"), expected, atol=tolerance)


def test_every_module_with_vector_code_compiles_to_neon(generic):
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    machine = binding.Target.from_triple("aarch64-unknown-linux-gnu").create_target_machine(opt=0)
    with_neon = set()
    for path in generic.glob("*.ll"):
        # LLVM itself has put this one in, for numba's counting of references.
        code = path.read_text().replace("llvm.x86.atomic.", "atomic.")
        assert "llvm.x86" not in code, path.name
        module = binding.parse_assembly(code.replace(" immarg", ""))
        module.triple, module.data_layout = machine.triple, str(machine.target_data)
        if re.search(r"fm(la|ul)\s+v\d+\.(4s|2d)", machine.emit_assembly(module)):
            with_neon.add(path.name.partition(".")[0])
    assert with_neon == {"cpu", "direct", "gradients", "repeats", "waves"}
